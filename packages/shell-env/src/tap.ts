import fs from "node:fs";
import net from "node:net";
import { quietly } from "@astra/contract/internal";

/** A helper's pid as this machine sees it, or undefined once the number may belong to another process. */
export type HostPid = () => number | undefined;

/** Reaches a helper directly on Linux, which spares each command a process or two. */
export class Tap {
  readonly #pid: HostPid;

  /** For a helper that is ready and has had no request. Undefined where the system, or its bash, does not allow it. */
  static probe(pid: HostPid): Tap | undefined {
    const descriptor = openPipe(pid());
    if (descriptor === undefined) return undefined;
    fs.closeSync(descriptor);
    return new Tap(pid);
  }

  private constructor(pid: HostPid) {
    this.#pid = pid;
  }

  /** The current command's pipe. Undefined if it cannot be opened just now, as with no descriptor to spare. */
  open(): CommandPipe | undefined {
    const descriptor = openPipe(this.#pid());
    return descriptor === undefined ? undefined : new CommandPipe(descriptor);
  }

  /** Has a helper that waits for its command, and so takes no request, kill that command's group or stop waiting. */
  interrupt(action: "kill" | "wake"): void {
    const pid = this.#pid();
    // It may just have ended.
    if (pid !== undefined) quietly(() => process.kill(pid, action === "kill" ? "SIGUSR2" : "SIGUSR1"));
  }
}

const scratch = Buffer.allocUnsafeSlow(64 * 1024);

/** Astra's own end of one command's pipe. */
export class CommandPipe {
  #socket: net.Socket | undefined;
  #isClosed = false;

  constructor(private readonly fd: number) {}

  /** When Astra is busy, a short command has ended by now, and one read spares it a socket. */
  read(onData: (chunk: Buffer) => void): void {
    const length = this.#readNow();
    if (length) onData(Buffer.from(scratch.subarray(0, length)));
    if (this.#isClosed) return;
    this.#socket = new net.Socket({ fd: this.fd, readable: true, writable: false });
    this.#socket.on("data", onData).on("error", () => {});
  }

  /** Whether nothing can write to it any more. What is still unread may be lost. */
  hasEnded(): boolean {
    // A socket closes the descriptor at the pipe's end, and its number may then be another file's.
    return this.#socket?.destroyed ? this.#socket.readableEnded : this.#readNow() === 0;
  }

  close(): void {
    if (this.#socket) this.#socket.destroy();
    else if (!this.#isClosed) fs.closeSync(this.fd);
    this.#isClosed = true;
  }

  /** Undefined if there is nothing yet. */
  #readNow(): number | undefined {
    return quietly(() => fs.readSync(this.fd, scratch));
  }
}

function openPipe(pid: number | undefined): number | undefined {
  if (pid === undefined) return undefined;
  const { O_RDONLY, O_NONBLOCK, O_NOCTTY } = fs.constants;
  let descriptor: number | undefined;
  try {
    descriptor = fs.openSync(`/proc/${pid}/fd/4`, O_RDONLY | O_NONBLOCK | O_NOCTTY);
    // A command can tamper with its helper, and must not have Astra read a file for it.
    if (fs.readlinkSync(`/proc/self/fd/${descriptor}`).startsWith("pipe:")) return descriptor;
  } catch {
    // The caller does without, or tries again.
  }
  if (descriptor !== undefined) fs.closeSync(descriptor);
  return undefined;
}
