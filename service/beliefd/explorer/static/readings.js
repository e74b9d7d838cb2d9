// The readings of a series: typed into a grid and kept in the URL, or in a file that only the service reads.

import { ask, modelPath, send } from "./api.js";
import { byId, element, fill, optionsFor, tableOf } from "./dom.js";
import { asMeasurement } from "./measurement.js";
import { twoReadings } from "./numbers.js";
import { change, currentView } from "./view.js";

const MAX_FIRST_SLICES = 12;
const CELL = /(?:"((?:[^"]|"")*)"|([^,\r\n]*))(,|\r?\n|$)/gy;

const grid = byId("readings");
let gridded = {};

/** An object for each slice. The URL may have been edited, so anything else counts as none. */
export function readingsIn({ readings }, model) {
  try {
    return JSON.parse(readings).map((slice) => ({ ...slice }));
  } catch {
    return Array.from({ length: Math.min(model.slices, MAX_FIRST_SLICES) }, () => ({}));
  }
}

export function changeReadings(model, edit) {
  const readings = readingsIn(currentView(), model);
  edit(readings);
  change({ readings: JSON.stringify(readings) });
}

/** The fields stay while their number does, so that none loses the focus or what is being typed. */
export function showGrid(readings, model) {
  const { variables } = model.template;
  if (gridded.model !== model || gridded.count !== readings.length) {
    const fields = readings.map((_, slice) =>
      variables.map((variable) => fieldFor(model, variable, slice, readings.length)),
    );
    const headings = ["Slice", ...variables.map(({ name, title }) => title || name)];
    const rows = fields.map((own, slice) => [String(slice), ...own]);
    fill(grid, [tableOf(headings, rows)]);
    gridded = { model, count: readings.length, fields: fields.flat() };
  }
  for (const field of gridded.fields) {
    const slice = readings[field.dataset.slice];
    const value = Object.hasOwn(slice, field.name) ? String(slice[field.name]) : "";
    if (field.dataset.value === value) continue;
    if (field.options && ![...field.options].some((option) => option.value === value))
      field.add(new Option(value, value));
    field.value = field.dataset.value = value;
  }
}

function fieldFor(model, variable, slice, count) {
  const { name, title, states, time } = variable;
  const field =
    (variable.intervals ?? variable.ranges)
      ? element("input", { placeholder: "a number", spellcheck: false })
      : element("select", {}, ...optionsFor(["", ...states], (state) => state || "–"));
  Object.assign(field, { name, ariaLabel: `${title || name} in slice ${slice}` }).dataset.slice = slice;
  field.classList.toggle("untimely", (time === "first" && slice > 0) || (time === "last" && slice < count - 1));
  field.onchange = () => {
    const doubts = field.options ? [] : twoReadings(field.value);
    field.setCustomValidity(doubts.length ? `${field.value} can be read two ways. Type ${doubts.join(" or ")}.` : "");
    if (!field.reportValidity()) return;
    const value = field.options ? field.value : asMeasurement(field.value, variable);
    changeReadings(model, (readings) => {
      const others = Object.entries(readings[slice]).filter(([other]) => other !== name);
      readings[slice] = Object.fromEntries(value ? [...others, [name, value]] : others);
    });
  };
  return field;
}

/** Marks the fields that a refusal names. */
export function markReadings({ findings = [], slice, variable } = {}) {
  for (const field of gridded.fields ?? []) {
    const isNamed = (each) =>
      each.variable === field.name && (each.slice ?? field.dataset.slice) == field.dataset.slice;
    field.ariaInvalid = field.value !== "" && [...findings, { slice, variable }].some(isNamed);
  }
}

// Either kind of readings is answered as a list of series. Each has a `name`, its `length`, how many slices were
// `read`, each variable's `beliefs` by state and then by slice, and perhaps a `mark` for each slice and an `error`.

export async function followTyped(query, model, signal) {
  const { slices, warnings = [] } = await ask(query, signal);
  const beliefs = beliefsOf(model, (name, state) => slices.map((slice) => slice[name]?.[state] ?? NaN));
  return [{ name: "", length: slices.length, read: query.body.observations.length, beliefs, warnings }];
}

/** The service's reading of a file's columns, apart from those that are the model's. */
export async function otherColumns(bytes, model, signal) {
  const { columns } = JSON.parse(await send("POST", "v1/columns", { body: bytes, signal }));
  const folded = (name) => name.normalize().trim().toLowerCase();
  const known = new Set(model.template.variables.map(({ name }) => folded(name)));
  return columns.map(({ name }) => name).filter((name) => !known.has(folded(name)));
}

export async function followFile({ bytes, others }, { route, ahead, sequence }, model, signal) {
  const parameters = new URLSearchParams({ ...(ahead && { ahead }), ...(sequence && { sequence }) });
  const passed = others.filter((name) => name !== sequence);
  // The first of the other columns, such as a date, marks the slices.
  for (const [place, name] of passed.entries()) parameters.append(place ? "ignore" : "keep", name);
  const [header, ...rows] = cellsOf(
    await send("POST", `${modelPath(model.ref)}/${route}?${parameters}`, { body: bytes, signal }),
  );
  const [error, warning] = [header.lastIndexOf("error"), header.lastIndexOf("warnings")];
  return [...Map.groupBy(rows, (row) => (sequence ? row[0] : ""))].map(([name, own]) => ({
    name,
    length: own.length,
    read: own.length - ahead,
    marks: passed.length ? own.map((row) => row[sequence ? 1 : 0]) : null,
    error: own.find((row) => row[error])?.[error],
    warnings: [rows[0][warning]].filter(Boolean),
    get beliefs() {
      return beliefsOf(model, (variable, state) => {
        // A heading that a spreadsheet would run as a formula comes with an apostrophe before it.
        const column = Math.max(...["", "'"].map((guard) => header.lastIndexOf(`${guard}${variable}=${state}`)));
        return own.map((row) => Number(row[column] || NaN));
      });
    },
  }));
}

/** Without the variables that have no answer in any slice. */
function beliefsOf(model, chancesOf) {
  const all = model.template.variables.map((variable) => [
    variable,
    variable.states.map((state) => chancesOf(variable.name, state)),
  ]);
  return all.filter(([, [first]]) => first.some(Number.isFinite));
}

/** The service's own CSV, which is plain RFC 4180. */
function cellsOf(text) {
  const rows = [[]];
  for (const [, quoted, plain, end] of text.matchAll(CELL)) {
    rows.at(-1).push(quoted?.replaceAll('""', '"') ?? plain);
    if (end !== ",") rows.push([]);
  }
  return rows.filter((row) => row.length > 1);
}
