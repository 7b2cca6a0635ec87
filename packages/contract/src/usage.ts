import * as z from "zod";

export const countSchema = z.int().nonnegative();

/** One call's tokens. `prompt` includes `cached` and `cacheWrite`; `completion` includes `reasoning`. */
const usageSchema = z.object({
  prompt: countSchema,
  completion: countSchema,
  cached: countSchema,
  cacheWrite: countSchema,
  reasoning: countSchema,
});
export type Usage = z.infer<typeof usageSchema>;

const costSchema = z.union([
  z.object({ source: z.enum(["reported", "estimated"]), usd: z.number().nonnegative() }),
  z.object({ source: z.literal("unknown"), usd: z.null() }),
]);
export type Cost = z.infer<typeof costSchema>;

/** What one call was billed. `usage` is null when the gateway sent none. */
export const chargeSchema = z.object({ usage: usageSchema.nullable(), cost: costSchema });
export type Charge = z.infer<typeof chargeSchema>;

/** Where a total's cost came from: `unknown` if that of any call is. */
export const costSourceSchema = z.enum(["reported", "estimated", "mixed", "unknown"]);
export type CostSource = z.infer<typeof costSourceSchema>;
