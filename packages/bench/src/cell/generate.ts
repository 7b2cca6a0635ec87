import fs from "node:fs";
import { openSession, type Session } from "@astra/agent-core";
import type { CellRecord, Ending } from "@astra/contract";
import type { Tree } from "@astra/contract/fs";
import { errorMessage, generationStatusOf, RUN_FILES } from "@astra/contract/internal";
import { freezeCandidate } from "@astra/verifier";
import { agentOf } from "../agents/index.js";
import { assertDiskRoom } from "../call/disk.js";
import { indexSession } from "../sessions.js";
import { type CellRun, conditionsOf, endingOfTrouble, redoHint } from "./cell-run.js";
import { type Frozen, type Generated, recordGeneration } from "./generation-file.js";
import { isReopened, limitsOf } from "./limits.js";
import { jsonText } from "./run-folder.js";
import { savedRunOf } from "./saved-run.js";
import { patchOf, seedWorkspace } from "./workspace.js";

const TITLE_LENGTH = 80;
const LOST = "is missing or empty, although the run has begun";

/** Takes the run from wherever its journal stands to a frozen candidate, or as far as it gets, and records that. */
export async function generate(run: CellRun): Promise<Generated> {
  let session: Session;
  try {
    session = openJournal(run);
  } catch (error) {
    const ending = endingOfTrouble(run, error);
    const hint = ending.exitStatus === "Error" ? `. ${redoHint(run)}` : "";
    return recordGeneration(run, null, { ...ending, error: ending.error + hint }, null);
  }
  let stop: { ending: Ending; frozen: Frozen | null };
  try {
    stop = await workAndFreeze(run, session).finally(() => session.close());
  } catch (error) {
    stop = { ending: endingOfTrouble(run, error), frozen: null };
  }
  return recordGeneration(run, session.state, stop.ending, stop.frozen);
}

/** The header is written before the workspace exists, so a workspace with no header has lost its journal. */
function openJournal({ claim, folder }: CellRun): Session {
  const file = folder.path(RUN_FILES.journal);
  const hasBegun =
    fs.existsSync(folder.workspace) || claim.record.spentUsd > 0 || RUN_FILES.trajectory in folder.evidence;
  if (hasBegun && !fs.existsSync(file)) throw new Error(`the journal ${file} ${LOST}`);
  const session = openSession(file, { guard: () => claim.assertHeld() });
  const problem = session.state.header ? mismatchOf(session, claim.record) : hasBegun ? LOST : null;
  if (problem === null) return session;
  session.close().catch(() => {});
  throw new Error(`the journal ${file} ${problem}`);
}

/** How a journal that reads well still differs from the one that the ledger knows. */
function mismatchOf({ state }: Session, { sessionId, spentUsd }: CellRecord): string | null {
  if (state.header?.id !== sessionId) return `belongs to session ${state.header?.id}, which the ledger does not know`;
  if (state.spentUsd >= spentUsd) return null;
  return `has lost replies: it holds $${state.spentUsd} of the $${spentUsd} that the run has spent`;
}

async function workAndFreeze(run: CellRun, session: Session): Promise<{ ending: Ending; frozen: Frozen | null }> {
  const { cell, folder, signal } = run;
  const { state } = session;
  const agent = agentOf(cell);
  await beginRun(run, session);
  assertDiskRoom(folder.dir);
  let ending = state.ending && isFinal(state.ending) && !isReopened(cell, state) ? state.ending : null;
  const startsAfresh = state.segments.length === 0 || (!ending && !agent.hasSteps);
  if (!startsAfresh && !fs.lstatSync(folder.workspace, { throwIfNoEntry: false })) {
    throw new Error(`the workspace ${folder.workspace} is missing. ${redoHint(run)}`);
  }
  const seeded: Tree | null = startsAfresh ? await seedWorkspace(run) : null;
  ending ??= await agent.work({
    run,
    session,
    isFresh: startsAfresh,
    limits: limitsOf(cell, state),
    settings: segmentSettings(run),
  });
  if (!isFinal(ending)) return { ending, frozen: null };

  assertDiskRoom(folder.dir);
  const tree = await freezeCandidate(folder.workspace, { exclude: cell.task.project.exclude, signal });
  return { ending, frozen: { sha256: tree.sha256, patch: await patchOf(run, seeded, tree) } };
}

/** The agent has had its turn, however it went. */
function isFinal(ending: Ending): boolean {
  const status = generationStatusOf(ending);
  return status === "completed" || status === "incomplete";
}

async function beginRun(run: CellRun, session: Session): Promise<void> {
  const { call, cell, claim, folder } = run;
  const { project } = cell.task;
  const { sessionId: id, cellKey, displayKey, runPath } = claim.record;
  if (id === null) throw new Error("the run has no session id");
  const firstLine = project.instruction.trim().split("\n", 1)[0] ?? "";
  const title = cell.task.origin.kind === "project" ? runPath : firstLine.slice(0, TITLE_LENGTH);
  session.begin({ id, mode: "bench", title, task: project.instruction, messages: agentOf(cell).opening(cell.task) });
  const saved = savedRunOf(cell.task, call.plan.budgetUsd, call.gateway?.url ?? null);
  await Promise.all([
    session.sync(),
    folder.publish({ [RUN_FILES.task]: project.instruction, [RUN_FILES.project]: jsonText(saved) }),
  ]);
  if (!call.indexesSessions) return;
  const created = session.state.header?.createdAt ?? claim.record.createdAt;
  const entry = {
    version: 1,
    id,
    mode: "bench",
    created,
    title,
    model: displayKey,
    root: call.ledger.root,
    cellKey,
  } as const;
  await indexSession(call.home, entry).catch((error: unknown) => {
    const cause = errorMessage(error).split(",", 1)[0];
    call.warn(`sessions cannot be listed in ${call.home} (${cause}), so --resume will need --bench-root`);
  });
}

function segmentSettings(run: CellRun): Record<string, unknown> {
  const { agent, model, reasoning, taskId, taskVersion, repeatIndex, task } = run.cell;
  const { maxTokens = null, maxRetries, requestTimeoutSeconds } = task.settings;
  const { limits: _limits, tokenCap: _tokenCap, ...conditions } = conditionsOf(run);
  return {
    taskId,
    taskVersion,
    agent,
    model,
    reasoning,
    repeatIndex,
    maxTokens,
    maxRetries,
    requestTimeoutSeconds,
    conditions,
  };
}
