export type { Access, AccessSources } from "./access.js";
export { resolveAccess } from "./access.js";
export type { ModelDescription } from "./catalog.js";
export type { Config, Price } from "./config.js";
export { readConfig } from "./config.js";
export type { Gateway, GatewayOptions } from "./gateway.js";
export { createGateway } from "./gateway.js";
export type { ModelSettings } from "./model.js";
