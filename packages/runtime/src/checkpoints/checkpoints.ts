// Saves a folder around each turn of a session, and takes turns back.

import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { quietly } from "@astra/contract/internal";
import { foldersAbove, inSlices, isInside, realPath, removeTree } from "@astra/contract/internal/fs";
import { FolderReader } from "./entries.js";
import { type CheckpointRecord, inEffect, netChanges, RECORD_FILE, readHistory, writeRecord } from "./history.js";
import { isDirectory, isSame, PackWriter, readPacked } from "./pack.js";
import { unifiedDiff } from "./patch.js";
import { revert, type UndoOptions, type UndoResult } from "./revert.js";
import { findCovered, type Scan, type ScanOptions, TooLargeError } from "./scan.js";
import { borrowPacks, cacheState, captureState, readState, type State, touchedSince, writeState } from "./state.js";
import { CheckpointStore } from "./store.js";
import { summaryOf, type TurnChanges } from "./summary.js";

const LIMITS = { files: 200_000, bytes: 2 * 2 ** 30, fileBytes: 50 * 2 ** 20, listingMs: 15_000 };
/** A home directory is rarely small enough, so it gets less time to prove it. */
const HOME_LIMITS = { ...LIMITS, files: 20_000, bytes: 200 * 2 ** 20, listingMs: 2000 };
const HEARTBEAT_MS = 200;

export const UNDO_LIMITS =
  "Undo does not restore ignored files, files over 50 MiB or outside the folder, commits and git's index, or processes.";

export interface CheckpointOptions {
  home: string;
  /** The session. The caller holds its lease. */
  id: string;
  dir: string;
  /** For finding git and the user's own ignore file. */
  env: NodeJS.ProcessEnv;
  /** Real paths of files that are no part of the work, such as the caller's log. */
  leftOut?: readonly string[];
  limits?: Partial<ScanOptions["limits"]>;
}

export class Checkpoints {
  private readonly dir: string;
  private readonly store: CheckpointStore;
  private readonly reader: FolderReader;
  /** The state at the last turn's start. */
  private state: State | undefined;
  private open: { record: CheckpointRecord; heartbeat: NodeJS.Timeout } | undefined;
  private tooLarge = false;

  constructor(private readonly options: CheckpointOptions) {
    this.dir = realPath(path.resolve(options.dir));
    this.reader = new FolderReader(this.dir);
    this.store = new CheckpointStore(options.home, options.id, this.dir);
  }

  /** Saves the folder before a turn. If it cannot, it returns a notice for the user. It throws only when aborted. */
  async begin(label: string, signal?: AbortSignal): Promise<string | undefined> {
    await this.end();
    if (this.tooLarge) return undefined;
    let record: CheckpointRecord | undefined;
    try {
      await this.history(signal);
      const scan = await this.scan(undefined, signal);
      if (!this.state) await this.store.expire();
      record = await this.store.newRecord("turn", label);
      const { dir } = record;
      const cached = this.state ?? readState(this.store.cacheDir);
      const borrowed = borrowPacks(this.store.cacheDir, cached, dir);
      const known: Parameters<typeof captureState>[2] = (file) => {
        const version = cached?.saved.get(file);
        return version && borrowed.has(version.pack) ? version : undefined;
      };
      this.state = await PackWriter.write(dir, (pack) => captureState(this.dir, scan, known, pack, signal));
      await writeState(dir, this.state);
      await writeRecord(record);
      quietly(() => cacheState(dir, this.store.cacheDir));
      const touch = (): void => quietly(() => fs.utimesSync(path.join(dir, RECORD_FILE), new Date(), new Date()));
      this.open = { record, heartbeat: setInterval(touch, HEARTBEAT_MS).unref() };
      return undefined;
    } catch (error) {
      if (record) await removeTree(record.dir).catch(() => {});
      signal?.throwIfAborted();
      this.tooLarge = error instanceof TooLargeError;
      const reason = `${this.tooLarge ? "it is too large: " : ""}${(error as Error).message}`;
      return `No checkpoint of ${this.dir} was saved (${reason}), so changes to it cannot be undone.`;
    }
  }

  /** Saves what the turn changed, however it ended. It never throws: an end that fails is saved at the next use. */
  async end(): Promise<TurnChanges | undefined> {
    if (!this.open) return undefined;
    const { record, heartbeat } = this.open;
    this.open = undefined;
    clearInterval(heartbeat);
    return this.finish(record, this.state, Number.POSITIVE_INFINITY).then(
      (finished) => summaryOf([finished]),
      () => undefined,
    );
  }

  /** What `undo` would take back. */
  async changes({ all }: Pick<UndoOptions, "all"> = {}): Promise<TurnChanges | undefined> {
    const turns = await this.turns(all);
    return turns.length > 0 ? summaryOf(turns) : undefined;
  }

  /** The same, with a unified diff. Secrets in it are not masked. */
  async diff({ all }: Pick<UndoOptions, "all"> = {}): Promise<(TurnChanges & { patch: string }) | undefined> {
    const turns = await this.turns(all);
    if (turns.length === 0) return undefined;
    return {
      ...summaryOf(turns),
      patch: await unifiedDiff(netChanges(turns), path.join(this.store.sessionDir, "diff")),
    };
  }

  /** Each call goes one turn further back. */
  async undo({ all, conflicts }: UndoOptions = {}): Promise<UndoResult> {
    return revert(this.dir, this.store, "undo", await this.turns(all), conflicts);
  }

  /** Takes back the last undo, which also brings back the edits that it overwrote. */
  async redo({ conflicts }: Pick<UndoOptions, "conflicts"> = {}): Promise<UndoResult> {
    const undos = inEffect(await this.history(), "undo");
    // An undo that was cut short belongs with the one that completed it.
    const turns = String(undos.at(-1)?.takesBack);
    const last = undos.filter(({ takesBack }) => String(takesBack) === turns);
    return revert(this.dir, this.store, "redo", last, conflicts);
  }

  private async turns(all = false): Promise<CheckpointRecord[]> {
    return inEffect(await this.history(), "turn").slice(all ? 0 : -1);
  }

  /** First saves the end of a turn that was killed. */
  private async history(signal?: AbortSignal): Promise<CheckpointRecord[]> {
    await this.end();
    const history = readHistory(this.store.sessionDir);
    const killed = history.find(({ kind, finished }) => kind === "turn" && !finished);
    if (!killed) return history;
    await this.finish(killed, readState(killed.dir), fs.statSync(path.join(killed.dir, RECORD_FILE)).mtimeMs, signal);
    return this.history(signal);
  }

  /** Replaces the whole state in a turn's folder with the two sides of what changed. */
  private async finish(
    record: CheckpointRecord,
    before: State | undefined,
    lastAlive: number,
    signal?: AbortSignal,
  ): Promise<CheckpointRecord> {
    if (!before) throw new Error(`${record.dir} is damaged, or was written by a newer Astra`);
    const scan = await this.scan(before, signal);
    const finished: CheckpointRecord = { ...record, finished: true, changes: [], unsaved: [] };
    await PackWriter.write(record.dir, async (pack) => {
      const touched = touchedSince(before, scan);
      const found = new Map(touched.flatMap(([file, stamp]) => (stamp ? [[file, stamp] as const] : [])));
      const after = await captureState(this.dir, { ...scan, found }, (file) => before.saved.get(file), pack, signal);
      const isSkipped = (file: string): boolean => [file, ...foldersAbove(file)].some((at) => after.skipped.has(at));
      function* compare(old: State): Generator<void> {
        for (const [file] of touched) {
          const [from, to] = [old.saved.get(file), after.saved.get(file)];
          if (isSame(from, to)) continue;
          yield;
          const late = !isDirectory(to) && (scan.found.get(file)?.ctimeMs ?? 0) > lastAlive;
          if (!to && isSkipped(file)) finished.unsaved.push(file);
          else {
            const copy = from && pack.add(from, readPacked(record.dir, from));
            finished.changes.push({ path: file, before: copy, after: to, late });
          }
        }
      }
      await inSlices(compare(before), signal);
      for (const [file, stamp] of before.skipped) if (after.skipped.get(file) !== stamp) finished.unsaved.push(file);
    });
    if (finished.changes.length + finished.unsaved.length === 0) {
      fs.rmSync(path.join(record.dir, RECORD_FILE));
      await removeTree(record.dir);
      return finished;
    }
    await writeRecord(finished);
    const needed = new Set(finished.changes.flatMap((change) => [change.before?.pack, change.after?.pack]));
    for (const name of fs.readdirSync(record.dir)) {
      if (name !== RECORD_FILE && !needed.has(name)) fs.rmSync(path.join(record.dir, name));
    }
    return finished;
  }

  private scan(earlier: State | undefined, signal?: AbortSignal): Promise<Scan> {
    const { home, env, leftOut } = this.options;
    const emptyRepository = this.store.emptyRepository();
    // A turn that removed the folder itself can still be undone.
    if (earlier && !fs.existsSync(this.dir)) return Promise.resolve({ found: new Map(), skipped: new Map() });
    const isHome = !earlier && isInside(realPath(env.HOME ?? os.homedir()), this.dir);
    const limits = { ...(isHome ? HOME_LIMITS : LIMITS), ...this.options.limits };
    return findCovered({
      dir: this.dir,
      home: realPath(path.resolve(home)),
      reader: this.reader,
      leftOut,
      emptyRepository,
      env,
      limits,
      earlier,
      signal,
    });
  }
}
