import type { Input } from "./input/input.js";
import type { Screen } from "./view/screen.js";

/** The two sides of talking with the user. */
export interface Console {
  input: Input;
  screen: Screen;
}
