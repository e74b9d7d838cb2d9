// The URL changes, and the page follows: every control only edits the URL.

import { showAbout } from "./about.js";
import { follower } from "./api.js";
import { listModels, markCurrent } from "./catalog.js";
import { showForm } from "./classifier.js";
import { showCurl } from "./curl.js";
import { byId, showProblem } from "./dom.js";
import { showGraph } from "./graph.js";
import { loadModel } from "./model.js";
import { showPanel } from "./panel.js";
import { queriesFor, settle } from "./queries.js";
import { showScores } from "./scores.js";
import { showTables } from "./tables.js";
import { showTime } from "./time.js";
import { acceptUploads } from "./upload.js";
import { change, currentView, go, nameIn } from "./view.js";

const WITHOUT_PANEL = { table: showTables, time: showTime, scores: showScores };

// The version on screen.
let opened = null;

const open = follower(
  byId("model"),
  ({ ref }, signal) => loadModel(ref, signal),
  (model, asked) => {
    showProblem(null, byId("unopened"));
    if (!model || currentView().model !== asked) return;
    if (model.ref !== opened?.ref || model.digest !== opened.digest) opened = model;
    showAbout(model);
    // A name or an alias may move on, so the URL takes the number, and a copy of it shows what is seen now.
    go({ ...currentView(), model: model.ref }, { replace: true });
    follow();
  },
  (problem) => {
    opened = null;
    byId("model").hidden = true;
    showProblem(problem, byId("unopened"));
  },
);

function render(model) {
  const settled = settle(currentView(), model);
  const queries = queriesFor(settled, model);
  byId("model").hidden = false;
  for (const part of byId("stage").children) part.hidden = part.id !== `${settled.show}-view`;
  byId("skip").textContent = `Skip to the ${settled.show}`;
  for (const button of byId("views").children) {
    button.setAttribute("aria-pressed", button.dataset.view === settled.show);
  }
  if (settled.show in WITHOUT_PANEL) return WITHOUT_PANEL[settled.show](currentView(), model);
  showGraph(settled, model, queries);
  showForm(settled, model, queries);
  showPanel(settled, model, queries);
  showCurl(queries);
}

function follow() {
  const { model: ref } = currentView();
  const isOpen = ref === opened?.ref;
  markCurrent();
  byId("model").inert = nameIn(ref) !== opened?.name;
  open(ref && !isOpen ? { ref } : null, ref);
  if (isOpen) render(opened);
  if (ref) byId("welcome").hidden = true;
  else byId("model").hidden = true;
}

/** Reads the store again, and asks again whatever went unanswered. */
function refresh() {
  listModels();
  follow();
}

for (const button of byId("views").children) button.onclick = () => change({ show: button.dataset.view });
byId("skip").onclick = () => {
  const stops = byId("stage").querySelectorAll("[tabindex='0'], input, select, textarea, button");
  [...stops].find((stop) => stop.checkVisibility())?.focus();
};
addEventListener("hashchange", () => (currentView().model ? follow() : refresh()));
addEventListener("refresh", refresh);
acceptUploads();
refresh();
