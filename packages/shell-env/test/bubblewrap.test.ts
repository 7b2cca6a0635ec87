import { conformance } from "./conformance.js";
import { guards } from "./guards.js";

conformance("bubblewrap");
guards("bubblewrap");
