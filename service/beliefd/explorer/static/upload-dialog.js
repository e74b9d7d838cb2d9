// The questions about one file: its name, what a table becomes, its columns' types, and how to read it.

import { follower } from "./api.js";
import { answerTo, button, byId, element, fill, hint, optionsFor, problemNote } from "./dom.js";
import { amount, counted } from "./numbers.js";

// What a table may become, and the parameters that ask for it.
const PURPOSES = {
  naive: {},
  auto: { structure: "auto" },
  network: { kind: "network" },
  joint: { kind: "joint" },
};
// By the parameter that gives it to a column.
const TYPES = { categorical: "Categories", numeric: "Numbers", text: "Text", ignore: "Ignore", weight: "Row weights" };
// Those with a field of their own, and those that change how the columns are read.
const FIELDS = ["encoding", "decimal", "sheet", "columns"];
const READING = [...FIELDS, "format", "header", "ignore", "target"];
const REMEDIES = {
  "case=fold": "Treat them as one",
  "case=keep": "Keep them apart",
  "totals=drop": "Leave the totals out",
  "totals=keep": "Keep them as rows",
  "decimal=point": "1.5 is a decimal",
  "decimal=comma": "1,5 is a decimal",
};

// The open ones, from the bottom up.
const stack = [];

export class UploadDialog {
  // The select of each column's type, by the column's name.
  #types = new Map();
  #sending = null;
  #problem = null;
  // Counts the files that it has been for, since a corrected one must be read again.
  #edition = 0;

  static get topmost() {
    return stack.at(-1);
  }

  constructor(upload, isTable) {
    Object.assign(this, { upload, isTable });
    this.dialog = byId("upload-dialog").content.firstElementChild.cloneNode(true);
    this.form = this.part("form");
    this.fields = this.form.elements;
    this.followColumns = follower(
      this.part(".columns"),
      ({ parameters }, signal) => upload.columns(parameters, signal),
      (table) => table && this.#showColumns(table),
      (problem) => {
        fill(this.part(".reading"), [this.#note(problem, () => this.#readColumns())]);
        this.part("details").open = true;
      },
    );
    this.dialog.ariaLabel = this.part("h2").textContent = `Store ${upload.file.name}`;
    this.dialog.classList.toggle("for-table", isTable);
    this.fields.model.value = upload.name;
    this.part(".naming").hidden = upload.isNameSure;
    this.fields.purpose.onchange = () => this.#showPurpose();
    this.fields.target.onchange = () => this.#showPurpose();
    this.part("details").onchange = () => this.#readColumns();
    this.fields.model.oninput = () => this.#problem?.code === "precondition_failed" && this.#showProblem(null);
    this.fields.cancel.onclick = () => this.dialog.close();
    // The second half of a double click was aimed before whatever is now under it appeared.
    this.dialog.addEventListener(
      "click",
      (event) => {
        if (event.detail < 2 || !event.target.closest("button")) return;
        event.preventDefault();
        event.stopPropagation();
      },
      { capture: true },
    );
    this.form.onsubmit = (event) => {
      event.preventDefault();
      this.#store(false);
    };
    this.#showPurpose();
  }

  part(selector) {
    return this.dialog.querySelector(selector);
  }

  /** Stays open through any refusal. Resolves to `{isStored, problem}`. */
  async show({ problem = null, isAwaited = false }) {
    // One that appeared by itself would take the keys and clicks that are meant for the open one.
    for (let other; !isAwaited && (other = document.querySelector("dialog[open]")); ) {
      await new Promise((resolve) => other.addEventListener("close", resolve, { once: true }));
    }
    document.body.append(this.dialog);
    stack.push(this);
    const closing = answerTo(this.dialog);
    (this.upload.isNameSure && this.fields.target.required ? this.fields.target : this.fields.model).focus();
    this.#showProblem(problem, this.upload.name);
    this.#readColumns();
    const isStored = (await closing) === "stored";
    stack.splice(stack.indexOf(this), 1);
    this.dialog.remove();
    this.followColumns(null);
    this.#sending?.control.abort();
    await this.#sending?.done;
    return { isStored, problem: this.#problem };
  }

  takeCorrected(file) {
    if (file.name !== this.upload.file.name || this.#sending) return false;
    this.upload.file = file;
    this.#edition++;
    this.#showProblem(null);
    fill(this.part(".outcome"), [hint(`This is now about the ${file.name} that was dropped last.`)]);
    this.#readColumns();
    return true;
  }

  #store(mayAdd) {
    if (this.#sending || !this.form.reportValidity()) return;
    const [name, control] = [this.fields.model.value, new AbortController()];
    const request = { name, parameters: this.#parameters(), mayAdd };
    const focused = document.activeElement;
    this.#showProblem(null);
    fill(this.part(".outcome"), [element("label", { className: "storing" }, "Storing", element("progress"))]);
    this.#lock({ control });
    this.#sending.done = this.upload.store(request, control).then(
      () => this.dialog.close("stored"),
      (problem) => {
        this.#lock(null);
        focused.focus();
        this.#showProblem(problem, name);
      },
    );
  }

  #lock(sending) {
    this.#sending = sending;
    this.part("fieldset").disabled = this.fields.store.disabled = Boolean(sending);
  }

  #parameters() {
    const parameters = new URLSearchParams(this.isTable ? PURPOSES[this.fields.purpose.value] : {});
    if (this.fields.target.required && this.fields.target.value) parameters.set("target", this.fields.target.value);
    for (const [column, select] of this.#types) {
      if (select.value && !select.disabled) parameters.append(select.value, column);
    }
    return new URLSearchParams([...parameters, ...this.#options()]);
  }

  /** Those under "More options". A line is split at its first `=` and nowhere else, so nothing needs escaping. */
  #options() {
    const lines = this.fields.others.value.split("\n").filter((line) => line.trim());
    const others = lines.map((line) => /^([^=]*)=?(.*)/.exec(line).slice(1).map((part) => part.trim()));
    return [...FIELDS.map((name) => [name, this.fields[name].value.trim()]).filter(([, value]) => value), ...others];
  }

  #readColumns() {
    if (!this.isTable) return;
    const parameters = new URLSearchParams(this.#options().filter(([name]) => READING.includes(name)));
    this.followColumns({ parameters: String(parameters), edition: this.#edition });
  }

  #showColumns({ format, rows, columns, warnings }) {
    const { target } = this.fields;
    const [before, chosen] = [this.#types, target.value || (format === "arff" ? columns.at(-1).name : "")];
    this.#types = new Map(columns.map((column) => [column.name, typeSelect(column, before.get(column.name)?.value)]));
    fill(this.part(".columns"), columns.map((column) => columnLine(column, this.#types.get(column.name))));
    fill(target, optionsFor(["", ...this.#types.keys()], (name) => name || "Choose a column"));
    target.value = this.#types.has(chosen) ? chosen : "";
    const size = `${counted(rows, "row")} in ${counted(columns.length, "column")}`;
    fill(this.part(".reading"), [size, ...warnings].map((text) => hint(text)));
    this.#showPurpose();
  }

  #showPurpose() {
    const { purpose, target } = this.fields;
    const hasTarget = this.isTable && !PURPOSES[purpose.value].kind;
    target.required = hasTarget;
    target.parentNode.hidden = !hasTarget;
    this.part(".purpose").textContent = purpose.selectedOptions[0].dataset.about;
    for (const [column, select] of this.#types) {
      select.disabled = purpose.value === "joint" || (hasTarget && column === target.value);
    }
  }

  #showProblem(problem, name) {
    this.#problem = problem;
    const outcome = this.part(".outcome");
    if (problem?.code === "precondition_failed") {
      const question = `There is already a model named ${name}. Change the name, or:`;
      const add = button(`Add a version to ${name}`, () => this.#store(true), "");
      fill(outcome, [element("div", { className: "doubt" }, question, add)]);
    } else {
      const each = problem?.problems?.map((one) => ({ title: problem.title, message: one.detail, ...one }));
      fill(outcome, problem ? (each ?? [problem]).map((one) => this.#note(one, null)) : []);
    }
    if (problem && !this.isTable && problem.code !== "precondition_failed") this.part("details").open = true;
    outcome.scrollIntoView({ block: "nearest" });
  }

  /** A refusal, with a button for each way to settle it. */
  #note(problem, retry) {
    const choices = element("div", { className: "choices" });
    for (const remedy of problem.remedies ?? problem.sheets?.map((sheet) => ({ sheet })) ?? []) {
      const choice = button(wordsFor(remedy), null, "");
      choice.onclick = () => {
        for (const other of choices.children) other.ariaPressed = other === choice;
        for (const [name, value] of Object.entries(remedy)) this.#set(name, value);
        this.#readColumns();
      };
      choices.append(choice);
    }
    if (problem.code === "unreadable_file") choices.append(button("Choose it again", () => byId("file").click(), ""));
    return element("div", {}, problemNote(problem, retry), choices);
  }

  #set(name, value) {
    const { others } = this.fields;
    if (FIELDS.includes(name)) {
      this.fields[name].value = value;
    } else if (name in TYPES && [value].flat().every((column) => this.#types.has(column))) {
      for (const column of [value].flat()) this.#types.get(column).value = name;
    } else {
      // A type may be given to several columns. Any other option replaces its earlier line.
      const stays = (line) => line.trim() && (name in TYPES || !line.startsWith(`${name}=`));
      const kept = others.value.split("\n").filter(stays);
      others.value = [...kept, `${name}=${value}`].join("\n");
    }
  }
}

function wordsFor(remedy) {
  const words = ([name, value]) => TYPES[name] ?? REMEDIES[`${name}=${value}`] ?? `${name}: ${value}`;
  return Object.entries(remedy).map(words).join(", ");
}

/** Left as it is found, a column is still checked for ids, stray words and the like. */
function typeSelect({ name, type }, chosen = "") {
  const select = element("select", { "aria-label": `Type of ${name}` });
  fill(select, optionsFor(["", ...Object.keys(TYPES)], (each) => TYPES[each] ?? `${TYPES[type]} (found)`));
  select.value = chosen;
  return select;
}

function columnLine({ name, distinct, missing, examples, range }, select) {
  const more = distinct > examples?.length ? ["…"] : [];
  const values = range?.map(amount).join(" to ") ?? [...examples, ...more].join(" · ");
  const facts = [values, missing && `(${missing.toLocaleString("en")} missing)`].filter(Boolean).join(" ");
  return element("li", {}, element("div", {}, element("strong", {}, name), hint(facts)), select);
}
