/** In a standalone report, shows the run that the address names in place of the report. */
export function routePackedRuns(): void {
  const report = document.getElementById("report");
  if (!report || !document.querySelector("[data-run]")) return;
  const stage = document.body.appendChild(document.createElement("div"));
  let shown: string | undefined;
  let left: { top: number; focus: Element | null } | undefined;

  const showReport = (): void => {
    stage.replaceChildren();
    report.hidden = false;
    if (left?.focus instanceof HTMLElement) left.focus.focus({ preventScroll: true });
    scrollTo(0, left?.top ?? 0);
  };
  const route = async (): Promise<void> => {
    const id = /^#(run-\d+)/.exec(location.hash)?.[1];
    if (id === shown) return;
    if (shown === undefined) left = { top: scrollY, focus: document.activeElement };
    shown = id;
    const packed = id && document.querySelector(`[data-run="${id}"]`);
    if (!packed) return showReport();
    const markup = await unpack(packed);
    if (shown !== id) return;
    // Astra's own markup, in which all text was escaped when it was made.
    stage.innerHTML = markup;
    report.hidden = true;
    stage.querySelector("h1")?.focus();
    scrollTo(0, 0);
  };
  addEventListener("hashchange", route);
  void route();
}

async function unpack({ localName, textContent }: Element): Promise<string> {
  if (localName === "noscript") return textContent ?? "";
  const bytes = Uint8Array.from(atob(textContent ?? ""), (character) => character.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).text();
}
