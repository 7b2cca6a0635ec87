import * as z from "zod";
import type { Price } from "./config.js";
import type { PriceBook } from "./prices.js";
import { type Problem, problemOf, problemOfEnd, problemOfError } from "./problems.js";
import { BodyReader } from "./reply-reader.js";
import { readServerError } from "./server-error.js";
import type { Send } from "./transport.js";
import { amountSchema, count, lenient } from "./usage.js";

const LIST_TIMEOUT_SECONDS = 30;

/** What is known of a model. Null is unknown. */
export interface ModelDescription {
  id: string;
  /** USD a million tokens, or null if Astra knows no price. */
  prices: Price | null;
  /** `config` is the user's `prices`, `gateway` its list of models, and `library` the built-in table. */
  priceSource: "config" | "gateway" | "library" | null;
  contextWindow: number | null;
}

// OpenRouter lists USD a token.
const perMillion = amountSchema.transform((usd) => Number((usd * 1e6).toPrecision(12)));
const pricingSchema = z
  .object({
    prompt: perMillion,
    completion: perMillion,
    input_cache_read: lenient(perMillion),
    input_cache_write: lenient(perMillion),
  })
  .transform(
    (rates): Price => ({
      input: rates.prompt,
      output: rates.completion,
      cacheRead: rates.input_cache_read,
      cacheWrite: rates.input_cache_write,
    }),
  );

const listingSchema = z.object({
  id: z.string(),
  pricing: lenient(pricingSchema),
  context_length: count, // OpenRouter
  max_model_len: count, // vLLM
  max_input_tokens: count, // LiteLLM
  meta: lenient(z.object({ n_ctx: count, n_ctx_train: count })), // llama.cpp
});
export type Listing = z.infer<typeof listingSchema>;

const listingsSchema = z.array(lenient(listingSchema)).transform((all) => all.filter((one) => one !== undefined));
const listSchema = z.union([
  listingsSchema,
  z.object({ data: listingsSchema.nullable() }).transform(({ data }) => data ?? []),
]);

/** Asks the gateway for its models, once. */
export async function fetchListings(send: Send, signal: AbortSignal): Promise<Listing[] | Problem> {
  const reader = new BodyReader();
  const end = await send({ endpoint: "models", timeoutSeconds: LIST_TIMEOUT_SECONDS, signal, sink: reader });
  signal.throwIfAborted();
  if (reader.isRefusal) return problemOfError(readServerError(reader.body(), reader.status), reader.headers);
  if (end.kind !== "ended") return problemOfEnd(end, LIST_TIMEOUT_SECONDS);
  return (
    listSchema.safeParse(reader.body()).data ?? problemOf("unknown", "The gateway's reply is not a list of models")
  );
}

export async function describe(listing: Listing, book: PriceBook): Promise<ModelDescription> {
  const { id, meta } = listing;
  const entry = await book.libraryEntry(id);
  const served = listing.context_length || listing.max_model_len || listing.max_input_tokens;
  const contextWindow = served || meta?.n_ctx || meta?.n_ctx_train || entry?.contextWindow || null;
  const own = book.ownPrice(id);
  if (own) return { id, prices: own, priceSource: "config", contextWindow };
  if (listing.pricing) return { id, prices: listing.pricing, priceSource: "gateway", contextWindow };
  return { id, prices: entry?.price ?? null, priceSource: entry ? "library" : null, contextWindow };
}
