// `params`: the fields that a variant adds to each request.

import { RequestError } from "@astra/contract";
import { optionOrFlag, TOKEN_CAP_FIELDS } from "@astra/contract/internal";
import { showValue } from "./explain.js";
import { parseValue, wholeNumber } from "./values.js";

const reservedFields = (): [fields: string, reason: string][] => [
  [
    "model models fallbacks",
    `would replace the model. Choose models with ${optionOrFlag("overrides.models", "-m/--model")}`,
  ],
  ["messages input previous_response_id conversation", "would replace the messages. Set the variant's template"],
  ["system instructions", "would replace the system message. Set the variant's system"],
  ["tools functions", "would replace the tools. Set the variant's actions"],
  ["stream stream_options store", "would change how Astra gets its replies. Remove it"],
];
/** Some gateways read these from the request's body. */
const ACCESS_FIELD = /api.?key$|^(authorization|api.?base|base.?url)$/i;

/** Throws `RequestError` for fields that Astra must set itself, and for values that JSON cannot hold. */
export function checkParams(params: Record<string, unknown>, namedBy: () => string): void {
  const refuse = (field: string, reason: string): never => {
    throw new RequestError(`${namedBy()}: ${showValue(field)} ${reason}`);
  };
  const check = (value: unknown, keys: string[]): void => {
    const field = keys.join(".");
    if (value instanceof Date) refuse(field, "is a date or time, which JSON cannot hold. Put it in quotes");
    if (typeof value === "number" && !Number.isFinite(value)) refuse(field, `is ${value}, which JSON cannot hold`);
    if (ACCESS_FIELD.test(keys.at(-1) ?? "")) {
      refuse(field, "is a gateway's key or URL, which a project cannot set. Use config.json or the variables");
    }
    if (typeof value !== "object" || value === null) return;
    for (const [key, inner] of Object.entries(value)) check(inner, [...keys, key]);
  };
  for (const field of Object.keys(params)) {
    // Servers written in Go match a field in any case.
    const reserved = reservedFields().find(([fields]) => fields.split(" ").includes(field.toLowerCase()));
    if (reserved) refuse(field, reserved[1]);
  }
  check(params, []);
}

/** A token cap among the `params` means the key `max_tokens`, which Astra sends under the name that the server takes. */
export function withCapAsKey<Table extends { params?: Record<string, unknown> }>(
  table: Table,
  namedBy: () => string,
): Table {
  const [field, ...others] = TOKEN_CAP_FIELDS.filter((name) => table.params?.[name] !== undefined);
  if (field === undefined) return table;
  if (others.length > 0 || "max_tokens" in table) {
    throw new RequestError(`${namedBy()}: "${field}" sets the token cap a second time. Keep one of them`);
  }
  const { [field]: cap, ...params } = table.params ?? {};
  return { ...table, params, max_tokens: parseValue(`${namedBy()}: "${field}"`, wholeNumber(1), cap) };
}
