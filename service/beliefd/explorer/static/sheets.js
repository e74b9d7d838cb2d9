// An exported network's distributions as sheets of numbers, whatever their kind, and edits to them as a PATCH.
//
// A sheet has `axes`, whose states label its rows, last fastest, and `columns`. `valuesOf` gives a row's numbers,
// or nulls where it has none. `edit` turns whole rows, each `[row, values]`, into the fields of a PATCH.

const TRUTH = ["true", "false"];

/** The part's own sheet and its transition's, for those that have one. A decision has neither. */
export function sheetsOf(network, name) {
  const part = [...network.variables, ...(network.utilities ?? [])].find((each) => each.name === name);
  const isUtility = !network.variables.includes(part);
  const variables = new Map(network.variables.map((each) => [each.name, each]));
  const axis = (parent, suffix = "") => {
    const { title, states = TRUTH, time } = variables.get(parent);
    return { name: parent + suffix, label: (title || parent) + suffix, states, time };
  };
  if (part.decision) return [];
  const columns = isUtility ? null : (part.states ?? TRUTH);
  const axes = (part.parents ?? []).map((parent) => axis(parent));
  const about = { name, field: isUtility ? "utilities" : "variables" };
  const sheets = [{ ...about, ...sheetOf(part, axes, columns), when: part.transition ? "in slice 0" : "" }];
  if (part.transition) {
    const { parents, previous = [] } = part.transition;
    const now = parents?.map((parent) => axis(parent)) ?? axes.filter(({ time }) => time !== "first");
    const later = [...now, ...previous.map((parent) => axis(parent, "[t-1]"))];
    sheets.push({ ...about, ...sheetOf(part.transition, later, columns), when: "in later slices", isTransition: true });
  }
  return sheets;
}

function sheetOf(given, axes, states) {
  if (!states) return payoffs(given, axes);
  if (given.formula) return formula(given.formula);
  if (given.noisy_or) return noisyOr(given.noisy_or, axes);
  if (given.noisy_max) return noisyMax(given.noisy_max, axes, states);
  return probabilities(given, axes, states);
}

function probabilities({ table, outcomes }, axes, states) {
  const rows = table && !axes.length ? [table] : table;
  const valuesOf = (row) => {
    const values = outcomes ? states.map((state) => Number(state === outcomes[row])) : rows?.[row];
    return values?.some(Boolean) ? values : states.map(() => null);
  };
  const hasBlanks = outcomes?.includes(null) || rows?.some((values) => !values.some(Boolean));
  const filled = `Each row sums to 1.${hasBlanks ? " An empty one cannot occur." : ""}`;
  return {
    kind: "distribution",
    isTable: true,
    axes,
    columns: states,
    valuesOf,
    edit: (edited) => ({
      rows: edited.map(([row, values]) => ({ given: givenAt(axes, row), probabilities: zipped(states, values) })),
    }),
    about: rows || outcomes ? filled : "There are no probabilities yet, so every row needs its numbers.",
  };
}

function payoffs({ table, weight = 1 }, axes) {
  const flat = [table].flat(Infinity);
  return {
    kind: "payoff",
    axes,
    columns: ["Utility"],
    valuesOf: (row) => [flat[row]],
    edit: (rows) => ({ rows: rows.map(([row, [value]]) => ({ given: givenAt(axes, row), value })) }),
    about: weight === 1 ? "More is better." : `Each is multiplied by the weight ${weight}.`,
  };
}

function formula(text) {
  const about = "The variable is on just when this holds.";
  return {
    kind: "formula",
    axes: [],
    columns: ["Formula"],
    valuesOf: () => [text],
    edit: ([[, [formula]]]) => ({ formula }),
    about,
  };
}

/** A gate is replaced whole, so `write` is given every row. */
function gate(labels, values, write) {
  return {
    axes: [{ name: "Cause", label: "Cause", states: labels }],
    valuesOf: (row) => values[row],
    edit: (rows) => write(Object.assign([...values], Object.fromEntries(rows))),
  };
}

function noisyOr({ leak, causes }, axes) {
  const names = axes.map(({ name }) => name);
  const write = ([[leak], ...rest]) => ({ noisy_or: { leak, causes: zipped(names, rest.flat()) } });
  return {
    ...gate(["(the leak)", ...axes.map(({ label }) => label)], [[leak], ...names.map((name) => [causes[name]])], write),
    kind: "chance",
    columns: ["Turns it on"],
    about: "A noisy OR: each cause that is on turns the variable on with its own probability.",
  };
}

function noisyMax({ absent, leak, causes }, axes, states) {
  const own = (object, key) => (Object.hasOwn(object, key) ? object[key] : undefined);
  const draw = (chances = { [absent]: 1 }) => states.map((state) => own(chances, state) ?? 0);
  const labels = axes.flatMap(({ label, states }) => states.map((state) => `${label} = ${state}`));
  const draws = axes.flatMap(({ name, states }) => states.map((state) => draw(own(causes[name], state))));
  const write = (rows) => {
    const [leak, ...rest] = rows.map((values) => zipped(states, values));
    const effects = axes.map(({ name, states }) => [name, zipped(states, rest.splice(0, states.length))]);
    return { noisy_max: { absent, leak, causes: Object.fromEntries(effects) } };
  };
  return {
    ...gate(["(the leak)", ...labels], [draw(leak), ...draws], write),
    kind: "distribution",
    columns: states,
    about: `A noisy MAX: the leak and each cause draw a state, and the one furthest from ${absent} wins.`,
  };
}

const zipped = (keys, values) => Object.fromEntries(keys.map((key, place) => [key, values[place]]));
const givenAt = (axes, row) => zipped(axes.map(({ name }) => name), statesAt(axes, row));

export const rowCount = (axes) => axes.reduce((count, { states }) => count * states.length, 1);

export function statesAt(axes, row) {
  const found = [];
  for (const { states } of axes.toReversed()) {
    found.unshift(states[row % states.length]);
    row = Math.floor(row / states.length);
  }
  return found;
}

/** The row with these states, or NaN. */
export function rowAt(axes, labels) {
  const place = (states, label) => (states.includes(label) ? states.indexOf(label) : NaN);
  return axes.reduce((row, { states }, axis) => row * states.length + place(states, labels[axis]), 0);
}
