// The curl line for each thing on screen.

import { hasKey, root } from "./api.js";
import { byId, element, fill, optionsFor } from "./dom.js";

const CHOICES = {
  classify: "The classification",
  decide: "The best choice",
  worth: "The value of information",
  posterior: "Every belief",
  probability: "The proposition",
  mean: "The mean",
  next: "What to observe next",
  picture: "The picture",
};

const select = byId("curl-choice");
let current = {};

/** Between single quotes a POSIX shell takes everything as it is, except a single quote. */
const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

function curlLine({ path, body }) {
  const key = hasKey() ? ['-H "Authorization: Bearer $BELIEFD_KEY"'] : [];
  const parts = [`curl ${quoted(new URL(path, root).href)}`, ...key, `-d ${quoted(JSON.stringify(body))}`];
  return parts.join(" \\\n  ");
}

/** For a view that has no panel beside it. */
export const curlDetails = (query) =>
  element("details", {}, element("summary", {}, "As curl"), element("pre", { className: "code" }, curlLine(query)));

export function showCurl(queries) {
  const offered = Object.keys(CHOICES).filter((name) => queries[name]);
  const isNewEvent = queries.probability && queries.probability.body.event !== current.probability?.body.event;
  const isSameOffer = offered[0] === select.options[0]?.value && offered.includes(select.value);
  const choice = isNewEvent ? "probability" : isSameOffer ? select.value : offered[0];
  current = queries;
  fill(select, optionsFor(offered, (name) => CHOICES[name]));
  select.value = choice;
  select.onchange();
}

select.onchange = () => {
  byId("curl").textContent = curlLine(current[select.value]);
  byId("copy-curl").textContent = "Copy";
};

byId("copy-curl").onclick = async ({ target }) => {
  try {
    await navigator.clipboard.writeText(byId("curl").textContent);
    target.textContent = "Copied";
  } catch {
    // Browsers keep the clipboard from a page that is neither on HTTPS nor on localhost.
    getSelection().selectAllChildren(byId("curl"));
    target.textContent = "Selected: now copy";
  }
};
