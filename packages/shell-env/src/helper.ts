import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";

export interface Launch {
  program: string;
  args: readonly string[];
  env: NodeJS.ProcessEnv;
}

const MAX_COMPLAINT_CHARS = 2000;

/** One running helper process, which may be wrapped in a sandbox's program. */
export class Helper {
  /** Resolves once it takes requests. Rejects with what it printed if it ends first. */
  readonly ready: Promise<void>;
  /** Resolves once the process has exited and its output has been read. */
  readonly gone: Promise<void>;
  onData: ((chunk: Buffer) => void) | undefined;
  onGone: (() => void) | undefined;
  readonly #child: ChildProcessWithoutNullStreams;

  constructor({ program, args, env }: Launch) {
    // A session of its own has no controlling terminal, so neither Ctrl-C nor a password prompt gets through.
    const child = spawn(program, args, { cwd: "/", env, detached: true });
    this.#child = child;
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

  send(request: string): void {
    this.#child.stdin.write(request);
  }

  /** Asks it to exit. */
  hangUp(): void {
    this.#child.stdin?.end();
  }

  kill(): void {
    if (this.pid !== undefined) this.#killGroup();
  }

  #killGroup(): void {
    if (this.#child.pid !== undefined) killQuietly(-this.#child.pid);
  }
}

/** Kills a process, or with a negative number a group. Whoever needs it gone looks afterwards. */
export function killQuietly(pid: number): void {
  try {
    process.kill(pid, "SIGKILL");
  } catch {
    // Gone already, or not ours to kill.
  }
}
