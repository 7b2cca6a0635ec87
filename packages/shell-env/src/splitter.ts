/** Where a stream of bytes goes. `end` passes on whatever was held back. */
export interface ByteSink {
  write(chunk: Buffer): void;
  end(): void;
}

const NOTHING = Buffer.alloc(0);

/** Splits a stream at each `needle`, across chunk borders too. It holds back only what may be a needle's beginning. */
export function splitAt(needle: Buffer, onData: (data: Buffer) => void, onNeedle: () => void): ByteSink {
  let held: Buffer = NOTHING;
  const pass = (data: Buffer): void => {
    if (data.length > 0) onData(data);
  };
  return {
    write(chunk: Buffer): void {
      let rest = held.length === 0 ? chunk : Buffer.concat([held, chunk]);
      for (let at = rest.indexOf(needle); at !== -1; at = rest.indexOf(needle)) {
        pass(rest.subarray(0, at));
        onNeedle();
        rest = rest.subarray(at + needle.length);
      }
      const safe = startOfPartialNeedle(rest, needle);
      held = rest.subarray(safe);
      pass(rest.subarray(0, safe));
    },
    end(): void {
      pass(held);
      held = NOTHING;
    },
  };
}

function startOfPartialNeedle(data: Buffer, needle: Buffer): number {
  for (let at = Math.max(0, data.length - needle.length + 1); at < data.length; at++) {
    if (data[at] === needle[0] && needle.compare(data, at, data.length, 0, data.length - at) === 0) return at;
  }
  return data.length;
}
