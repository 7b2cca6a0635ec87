import manifest from "../package.json" with { type: "json" };

export const ASTRA_VERSION: string = manifest.version;
