import { randomUUID } from "node:crypto";
import type { CommandOptions, CommandResult } from "@astra/contract";
import { setAwakeTimeout } from "@astra/contract/internal";
import { type Capture, captureOutput } from "./capture.js";
import { type Helper, KILLED } from "./helper.js";
import { definitionsFor, PREPARE_FUNCTION } from "./model-commands.js";
import { readRecords } from "./records.js";
import { programOf } from "./simple-command.js";
import type { CommandPipe } from "./tap.js";

const CHECK_EVERY_MS = 500;
/** How many checks a killed command may outlast before its helper is taken to be stuck. */
const CHECKS_AFTER_KILL = 12;
/** A runner that is gone may just have finished, with its result still on the way. This many checks tell. */
const CHECKS_AFTER_GONE = 4;
/** How long a model's command has between SIGTERM and SIGKILL, and how often its group is looked at meanwhile. */
const CLEAN_UP_MS = 2000;
const CLEAN_UP_POLL_MS = 20;

export type CommandAttempt =
  /** `orphan` is the process group of a command whose helper died under it. */
  | { kind: "ran"; result: CommandResult; orphan?: number }
  /** The helper died before it forked anything, so the command can safely go to another. */
  | { kind: "not_started" }
  /** The caller's `onOutput` threw, and the command was ended. */
  | { kind: "listener_failed"; error: unknown };

/** One command on its way through a helper. */
export class RunningCommand {
  readonly attempt: Promise<CommandAttempt>;
  readonly #helper: Helper;
  readonly #capture: Capture;
  readonly #isForModel: boolean;
  // Output rarely ends in a record separator, so looking for the key holds none back.
  readonly #key = `\x1e${randomUUID()}`;
  /** "due" from when the helper holds the command's pipe until that is being read. */
  #pipe: CommandPipe | "due" | undefined;
  #helperWaits = false;
  #resolve: (attempt: CommandAttempt) => void = () => {};
  #state: "sent" | "started" | "over" = "sent";
  #pid: number | undefined;
  #stoppedAs: "timed_out" | "aborted" | undefined;
  #listenerFailure: CommandAttempt | undefined;
  /** Set while a stopped command may clean up. Its bash mostly exits first, before the programs that it started. */
  #cleanUp: { poll: NodeJS.Timeout; group: "running" | "asked" | "empty" } | undefined;
  #hasExited = false;
  #checksSinceStop = 0;
  #checksSinceGone: number | undefined;

  constructor(helper: Helper, command: string, options: CommandOptions, secrets: readonly string[]) {
    this.#helper = helper;
    this.#isForModel = options.forModel ?? false;
    const onOutput = options.onOutput && ((chunk: Uint8Array): void => this.#tell(options, chunk));
    this.#capture = captureOutput({ ...options, onOutput }, secrets);
    const abort = (): void => this.stop("aborted");
    const checks = setInterval(() => this.#check(), CHECK_EVERY_MS);
    options.signal?.addEventListener("abort", abort);
    // If this process was busy, a result that came in time is still unread.
    const timeOut = (): void => void setImmediate(() => this.stop("timed_out"));
    const cancelTimeout = options.timeoutSeconds > 0 ? setAwakeTimeout(timeOut, options.timeoutSeconds * 1000) : null;
    this.attempt = new Promise<CommandAttempt>((resolve) => {
      this.#resolve = resolve;
    }).finally(() => {
      clearInterval(checks);
      cancelTimeout?.();
      options.signal?.removeEventListener("abort", abort);
    });
    this.#send(command);
  }

  stop(ending: "timed_out" | "aborted"): void {
    if (this.#state === "over" || this.#stoppedAs) return;
    this.#stoppedAs = ending;
    this.#endGroup();
  }

  #endGroup(): void {
    if (this.#pid === undefined) return;
    if (!this.#isForModel) return void this.#killGroup();
    const deadline = performance.now() + CLEAN_UP_MS;
    this.#cleanUp = { poll: setInterval(() => this.#pollCleanUp(deadline), CLEAN_UP_POLL_MS), group: "running" };
    this.#helper.send(`term ${this.#pid}\n`);
    if (this.#helperWaits) this.#helper.tap?.interrupt("wake");
  }

  /** An empty group is acted on one poll later, by when its last output has been read. */
  #pollCleanUp(deadline: number): void {
    if (!this.#cleanUp) return;
    const { poll, group } = this.#cleanUp;
    if (group === "empty" || performance.now() > deadline) {
      clearInterval(poll);
      this.#cleanUp = undefined;
      this.#killGroup();
      if (this.#hasExited) this.#release(KILLED);
    } else if (this.#hasExited && group === "running") {
      this.#cleanUp.group = "asked";
      this.#helper.send(`look ${this.#pid}\n`);
    } else if (this.#helperWaits) this.#helper.tap?.interrupt("wake");
  }

  #send(command: string): void {
    // Bash cannot hold a NUL, and skips those in a script too.
    const text = command.replaceAll("\0", "") || ":";
    this.#helper.onData = this.#newReader();
    this.#helper.onGone = (): void => this.#finish(KILLED, this.#pid);
    if (this.#isForModel) for (const script of definitionsFor(text)) this.#helper.define(script);
    const request = `${this.#helper.tap ? "tap" : "run"} ${this.#key} ${Buffer.byteLength(text)}`;
    const prepare = this.#isForModel ? PREPARE_FUNCTION : "";
    const program = this.#isForModel && this.#helper.startsPrograms ? programOf(text) : undefined;
    this.#helper.send(`${request} ${prepare} ${program ?? ""}\n${text}`);
  }

  #newReader(): (chunk: Buffer) => void {
    return readRecords(
      this.#key,
      (data) => this.#state === "started" && this.#capture.write(data),
      (word, value) => this.#state !== "over" && this.#onRecord(word, value),
    );
  }

  #readPipe(): void {
    this.#pipe = this.#helper.tap?.open() ?? "due";
    if (this.#pipe !== "due") this.#pipe.read(this.#newReader());
  }

  #onRecord(word: string, value: number): void {
    if (word === "start") this.#state = "started";
    if (word === "waiting") this.#helperWaits = true;
    if ((word === "waiting" || word === "pid") && value > 1) {
      this.#pid = value;
      if (this.#stoppedAs) this.#endGroup();
    }
    if (word === "waiting" || word === "piped") this.#readPipe();
    if (word === "gone") this.#checksSinceGone ??= 0;
    if (word === "group" && this.#cleanUp) this.#cleanUp.group = value === 0 ? "running" : "empty";
    if (word !== "exit") return;
    this.#hasExited = true;
    this.#helperWaits = false;
    if (!this.#cleanUp) this.#release(Number.isInteger(value) ? value : KILLED);
  }

  #release(exitCode: number): void {
    // A pipe that has ended needs no release. Others mostly end during the delay, which spares the helper a fork.
    if (this.#pipe === "due" || !this.#pipe?.hasEnded()) this.#helper.sendSoon("release\n");
    this.#finish(exitCode);
  }

  #finish(exitCode: number, orphan?: number): void {
    const ran = this.#state === "started" || this.#stoppedAs !== undefined;
    this.#state = "over";
    clearInterval(this.#cleanUp?.poll);
    if (this.#pipe !== "due") this.#pipe?.close();
    this.#helper.onData = undefined;
    this.#helper.onGone = undefined;
    const ending = this.#stoppedAs ?? "exited";
    const result: CommandResult = { ending, exitCode: this.#stoppedAs ? null : exitCode, ...this.#capture.finish() };
    this.#resolve(this.#listenerFailure ?? (ran ? { kind: "ran", result, orphan } : { kind: "not_started" }));
  }

  #tell({ onOutput }: CommandOptions, chunk: Uint8Array): void {
    try {
      if (!this.#listenerFailure) onOutput?.(chunk);
    } catch (error) {
      this.#listenerFailure = { kind: "listener_failed", error };
      this.stop("aborted");
    }
  }

  /** A command can kill or stop the processes that report on it, and then no result would ever come. */
  #check(): void {
    if (this.#pipe === "due") this.#readPipe();
    // That read may have found the result.
    if (this.#state === "over") return;
    if (this.#cleanUp && this.#hasExited) return;
    if (this.#stoppedAs && ++this.#checksSinceStop > CHECKS_AFTER_KILL) {
      this.#helper.kill();
    } else if (this.#checksSinceGone !== undefined && ++this.#checksSinceGone >= CHECKS_AFTER_GONE) {
      this.#killGroup();
      this.#release(KILLED);
    } else if (this.#helperWaits) {
      // Bash can miss a signal that comes just as it starts to wait.
      if (this.#stoppedAs && !this.#cleanUp) this.#killGroup();
    } else if (this.#state === "started") {
      this.#helper.send("check\n");
    }
  }

  #killGroup(): void {
    if (this.#helperWaits) this.#helper.tap?.interrupt("kill");
    else if (this.#pid !== undefined) this.#helper.send(`kill ${this.#pid}\n`);
  }
}
