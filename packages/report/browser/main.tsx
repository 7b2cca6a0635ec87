import { render, type VNode } from "preact";
import type { PageData } from "../src/html/views/data.js";
import { ComparisonsIsland, LeaderboardIsland } from "./islands.js";
import { Live } from "./live.js";
import { routePackedRuns } from "./packed-runs.js";
import { TaskGrid } from "./task-grid.js";

function mount(selector: string, view: VNode): void {
  const place = document.querySelector(selector);
  if (!place) return;
  place.replaceChildren();
  render(view, place);
}

const data: PageData = JSON.parse(document.getElementById("data")?.textContent ?? "");
mount("[data-island=leaderboard]", <LeaderboardIsland data={data} />);
mount("[data-island=comparisons]", <ComparisonsIsland data={data} />);
mount("[data-island=grid]", <TaskGrid data={data} />);
mount("#live", <Live />);
routePackedRuns();
