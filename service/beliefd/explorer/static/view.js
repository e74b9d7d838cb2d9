// What is on screen, kept in the URL's fragment: a link shares it, and no server log sees the evidence.

import { byId } from "./dom.js";

const FIELDS = ["model", "variable", "depth", "event", "given", "show", "readings", "query", "ahead", "folds"];
const FINDING = "e.";

export const nameIn = (ref) => ref.split("@")[0];

export function currentView() {
  const parameters = new URLSearchParams(location.hash.slice(1));
  const findings = [...parameters].filter(([name]) => name.startsWith(FINDING));
  return {
    ...Object.fromEntries(FIELDS.map((field) => [field, parameters.get(field) ?? ""])),
    evidence: new Map(findings.map(([name, value]) => [name.slice(FINDING.length), value])),
  };
}

export function linkTo(view) {
  const parameters = new URLSearchParams();
  for (const field of FIELDS) if (view[field]) parameters.set(field, view[field]);
  for (const [name, value] of view.evidence ?? []) parameters.set(FINDING + name, value);
  return `#${parameters.toString().replaceAll("%40", "@")}`;
}

/** Each move is a step that the Back button undoes, unless it replaces the last. */
export function go(view, { replace = false } = {}) {
  if (replace) location.replace(linkTo(view));
  else location.hash = linkTo(view);
}

/** For the open model's controls. Once the URL names another model, they have no say in it. */
export function change(changes, options) {
  if (!byId("model").inert) go({ ...currentView(), ...changes }, options);
}

/** An empty value takes the finding back. */
export function observe(name, value, options) {
  const { evidence } = currentView();
  if (value === "") evidence.delete(name);
  else evidence.set(name, value);
  change({ evidence }, options);
}
