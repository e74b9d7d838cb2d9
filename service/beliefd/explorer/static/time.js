// A temporal network's beliefs, plotted over a series of readings.

import { follower, modelPath } from "./api.js";
import { at, dots, line, plot } from "./chart.js";
import { curlDetails } from "./curl.js";
import { button, byId, card, caution, element, fill, hint, optionsFor, problemNote } from "./dom.js";
import { counted, percentage } from "./numbers.js";
import {
  changeReadings,
  followFile,
  followTyped,
  markReadings,
  otherColumns,
  readingsIn,
  showGrid,
} from "./readings.js";
import { change } from "./view.js";

const DEFAULT_AHEAD = "3";
const READINGS_FILE = /\.([ct]sv|txt|xls[xmb]?|ods|parquet|jsonl|ndjson)(\.gz)?$/i;
// As many as the style sheet has colours for.
const MAX_LINES = 8;
const PLOTS_AT_A_TIME = 8;
const MAX_DOTS = 60;
const MAX_POINTS = 1000;
const MAX_TICKS = 6;

const plots = byId("plots");
// By a model's name: the dropped `file`, its `bytes`, its `others` columns, and which of those is the `sequence`.
const files = new Map();
let drops = 0;
let shown = {};

const follow = follower(
  plots,
  async (query, signal) => {
    const { model } = shown;
    if (!query.drop) return followTyped(query, model, signal);
    const dropped = files.get(model.name);
    // Read once, since a browser will not send a file that has changed since it was dropped.
    dropped.bytes ??= await dropped.file.arrayBuffer();
    dropped.others ??= await otherColumns(dropped.bytes, model, signal);
    showFile(dropped);
    return followFile(dropped, query, model, signal);
  },
  (all, model, query) => {
    markReadings();
    const picker = byId("series");
    fill(picker, optionsFor((all ?? []).map(({ name }) => name)));
    picker.parentNode.hidden = !all || !query.sequence;
    picker.onchange = () => fill(plots, all ? plotted(all[picker.selectedIndex], model, query) : []);
    picker.onchange();
  },
  (problem) => {
    markReadings(problem);
    byId("series").parentNode.hidden = true;
    fill(plots, [problemNote(problem)]);
  },
);

export function showTime(view, model) {
  shown = { view, model };
  const route = view.query === "smooth" ? "smooth" : "filter";
  const ahead = route === "filter" ? Number(view.ahead || DEFAULT_AHEAD) : 0;
  const [dropped, observations] = [files.get(model.name), readingsIn(view, model)];
  for (const each of byId("time-query").children) each.ariaPressed = each.value === route;
  Object.assign(byId("ahead"), { value: ahead, disabled: route !== "filter" });
  byId("fewer-slices").disabled = observations.length < 2;
  showFile(dropped);
  showGrid(observations, model);
  const path = `${modelPath(model.ref)}/${route}`;
  const query = dropped
    ? { path, route, ahead, drop: dropped.number, fileName: dropped.file.name, sequence: dropped.sequence }
    : { path, route, body: { observations, ...(ahead && { ahead }) } };
  follow(query, model, query);
}

function showFile(dropped) {
  byId("typed-readings").hidden = Boolean(dropped);
  byId("filed-readings").hidden = !dropped;
  if (!dropped) return;
  const { file, others = [], sequence = "" } = dropped;
  byId("readings-name").textContent = file.name;
  byId("unread-columns").textContent = others.length ? `Not in the model, so not read: ${others.join(", ")}.` : "";
  fill(byId("sequence"), optionsFor(["", ...others], (name) => name || "None: it is one series"));
  byId("sequence").value = sequence;
  byId("sequence").parentNode.hidden = !others.length;
}

function plotted(series, model, query) {
  const source = query.drop ? `${query.fileName}${series.name && `, series ${series.name}`}` : "the typed readings";
  if (series.error) return [problemNote({ title: source, message: series.error })];
  const { length, read, beliefs } = series;
  const meaning =
    query.route === "filter" ? "Each slice is given the readings up to it" : "Each slice is given all of the readings";
  const predicted = length > read ? ", and the dashed ones are predicted" : "";
  const about = `${model.ref}, on ${counted(read, "slice")} of ${source}. ${meaning}${predicted}.`;
  const cursor = element("input", {
    type: "range",
    min: 0,
    max: length - 1,
    value: read - 1,
    "aria-label": "The slice to read off",
  });
  const readers = [];
  cursor.oninput = () => readers.forEach((readOff) => readOff(cursor.valueAsNumber));
  const more = button("More variables", addPlots, "");
  const list = element("div", { className: "stack" });

  function addPlots() {
    for (const [variable, chances] of beliefs.slice(readers.length, readers.length + PLOTS_AT_A_TIME)) {
      const [made, readOff] = timeline(variable, chances, series, query.route, cursor);
      list.append(made);
      readers.push(readOff);
    }
    more.hidden = readers.length === beliefs.length;
    cursor.oninput();
  }

  addPlots();
  return [
    hint(about),
    hint(model.decisions.length ? "Nothing is said of what follows a decision that the readings leave open." : ""),
    ...series.warnings.map(caution),
    element("label", { className: "cursor" }, "Slice", cursor),
    list,
    more,
    query.drop ? "" : curlDetails(query),
  ];
}

/** A variable's card, and the function that shows one slice's numbers in it. */
function timeline({ name, title, states }, chances, { length, read, marks }, route, cursor) {
  const label = title || name;
  const x = (slice) => (length > 1 ? slice / (length - 1) : 0.5);
  const peaks = chances.map((own) => own.reduce((peak, chance) => (chance > peak ? chance : peak), 0));
  const drawn = [...states.keys()]
    .sort((a, b) => peaks[b] - peaks[a])
    .slice(0, MAX_LINES)
    .sort((a, b) => a - b);
  const lines = drawn.map((state, colour) => {
    const points = (from, to) =>
      outline(chances[state], from, to).map((slice) =>
        chances[state][slice] >= 0 ? [x(slice), chances[state][slice]] : null,
      );
    // The second of two states only mirrors the first.
    const look = `series-${colour}${states.length === 2 && colour ? " faint" : ""}`;
    const known = points(0, read);
    return [
      line(known, look),
      line(points(Math.max(read - 1, 0), length), `${look} predicted`),
      dots(length > MAX_DOTS ? [] : known, look),
    ];
  });
  const frame = plot(
    `The probability of each state of ${label}, by slice`,
    ticks(length).map((slice) => [x(slice), String(slice)]),
    lines.reverse().flat(),
  );
  const [rule, question] = [element("i", { className: "rule" }), element("span")];
  frame.prepend(rule, length > read ? at(x(Math.max(read - 1, 0)), element("i", { className: "future" })) : "");
  frame.onpointermove = frame.onpointerdown = ({ clientX }) => {
    const { left, width } = frame.getBoundingClientRect();
    cursor.value = Math.round(((clientX - left) / width) * (length - 1));
    cursor.oninput();
  };
  const numbers = drawn.map(() => element("strong"));
  const keys = drawn.map((state, colour) =>
    element("li", { className: `series-${colour}` }, `${states[state]} `, numbers[colour]),
  );
  const rest = hint(drawn.length < states.length ? `Of ${states.length} states, these ${MAX_LINES} rise highest.` : "");
  const readOff = (slice) => {
    const last = route === "filter" ? Math.min(slice, read - 1) : read - 1;
    const given = last < 0 ? "no readings" : last ? `readings 0–${last}` : "reading 0";
    question.textContent = ` in slice ${slice}${marks?.[slice] ? ` (${marks[slice]})` : ""}, given ${given}`;
    for (const [place, state] of drawn.entries()) {
      numbers[place].textContent = chances[state][slice] >= 0 ? percentage(chances[state][slice]) : "–";
    }
    at(x(slice), rule);
  };
  return [
    card(element("span", {}, label, question), element("ul", { className: "legend" }, ...keys), frame, rest),
    readOff,
  ];
}

/** The slices to draw. Where there are more than pixels, each stretch keeps its lowest and highest. */
function outline(chances, from, to) {
  const step = Math.ceil((to - from) / MAX_POINTS);
  const kept = new Set();
  for (let start = from; start < to; start += step) {
    let [low, high] = [start, start];
    for (let slice = start; slice < Math.min(start + step, to); slice++) {
      if (chances[slice] < chances[low]) low = slice;
      if (chances[slice] > chances[high]) high = slice;
    }
    kept.add(Math.min(low, high)).add(Math.max(low, high));
  }
  return [...kept];
}

function ticks(length) {
  const rough = Math.max((length - 1) / MAX_TICKS, 1);
  const step = [1, 2, 5, 10].map((each) => each * 10 ** Math.floor(Math.log10(rough))).find((each) => each >= rough);
  return Array.from({ length: Math.floor((length - 1) / step) + 1 }, (_, place) => place * step);
}

function useFile(file) {
  if (file) files.set(shown.model.name, { file, number: ++drops });
  else files.delete(shown.model.name);
  showTime(shown.view, shown.model);
}

/** While this view is open, a dropped table is readings, and not a model to store. */
export const takesReadings = () => byId("time-view").checkVisibility() && !document.querySelector("dialog[open]");

export function takeReadings([file, ...others]) {
  const isTaken = takesReadings() && !others.length && READINGS_FILE.test(file?.name);
  if (isTaken) useFile(file);
  return isTaken;
}

for (const each of byId("time-query").children) each.onclick = () => change({ query: each.value });
byId("ahead").onchange = ({ target }) => target.reportValidity() && change({ ahead: target.value });
byId("more-slices").onclick = () => changeReadings(shown.model, (readings) => readings.push({}));
byId("fewer-slices").onclick = () => changeReadings(shown.model, (readings) => readings.pop());
byId("choose-readings").onclick = () => byId("readings-file").click();
byId("forget-readings").onclick = () => useFile(null);
byId("readings-file").onchange = ({ target }) => {
  useFile(target.files[0]);
  target.value = "";
};
byId("sequence").onchange = ({ target }) => {
  files.get(shown.model.name).sequence = target.value;
  showTime(shown.view, shown.model);
};
