// The open model's name, facts and versions.

import { follower, get, modelPath } from "./api.js";
import { byId, fill } from "./dom.js";
import { viewsOf } from "./model.js";
import { counted } from "./numbers.js";
import { change } from "./view.js";

export const KINDS = { network: "network", joint: "joint table", naive_bayes: "classifier" };
const STRUCTURES = { naive: "naive Bayes classifier", tan: "tree-augmented classifier", auto: "tuned classifier" };
const OLDER = "older";

const select = byId("version");
// Versions come and go, so no two listings count as the same query.
let listings = 0;

const showVersions = follower(
  select,
  ({ page }, signal) => get(page, signal),
  ({ versions, next }, model, before) => {
    const listed = [...before, ...versions];
    const isListed = listed.some(({ version }) => version === model.version);
    fill(select, [...listed, ...(isListed ? [] : [model])].map(versionOption));
    if (next) select.append(new Option("Older…", OLDER));
    select.value = model.ref;
    // The evidence stays, so that two versions can be compared under it.
    select.onchange = () => {
      if (select.value !== OLDER) return change({ model: select.value });
      select.value = model.ref;
      showVersions({ page: next }, model, listed);
    };
    const latest = listed[0]?.version;
    offer(latest > model.version && `Open the latest, v${latest}`, () => change({ model: model.name }));
  },
  (problem, signal, model) => offer("The versions were not listed. Try again", () => listVersions(model)),
);

export function showAbout(model) {
  const arcs = [...model.variables, ...(model.utilities ?? [])].reduce((sum, { parents }) => sum + parents.length, 0);
  const { variables } = model.template ?? model;
  const decisions = variables.filter(({ decision }) => decision).length;
  const kind = model.template ? "temporal network" : (STRUCTURES[model.structure] ?? KINDS[model.kind]);
  const facts = [
    model.structure_only ? "structure with no probabilities yet" : kind,
    counted(variables.length, model.target ? "column" : "variable"),
    decisions && counted(decisions, "decision"),
    model.template ? `unrolled to ${counted(model.slices, "slice")}` : model.kind === "network" && counted(arcs, "arc"),
    counted(model.parameters, "parameter"),
    model.description ?? model.title,
  ];
  document.title = `${model.ref} · beliefd`;
  byId("model-name").textContent = model.name;
  byId("model-facts").textContent = byId("model-facts").title = facts.filter(Boolean).join(" · ");
  const views = viewsOf(model);
  byId("views").hidden = views.length < 2;
  for (const button of byId("views").children) button.hidden = !views.includes(button.dataset.view);
  fill(select, [versionOption(model)]);
  listVersions(model);
}

function listVersions(model) {
  offer(null);
  showVersions({ page: `${modelPath(model.name)}/versions`, listing: listings++ }, model, []);
}

function offer(text, onclick) {
  Object.assign(byId("other-version"), { hidden: !text, textContent: text || "", onclick });
}

function versionOption({ name, version, aliases, created_at: created }) {
  const text = [`v${version}`, ...aliases, created.slice(0, 10)].join(" · ");
  return new Option(text, `${name}@${version}`);
}
