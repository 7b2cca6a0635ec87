import { openingMessages, type RunOptions, type Session, type SessionState } from "@astra/agent-core";
import { indexSession, newSessionId } from "@astra/bench/internal";
import type { Shell } from "@astra/contract";
import { maskSecrets } from "@astra/contract/internal";
import { astraHome } from "@astra/contract/internal/fs";
import type { Gateway } from "@astra/gateway";
import { openShell, type Sandbox, type ShellHandle } from "@astra/shell-env";
import { oneLine } from "../terminal/text.js";
import { holdChat, type SavedChat } from "./saved-chat.js";
import { limitsOf, modelSettingsOf, type SavedSettings } from "./settings.js";

const TITLE_LENGTH = 100;

export interface ConversationParts {
  cwd: string;
  model: string;
  settings: SavedSettings;
  gateway: Gateway;
  /** For commands: the user's environment less its keys, and the keys to mask. */
  environment: { env: NodeJS.ProcessEnv; secrets: string[] };
  sandbox: Sandbox | undefined;
  /** From `AGENTS.md`. */
  notes: string;
  /** Null for a new chat, which is not saved until something is said in it. */
  saved: SavedChat | null;
}

/** One chat, with its journal, its gateway and its shell. */
export class Conversation {
  readonly #parts: ConversationParts;
  readonly #home = astraHome(process.env);
  #shell: Promise<ShellHandle> | null = null;

  constructor(parts: ConversationParts) {
    this.#parts = { ...parts };
  }

  get parts(): Readonly<ConversationParts> {
    return this.#parts;
  }

  /** Null until something has been said. */
  get state(): Readonly<SessionState> | null {
    return this.#parts.saved?.session.state ?? null;
  }

  /** The session, begun and listed under the title `firstWords` if it is new. */
  async session(firstWords = ""): Promise<Session> {
    const parts = this.#parts;
    parts.saved ??= await holdChat(this.#home, newSessionId());
    const { id, session } = parts.saved;
    if (session.state.messages.length > 0) return session;
    const limits = limitsOf(parts.settings.overrides);
    const messages = openingMessages({ mode: "chat", task: "", extensions: this.mask(parts.notes), limits });
    session.begin({ id, mode: "chat", title: oneLine(this.mask(firstWords), TITLE_LENGTH), task: "", messages });
    await this.save();
    return session;
  }

  runOptions(): RunOptions {
    const { gateway, model, settings } = this.#parts;
    const shell: Shell = { run: async (command, options) => (await this.#openShell()).run(command, options) };
    return {
      model: gateway.model(model, modelSettingsOf(settings)),
      shell,
      limits: limitsOf(settings.overrides),
      settings,
    };
  }

  async contextWindow(): Promise<number | null> {
    return (await this.#parts.gateway.describeModel(this.#parts.model)).contextWindow;
  }

  /** A key pasted into the chat must reach neither the journal nor the model. */
  mask(text: string): string {
    return maskSecrets(text, this.#parts.environment.secrets);
  }

  async switchTo({ model = this.#parts.model, reasoning = this.#parts.settings.reasoning }): Promise<void> {
    this.#parts.model = model;
    this.#parts.settings = { ...this.#parts.settings, reasoning };
    await this.save();
  }

  /** Records the model, settings and folder that a resume will start from. */
  async save(): Promise<void> {
    const { saved, model, settings, cwd } = this.#parts;
    const header = saved?.session.state.header;
    if (!saved || !header) return;
    saved.session.append({ type: "switched", model, settings });
    const { createdAt: created, title } = header;
    await indexSession(this.#home, { version: 1, id: saved.id, mode: "chat", created, title, model, cwd });
  }

  /** Ends the chat's background processes too. */
  async close(): Promise<void> {
    try {
      await Promise.all([this.#shell?.then((shell) => shell.close()), this.#parts.gateway.close()]);
    } finally {
      await this.#parts.saved?.close();
    }
  }

  #openShell(): Promise<ShellHandle> {
    const { cwd, environment, sandbox, saved } = this.#parts;
    const options = { cwd, ...environment, sandbox, tag: saved?.lease.id ?? "", access: { hidden: [this.#home] } };
    this.#shell ??= openShell(options).catch((error: unknown) => {
      this.#shell = null;
      throw error;
    });
    return this.#shell;
  }
}
