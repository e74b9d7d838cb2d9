// The URL changes, and the page follows: every control only edits the URL.

import { askForKey, follower, get, hasKey, modelPath } from "./api.js";
import { listModels, markCurrent, showAbout } from "./catalog.js";
import { showForm } from "./classifier.js";
import { showCurl } from "./curl.js";
import { byId, showProblem } from "./dom.js";
import { showGraph } from "./graph.js";
import { showPanel } from "./panel.js";
import { indexed, queriesFor, settle } from "./queries.js";
import { acceptUploads } from "./upload.js";
import { change, currentView, linkTo } from "./view.js";

let opened = null;
let firstModel = null;
// Counts the times that the store was seen to change, after which a name may mean another version.
let epoch = 0;

const open = follower(
  byId("model"),
  async ({ ref }) => {
    const summary = await get(modelPath(ref));
    if (!summary.slices) return summary;
    // The drawing and the queries see a temporal network unrolled.
    const { variables, utilities } = await get(`${modelPath(`${summary.name}@${summary.version}`)}?slices=${summary.slices}`);
    return { ...summary, variables, utilities };
  },
  (summary, ref) => {
    opened = { ref, model: indexed(summary) };
    showProblem(null);
    showAbout(opened.model, ref);
    render();
  },
  (problem) => {
    opened = null;
    byId("model").hidden = true;
    showProblem(problem);
  },
);

function render() {
  const view = currentView();
  if (opened?.ref !== view.model) return;
  const { model } = opened;
  const settled = settle(view, model);
  const queries = queriesFor(settled, model);
  byId("model").hidden = false;
  byId("graph-view").hidden = settled.show === "form";
  byId("form-view").hidden = settled.show !== "form";
  for (const button of byId("views").children) {
    button.setAttribute("aria-pressed", button.dataset.view === settled.show);
  }
  showGraph(settled, model, queries);
  showForm(settled, model, queries);
  showPanel(settled, model, queries);
  showCurl(queries);
}

function follow() {
  const { model: ref } = currentView();
  markCurrent(ref);
  byId("welcome").hidden = Boolean(ref) || firstModel !== undefined;
  if (ref) {
    open({ ref, epoch }, ref);
    render();
  } else if (firstModel) {
    change({ model: firstModel }, { replace: true });
  } else {
    byId("model").hidden = true;
  }
}

/** Reads the store again, and then opens the named model, if any. */
async function refresh(name) {
  try {
    firstModel = await listModels();
  } catch (problem) {
    showProblem(problem);
    return;
  }
  showProblem(null);
  opened = null;
  epoch++;
  if (name) location.hash = linkTo({ model: name });
  follow();
}

for (const button of byId("views").children) button.onclick = () => change({ show: button.dataset.view });
byId("change-key").hidden = !hasKey();
byId("change-key").onclick = async () => (await askForKey("Enter the key to use from now on.")) && refresh();
addEventListener("hashchange", follow);
acceptUploads(refresh);
refresh();
