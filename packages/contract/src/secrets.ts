export const SECRET_MASK = "[masked]";

/** Replaces each secret in `text`. Longer ones go first, so that one inside another leaves nothing behind. */
export function maskSecrets(text: string, secrets: readonly string[]): string {
  return secrets
    .filter((secret) => secret !== "")
    .sort((a, b) => b.length - a.length)
    .reduce((masked, secret) => masked.replaceAll(secret, SECRET_MASK), text);
}
