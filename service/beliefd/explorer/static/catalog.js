// The list of models, and the open model's name, facts and versions.

import { get, modelPath } from "./api.js";
import { byId, element, fill, showProblem } from "./dom.js";
import { counted } from "./numbers.js";
import { change, linkTo } from "./view.js";

const KINDS = { network: "network", joint: "joint table", naive_bayes: "classifier" };
const OLDER = "older";

let described = null;

const nameIn = (ref) => ref.split("@")[0];

/** Resolves to the first model's name, or to undefined in an empty store. */
export async function listModels(path = "v1/models", before = []) {
  const { models, next } = await get(path);
  const items = models.map(({ name, kind }) => {
    const link = element("a", { href: linkTo({ model: name }), title: name, "data-model": name });
    link.append(element("span", {}, name), element("small", {}, KINDS[kind]));
    return element("li", {}, link);
  });
  fill(byId("models"), [...before, ...items]);
  byId("catalog").hidden = !byId("models").children.length;
  byId("more-models").hidden = !next;
  byId("more-models").onclick = () => listModels(next, [...byId("models").children]).catch(showProblem);
  return models[0]?.name;
}

export function markCurrent(ref) {
  for (const link of byId("models").querySelectorAll("a")) {
    const isCurrent = link.dataset.model === nameIn(ref);
    if (isCurrent && link.ariaCurrent !== "true") link.scrollIntoView({ block: "nearest", inline: "center" });
    link.ariaCurrent = isCurrent;
  }
}

export function showAbout(model, ref) {
  const arcs = [...model.variables, ...(model.utilities ?? [])].reduce((sum, { parents }) => sum + parents.length, 0);
  const facts = [
    model.structure_only ? "structure with no probabilities yet" : KINDS[model.kind],
    model.slices && counted(model.slices, "slice"),
    counted(model.variables.length, model.target ? "column" : "variable"),
    model.decisions.length && counted(model.decisions.length, "decision"),
    model.kind === "network" && counted(arcs, "arc"),
    counted(model.parameters, "parameter"),
    model.description ?? model.title,
  ];
  described = model;
  document.title = `${ref} · beliefd`;
  byId("model-name").textContent = model.name;
  byId("model-facts").textContent = byId("model-facts").title = facts.filter(Boolean).join(" · ");
  byId("views").hidden = !model.target;
  fill(byId("version"), [versionOption(model)]);
  listVersions(model, `${modelPath(model.name)}/versions`).catch(showProblem);
}

function versionOption({ name, version, aliases, created_at: created }) {
  const text = [`v${version}`, ...aliases, created.slice(0, 10)].join(" · ");
  return element("option", { value: `${name}@${version}` }, text);
}

async function listVersions(model, path, before = []) {
  const { versions, next } = await get(path);
  if (model !== described) return;
  const select = byId("version");
  const listed = [...before, ...versions];
  const isListed = listed.some(({ version }) => version === model.version);
  fill(select, [...listed, ...(isListed ? [] : [model])].map(versionOption));
  if (next) select.append(element("option", { value: OLDER }, "Older…"));
  select.value = `${model.name}@${model.version}`;
  // The evidence stays, so that two versions can be compared under it.
  select.onchange = () =>
    select.value === OLDER ? listVersions(model, next, listed).catch(showProblem) : change({ model: select.value });
}
