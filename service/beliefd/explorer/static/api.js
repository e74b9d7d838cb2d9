// Calls the public API, and asks for a key when an answer says that one is needed.

import { byId, confirmed } from "./dom.js";

const KEY = "beliefd-key";

export const root = new URL("..", import.meta.url);
export const hasKey = () => sessionStorage.getItem(KEY) !== null;

export class Problem extends Error {
  constructor({ title, detail, code }) {
    super(detail);
    Object.assign(this, { title, code });
  }
}

export const modelPath = (ref) => `v1/models/${encodeURIComponent(ref).replace("%40", "@")}`;

export const get = async (path) => JSON.parse(await send("GET", path));

/** A query is `{path, body}`, which is also all that its curl line needs. */
export const askForText = ({ path, body }, signal) => send("POST", path, { body: JSON.stringify(body), signal });
export const ask = async (query, signal) => JSON.parse(await askForText(query, signal));

/** Resolves to the answer's text, or rejects with a Problem. */
export async function send(method, path, options = {}) {
  for (;;) {
    const key = sessionStorage.getItem(KEY);
    const answer = await exchange(method, path, key, options);
    if (answer.status >= 200 && answer.status < 300) return answer.responseText;
    const problem = problemIn(answer);
    const needsKey = answer.status === 401 || (answer.status === 403 && key !== null);
    const hasNewKey = sessionStorage.getItem(KEY) !== key;
    if (!needsKey || !(hasNewKey || (await askForKey(problem.message)))) throw problem;
  }
}

let asking = null;

/** Requests that are refused together share one prompt. Resolves to whether a key was given. */
export function askForKey(reason) {
  asking ??= promptForKey(reason).finally(() => (asking = null));
  return asking;
}

async function promptForKey(reason) {
  byId("key-reason").textContent = reason;
  byId("change-key").hidden = false;
  const isGiven = await confirmed(byId("key-dialog"));
  if (isGiven) sessionStorage.setItem(KEY, byId("key").value.trim());
  byId("key").value = "";
  return isGiven;
}

// XMLHttpRequest, since fetch cannot report an upload's progress.
function exchange(method, path, key, { body, headers = {}, signal, onProgress }) {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const request = new XMLHttpRequest();
    // A `next` link has a proxy's prefix only if the service has been told of it.
    const isWhole = path.startsWith(`${root.pathname}v1/`);
    request.open(method, new URL(isWhole ? path : `./${path.replace(/^\//, "")}`, root));
    if (key !== null) request.setRequestHeader("Authorization", `Bearer ${key}`);
    for (const [name, value] of Object.entries(headers)) request.setRequestHeader(name, value);
    if (onProgress) request.upload.onprogress = (event) => onProgress(event.loaded / event.total);
    request.onload = () => resolve(request);
    request.onabort = () => reject(new DOMException("Superseded", "AbortError"));
    request.onerror = () => reject(new Problem({ title: "No answer", detail: "The service cannot be reached." }));
    signal?.addEventListener("abort", () => request.abort());
    request.send(body);
  });
}

function problemIn(answer) {
  if (answer.getResponseHeader("Content-Type")?.startsWith("application/problem+json")) {
    return new Problem(JSON.parse(answer.responseText));
  }
  return new Problem({ title: `Error ${answer.status}`, detail: answer.statusText });
}

/**
 * Keeps one part of the page in step with its query. The same query is not asked twice running, and a newer
 * one cancels an older, so that a slow answer cannot overwrite a later one.
 */
export function follower(target, load, show, fail) {
  let last = null;
  let running = null;
  return async (query, ...context) => {
    if (JSON.stringify(query) === last) return;
    last = JSON.stringify(query);
    running?.abort();
    const { signal } = (running = new AbortController());
    target.setAttribute("aria-busy", true);
    try {
      const answer = query && (await load(query, signal));
      if (!signal.aborted) await show(answer, ...context);
    } catch (problem) {
      if (signal.aborted) return;
      last = null;
      await fail(problem, signal, ...context);
    } finally {
      if (!signal.aborted) target.removeAttribute("aria-busy");
    }
  };
}
