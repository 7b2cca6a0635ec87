import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import type { Duplex } from "node:stream";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { quietly } from "@astra/contract/internal";
import { leavesBashPlain } from "./environment.js";
import { type HostPid, Tap } from "./tap.js";

export interface Launch {
  program: string;
  args: readonly string[];
  env: NodeJS.ProcessEnv;
  /** What it can read from descriptor 4 and up. With these, it can also write to descriptor 3: see `Helper.info`. */
  inputs?: readonly string[];
}

const MAX_COMPLAINT_CHARS = 2000;
const SOON_MS = 25;
/** The exit code after SIGKILL. */
export const KILLED = 137;

/** One running helper process, which may be wrapped in a sandbox's program. */
export class Helper {
  /** Resolves once it takes requests. Rejects with what it printed if it ends first. */
  readonly ready: Promise<void>;
  /** Resolves once the process has exited and its output has been read. */
  readonly gone: Promise<void>;
  /** What it wrote to descriptor 3, once that is closed. */
  readonly info: Promise<string>;
  /** Set by `tryTap`. Without one, all goes through the helper's standard input and output. */
  tap: Tap | undefined;
  onData: ((chunk: Buffer) => void) | undefined;
  onGone: (() => void) | undefined;
  readonly #child: ChildProcessWithoutNullStreams;
  readonly #isBashPlain: boolean;
  #isKilledByAstra = false;
  readonly #defined = new Set<string>();
  #delayed = "";
  #delay: NodeJS.Timeout | undefined;

  constructor({ program, args, env, inputs }: Launch) {
    // A session of its own has no controlling terminal, so neither Ctrl-C nor a password prompt gets through.
    const stdio = Array<"pipe">(inputs ? 4 + inputs.length : 3).fill("pipe");
    const child = spawn(program, args, { cwd: "/", env, detached: true, stdio }) as ChildProcessWithoutNullStreams;
    const [infoPipe, ...inputPipes] = (child.stdio?.slice(3) ?? []) as Duplex[];
    for (const [index, pipe] of inputPipes.entries()) pipe.on("error", () => {}).end(inputs?.[index]);
    this.info = infoPipe ? text(infoPipe).catch(() => "") : Promise.resolve("");
    this.#child = child;
    this.#isBashPlain = leavesBashPlain(env);
    this.gone = new Promise((resolve) => child.once("close", () => resolve()));
    this.ready = new Promise((resolve, reject) => {
      let complaint = "";
      child.once("error", reject);
      // Out of file descriptors, a child has no streams, and only the error above.
      if (child.pid === undefined) return;
      child.stdin.on("error", () => {});
      child.stderr.on("data", (chunk: Buffer) => {
        complaint = (complaint + chunk).slice(-MAX_COMPLAINT_CHARS);
      });
      child.stdout.once("data", () => resolve());
      child.stdout.on("data", (chunk: Buffer) => this.onData?.(chunk));
      // Its relay would keep the output open.
      child.once("exit", () => this.#killGroup());
      child.once("close", (code, signal) => {
        reject(new Error(complaint.trim() || `${program} ended with ${signal ?? `exit code ${code}`}`));
        this.onGone?.();
      });
    });
  }

  /** Undefined once it has exited, when the number may belong to another process. */
  get pid(): number | undefined {
    return this.#child.exitCode === null && this.#child.signalCode === null ? this.#child.pid : undefined;
  }

  /** Whether it may start a simple command's program itself. Only where it is tapped are all its variables known. */
  get startsPrograms(): boolean {
    return this.tap !== undefined && this.#isBashPlain;
  }

  get exitedCleanly(): boolean {
    return this.#child.exitCode === 0;
  }

  /** Someone else killed it, or the sandbox's process 1, which no command inside a sandbox can signal. */
  get wasKilled(): boolean {
    return !this.#isKilledByAstra && (this.#child.signalCode !== null || this.#child.exitCode === KILLED);
  }

  async tryTap(pid: HostPid | Promise<HostPid>): Promise<void> {
    await this.ready;
    this.tap = Tap.probe(await pid);
  }

  send(request: string): void {
    clearTimeout(this.#delay);
    this.#child.stdin.write(this.#delayed + request);
    this.#delayed = "";
  }

  /** Has it define bash functions before the next request, unless it has them already. */
  define(script: string): void {
    if (this.#defined.has(script)) return;
    this.#defined.add(script);
    this.#delayed += `define - ${Buffer.byteLength(script)}\n${script}`;
  }

  /** Sends a request with the next one, or in a moment. */
  sendSoon(request: string): void {
    this.#delayed += request;
    this.#delay = setTimeout(() => this.send(""), SOON_MS).unref();
  }

  /** Asks it to exit, and kills it if it has not in time. */
  async hangUp(withinMs: number): Promise<void> {
    clearTimeout(this.#delay);
    this.#child.stdin?.end();
    await Promise.race([this.gone, sleep(withinMs, undefined, { ref: false })]);
    this.kill();
  }

  kill(): void {
    if (this.pid === undefined) return;
    this.#isKilledByAstra = true;
    this.#killGroup();
  }

  #killGroup(): void {
    if (this.#child.pid !== undefined) killQuietly(-this.#child.pid);
  }
}

/** Kills a process, or with a negative number a group. Whoever needs it gone looks afterwards. */
export function killQuietly(pid: number): void {
  // It may be gone already, or not ours to kill.
  quietly(() => process.kill(pid, "SIGKILL"));
}
