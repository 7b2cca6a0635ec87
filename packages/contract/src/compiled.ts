import * as z from "zod";

/** For a schema that every step or cell passes. Compiled it is several times as fast, but not free at start-up. */
export function compiledOnUse<Schema extends z.ZodType>(schema: Schema): () => Schema {
  let compiled: Schema | undefined;
  return () => {
    compiled ??= z.compile(schema);
    return compiled;
  };
}
