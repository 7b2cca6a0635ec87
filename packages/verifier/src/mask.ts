import { maskSecrets } from "@astra/contract/internal";

/** A shorter secret could be part of any name. */
const MIN_DISTINCT_LENGTH = 8;

/** Each secret, also as a URL, a JSON string or XML would spell it. */
export function spellingsOf(secrets: readonly (string | undefined)[]): string[] {
  const escaped = (unit: string): string => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  const spell = (secret: string): string[] => {
    const json = JSON.stringify(secret).slice(1, -1);
    const xml = secret.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
    const url = encodeURIComponent(Buffer.from(secret).toString());
    return [secret, url, json, json.replace(/[^ -~]/g, escaped), xml, xml.replaceAll('"', "&quot;")];
  };
  return [...new Set(secrets.flatMap((secret) => (secret ? spell(secret) : [])))];
}

/** Masks the strings in JSON data, so that no secret, however short or however escaped, can break its syntax. */
export function maskData<T>(data: T, secrets: readonly string[]): T {
  const distinct = secrets.filter((secret) => secret.length >= MIN_DISTINCT_LENGTH);
  const mask = (value: unknown): unknown => {
    if (typeof value === "string") return maskSecrets(value, secrets);
    if (Array.isArray(value)) return value.map(mask);
    if (typeof value !== "object" || value === null) return value;
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [maskSecrets(key, distinct), mask(item)]));
  };
  return secrets.length === 0 ? data : (mask(data) as T);
}

/** The environment less the variables that hold a secret. */
export function withoutSecrets(env: NodeJS.ProcessEnv, secrets: readonly string[]): NodeJS.ProcessEnv {
  const holds = (value: string, secret: string): boolean =>
    secret.length < MIN_DISTINCT_LENGTH ? secret !== "" && value === secret : value.includes(secret);
  return Object.fromEntries(
    Object.entries(env).filter(([, value = ""]) => !secrets.some((secret) => holds(value, secret))),
  );
}
