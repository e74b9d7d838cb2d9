// A variable's table, and the edits that make the next version.

import { follower, get, modelPath, send } from "./api.js";
import { button, byId, card, caution, element, fill, hint, optionsFor, problemNote, refresh, tableOf } from "./dom.js";
import { Draft, numberIn, patchOf, textOf, tidy } from "./draft.js";
import { counted } from "./numbers.js";
import { rowCount, sheetsOf, statesAt } from "./sheets.js";
import { change, currentView } from "./view.js";

const [MAX_ROWS, MAX_CELLS] = [64, 1000];
// With more rows than this, each parent has a filter.
const FEW_ROWS = 16;
const MAX_LISTED = 8;

// The version, its draft and its exported network, and the name of the variable or utility on screen.
let shown = {};
// For each draft: whether it `isSending`, its last `request`, and that one's `problem`.
const attempts = new WeakMap();
// What the service said of the version that was last stored from here.
let stored = null;

const loadNetwork = follower(
  byId("sheets"),
  ({ path }, signal) => get(path, signal),
  (network) => {
    shown.network = network;
    if (network) showSheets();
    else fill(byId("sheets"), [hint("Reading the tables…")]);
    showSaving();
  },
  (problem) => fill(byId("sheets"), [problemNote(problem)]),
);

export function showTables(view, model) {
  const { variables, utilities = [] } = model.template ?? model;
  const parts = [...variables, ...utilities];
  const named = (name) => parts.find((each) => each.name === name);
  const { name } = named(view.variable) ?? named(view.variable.replace(/\[\d+\]$/, "")) ?? parts[0];
  const isSame = shown.model === model && shown.name === name;
  if (shown.model !== model) {
    const optionOf = ({ name, title }) => new Option(title && title !== name ? `${title} (${name})` : name, name);
    fill(byId("tabled"), parts.map(optionOf));
  }
  byId("tabled").value = name;
  const network = shown.model?.ref === model.ref && shown.model.digest === model.digest ? shown.network : null;
  shown = { model, name, network, label: named(name).title || name, draft: Draft.of(model) };
  loadNetwork({ path: `${modelPath(model.ref)}/export`, digest: model.digest });
  if (shown.network && !isSame) showSheets();
  showSaving();
}

/** `sought` is an edit to bring into view. */
function showSheets(sought) {
  const sheets = sheetsOf(shown.network, shown.name);
  const cards = sheets.map((sheet) =>
    sheetCard(sheet, sought?.sheet.isTransition === sheet.isTransition ? sought?.row : 0),
  );
  if (!sheets.length) cards.push(card(shown.label, hint("A decision has no table: its options are chosen.")));
  fill(byId("sheets"), cards);
  if (sought) byId("sheets").querySelector("[aria-invalid='true']")?.focus();
}

function sheetCard(sheet, soughtRow = 0) {
  const { axes, columns } = sheet;
  const [count, size] = [rowCount(axes), Math.max(1, Math.min(MAX_ROWS, Math.floor(MAX_CELLS / columns.length)))];
  const filters = axes.map(({ label, states }) => {
    const options = optionsFor(["any", ...states]);
    return element("select", { "aria-label": `Only rows where ${label} is`, onchange: () => showPage(0) }, ...options);
  });
  const headings = axes.map(({ label }, axis) => element("span", {}, label, count > FEW_ROWS ? filters[axis] : ""));
  const table = tableOf([...headings, ...columns], []);
  const [body, paging] = [table.querySelector("tbody"), element("div", { className: "paging" })];
  table.querySelectorAll("th").forEach((heading, place) => heading.classList.toggle("given", place < axes.length));

  function showPage(start) {
    let rows = [0];
    for (const [axis, { states }] of axes.entries()) {
      const places = filters[axis].selectedIndex ? [filters[axis].selectedIndex - 1] : [...states.keys()];
      rows = rows.flatMap((row) => places.map((place) => row * states.length + place));
    }
    const end = Math.min(start + size, rows.length);
    fill(body, rows.slice(start, end).flatMap((row) => editableRow(sheet, row)));
    const turn = (text, to, disabled) => element("button", { disabled, onclick: () => showPage(to) }, text);
    const place = hint(`Rows ${start + 1}–${end} of ${rows.length.toLocaleString("en")}`);
    const controls = [turn("Earlier", start - size, !start), place, turn("Later", end, end === rows.length)];
    fill(paging, rows.length > size ? controls : []);
  }

  showPage(soughtRow - (soughtRow % size));
  const given = axes.length ? ` | ${axes.map(({ label }) => label).join(", ")}` : "";
  const title = sheet.isTable ? `P(${shown.label}${given})` : shown.label;
  return card(`${title} ${sheet.when}`.trim(), hint(`In ${shown.model.ref}. ${sheet.about}`), table, paging);
}

/** The row, and one under it for what is wrong. */
function editableRow(sheet, row) {
  const { draft } = shown;
  const { axes, columns, kind } = sheet;
  const labels = statesAt(axes, row);
  const given = axes.map(({ label }, axis) => `${label} = ${labels[axis]}`).join(", ");
  const note = element("td", { colSpan: axes.length + columns.length });
  const fields = columns.map((column, place) => {
    const field = element("input", {
      className: kind,
      spellcheck: false,
      "aria-label": given ? `${column}, given ${given}` : column,
    });
    if (kind === "distribution" || kind === "chance") field.inputMode = "decimal";
    field.oninput = () => {
      const number = numberIn(field.value);
      // Of two states, one says it all.
      const hasRemainder = kind === "distribution" && columns.length === 2 && number >= 0 && number <= 1;
      const remainder = hasRemainder ? [[columns[1 - place], String(Number((1 - number).toFixed(15)))]] : [];
      type([[column, field.value], ...remainder]);
    };
    return field;
  });

  function type(cells) {
    draft.type(sheet, row, cells);
    if (attempts.has(draft)) attempts.get(draft).problem = null;
    show();
    showSaving();
  }

  function show() {
    const [typed, texts, before] = [draft.typedIn(sheet, row), draft.textsOf(sheet, row), sheet.valuesOf(row)];
    const refusal = refusalOf(sheet);
    // A refusal that names no row is about those that were edited.
    const isRefused = refusal && (refusal.row === undefined ? typed.size : refusal.row === row);
    const { fault = isRefused ? refusal.message : "", values, sum } = typed.size ? draft.read(sheet, row) : {};
    for (const [place, field] of fields.entries()) {
      if (field.value !== texts[place]) field.value = texts[place];
      field.classList.toggle("edited", typed.has(columns[place]));
      field.title = before[place] ?? "";
      field.ariaInvalid = Boolean(fault);
      field.style.setProperty("--share", Math.min(numberIn(texts[place]), 1) || 0);
    }
    const retype = (numbers) => () => type(columns.map((column, place) => [column, textOf(sheet, numbers[place])]));
    const was = `Was ${before.map((value) => textOf(sheet, value) || "empty").join(", ")}`;
    const parts = [fault ? element("span", { role: "alert" }, fault) : was];
    if (sum) parts.push(button("Rescale", retype(values.map((value) => tidy(value / sum)))));
    if (typed.size) parts.push(button("Undo", retype(before)));
    fill(note, typed.size || fault ? parts : []);
    note.className = fault ? "fault" : "";
  }

  show();
  const cells = [
    ...labels.map((label) => element("th", { scope: "row" }, label)),
    ...fields.map((field) => element("td", {}, field)),
  ];
  return [element("tr", {}, ...cells), element("tr", { className: "note" }, note)];
}

/** The service's last refusal, if it is about this sheet: its `message`, and the `row` if it names one. */
function refusalOf({ name, isTransition }) {
  const { variable, message } = attempts.get(shown.draft)?.problem ?? {};
  if (variable !== (isTransition ? `${name}[t]` : name)) return null;
  const number = /^Row (\d+) of .*? \(/.exec(message)?.[1];
  return { message, row: number && number - 1 };
}

function showSaving() {
  const { model, draft, network } = shown;
  const { isSending = false, problem } = attempts.get(draft) ?? {};
  const edits = network ? draft.edits(network) : [];
  const faulty = edits.filter(({ fault }) => fault);
  const names = [...new Set(edits.map(({ name }) => name))];
  const where = names.length > MAX_LISTED ? counted(names.length, "table") : names.join(", ");
  byId("editing").disabled = isSending;
  byId("store-edits").disabled = !edits.length || faulty.length > 0;
  byId("discard-edits").hidden = !edits.length;
  const count = edits.length ? `${counted(edits.length, "row")} edited, in ${where}` : "Type over a number to edit it.";
  byId("edit-count").textContent = isSending ? "Storing…" : count;
  const notes = faulty
    .filter(({ sheet, name }) => !sheet || name !== shown.name)
    .slice(0, MAX_LISTED)
    .map(faultElsewhere);
  if (problem?.code === "precondition_failed") notes.push(conflict(model, draft));
  else if (problem) notes.push(problemNote(problem, () => store(attempts.get(draft).base)));
  const first = faulty.find(({ sheet, name }) => sheet && name === shown.name);
  if (first) byId("edit-count").append(button(`${counted(faulty.length, "row")} to mend`, () => showSheets(first)));
  if (stored?.ref === model.ref && !edits.length) {
    notes.push(element("p", { className: "done" }, stored.text), ...stored.warnings.map(caution));
  }
  fill(byId("edit-notes"), notes);
}

function faultElsewhere({ key, name, sheet, labels, cells, fault }) {
  const note = (text, action) => element("p", { className: "problem" }, text, " ", action);
  if (sheet) return note(`${name}: ${fault}`, button("Show", () => change({ variable: name })));
  const typed = cells.map((cell) => cell.join(" = ")).join(", ");
  const row = labels.length ? `${name} (${labels.join(", ")})` : name;
  const discard = () => {
    shown.draft.forget([key]);
    showSaving();
  };
  return note(`You typed ${typed} for ${row}, but this version has no such row.`, button("Discard it", discard));
}

function conflict(model, draft) {
  const move = async () => {
    try {
      const { name, version, digest } = await get(modelPath(model.name));
      const latest = Draft.of({ ref: `${name}@${version}`, digest });
      if (latest !== draft) {
        draft.copyTo(latest);
        draft.forget();
      }
      attempts.delete(draft);
      if (currentView().model === model.ref) change({ model: `${name}@${version}` });
    } catch (problem) {
      byId("edit-notes").append(problemNote(problem, null));
    }
  };
  const choices = [
    button("Move my edits to the latest", move, ""),
    button(`Store them on v${model.version}, without the later changes`, () => store(model.version), ""),
  ];
  return element(
    "div",
    { className: "caution" },
    `Nothing was stored, since ${model.ref} is not the latest version.`,
    element("div", { className: "choices" }, ...choices),
  );
}

/** Builds on the latest version only if that is the one on screen, unless the user has named this as the `base`. */
async function store(base) {
  const { model, draft, network } = shown;
  const path = modelPath(model.name) + (base ? `?base=${base}` : "");
  const body = JSON.stringify(patchOf(draft.edits(network)));
  // An answer may be lost after the version is stored, and the same key then gets it again.
  const last = attempts.get(draft);
  const key = last?.request === path + body ? last.key : crypto.getRandomValues(new Uint32Array(4)).join("-");
  const attempt = { request: path + body, key, base, isSending: true };
  attempts.set(draft, attempt);
  showSaving();
  try {
    const headers = { "If-Match": `"${model.digest}"`, "Idempotency-Key": key };
    const { name, version, warnings } = JSON.parse(await send("PATCH", path, { body, headers }));
    const ref = `${name}@${version}`;
    stored = {
      ref,
      warnings,
      text: ref === model.ref ? "Those are the numbers that it has, so there is no new version." : `Stored as ${ref}.`,
    };
    draft.forget();
    attempts.delete(draft);
    if (currentView().model === model.ref) change({ model: ref });
    refresh();
  } catch (problem) {
    Object.assign(attempt, { isSending: false, problem });
  }
  if (shown.draft !== draft) return;
  const refused = sheetsOf(network, shown.name).find(refusalOf);
  showSaving();
  if (refused || !draft.rows.size) showSheets(refused && { sheet: refused, row: refusalOf(refused).row });
}

byId("tabled").onchange = ({ target }) => change({ variable: target.value });
byId("store-edits").onclick = () => store();
byId("discard-edits").onclick = () => {
  const { rows } = shown.draft;
  if (rows.size > 1 && !confirm(`Discard the edits to ${counted(rows.size, "row")}?`)) return;
  shown.draft.forget();
  attempts.delete(shown.draft);
  showSheets();
  showSaving();
};
