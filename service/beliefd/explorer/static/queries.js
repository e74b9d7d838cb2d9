// The requests behind a view. The page sends these very ones, and shows them as curl lines.

import { modelPath } from "./api.js";
import { isMeasured, viewsOf } from "./model.js";

// Past this many variables, a network opens on a neighbourhood of about this many.
const MAX_DRAWN_WHOLE = 80;
const GOOD_NEIGHBOURHOOD = 24;

/** Fills in what the URL leaves open. */
export function settle(view, model) {
  const variable = view.variable || model.target || defaultVariable(model);
  const show = viewsOf(model).find((each) => each === view.show) ?? viewsOf(model)[0];
  // A variable that is not drawn, or not in this version, must not cost the picture.
  const isDrawn = model.byName.has(variable) && model.byName.get(variable).type !== "ignored";
  const focus = isDrawn ? variable : model.target || defaultVariable(model);
  return { ...view, variable, focus, show, depth: view.depth || defaultDepth(model, focus) };
}

export function queriesFor(view, model) {
  // By number, so that every part shows the same version even if another is stored meanwhile.
  const base = modelPath(model.ref);
  const conditions = {
    ...(view.evidence.size && { evidence: Object.fromEntries(view.evidence) }),
    ...(view.given && { given: view.given }),
  };
  const query = (route, fields) => ({ path: `${base}/${route}`, body: { ...fields, ...conditions } });
  const part = view.depth === "all" ? {} : { focus: [view.focus], depth: Number(view.depth) };
  const isForm = view.show === "form";
  const hasNumbers = !model.structure_only;
  const variable = model.byName.get(view.variable);
  // A name that is no variable's is asked about too, since the refusal has the near matches.
  const canBeLearned = !variable || (variable.states.length > 0 && !variable.decision);
  const hasUtilities = hasNumbers && Boolean(model.utilities);
  const hasOpenDecision = model.decisions.some(({ name }) => !view.evidence.has(name));
  return {
    decide: hasUtilities ? query("decide") : null,
    worth: hasUtilities && hasOpenDecision ? query("value-of-information") : null,
    classify: isForm ? query("classify", { steps: true }) : null,
    posterior: !isForm && hasNumbers ? query("posterior") : null,
    probability: view.event ? query("probability", { event: view.event }) : null,
    next: hasNumbers && canBeLearned ? query("next-observation", { target: view.variable }) : null,
    mean: hasNumbers && isMeasured(variable) ? query("posterior", { targets: [view.variable], moments: true }) : null,
    picture: isForm ? null : query("graph.svg", part),
    bareGraph: { path: `${base}/graph.svg`, body: part },
    total: view.evidence.size || view.given ? query("posterior", { targets: [] }) : null,
  };
}

/** A target of the author's. Or else in a small network a cause of something, and in a large one a hub. */
function defaultVariable({ variables, neighbours }) {
  const target = variables.find(({ role }) => role === "target");
  if (target) return target.name;
  if (variables.length <= MAX_DRAWN_WHOLE) {
    const uncertain = variables.filter(({ decision }) => !decision);
    const isCause = ({ name, parents, states }) => !parents.length && neighbours.get(name).length && states.length > 1;
    return (uncertain.find(isCause) ?? uncertain[0] ?? variables[0]).name;
  }
  const appeal = ({ name }) => {
    const degree = neighbours.get(name).length;
    return degree < GOOD_NEIGHBOURHOOD / 3 ? degree : 0;
  };
  return variables.reduce((best, each) => (appeal(each) > appeal(best) ? each : best)).name;
}

function defaultDepth({ variables, neighbours }, variable) {
  if (variables.length <= MAX_DRAWN_WHOLE) return "all";
  let reached = new Set([variable]);
  let depth = 0;
  for (; depth < 3; depth++) {
    reached = new Set([...reached].flatMap((name) => [name, ...(neighbours.get(name) ?? [])]));
    if (reached.size > (depth ? GOOD_NEIGHBOURHOOD : 5 * MAX_DRAWN_WHOLE)) break;
  }
  return String(depth);
}
