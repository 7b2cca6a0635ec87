import { beforeAll, describe } from "vitest";
import { conformance } from "./conformance.js";
import { guards } from "./guards.js";
import { becomeOrdinaryUser, canBecomeOrdinaryUser } from "./sandboxes.js";

// For everyone but root, bubblewrap.test.ts has covered this.
describe.runIf(canBecomeOrdinaryUser())("as an ordinary user", () => {
  beforeAll(becomeOrdinaryUser);
  conformance("bubblewrap");
  guards("bubblewrap");
});
