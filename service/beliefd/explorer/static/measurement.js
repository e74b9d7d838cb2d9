// For a variable whose states stand for numbers: a field for a measurement, and its mean.

import { ask, follower } from "./api.js";
import { button, byId, element, fill, hint, problemNote } from "./dom.js";
import { isMeasured } from "./model.js";
import { amount, conditionsIn, twoReadings } from "./numbers.js";
import { observe } from "./view.js";

const field = byId("measured");
let shown = {};

const showMean = follower(
  byId("mean"),
  ask,
  (answer, view, model) => fill(byId("mean"), answer ? [mean(answer, view, model)] : []),
  (problem) =>
    fill(byId("mean"), [
      problem.mayPass ? problemNote(problem) : hint("There is no mean while the question is refused."),
    ]),
);

export function showMeasurement(view, model, queries) {
  const variable = model.byName.get(view.variable);
  const finding = view.evidence.get(view.variable) ?? "";
  const measured = variable?.states.includes(finding) ? "" : finding;
  byId("measurement").hidden = !isMeasured(variable);
  // Text that is being typed stays, unless the finding or its variable has changed.
  if (shown.variable !== variable || shown.finding !== finding) {
    field.value = measured;
    fill(byId("measured-doubt"), []);
  }
  if (shown.variable?.name !== variable?.name) fill(byId("mean"), []);
  shown = { variable, finding };
  if (isMeasured(variable)) {
    field.placeholder = `A number${extent(variable)}`;
    field.ariaLabel = `A measurement of ${model.labelOf(variable.name)}`;
    if (measured) byId("variable-state").append(new Option(`= ${measured}`, measured, false, true));
  }
  showMean(queries.mean, view, model);
}

function extent({ intervals, values, ranges }) {
  if (values) return ` such as ${values[0]}`;
  if (ranges) return "";
  const closed = intervals.filter((bound) => bound !== null);
  const ascending = closed[0] > closed.at(-1) ? intervals.toReversed() : intervals;
  const [low, high] = [ascending[0], ascending.at(-1)];
  return `${low === null ? "" : ` from ${low}`}${high === null ? "" : ` up to ${high}`}`;
}

function mean({ moments, posteriors }, view, model) {
  const label = model.labelOf(view.variable);
  const { mean, sd } = moments[view.variable];
  if (view.evidence.has(view.variable)) {
    const [state] = Object.entries(posteriors[view.variable]).find(([, probability]) => probability > 0);
    return hint(`${label} = ${view.evidence.get(view.variable)} is observed as the state ${state}.`);
  }
  if (mean === null) return hint(`${label} has no mean while an open-ended interval is possible.`);
  const conditions = conditionsIn(view);
  return element(
    "p",
    { className: "mean" },
    element("span", {}, `Mean of ${label}${conditions && `, given ${conditions}`}`),
    element("strong", {}, amount(mean)),
    element("small", {}, `standard deviation ${amount(sd)}`),
  );
}

/** As text that the service reads as that number, even where a state has it for a name. */
export function asMeasurement(text, { states, intervals }) {
  const number = text
    .trim()
    .replace("−", "-")
    .replace(/^([+-]?\d*),(\d+)$/, "$1.$2");
  return intervals && states.includes(number) && /^[-\d.]+$/.test(number) ? `${number}e0` : number;
}

byId("measuring").onsubmit = (event) => {
  event.preventDefault();
  const { variable } = shown;
  const take = (text) => observe(variable.name, asMeasurement(text, variable));
  const readings = twoReadings(field.value);
  const choices = readings.map((reading) => button(reading, () => take(reading), ""));
  fill(byId("measured-doubt"), readings.length ? [`Which is ${field.value.trim()}?`, ...choices] : []);
  if (!readings.length) take(field.value);
};
