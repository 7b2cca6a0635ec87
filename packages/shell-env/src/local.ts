import type { Backend, ShellOptions } from "./backend.js";
import { withoutBashControls } from "./environment.js";
import { Helper, killQuietly } from "./helper.js";
import { helperArguments } from "./helper-script.js";
import { markVariable, newMark } from "./processes/marks.js";
import { sweep } from "./processes/sweep.js";
import { findBash } from "./programs.js";

/** No sandbox: commands run as the user does, and a mark in their environment tells whose they are. */
export function localBackend({ cwd, env, variables, tag }: ShellOptions): Backend {
  const mark = newMark(tag);
  const launch = {
    program: findBash(env),
    args: helperArguments(cwd),
    env: { ...withoutBashControls(env), ...variables, ...markVariable(mark) },
  };
  return {
    async start(): Promise<Helper> {
      const helper = new Helper(launch);
      await helper.tryTap(() => helper.pid);
      return helper;
    },
    endOrphan: (group: number): void => killQuietly(-group),
    async end(helper: Helper | undefined): Promise<void> {
      try {
        await sweep({ mark, helper });
      } finally {
        helper?.kill();
      }
      await helper?.gone;
    },
  };
}
