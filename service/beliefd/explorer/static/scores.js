// How well a learned model predicts rows that it has not seen, beside the baseline.

import { ask, follower, modelPath } from "./api.js";
import { PERCENT_TICKS, dots, line, plot } from "./chart.js";
import { curlDetails } from "./curl.js";
import { byId, card, caution, element, fill, hint, optionsFor, problemNote, tableOf } from "./dom.js";
import { counted, percentage } from "./numbers.js";
import { change } from "./view.js";

const DEFAULT_FOLDS = "5";
const MAX_CLASSES = 50;
const MAX_CONFUSED = 12;
const DIAGONAL = [[0, 0], [1, 1]];

const decimal = (score) => score.toFixed(3);
const rowCount = (rows) => counted(Number(rows.toFixed(1)), "row");
// Each with its name, what it means, how it is written, and which way is better.
const SCORES = {
  accuracy: ["Accuracy", "The share predicted rightly", percentage, 1],
  auc: ["AUC", "How well it ranks; 0.5 is chance", decimal, 1],
  log_loss: ["Log loss", "Lower is better; sure mistakes cost most", decimal, -1],
  brier: ["Brier score", "Lower is better; the squared error", decimal, -1],
};

const results = byId("scores");

const score = follower(
  results,
  (query, signal) => {
    fill(results, [hint(`Training ${query.body.folds} times, each without a part of the rows…`)]);
    return ask(query, signal);
  },
  (answer, model, query) => fill(results, answer ? report(answer, model, query) : []),
  (problem) => fill(results, [problemNote(problem)]),
);

export function showScores(view, model) {
  const learned = model.target ? [model.target] : model.fit.columns.filter((name) => model.byName.has(name));
  const target = learned.includes(view.variable) ? view.variable : learned.at(-1);
  fill(byId("scored"), optionsFor(learned, model.labelOf));
  Object.assign(byId("scored"), { value: target, disabled: learned.length < 2 });
  byId("folds").value = view.folds || DEFAULT_FOLDS;
  const query = {
    path: `${modelPath(model.ref)}/evaluate`,
    body: { target, folds: Number(view.folds || DEFAULT_FOLDS) },
  };
  score(query, model, query);
}

function report(answer, model, query) {
  const target = model.labelOf(query.body.target);
  const method =
    `${model.ref}, on ${rowCount(answer.rows)} in ${query.body.folds} folds. ` +
    "Each row is predicted by a model trained without it.";
  const baseline = answer.baseline
    ? `The baseline looks at no other column, and predicts how common each state of ${target} is.`
    : "";
  const warnings = answer.warnings.map(caution);
  return [
    card(`Predicting ${target}`, hint(method), againstBaseline(answer), hint(baseline), ...warnings),
    card(`Calibration for ${target}`, ...calibration(answer)),
    card(`By actual ${target}`, ...byClass(answer)),
    curlDetails(query),
  ];
}

function againstBaseline(answer) {
  const rows = Object.entries(SCORES).map(([field, [name, meaning, written, better]]) => {
    const [own, baseline] = [answer[field] ?? null, answer.baseline?.[field] ?? null];
    const [ownText, baselineText] = [own, baseline].map((each) => (each === null ? "–" : written(each)));
    const isLevel = own === null || baseline === null || ownText === baselineText;
    const verdict = isLevel ? "" : better * (own - baseline) > 0 ? "better" : "worse";
    return [
      element("span", {}, name, element("small", {}, meaning)),
      element(
        "span",
        { className: verdict, "data-score": field },
        element("strong", {}, ownText),
        element("small", {}, verdict),
      ),
      baselineText,
    ];
  });
  return tableOf(["Score", "This model", "Baseline"], rows);
}

function calibration({ calibration: bins, calibration_error: error }) {
  if (!bins.length) return [hint("No row was given a prediction.")];
  const most = Math.max(...bins.map(({ rows }) => rows));
  const points = bins.map(({ predicted, observed }) => [predicted, observed]);
  const marks = bins.map(({ rows }, place) => {
    const dot = dots([points[place]], "series-0");
    dot.style.strokeWidth = `${5 + 13 * Math.sqrt(rows / most)}px`;
    return dot;
  });
  const description = "The share that were right, against the probability of the predicted class";
  const numbers = bins.map(({ predicted, observed, rows }) => [
    percentage(predicted),
    percentage(observed),
    rowCount(rows),
  ]);
  return [
    hint(
      "On the diagonal, it is right as often as it says; below, it is too sure. ",
      `The mean gap is ${(100 * error).toFixed(1)} points. A larger dot has more rows.`,
    ),
    element("p", { className: "axis" }, "Share that were right"),
    plot(description, PERCENT_TICKS, [line(DIAGONAL, "ideal"), line(points, "series-0 faint"), ...marks]),
    element("p", { className: "axis across" }, "Probability that it gave its prediction"),
    element("details", {}, element("summary", {}, "As numbers"), tableOf(["It said", "It was right", "In"], numbers)),
  ];
}

function byClass({ support, precision, recall, confusion }) {
  const classes = Object.keys(support);
  const predicted = classes.length > MAX_CONFUSED ? [] : classes;
  const share = (value) => (typeof value === "number" ? percentage(value) : "–");
  const count = (value = 0) => value.toLocaleString("en", { maximumFractionDigits: 1 });
  const shown =
    classes.length > MAX_CLASSES ? classes.toSorted((a, b) => support[b] - support[a]).slice(0, MAX_CLASSES) : classes;
  const rows = shown.map((name) => [
    name,
    count(support[name]),
    share(recall[name]),
    share(precision[name]),
    ...predicted.map((other) => element(other === name ? "strong" : "span", {}, count(confusion[name]?.[other]))),
  ]);
  const headings = ["Actual", "Rows", "Recall", "Precision", ...predicted.map((name) => `Predicted ${name}`)];
  return [
    tableOf(headings, rows),
    hint(shown === classes ? "" : `These are the ${MAX_CLASSES} most common of ${classes.length}.`),
  ];
}

byId("scored").onchange = ({ target }) => change({ variable: target.value });
byId("folds").onchange = ({ target }) => change({ folds: target.value });
