// One opened version. Each has an object of its own, so a part of the page can tell by identity whose it shows.

import { get, modelPath } from "./api.js";

/**
 * The version's summary, with its `ref` by number and some indexes. The drawing and the queries see a temporal
 * network unrolled, so its `variables` are too, and its `template` lists each once.
 */
export async function loadModel(asked, signal) {
  const summary = await get(modelPath(asked), signal);
  const ref = `${summary.name}@${summary.version}`;
  const { variables, utilities } = summary.slices
    ? await get(`${modelPath(ref)}?slices=${summary.slices}`, signal)
    : summary;
  const neighbours = new Map(variables.map(({ name, parents }) => [name, [...parents]]));
  for (const { name, parents } of variables) {
    for (const parent of parents) neighbours.get(parent).push(name);
  }
  return {
    ...summary,
    ref,
    variables,
    utilities,
    template: summary.slices ? summary : null,
    neighbours,
    byName: new Map(variables.map((each) => [each.name, each])),
    decisions: variables.filter(({ decision }) => decision),
    labelOf: labeller(variables),
  };
}

/** A variable goes by its author's title, with its name too if the title could mean another. */
function labeller(variables) {
  const uses = new Map();
  for (const { name, title } of variables) {
    for (const word of new Set([name, title])) uses.set(word, (uses.get(word) ?? 0) + 1);
  }
  const titled = variables.filter(({ name, title }) => title && title !== name);
  const labels = new Map(titled.map(({ name, title }) => [name, uses.get(title) > 1 ? `${title} (${name})` : title]));
  return (name) => labels.get(name) ?? name;
}

/** Whether its states stand for numbers. */
export const isMeasured = (variable) => Boolean(variable?.intervals ?? variable?.values ?? variable?.ranges);

/** The ways to look at it, the default first. */
export function viewsOf({ target, kind, template, fit }) {
  const views = [
    target && "form",
    "graph",
    kind === "network" && "table",
    template && "time",
    (target || fit) && "scores",
  ];
  return views.filter(Boolean);
}

const folded = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").trim().toLowerCase();

/** The variables with this name, or else this title, or else with all of these words in either. */
export function findVariables(model, text) {
  if (model.byName.has(text)) return [model.byName.get(text)];
  const typed = folded(text);
  const tests = [
    ({ name }) => folded(name) === typed,
    ({ name }) => folded(model.labelOf(name)) === typed,
    ({ name, title = "" }) => typed.split(/\s+/).every((word) => folded(`${name} ${title}`).includes(word)),
  ];
  return tests.map((test) => model.variables.filter(test)).find((found) => found.length) ?? [];
}
