// The list of models, and its search.

import { follower, get } from "./api.js";
import { KINDS } from "./about.js";
import { byId, element, fill, refresh, showProblem } from "./dom.js";
import { currentView, go, linkTo, nameIn } from "./view.js";

const list = byId("models");
// The store may change at any time, so no two listings count as the same query.
let listings = 0;

const showPage = follower(
  list,
  ({ page }, signal) => get(page, signal),
  ({ models, next }, search, before) => {
    const focused = list.contains(document.activeElement) && document.activeElement.dataset.model;
    const links = [...before, ...models].map(linkFor);
    const isEmptyStore = !search && !links.length;
    fill(list, links.map((link) => element("li", {}, link)));
    links.find((link) => link.dataset.model === focused)?.focus({ preventScroll: true });
    showProblem(null, byId("unlisted"));
    byId("catalog").hidden = isEmptyStore;
    byId("no-models").hidden = links.length > 0;
    byId("more-models").hidden = !next;
    byId("more-models").onclick = () => showPage({ page: next }, search, [...before, ...models]);
    byId("welcome").hidden = !isEmptyStore || Boolean(currentView().model);
    if (links.length && !currentView().model) go({ model: links[0].dataset.model }, { replace: true });
    markCurrent({ reveal: !search && !before.length });
  },
  (problem) => showProblem(problem, byId("unlisted")),
);

export function listModels() {
  const search = byId("search").value.trim();
  const page = search ? `v1/models?${new URLSearchParams({ search })}` : "v1/models";
  showPage({ page, listing: listings++ }, search, []);
}

function linkFor({ name, kind }) {
  const link = element("a", { href: linkTo({ model: name }), "data-model": name });
  link.append(element("span", {}, name), element("small", {}, KINDS[kind]));
  // The open model moves on to its latest version, and keeps its evidence.
  link.onclick = (event) => {
    if (name !== nameIn(currentView().model) || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go({ ...currentView(), model: name }, { replace: true });
    refresh();
  };
  return link;
}

export function markCurrent({ reveal = true } = {}) {
  const name = nameIn(currentView().model);
  for (const link of list.querySelectorAll("a")) {
    const isCurrent = link.dataset.model === name;
    if (reveal && isCurrent && link.ariaCurrent !== "true") link.scrollIntoView({ block: "nearest" });
    link.ariaCurrent = isCurrent;
  }
}

byId("search").oninput = listModels;
byId("search").onkeydown = ({ key }) => {
  if (key === "Enter" && !list.ariaBusy) list.querySelector("a")?.click();
};
