// A classifier's form, its verdict, and how hard each attribute pulls towards it.

import { ask, follower } from "./api.js";
import { bar, button, byId, element, fill, hint, optionsFor, problemNote } from "./dom.js";
import { counted, fromLog, percentage, twoReadings } from "./numbers.js";
import { observe } from "./view.js";

const MAX_CLASSES = 8;
// With more states than this, an attribute is typed rather than picked.
const MAX_OPTIONS = 500;
const TYPING_PAUSE_MS = 250;
// The least factor that fills a bar, so that weak pulls look weak.
const FULL_PULL = Math.log(10);

const form = byId("attributes");
// The version that the form was built for, and each attribute's field and the places for its doubt and its pull.
let built = { rows: new Map() };

const classify = follower(
  byId("form-view"),
  ask,
  (answer, view, model) => {
    markRefused(null);
    if (answer) showVerdict(answer, view, model);
    else byId("verdict").replaceChildren();
  },
  (problem) => {
    markRefused(problem);
    fill(byId("verdict"), [problemNote(problem)]);
  },
);

export function showForm(view, model, queries) {
  if (queries.classify) {
    if (built.model !== model) build(model);
    for (const [name, { field, doubt }] of built.rows) {
      const value = view.evidence.get(name) ?? "";
      if (field.dataset.typedAt !== location.hash) {
        delete field.dataset.typedAt;
        field.value = value;
      }
      fill(doubt, choicesOfReading(model.byName.get(name), value));
    }
  }
  classify(queries.classify, view, model);
}

function markRefused(problem) {
  const names = problem?.conflict ?? [problem?.variable];
  byId("form-view").classList.toggle("stale", Boolean(problem));
  for (const [name, { field }] of built.rows) field.ariaInvalid = names.includes(name);
}

const readingsOf = (attribute, value) => (attribute?.type === "numeric" ? twoReadings(value) : []);

/** A model does not know how its file wrote numbers, so one that reads two ways is put to the user. */
function choicesOfReading(attribute, value) {
  const choice = (reading) => button(reading, () => observe(attribute.name, reading, { replace: true }), "");
  const [decimal, whole] = readingsOf(attribute, value).map(choice);
  return decimal ? [`Is ${value}`, decimal, "or", whole] : [];
}

function build(model) {
  const pullCell = () => element("div", { className: "pull" });
  built = { model, rows: new Map(), scale: element("div", { className: "scale" }), prior: pullCell() };
  const cells = [element("h2", {}, "Attributes"), built.scale];
  cells.push(element("p", { className: "hint prior" }, "How common each class is"), built.prior);
  model.variables.forEach((attribute, place) => {
    if (attribute.name === model.target || attribute.type === "ignored") return;
    const field = fieldFor(attribute, `attribute-${place}`);
    const row = { field, pull: pullCell(), doubt: element("p", { className: "doubt" }) };
    built.rows.set(attribute.name, row);
    cells.push(element("label", { htmlFor: row.field.id }, attribute.name), row.field, row.pull, row.doubt);
  });
  if (model.variables.some(({ parents }) => parents.length > 1)) {
    const note = "Some attributes depend on others, so each pull is what it adds to those.";
    cells.push(element("p", { className: "hint note" }, note));
  }
  fill(form, cells);
}

function fieldFor({ name, type, states }, id) {
  if (type === "categorical" && states.length <= MAX_OPTIONS) {
    const options = optionsFor(["", ...states], (state) => state || "–");
    return element("select", { id, onchange: ({ target }) => observe(name, target.value) }, ...options);
  }
  const placeholder = { numeric: "a number", text: "some text" }[type] ?? states[0];
  const field = element(type === "text" ? "textarea" : "input", { id, placeholder });
  let timer;
  // Typing belongs to the view in which it was done. If that has been left, as with Back, it is dropped.
  const send = () => {
    const isCurrent = field.dataset.typedAt === location.hash;
    clearTimeout(timer);
    delete field.dataset.typedAt;
    if (isCurrent) observe(name, field.value, { replace: true });
  };
  field.onchange = send;
  field.oninput = () => {
    clearTimeout(timer);
    field.dataset.typedAt = location.hash;
    timer = setTimeout(send, TYPING_PAUSE_MS);
  };
  return field;
}

function showVerdict({ label, probabilities, steps, warnings = [] }, view, model) {
  // By score, which still tells classes apart when their probabilities have all rounded to 0.
  const score = (name) => (name === label ? Infinity : (steps[name].log_score ?? -Number.MAX_VALUE));
  const classes = [...model.byName.get(model.target).states].sort((a, b) => score(b) - score(a));
  const bars = classes.slice(0, MAX_CLASSES).map((name) => {
    const probability = probabilities[name];
    return bar("div", { "data-probability": probability }, name, probability, percentage(probability));
  });
  const notes = [...warnings];
  for (const [name, value] of view.evidence) {
    const [decimal, whole] = readingsOf(model.byName.get(name), value);
    if (decimal) notes.push(`This takes ${name} to be ${Number(decimal.replace("−", "-"))}, not ${whole}.`);
  }
  if (classes.length > MAX_CLASSES) notes.push(`And ${counted(classes.length - MAX_CLASSES, "other")}.`);
  fill(byId("verdict"), [
    element("div", {}, element("h2", {}, `Most probable ${model.target}`), element("strong", {}, label)),
    element("div", {}, ...bars, ...notes.map((note) => hint(note))),
  ]);
  showPulls(steps, label, classes[1] ?? label);
}

/** A pull is a log likelihood ratio. With the prior's, they add up to the log odds of winner to runner-up. */
function showPulls(steps, winner, runnerUp) {
  const [first, second] = [steps[winner], steps[runnerUp]];
  const pulls = new Map([[built.prior, Math.log(first.prior / second.prior)]]);
  for (const [name, { pull }] of built.rows) {
    pull.replaceChildren();
    // In a tree, an attribute has no likelihood under a class that those before it have ruled out.
    const isUndefined = second.log_likelihoods[name] === null && second.likelihoods[name] === null;
    if (Object.hasOwn(first.log_likelihoods, name) && !isUndefined) {
      pulls.set(pull, first.log_likelihoods[name] - (second.log_likelihoods[name] ?? -Infinity));
    }
  }
  const longest = Math.max(FULL_PULL, ...[...pulls.values()].filter(Number.isFinite).map(Math.abs));
  for (const [cell, pull] of pulls) {
    const factor = Number.isFinite(pull) ? `×${fromLog(Math.abs(pull), 2)}` : "×∞";
    const title = `${factor} in favour of ${pull < 0 ? runnerUp : winner}`;
    const className = pull < 0 ? "against" : "towards";
    const made = element("div", { className, title, role: "img", "aria-label": title, "data-pull": pull });
    made.append(element("i"), element("span", {}, factor));
    made.style.setProperty("--share", Math.min(Math.abs(pull) / longest, 1));
    cell.replaceChildren(made);
  }
  fill(built.scale, [element("span", {}, `← ${runnerUp}`), element("span", {}, `${winner} →`)]);
}

form.onsubmit = (event) => event.preventDefault();
