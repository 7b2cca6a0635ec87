import type { VNode } from "preact";
import { useLayoutEffect } from "preact/hooks";
import { useKept } from "./kept.js";

const RELOAD_MS = 10_000;

/** Reloads the report while runs are going, but not from under a reader who is in the middle of something. */
export function Live(): VNode {
  const [isPaused, setPaused] = useKept("paused", false);
  useLayoutEffect(() => {
    if (isPaused) return undefined;
    let isInUse = false;
    const mark = (): void => {
      isInUse = true;
    };
    const events = ["keydown", "pointerdown", "wheel"];
    for (const name of events) addEventListener(name, mark, { passive: true });
    const timer = setInterval(() => {
      if (!isInUse && !document.hidden && !document.querySelector("dialog[open]")) location.reload();
      isInUse = false;
    }, RELOAD_MS);
    return () => {
      clearInterval(timer);
      for (const name of events) removeEventListener(name, mark);
    };
  }, [isPaused]);
  return (
    <button type="button" onClick={() => setPaused(!isPaused)}>
      {isPaused ? "Resume refreshing" : "Pause refreshing"}
    </button>
  );
}
