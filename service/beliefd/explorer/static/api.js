// Calls the public API, and asks for a key when an answer says that one is needed.

import { answerTo, byId, refresh } from "./dom.js";

const KEY = "beliefd-key";

export const root = new URL("..", import.meta.url);
export const hasKey = () => sessionStorage.getItem(KEY) !== null;

/** A refusal, with all of its members, such as `code` and `conflict`. With no `status`, nothing answered. */
export class Problem extends Error {
  constructor({ detail, ...members }) {
    super(detail);
    Object.assign(this, members);
  }

  /** Whether the same request could succeed later. */
  get mayPass() {
    return !this.status || [401, 408, 429, 500, 502, 503, 504].includes(this.status);
  }
}

export const modelPath = (ref) => `v1/models/${encodeURIComponent(ref).replace("%40", "@")}`;

export const get = async (path, signal) => JSON.parse(await send("GET", path, { signal }));

/** A query is `{path, body}`, which is also all that its curl line needs. */
export const askForText = ({ path, body }, signal) => send("POST", path, { body: JSON.stringify(body), signal });
export const ask = async (query, signal) => JSON.parse(await askForText(query, signal));

/** Resolves to the answer's text, or rejects with a Problem. */
export async function send(method, path, { typedKey = null, ...options } = {}) {
  for (;;) {
    const keptKey = sessionStorage.getItem(KEY);
    const key = typedKey ?? keptKey;
    const answer = await exchange(method, path, key, options);
    const needsKey = answer.status === 401 || (answer.status === 403 && key !== null);
    // A key replaces the one that is kept only once the service has taken it.
    if (typedKey !== null && !needsKey && answer.status < 500) sessionStorage.setItem(KEY, typedKey);
    if (answer.status >= 200 && answer.status < 300) return answer.responseText;
    const problem = problemIn(answer);
    if (!needsKey) throw problem;
    const hasNewKey = sessionStorage.getItem(KEY) !== keptKey;
    typedKey = hasNewKey ? null : await askForKey(problem.message);
    if (!hasNewKey && typedKey === null) throw problem;
  }
}

let asking = null;

/** Requests that are refused together share one prompt. Resolves to the key, or to null. */
function askForKey(reason) {
  asking ??= promptForKey(reason).finally(() => (asking = null));
  return asking;
}

async function promptForKey(reason) {
  byId("key-reason").textContent = reason;
  byId("change-key").hidden = false;
  byId("forget-key").hidden = !hasKey();
  const answer = await answerTo(byId("key-dialog"));
  const key = byId("key").value.trim();
  byId("key").value = "";
  if (answer === "forget") {
    sessionStorage.removeItem(KEY);
    // What the key has shown goes with it.
    location.reload();
  }
  return answer === "ok" ? key : null;
}

byId("change-key").hidden = !hasKey();
byId("change-key").onclick = async () => {
  const typedKey = await askForKey("Enter the key to use from now on.");
  if (typedKey !== null) send("GET", "v1/models?limit=1", { typedKey }).then(refresh, refresh);
};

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
  return new Problem({ title: `Error ${answer.status}`, detail: answer.statusText, status: answer.status });
}

/**
 * Keeps one part of the page in step with its query. The same query is not asked twice running, and a newer
 * one cancels an older, so that a slow answer cannot overwrite a later one. `show` is given null when there is
 * no query, and when its `path` changes, so that one version's answer never waits under another's name.
 */
export function follower(target, load, show, fail) {
  let last = null;
  let lastPath;
  let running = null;
  return async (query, ...context) => {
    if (JSON.stringify(query) === last) return;
    last = JSON.stringify(query);
    running?.abort();
    const { signal } = (running = new AbortController());
    target.setAttribute("aria-busy", true);
    try {
      const hasMoved = query && query.path !== lastPath;
      lastPath = query?.path;
      if (hasMoved) show(null, ...context);
      const answer = query && (await load(query, signal));
      if (!signal.aborted) show(answer, ...context);
    } catch (problem) {
      if (signal.aborted) return;
      last = null;
      await fail(problem, signal, ...context);
    } finally {
      if (!signal.aborted) target.removeAttribute("aria-busy");
    }
  };
}
