import { installAndBuild } from "./toolchain.mjs";

installAndBuild();
