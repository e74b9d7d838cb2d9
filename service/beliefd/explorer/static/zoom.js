// Sizes and moves the picture. It scrolls like any page, so one finger and the keyboard need nothing more.

import { byId } from "./dom.js";

const [SMALLEST, READABLE, LARGEST_FIT, LARGEST] = [0.01, 0.9, 1.6, 3];
const STEP = 1.3;
// A press that moves less than this is a click.
const DRAG_PIXELS = 5;

const frame = byId("graph");
let scale = 1;
// Where the mouse went down, and how far the picture was scrolled then.
let grip = null;
// Where two fingers last were.
let pinch = null;

const sizeOfPicture = () => frame.firstElementChild?.viewBox?.baseVal;

export function applyZoom() {
  const { width, height } = sizeOfPicture();
  frame.firstElementChild.setAttribute("width", width * scale);
  frame.firstElementChild.setAttribute("height", height * scale);
}

/** `readable` stops short of a scale at which the text could not be read. */
export function fit({ readable = false } = {}) {
  const size = sizeOfPicture();
  if (!size) return;
  const whole = Math.min((frame.offsetWidth - 4) / size.width, (frame.offsetHeight - 4) / size.height);
  // Slightly smaller text is worth it, if all of the graph then shows.
  const least = readable && whole < 0.9 * READABLE ? READABLE : SMALLEST;
  scale = Math.min(Math.max(whole, least), LARGEST_FIT);
  applyZoom();
}

export function centreOn(part) {
  const [inner, outer] = [part.getBoundingClientRect(), frame.getBoundingClientRect()];
  frame.scrollBy(
    inner.x + inner.width / 2 - outer.x - outer.width / 2,
    inner.y + inner.height / 2 - outer.y - outer.height / 2,
  );
}

/** Keeps the point under the pointer, or else the middle, where it is. */
function zoomBy(factor, pointer) {
  if (!sizeOfPicture()) return;
  const outer = frame.getBoundingClientRect();
  const x = pointer?.clientX ?? outer.x + outer.width / 2;
  const y = pointer?.clientY ?? outer.y + outer.height / 2;
  const before = frame.firstElementChild.getBoundingClientRect();
  scale = Math.min(Math.max(scale * factor, SMALLEST), LARGEST);
  applyZoom();
  const after = frame.firstElementChild.getBoundingClientRect();
  const grown = after.width / before.width;
  frame.scrollBy(after.x + (x - before.x) * grown - x, after.y + (y - before.y) * grown - y);
}

byId("zoom-in").onclick = () => zoomBy(STEP);
byId("zoom-out").onclick = () => zoomBy(1 / STEP);
byId("zoom-fit").onclick = () => fit();

// A pinch on a touchpad arrives as a wheel with Ctrl held.
frame.addEventListener(
  "wheel",
  (event) => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    zoomBy(STEP ** Math.max(-1, Math.min(1, -event.deltaY / 40)), event);
  },
  { passive: false },
);

function pinchOf({ touches: [first, second] }) {
  if (!second) return null;
  return {
    clientX: (first.clientX + second.clientX) / 2,
    clientY: (first.clientY + second.clientY) / 2,
    span: Math.hypot(first.clientX - second.clientX, first.clientY - second.clientY) || 1,
  };
}

for (const type of ["touchstart", "touchend", "touchcancel"]) {
  frame.addEventListener(type, (event) => (pinch = pinchOf(event)), { passive: true });
}

frame.addEventListener(
  "touchmove",
  (event) => {
    const [before, now] = [pinch, (pinch = pinchOf(event))];
    if (!before || !now) return;
    if (event.cancelable) event.preventDefault();
    zoomBy(now.span / before.span, before);
    frame.scrollBy(before.clientX - now.clientX, before.clientY - now.clientY);
  },
  { passive: false },
);

frame.addEventListener("pointerdown", (event) => {
  const isOutside = event.offsetX > frame.clientWidth || event.offsetY > frame.clientHeight;
  const isOnScrollbar = event.target === frame && isOutside;
  const canDrag = event.pointerType === "mouse" && event.button === 0 && !isOnScrollbar;
  grip = canDrag ? { x: event.clientX, y: event.clientY, left: frame.scrollLeft, top: frame.scrollTop } : null;
});

frame.addEventListener("pointermove", (event) => {
  if (!event.buttons) grip = null;
  if (!grip) return;
  const [across, down] = [event.clientX - grip.x, event.clientY - grip.y];
  // Once the frame has the pointer it gets the click too, so a drag that began on a state observes nothing.
  if (Math.hypot(across, down) >= DRAG_PIXELS) frame.setPointerCapture(event.pointerId);
  if (frame.hasPointerCapture(event.pointerId)) frame.scrollTo(grip.left - across, grip.top - down);
});

addEventListener("pointerup", () => (grip = null));
