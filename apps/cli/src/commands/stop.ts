export async function stopCommand(_id: string): Promise<number> {
  throw new Error("astra stop is not built yet");
}
