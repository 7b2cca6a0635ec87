// The built command in a real terminal: a tmux server that belongs to one test.
import { execFileSync, spawnSync } from "node:child_process";
import fs from "node:fs";
import { needProgram, tempDir } from "@astra/testkit";
import { expect, onTestFinished, vi } from "vitest";
import { BIN } from "./site.js";

export const PROMPT = /^(auto)?>$/;
export const APPROVAL = /\[a\]lways:$/;

const WAIT = { timeout: 60_000, interval: 40 };
const PANE = `sh -c 'echo $$ > "$PID_FILE"; exec "$@"' sh "$@"; echo "exit $?"; read -r _`;

export class Terminal {
  #dir = tempDir();
  #env;
  #isClosed = false;

  constructor(context, site, args, { env = {}, cwd = site.dir } = {}) {
    needProgram(context, "tmux");
    this.#env = site.env({ TMUX: undefined, PID_FILE: `${this.#dir}/pid`, VISUAL: undefined, ...env });
    const command = ["sh", "-c", PANE, "sh", process.execPath, BIN, ...args];
    this.tmux("new-session", "-d", "-x", "120", "-y", "40", "-c", cwd, ...command);
    onTestFinished(() => this.hangUp());
  }

  tmux(...args) {
    const server = ["-u", "-f", "/dev/null", "-S", `${this.#dir}/s`];
    return execFileSync("tmux", [...server, ...args], { env: this.#env, encoding: "utf8", stdio: "pipe" });
  }

  get pid() {
    return Number(fs.readFileSync(`${this.#dir}/pid`, "utf8"));
  }

  /** All that is on the screen and has scrolled off it. */
  get text() {
    return this.tmux("capture-pane", "-p", "-J", "-S", "-").replace(/ +$/gm, "").trimEnd();
  }

  /** Waits until the last line matches. */
  async at(pattern) {
    await vi.waitFor(() => expect(this.text.split("\n").at(-1), this.text).toMatch(pattern), WAIT);
    return this;
  }

  async shows(pattern) {
    await vi.waitFor(() => expect(this.text).toMatch(pattern), WAIT);
  }

  press(...keys) {
    this.tmux("send-keys", ...keys);
  }

  type(text) {
    this.press("-l", "--", text);
  }

  /** Answers the question that `prompt` matches, and waits until the terminal has moved on from it. */
  async answer(prompt, text) {
    await this.at(prompt);
    const lines = this.text.split("\n").length;
    this.type(`${text}\r`);
    await vi.waitUntil(() => this.text.split("\n").length > lines, WAIT);
  }

  say(text) {
    return this.answer(PROMPT, text);
  }

  paste(text, ...flags) {
    fs.writeFileSync(`${this.#dir}/paste`, text);
    this.tmux("load-buffer", `${this.#dir}/paste`, ";", "paste-buffer", ...flags);
  }

  /** Closes the terminal, and waits for the command to save and end. */
  async hangUp() {
    if (this.#isClosed) return;
    this.#isClosed = true;
    this.tmux("kill-server");
    const state = () => spawnSync("ps", ["-o", "stat=", "-p", String(this.pid)], { encoding: "utf8" }).stdout.trim();
    await vi.waitUntil(() => /^(Z|$)/.test(state()), WAIT);
  }
}
