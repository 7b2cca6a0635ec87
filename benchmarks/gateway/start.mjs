import { fork } from "node:child_process";

/**
 * Starts a gateway in a process of its own, for `runs` runs of `steps` replies.
 * With `gather`, each run's last reply is held back: `gathered` tells how many came to wait, and `release` sends them.
 */
export async function startGateway({ runs, steps, gather, neighbourUntil }) {
  const child = fork(new URL("server.mjs", import.meta.url), [JSON.stringify({ runs, steps, gather, neighbourUntil })]);
  const next = (type) =>
    new Promise((resolve, reject) => {
      child.on("message", (message) => message.type === type && resolve(message));
      child.once("exit", () => reject(new Error("the gateway ended early")));
    });
  const { port } = await next("listening");
  return {
    url: `http://127.0.0.1:${port}/v1`,
    gathered: () => next("gathered"),
    release: () => child.send("release"),
    tally() {
      child.send("tally");
      return next("tally");
    },
    stop: () => child.kill(),
  };
}
