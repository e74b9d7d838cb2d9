// Shows graph.svg in the page, and turns its rows into controls.

import { askForText, follower } from "./api.js";
import { byId, element, problemNote, showProblem } from "./dom.js";
import { change, currentView, observe } from "./view.js";
import { applyZoom, centreOn, fit } from "./zoom.js";

const CONTROLS = ".heading, .state";
const MAX_ANIMATED = 1500;

const frame = byId("graph");
// The picture on screen: its text, the model that it is of, where its boxes are, and if it is `bare`, its query.
let drawn = null;
let selectedName = "";

const draw = follower(
  frame,
  askForText,
  (text, model, bareGraph) => {
    showProblem(null, byId("problem"));
    if (text === null) return;
    frame.classList.remove("stale");
    install(text, model, bareGraph);
  },
  async (problem, signal, model, bareGraph) => {
    // The picture's numbers are for other evidence, so they are neither shown nor saved.
    frame.classList.add("stale");
    // With the graph still there, a finding that cannot hold is one click from being taken back.
    const isBare = drawn?.bare === JSON.stringify(bareGraph);
    const text = isBare ? drawn.text : await askForText(bareGraph, signal).catch(() => null);
    if (signal.aborted) return;
    showProblem(text && problem, byId("problem"));
    if (text) {
      install(text, model, bareGraph);
      drawn.bare = JSON.stringify(bareGraph);
      markClash(problem.conflict ?? []);
      byId("problem").scrollIntoView({ block: "nearest" });
    } else {
      clear();
      frame.append(problemNote(problem));
    }
  },
);

export function showGraph(view, model, queries) {
  if (drawn?.model.name !== model.name) clear();
  byId("depth").value = view.depth;
  const isNewChoice = selectedName !== view.variable;
  selectedName = view.variable;
  const selected = markSelected();
  if (selected && isNewChoice && !frame.contains(document.activeElement)) centreOn(selected);
  byId("save-picture").disabled = true;
  draw(queries.picture, model, queries.bareGraph).then(allowSaving);
}

/** Only a picture that answers what the page now asks can be saved. */
function allowSaving() {
  byId("save-picture").disabled = !drawn || frame.matches(".stale, [aria-busy]");
}

/** Marks each finding's row, and the boxes of those that cannot hold together. */
function markClash(names) {
  const { evidence } = currentView();
  for (const row of frame.querySelectorAll(".state")) {
    const { name } = variableOf(row);
    row.setAttribute("aria-pressed", evidence.get(name) === stateOf(row));
    row.setAttribute("aria-label", `${drawn.model.labelOf(name)} = ${stateOf(row)}`);
    row.parentNode.classList.toggle("clashing", names.includes(name));
  }
}

function clear() {
  drawn = null;
  frame.replaceChildren();
}

function install(text, model, bareGraph) {
  const picture = new DOMParser().parseFromString(text, "image/svg+xml").documentElement;
  const boxes = [...picture.querySelectorAll(".variable, .utility")];
  // Another version of the same shape keeps the zoom and the place too, so that the two can be compared.
  const shape = JSON.stringify([bareGraph.body, ...boxes.map((box) => box.getAttribute("transform"))]);
  const isSameShape = drawn?.shape === shape;
  const hadFocus = frame.contains(document.activeElement);
  const stop = frame.querySelector("[tabindex='0']");
  const stopKey = stop && keyOf(stop);
  const widths = new Map([...frame.querySelectorAll(".bar")].map((bar) => [keyOf(bar.parentNode), widthOf(bar)]));
  const { scrollLeft, scrollTop } = frame;

  drawn = { text, model, shape };
  picture.querySelector("title").remove();
  // The panel says the same, and a caption that grew would move the boxes. A saved picture keeps it.
  const caption = picture.querySelector(".caption");
  picture.viewBox.baseVal.height -= caption.dataset.height;
  caption.remove();
  const controls = [...picture.querySelectorAll(CONTROLS)];
  controls.forEach(describe);
  frame.replaceChildren(picture);
  const selected = markSelected();
  if (isSameShape) {
    applyZoom();
    frame.scrollTo(scrollLeft, scrollTop);
    slideBars(widths);
  } else {
    fit({ readable: true });
    if (selected) centreOn(selected);
  }
  const nextStop = controls.find((each) => keyOf(each) === stopKey) ?? selected?.querySelector(".heading");
  setTabStop(nextStop ?? controls[0]);
  if (hadFocus) nextStop?.focus({ preventScroll: true });
}

// Places, unlike names, come through XML unchanged whatever characters a name has.
const variableOf = (control) => drawn.model.variables[control.closest(".variable").dataset.place];
const stateOf = (control) => variableOf(control).states[control.dataset.place];
const keyOf = (row) => `${row.parentNode.dataset.place} ${row.dataset.place ?? row.classList[0]}`;
const widthOf = (bar) => `${bar.getAttribute("width")}px`;

function describe(control) {
  const name = drawn.model.labelOf(variableOf(control).name);
  control.setAttribute("role", "button");
  control.setAttribute("tabindex", -1);
  if (control.matches(".heading")) {
    control.setAttribute("aria-label", `Ask about ${name}`);
    return;
  }
  const number = control.querySelector(".number")?.textContent ?? "";
  const reading = control.matches(".option") ? `expected utility ${number.replace(/✓ (.*)/, "$1, the best")}` : number;
  control.setAttribute("aria-label", `${name} = ${stateOf(control)} ${reading}`);
  control.setAttribute("aria-pressed", control.matches(":is(.observed, .made) > [data-probability='1.0']"));
}

function markSelected() {
  const place = drawn?.model.variables.findIndex(({ name }) => name === selectedName);
  const selected = frame.querySelector(`.variable[data-place='${place}']`);
  frame.querySelector(".selected")?.classList.remove("selected");
  selected?.classList.add("selected");
  return selected;
}

function slideBars(widths) {
  if (widths.size > MAX_ANIMATED || matchMedia("(prefers-reduced-motion: reduce)").matches) return;
  for (const bar of frame.querySelectorAll(".bar")) {
    const [from, to] = [widths.get(keyOf(bar.parentNode)) ?? "0px", widthOf(bar)];
    if (from !== to) bar.animate({ width: [from, to] }, { duration: 350, easing: "ease-out" });
  }
}

function activate(control) {
  const { name } = variableOf(control);
  setTabStop(control);
  if (control.matches(".heading")) change({ variable: name });
  else observe(name, currentView().evidence.get(name) === stateOf(control) ? "" : stateOf(control));
}

/** The whole graph is one stop for the Tab key. The arrows move within it. */
function setTabStop(control) {
  frame.querySelector("[tabindex='0']")?.setAttribute("tabindex", -1);
  control.setAttribute("tabindex", 0);
}

function neighbour(control, key) {
  const step = { ArrowDown: 1, ArrowUp: -1, ArrowRight: 1, ArrowLeft: -1 }[key];
  if (!step) return undefined;
  const isAcross = key === "ArrowRight" || key === "ArrowLeft";
  const stops = [...frame.querySelectorAll(isAcross ? ".heading" : CONTROLS)];
  const here = isAcross ? control.parentNode.querySelector(".heading") : control;
  return stops.at((stops.indexOf(here) + step) % stops.length);
}

frame.addEventListener("click", ({ target }) => {
  const control = target.closest(CONTROLS);
  if (control) activate(control);
});

frame.addEventListener("keydown", (event) => {
  const control = event.target.closest(CONTROLS);
  if (!control || event.altKey || event.ctrlKey || event.metaKey) return;
  const next = neighbour(control, event.key);
  if (next) {
    setTabStop(next);
    next.focus();
  } else if (event.key === "Enter" || event.key === " ") {
    activate(control);
  } else {
    return;
  }
  event.preventDefault();
});

byId("depth").onchange = ({ target }) => change({ depth: target.value });

byId("save-picture").onclick = () => {
  const href = URL.createObjectURL(new Blob([drawn.text], { type: "image/svg+xml" }));
  element("a", { href, download: `${drawn.model.name}-${drawn.model.version}.svg` }).click();
  URL.revokeObjectURL(href);
};
