// Elements are built from text nodes, never from markup, so a user's text stays text.

export const byId = (id) => document.getElementById(id);

/** A name with a hyphen, such as `aria-label`, is an attribute. Any other is a property. */
export function element(tag, properties = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(properties)) {
    if (name.includes("-") || name === "list") made.setAttribute(name, value);
    else made[name] = value;
  }
  made.append(...children);
  return made;
}

export function fill(parent, children) {
  const fragment = document.createDocumentFragment();
  for (const child of children) fragment.append(child);
  parent.replaceChildren(fragment);
}

/** A bar that is `share` full, with a label and a number over it. */
export function bar(tag, properties, label, share, number) {
  const made = element(
    tag,
    { className: "meter", ...properties },
    element("span", { className: "label" }, label),
    element("span", { className: "number" }, number),
  );
  made.style.setProperty("--share", share);
  return made;
}

export const hint = (...parts) => element("p", { className: "hint" }, ...parts);

export const caution = (text) => element("p", { className: "caution" }, text);

/** An option for each value, of a select or a datalist. */
export const optionsFor = (values, textOf = (value) => value) =>
  values.map((value) => new Option(textOf(value), value));

export const button = (text, onclick, className = "quiet") =>
  element("button", { type: "button", className, onclick }, text);

export const card = (title, ...parts) => element("section", { className: "card" }, element("h2", {}, title), ...parts);

/** Each row's first cell is its heading. A table that is too wide scrolls by itself. */
export function tableOf(headings, rows) {
  const head = element("tr", {}, ...headings.map((heading) => element("th", { scope: "col" }, heading)));
  const body = element("tbody");
  fill(
    body,
    rows.map(([first, ...rest]) =>
      element("tr", {}, element("th", { scope: "row" }, first), ...rest.map((cell) => element("td", {}, cell))),
    ),
  );
  return element("div", { className: "tabular" }, element("table", {}, element("thead", {}, head), body));
}

/** Has the page read the store again, and ask again whatever went unanswered. */
export const refresh = () => dispatchEvent(new Event("refresh"));

/** Shows an error in the API's own words, or with none, hides the last. Each request has a place of its own. */
export function showProblem(problem, target, retry = refresh) {
  target.hidden = !problem;
  if (!problem) return;
  target.replaceChildren(element("strong", {}, problem.title ?? "Error"), " ", problem.message);
  if (problem.mayPass && retry) target.append(" ", button("Try again", retry));
}

export function problemNote(problem, retry) {
  const note = element("p", { className: "problem" });
  showProblem(problem, note, retry);
  return note;
}

/** Resolves to the value of the button that closed the dialog, or to "" if it was cancelled. */
export function answerTo(dialog) {
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(dialog.returnValue), { once: true }));
}
