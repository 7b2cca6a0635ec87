import { randomUUID } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { promisify } from "node:util";
import { errorCode } from "../errors.js";

const fsync = promisify(fs.fsync);

/** `mode` is the file's permissions, such as 0o600. */
export interface WriteOptions {
  mode?: number;
  /** Where the temporary file goes: on the same file system. Removing that folder makes the write fail. @internal */
  stagingDir?: string;
  /**
   * False skips the syncs, for a file that can be made again. Readers still see it whole or not at all.
   * `content` leaves it to the caller to sync the folder, once for several files.
   * @internal
   */
  sync?: boolean | "content";
}

/** Replaces `file`, whole or not at all, and returns once that would survive a power cut. */
export async function writeDurably(file: string, data: string | Uint8Array, options: WriteOptions = {}): Promise<void> {
  await publish(file, data, options, fs.renameSync);
}

/** As `writeDurably`, but never over an existing file: it returns false if someone else got there first. */
export async function createDurably(
  file: string,
  data: string | Uint8Array,
  options: WriteOptions = {},
): Promise<boolean> {
  try {
    await publish(file, data, options, (temporary) => {
      fs.linkSync(temporary, file);
      fs.rmSync(temporary, { force: true });
    });
    return true;
  } catch (error) {
    if (errorCode(error) === "EEXIST") return false;
    throw error;
  }
}

/** Makes the names in a folder survive a power cut. */
export async function syncDirectory(dir: string): Promise<void> {
  const descriptor = fs.openSync(dir, "r");
  try {
    await fsync(descriptor);
  } catch (error) {
    // Some network file systems cannot sync a folder, and order its changes themselves.
    if (errorCode(error) !== "EINVAL" && errorCode(error) !== "ENOTSUP") throw error;
  } finally {
    fs.closeSync(descriptor);
  }
}

// Only the syncs wait for the disk, so only they are worth a trip through the thread pool.
async function publish(
  file: string,
  data: string | Uint8Array,
  { mode, stagingDir = path.dirname(file), sync = true }: WriteOptions,
  place: (temporary: string, file: string) => void,
): Promise<void> {
  const temporary = path.join(stagingDir, `.tmp-${randomUUID()}`);
  const descriptor = fs.openSync(temporary, "wx", mode);
  try {
    try {
      fs.writeFileSync(descriptor, data);
      if (sync) await fsync(descriptor);
    } finally {
      fs.closeSync(descriptor);
    }
    place(temporary, file);
  } catch (error) {
    fs.rmSync(temporary, { force: true });
    throw error;
  }
  if (sync === true) await syncDirectory(path.dirname(file));
}
