// Working out what a chat runs with: each setting from a flag, the resumed chat, the last choice, or the user.
import { commandEnvironment, findSession } from "@astra/bench/internal";
import { RequestError } from "@astra/contract";
import { errorMessage } from "@astra/contract/internal";
import { astraHome } from "@astra/contract/internal/fs";
import { type Config, createGateway, type Gateway, readConfig, resolveAccess } from "@astra/gateway";
import { gatewaySecrets, saveConfig } from "@astra/gateway/internal";
import type { BenchOverrides } from "@astra/project";
import { resolveSandbox, type Sandbox } from "@astra/shell-env";
import { warningLine } from "../terminal/text.js";
import type { Console } from "./console.js";
import { Conversation } from "./conversation.js";
import { readFolderNotes } from "./folder-notes.js";
import { checkReasoning, DEFAULT_MODEL, DEFAULT_REASONING, pickModel, pickReasoning } from "./picker.js";
import { holdChat, type SavedChat } from "./saved-chat.js";
import { type ChatFlags, isFolder, readSettings } from "./settings.js";
import { setUpGateway } from "./setup.js";
import { showOpening } from "./view/opening.js";
import type { Screen } from "./view/screen.js";

/** What a chat takes over from an earlier one. */
interface Earlier {
  cwd: string;
  model?: string;
  reasoning?: string;
  baseUrl?: string;
  overrides?: BenchOverrides;
}

type Choice = Required<Pick<Config, "model" | "reasoning">>;

/** Null, here and below, if the user left one of the questions. */
export function openNewChat(io: Console, flags: ChatFlags, after?: Conversation): Promise<Conversation | null> {
  const { cwd, model, settings } = after?.parts ?? { cwd: flags.cwd ?? process.cwd() };
  return open(io, flags, { cwd, model, ...settings }, null);
}

export async function openSavedChat(io: Console, flags: ChatFlags, id: string): Promise<Conversation | null> {
  const home = astraHome(process.env);
  const entry = findSession(home, id);
  if (entry.mode !== "chat") throw new RequestError(`${entry.id} is a run, not a chat. Use astra --resume ${entry.id}`);
  const cwd = flags.cwd ?? entry.cwd;
  if (!isFolder(cwd)) throw new RequestError(`--resume: the chat's folder ${cwd} is gone. Name another with --cwd`);
  const saved = await holdChat(home, entry.id);
  let conversation: Conversation | null = null;
  try {
    const { header, model, settings } = saved.session.state;
    if (!header) throw new RequestError(`--resume: the journal of the chat ${entry.id} is missing. Start a new chat`);
    const earlier = { cwd, model: model ?? entry.model, ...readSettings(settings) };
    conversation = await open(io, flags, earlier, saved);
    return conversation;
  } finally {
    if (!conversation) await saved.close();
  }
}

/** A home that cannot be written is no reason to lose the chat. */
export async function remember(screen: Screen, choice: Partial<Choice>): Promise<void> {
  await saveConfig(process.env, choice).catch((error: unknown) => screen.line(warningLine(errorMessage(error))));
}

async function open(
  io: Console,
  flags: ChatFlags,
  earlier: Earlier,
  saved: SavedChat | null,
): Promise<Conversation | null> {
  const { env } = process;
  const urls = { flagUrl: flags.baseUrl, savedUrl: earlier.baseUrl, env };
  if (!(await setUpGateway({ ...urls, config: readConfig(env) }, io.input, io.screen))) return null;
  const config = readConfig(env);
  const access = resolveAccess({ ...urls, config });
  const overrides = { ...earlier.overrides, ...flags.overrides };
  const sandbox = await sandboxOf(overrides, io.screen);
  const gateway = createGateway({ ...access, prices: config.prices, env });
  const choice = await choose(io, gateway, flags, { ...config, ...withoutGaps(earlier) });
  if (!choice) return gateway.close().then(() => null);

  // Only for the size of the model's context, which many gateways list.
  gateway.listModels(new AbortController().signal).catch(() => {});
  const notes = saved ? null : readFolderNotes(earlier.cwd);
  const conversation = new Conversation({
    cwd: earlier.cwd,
    model: choice.model,
    settings: { reasoning: choice.reasoning, baseUrl: access.storableUrl, overrides },
    gateway,
    environment: commandEnvironment(env, gatewaySecrets({ ...urls, config })),
    sandbox,
    notes: notes?.text ?? "",
    saved,
  });
  await conversation.save();
  showOpening(io.screen, conversation, notes?.notice ?? null);
  return conversation;
}

async function choose(io: Console, gateway: Gateway, flags: ChatFlags, known: Partial<Choice>): Promise<Choice | null> {
  const chosen: Partial<Choice> = withoutGaps({ model: flags.model, reasoning: flags.reasoning });
  if (io.input.isTerminal && !(chosen.model ?? known.model)) {
    const model = await pickModel(io, gateway);
    const reasoning = model && (chosen.reasoning ?? known.reasoning ?? (await pickReasoning(io)));
    if (!model || !reasoning) return null;
    Object.assign(chosen, { model, reasoning });
  }
  if (Object.keys(chosen).length > 0) await remember(io.screen, chosen);
  const { model = DEFAULT_MODEL, reasoning = DEFAULT_REASONING } = { ...known, ...chosen };
  return { model, reasoning: checkReasoning(reasoning) };
}

/** A chat works as the user does, unless `--sandbox` names one. */
async function sandboxOf({ sandbox: kind }: BenchOverrides, screen: Screen): Promise<Sandbox | undefined> {
  if (kind === undefined || kind === "none") return undefined;
  const sandbox = await resolveSandbox({ kind, network: true, env: [], mounts: [] }, { env: process.env });
  if (sandbox.warning) screen.line(warningLine(sandbox.warning));
  return sandbox;
}

function withoutGaps<Fields extends object>(fields: Fields): Partial<Fields> {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined)) as Partial<Fields>;
}
