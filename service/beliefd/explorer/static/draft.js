// What has been typed into one version's tables and not yet stored. It outlasts the view, and a reload of the tab.

import { twoReadings } from "./numbers.js";
import { rowAt, sheetsOf, statesAt } from "./sheets.js";

const NUMBER = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i;
// As far off as the service takes a sum without a warning.
const SUM_TOLERANCE = 1e-4;
const LONGEST_NUMBER = 12;

const drafts = new Map();

/** Drops the digits that only binary arithmetic put there. */
export const tidy = (number) => Number(number.toPrecision(15));

/** A learned probability has more digits than a field can show, and its exponent would be cut off with them. */
export function textOf({ kind }, value) {
  const text = String(value ?? "");
  if (text.length <= LONGEST_NUMBER || kind === "payoff" || kind === "formula") return text;
  const rounded = Number(value.toPrecision(6));
  // Only what is certain reads 1.
  return rounded === 1 ? text : String(rounded);
}

// Rows go by their labels, so that they can be found again in another version.
const keyOf = ({ name, isTransition = false, axes }, row) =>
  JSON.stringify([name, isTransition, axes.map((axis) => axis.name), statesAt(axes, row)]);

export class Draft {
  static of({ ref, digest }) {
    const key = `beliefd-draft ${ref} ${digest}`;
    if (!drafts.has(key)) drafts.set(key, new Draft(key));
    return drafts.get(key);
  }

  constructor(key) {
    this.key = key;
    // For each row, its typed cells as pairs of a column and a text.
    this.rows = new Map(JSON.parse(sessionStorage.getItem(key)));
  }

  typedIn(sheet, row) {
    return new Map(this.rows.get(keyOf(sheet, row)));
  }

  /** `cells` are pairs of a column and a text. One that says what was shown is no edit. */
  type(sheet, row, cells) {
    const stored = new Map(sheet.valuesOf(row).map((value, place) => [sheet.columns[place], textOf(sheet, value)]));
    const all = new Map([...this.typedIn(sheet, row), ...cells]);
    const typed = [...all].filter(([column, text]) => text !== stored.get(column));
    if (typed.length) this.rows.set(keyOf(sheet, row), typed);
    else this.rows.delete(keyOf(sheet, row));
    this.keep();
  }

  forget(keys = [...this.rows.keys()]) {
    for (const key of keys) this.rows.delete(key);
    this.keep();
  }

  copyTo(other) {
    for (const [key, cells] of this.rows) other.rows.set(key, [...new Map([...(other.rows.get(key) ?? []), ...cells])]);
    other.keep();
  }

  keep() {
    if (this.rows.size) sessionStorage.setItem(this.key, JSON.stringify([...this.rows]));
    else sessionStorage.removeItem(this.key);
  }

  textsOf(sheet, row) {
    const typed = this.typedIn(sheet, row);
    return sheet.valuesOf(row).map((value, place) => typed.get(sheet.columns[place]) ?? textOf(sheet, value));
  }

  /** The row's `values`, or its `fault`, with its `sum` if rescaling would mend it. */
  read(sheet, row) {
    const texts = this.textsOf(sheet, row);
    if (sheet.kind === "formula") return texts[0].trim() ? { values: texts } : { fault: "The formula is empty." };
    const [typed, stored] = [this.typedIn(sheet, row), sheet.valuesOf(row)];
    if (sheet.kind === "payoff" && twoReadings(texts[0]).length && texts[0] !== String(stored[0])) {
      return { fault: `${texts[0]} can be read two ways. Type ${twoReadings(texts[0]).join(" or ")}.` };
    }
    // A number that was not typed over keeps the digits that are not shown.
    const values = texts.map((text, place) => (typed.has(sheet.columns[place]) ? numberIn(text) : stored[place]));
    const unread = values.findIndex((value) => !Number.isFinite(value));
    if (texts[unread]?.trim()) return { fault: `${texts[unread]} is not a number.` };
    if (unread >= 0) return { fault: `${sheet.columns[unread]} needs a number.` };
    if (sheet.kind === "payoff") return { values };
    if (values.some((value) => value < 0)) return { fault: "A probability cannot be negative." };
    const sum = tidy(values.reduce((total, value) => total + value));
    if (sheet.kind === "chance") return sum > 1 ? { fault: "A probability is at most 1." } : { values };
    if (Math.abs(sum - 1) <= SUM_TOLERANCE) return { values };
    return { values, sum, fault: `These sum to ${textOf(sheet, sum)}, not 1.` };
  }

  /** Each edited row with its `key`, and if it fits this network, its `sheet`, `row` and reading. */
  edits(network) {
    const names = new Set([...network.variables, ...(network.utilities ?? [])].map(({ name }) => name));
    const sheets = new Map();
    return [...this.rows].map(([key, cells]) => {
      const [name, isTransition, , labels] = JSON.parse(key);
      if (!sheets.has(name)) sheets.set(name, names.has(name) ? sheetsOf(network, name) : []);
      const sheet = sheets.get(name)[Number(isTransition)];
      const row = sheet ? rowAt(sheet.axes, labels) : NaN;
      const fits = row >= 0 && keyOf(sheet, row) === key && cells.every(([column]) => sheet.columns.includes(column));
      return fits
        ? { key, name, sheet, row, ...this.read(sheet, row) }
        : { key, name, labels, cells, fault: "It has no such row." };
    });
  }
}

/** Takes a decimal comma, and a percentage. */
export function numberIn(text) {
  const plain = text.trim().replace("−", "-").replace(",", ".");
  const digits = plain.replace(/\s*%$/, "");
  if (!NUMBER.test(digits)) return NaN;
  return digits === plain ? Number(digits) : tidy(Number(digits) / 100);
}

export function patchOf(edits) {
  const fields = { variables: new Map(), utilities: new Map() };
  for (const [sheet, own] of Map.groupBy(edits, ({ sheet }) => sheet)) {
    const edit = sheet.edit(own.map(({ row, values }) => [row, values]));
    const entries = fields[sheet.field];
    entries.set(sheet.name, { ...entries.get(sheet.name), ...(sheet.isTransition ? { transition: edit } : edit) });
  }
  return { variables: Object.fromEntries(fields.variables), utilities: Object.fromEntries(fields.utilities) };
}
