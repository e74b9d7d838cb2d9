// The side panel: the findings, what is worth seeing, the chosen variable, what to observe next, and a proposition.

import { ask, follower } from "./api.js";
import { bar, button, byId, element, fill, hint, optionsFor, problemNote } from "./dom.js";
import { showMeasurement } from "./measurement.js";
import { findVariables } from "./model.js";
import { amount, conditionsIn, counted, fromLog } from "./numbers.js";
import { change, observe } from "./view.js";

const MAX_RANKED = 5;
const MAX_SUGGESTED = 5000;
const MAX_MATCHES = 12;
// With more states than this, one is picked from a list.
const MAX_STATE_BUTTONS = 12;

let shown = {};

const failure = (problem) => (problem.mayPass ? problemNote(problem) : hint(problem.message));

const showTotal = follower(
  byId("evidence-probability"),
  ask,
  (answer) => {
    markClash([]);
    const isProbability = answer && answer.evidence_probability !== null;
    byId("evidence-probability").textContent = isProbability
      ? `Probability of all this: ${fromLog(answer.log_evidence_probability, 4)}`
      : "";
  },
  // The graph or the form has had the same refusal, and shows it.
  (problem) => {
    markClash(problem.conflict ?? [problem.variable].filter(Boolean));
    byId("evidence-probability").replaceChildren();
  },
);

const showNext = follower(
  byId("next"),
  ask,
  (answer, model) => {
    byId("next-target").textContent = answer ? model.labelOf(answer.target) : "it";
    fill(byId("next"), answer ? ranked(answer, model) : []);
  },
  (problem) => {
    byId("next-target").textContent = "it";
    fill(byId("next"), [failure(problem)]);
  },
);

const showWorth = follower(
  byId("worth"),
  ask,
  (answer, model) => fill(byId("worth"), answer ? valued(answer, model) : []),
  (problem) => fill(byId("worth"), [failure(problem)]),
);

const showProbability = follower(
  byId("event-probability"),
  ask,
  (answer, view) => {
    const number = answer && fromLog(answer.log_probability, 6);
    fill(byId("event-probability"), answer ? [bar("div", {}, question(view), answer.probability, number)] : []);
    if (answer) revealProbability();
  },
  (problem, signal, view) => {
    const choices = element("div", { className: "choices" }, ...readingsOf(problem, view));
    fill(byId("event-probability"), [choices, problemNote(problem)]);
    revealProbability();
  },
);

export function showPanel(view, model, queries) {
  if (shown.model !== model) suggest(model);
  // Text that is being typed stays, unless the URL's own has changed.
  for (const field of ["variable", "event", "given"]) {
    if (shown.model !== model || shown.view[field] !== view[field]) {
      byId(field).value = field === "variable" ? model.labelOf(view.variable) : view[field];
    }
  }
  shown = { view, model };
  showFindings(view, model);
  showVariable(view, model, queries);
  showMeasurement(view, model, queries);
  showTotal(queries.total);
  byId("decision-help").hidden = !model.decisions.length;
  byId("deciding").hidden = !queries.worth;
  showWorth(queries.worth, model);
  showNext(queries.next, model);
  showProbability(queries.probability, view);
}

/** The fields above an answer may have been typed in since, so it says what was asked. */
function question(view) {
  const conditions = conditionsIn(view);
  return conditions ? `P(${view.event} | ${conditions})` : `P(${view.event})`;
}

/** The two things that a bar in `A | B` could mean. Whatever is given already stays given. */
function readingsOf({ readings = [] }, view) {
  return readings.map(({ event, given }) => {
    const all = given && view.given ? `(${given}) and (${view.given})` : (given ?? view.given);
    return button(given ? `${event}, given ${given}` : event, () => change({ event, given: all }), "");
  });
}

/** On a short screen, the answer to what has just been typed may lie below the edge. */
function revealProbability() {
  if (!byId("proposition").contains(document.activeElement)) return;
  byId("event-probability").scrollIntoView({ block: "nearest" });
}

function suggest({ variables, labelOf }) {
  const discrete = variables.filter(({ states }) => states.length);
  fill(byId("variable-names"), optionsFor(discrete.slice(0, MAX_SUGGESTED).map(({ name }) => labelOf(name))));
  const spelled = (word) => (/^\w+$/.test(word) ? word : JSON.stringify(word));
  const tests = discrete.slice(0, 2).map(({ name, states }) => {
    return states[0] === "true" ? spelled(name) : `${spelled(name)} = ${spelled(states[0])}`;
  });
  byId("event").placeholder = `e.g. ${tests.join(" or ")}`;
}

function showFindings({ evidence, given, show }, model) {
  const chip = (text, onclick, about) => {
    const properties = { onclick, "aria-label": `Take back ${text}`, ...about };
    return element("li", {}, element("button", properties, element("span", {}, text)));
  };
  const chips = [...evidence].map(([name, value]) =>
    chip(`${model.labelOf(name)} = ${value}`, () => observe(name, ""), { title: `${name} = ${value}`, name }),
  );
  if (given) chips.push(chip(given, () => change({ given: "" }), { title: given }));
  const hadFocus = byId("findings").contains(document.activeElement);
  fill(byId("findings"), chips);
  if (hadFocus) (byId("findings").querySelector("button") ?? byId("variable")).focus();
  byId("clear-evidence").hidden = !chips.length;
  byId("graph-help").hidden = chips.length > 0 || show === "form" || model.structure_only;
  byId("form-help").hidden = chips.length > 0 || show !== "form";
}

/** A clash that the findings do not account for lies in the proposition that is given. */
function markClash(names) {
  const { evidence, given } = shown.view;
  const isInGiven = names.some((name) => !evidence.has(name) || given.includes(name));
  for (const chip of byId("findings").querySelectorAll("button")) {
    chip.classList.toggle("clashing", chip.name ? names.includes(chip.name) : isInGiven);
  }
}

function showVariable(view, model, queries) {
  const variable = model.byName.get(view.variable);
  const select = byId("variable-state");
  const states = optionsFor(variable?.states ?? [], (state) => `= ${state}`);
  fill(select, [new Option(variable?.decision ? "open" : "unobserved", ""), ...states]);
  select.value = view.evidence.get(view.variable) ?? "";
  select.disabled = !states.length;
  select.onchange = () => observe(view.variable, select.value);
  const about = [variable?.title && variable.name, variable?.description];
  byId("variable-about").textContent = about.filter(Boolean).join(": ");
  const matches = variable ? [] : findVariables(model, view.variable);
  const choiceOf = ({ name }) => button(model.labelOf(name), () => change({ variable: name }), "");
  const choices = matches.slice(0, MAX_MATCHES).map(choiceOf);
  if (matches.length > MAX_MATCHES) choices.push(hint(`And ${counted(matches.length - MAX_MATCHES, "other")}.`));
  fill(byId("variable-matches"), choices);
  byId("observe-next").hidden = matches.length > 0 || !queries.next;
}

const withCost = (gain, cost) => (cost ? `${gain}, costs ${amount(cost)}` : gain);

function ranked({ target: name, entropy, ranking }, model) {
  const target = model.labelOf(name);
  const useful = ranking.filter(({ information }) => information > 0).slice(0, MAX_RANKED);
  if (!entropy) return [hint(`${target} is certain.`)];
  const texts = model.variables.filter(({ type, name }) => type === "text" && !shown.view.evidence.has(name));
  const unranked = texts.map(({ name }) => hint(`${name} may say more, but a text cannot be ranked.`));
  if (!useful.length && !unranked.length) {
    const awaitsDecision = model.decisions.some(({ name }) => !shown.view.evidence.has(name));
    return [hint(`No one observation${awaitsDecision ? " before deciding" : ""} would say more about ${target}.`)];
  }
  const suggestions = useful.map(({ variable, information, cost }) => {
    const share = information / entropy;
    const title = `Would remove ${Math.round(100 * share)}% of the uncertainty about ${target}`;
    return suggestion(model, variable, title, share, withCost(`${fromLog(Math.log(information), 2)} bits`, cost));
  });
  if (useful[0]?.cost !== undefined) suggestions.push(hint("Those that say most for their cost come first."));
  return [...suggestions, ...unranked.slice(0, MAX_RANKED)];
}

function valued({ decision: name, ranking }, model) {
  const decision = model.labelOf(name);
  const useful = ranking.filter(({ value }) => value > 0).slice(0, MAX_RANKED);
  if (!useful.length) return [hint(`No one observation before deciding ${decision} would gain anything.`)];
  const most = Math.max(...useful.map(({ value }) => value));
  const suggestions = useful.map(({ variable, value, cost }) => {
    const title = `Observe ${model.labelOf(variable)}`;
    return suggestion(model, variable, title, value / most, withCost(`+${amount(value)}`, cost));
  });
  return [...suggestions, hint(`The gain in expected utility from seeing it alone, before deciding ${decision}.`)];
}

/** A click leads to the form's field, or else offers the states on the spot, since the variable may not be drawn. */
function suggestion(model, name, title, share, number) {
  const variable = model.byName.get(name);
  const made = bar("button", { title }, model.labelOf(name), share, number);
  made.onclick = () => {
    if (shown.view.show === "form") return byId(`attribute-${model.variables.indexOf(variable)}`)?.focus();
    made.ariaExpanded = made.ariaExpanded !== "true";
    if (made.ariaExpanded === "false") return made.nextElementSibling.remove();
    const group = { className: "choices", role: "group", "aria-label": `Observe ${model.labelOf(name)}` };
    made.after(element("div", group, ...controlsFor(variable)));
    made.nextElementSibling.firstElementChild.focus();
  };
  return made;
}

function controlsFor({ name, states }) {
  const properties = { "aria-label": "Its value", onchange: ({ target }) => observe(name, target.value) };
  if (!states.length) return [element("input", { ...properties, placeholder: "a number" })];
  if (states.length <= MAX_STATE_BUTTONS) return states.map((state) => button(state, () => observe(name, state), ""));
  return [element("select", properties, ...optionsFor(["", ...states], (state) => state || "unobserved"))];
}

byId("clear-evidence").onclick = () => change({ evidence: new Map(), given: "" });

byId("variable").onchange = ({ target }) => {
  const matches = target.value.trim() ? findVariables(shown.model, target.value) : [];
  change({ variable: matches.length === 1 ? matches[0].name : target.value.trim() });
};

byId("proposition").onsubmit = (event) => {
  event.preventDefault();
  change({ event: byId("event").value.trim(), given: byId("given").value.trim() });
};
