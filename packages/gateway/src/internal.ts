// For Astra's own packages. Nothing here is promised to users.

export { gatewaySecrets, hasGateway } from "./access.js";
export { saveConfig } from "./config.js";
export type { Relay, RelayedCall, RelayedOutcome } from "./relay/types.js";
