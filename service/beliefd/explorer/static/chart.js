// A frame for plotting probabilities. The marks stretch with it, and its labels are HTML, so they keep their size.

import { element } from "./dom.js";

// The marks' own units, each way.
const SIDE = 1000;
const QUARTERS = [0, 0.25, 0.5, 0.75, 1];

export const PERCENT_TICKS = QUARTERS.map((share) => [share, `${100 * share}%`]);

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

const spelled = ([x, y]) => `${(SIDE * x).toFixed(1)},${(SIDE * (1 - y)).toFixed(1)}`;

/** Points are shares of the frame, from its bottom left. A null breaks the line. */
export function line(points, className) {
  const steps = points.map((point, at) =>
    point ? (points[at - 1] ? "L" : `M${spelled(point)}L`) + spelled(point) : "",
  );
  return shape("path", { class: className, d: steps.join("") });
}

/** A line of no length with round ends, which stays round however the frame is stretched. */
export const dots = (points, className) =>
  line(
    points.flatMap((point) => [point, null]),
    `dots ${className}`,
  );

/** Sets an element's place along the frame, for the style sheet to use. */
export function at(share, made) {
  made.style.setProperty("--at", share);
  return made;
}

/** `ticks` are the shares and texts along the bottom. */
export function plot(description, ticks, marks) {
  const grid = line(
    QUARTERS.flatMap((y) => [[0, y], [1, y], null]),
    "grid",
  );
  const attributes = {
    viewBox: `0 0 ${SIDE} ${SIDE}`,
    preserveAspectRatio: "none",
    role: "img",
    "aria-label": description,
  };
  const labels = (className, list) =>
    list.map(([share, text]) => at(share, element("span", { className, "aria-hidden": true }, text)));
  return element(
    "div",
    { className: "plot" },
    shape("svg", attributes, grid, ...marks),
    ...labels("y", PERCENT_TICKS),
    ...labels("x", ticks),
  );
}
