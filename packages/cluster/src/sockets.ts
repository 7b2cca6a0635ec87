import net from "node:net";

const LAST_PATIENCE_MS = 3_000;

/** The driver's connections. It would wait long for a server that is cut off, and leaves one open after some failed logins. */
export class Sockets {
  readonly #open = new Set<net.Socket>();
  #isHurried = false;

  create(): net.Socket {
    const socket = new net.Socket();
    socket.on("timeout", () => socket.destroy()).once("close", () => this.#open.delete(socket));
    if (this.#isHurried) socket.setTimeout(LAST_PATIENCE_MS);
    this.#open.add(socket);
    return socket;
  }

  /** From now on, a connection that stays silent for a moment is dropped. */
  hurry(): void {
    this.#isHurried = true;
    for (const socket of this.#open) socket.setTimeout(LAST_PATIENCE_MS);
  }

  dropAll(): void {
    for (const socket of this.#open) socket.destroy();
  }
}
