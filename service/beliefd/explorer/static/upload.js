// Stores dropped or chosen files, or the examples. Each file has its own line of results, and its own dialog.

import { Problem, get, modelPath, send } from "./api.js";
import { button, byId, element, problemNote, refresh } from "./dom.js";
import { viewsOf } from "./model.js";
import { takeReadings, takesReadings } from "./time.js";
import { UploadDialog } from "./upload-dialog.js";
import { currentView, go, linkTo, nameIn } from "./view.js";

const ONLY_IF_NEW = { "If-None-Match": "*" };
const FIRST_EXAMPLE = "burglary";
const TABLE_FILE = /\.([ct]sv|xls[xmb]?|ods|parquet|jsonl|ndjson|arff)(\.gz)?$/i;

/** One line under the header, which stays until it is dismissed. */
class Result {
  constructor(title) {
    this.title = title;
    this.line = element("li");
    byId("uploads").append(this.line);
    this.show("waiting", ["Waiting"], []);
  }

  show(state, parts, actions = [this.dismissal]) {
    this.line.className = state;
    this.line.replaceChildren(element("div", {}, element("strong", {}, this.title), ...parts), ...actions);
    byId("uploads").scrollTop = this.line.offsetTop;
  }

  get dismissal() {
    return button("Dismiss", () => this.line.remove());
  }

  /** Gives the function that moves the bar. */
  showProgress(cancel) {
    const [text, bar] = [element("span"), element("progress", { "aria-label": this.title })];
    this.show("busy", [text, bar], cancel ? [button("Cancel", cancel)] : []);
    return (words, share) => {
      text.textContent = words;
      if (share === undefined) bar.removeAttribute("value");
      else bar.value = share;
    };
  }
}

class Upload {
  constructor(file) {
    this.file = file;
    this.result = new Result(file.name);
    Object.assign(this, nameFor(file));
  }

  /** `isAwaited` says that the user has only just dropped it, and so expects its dialog before any other. */
  async run(isAwaited) {
    const isTable = TABLE_FILE.test(this.file.name);
    if (isTable || !this.isNameSure) return this.ask({ isTable, isAwaited });
    try {
      await this.store({ name: this.name, parameters: "" }, new AbortController());
    } catch (problem) {
      if (problem.code === "precondition_failed") return this.ask({ problem });
      // A table may go by any name, such as days.txt.
      const columns = problem.code === "invalid_request" && (await this.columns("").catch(() => null));
      if (columns) return this.ask({ isTable: true });
      this.showUnstored(problem);
    }
  }

  async ask({ isTable = false, ...options }) {
    this.dialog ??= new UploadDialog(this, isTable);
    this.result.show("waiting", ["Waiting for your answer"], []);
    const { isStored, problem } = await this.dialog.show(options);
    if (!isStored) this.showUnstored(problem, { isRead: true });
  }

  /** A refusal that `isRead`, in the dialog that the user then closed, is not spread over the page again. */
  showUnstored(problem, { isRead = false } = {}) {
    const isRefusal = problem instanceof Problem && problem.code !== "precondition_failed";
    const options = button("Options…", () => this.ask({ problem: isRefusal ? problem : null, isAwaited: true }));
    // The service may have had all of the file by then.
    const isCut = problem?.name === "AbortError";
    const words = isCut ? "Cancelled. If it was stored first, it is in the list." : "Not stored";
    const actions = [options, this.result.dismissal];
    // With no answer, the file may yet have been stored, so that is never put down as "Not stored".
    const isShown = isRefusal && (!isRead || problem.mayPass);
    if (isShown) this.result.show("refused", [problemNote(problem, () => this.run(true))], actions);
    else this.result.show("cancelled", [words], actions);
  }

  columns(parameters, signal) {
    return this.sendFile("POST", `v1/columns?${parameters}`, { signal });
  }

  /** Other programs follow a name's latest version, so a name in use is added to only if the user `mayAdd`. */
  async store({ name, parameters, mayAdd }, control) {
    const move = this.result.showProgress(() => control.abort());
    const onProgress = (share) => (share < 1 ? move("Sending", share) : move("Reading"));
    const viewed = nameIn(currentView().model);
    onProgress(0);
    try {
      const options = { headers: mayAdd ? {} : ONLY_IF_NEW, signal: control.signal, onProgress };
      const saved = await this.sendFile("PUT", `${modelPath(name)}?${parameters}`, options);
      const model = `${saved.name}@${saved.version}`;
      const link = element("a", { href: linkTo({ model }) }, model);
      const scores = element("a", { href: linkTo({ model, show: "scores" }) }, "See its scores");
      const warnings = saved.warnings.map((warning) => element("p", {}, warning));
      const line = element("span", {}, "Stored as ", link);
      if (viewsOf(saved).includes("scores")) line.append(". ", scores);
      this.result.show(warnings.length ? "warned" : "stored", [line, ...warnings]);
      // Whoever has turned to another model meanwhile stays with it.
      const hasTurned = viewed && viewed !== nameIn(currentView().model);
      if (!hasTurned) go(viewed === name ? { ...currentView(), model } : { model });
    } catch (problem) {
      this.result.show("waiting", ["Not stored yet"], []);
      throw problem;
    } finally {
      refresh();
    }
  }

  async sendFile(method, path, options) {
    return JSON.parse(await send(method, path, { body: await bytesOf(this.file), ...options }));
  }
}

/**
 * A file may have changed since it was dropped. Sent as it is, Chromium reports a network error, and Firefox cuts it
 * to its old length. Read first, it is either whole or refused.
 */
async function bytesOf(file) {
  try {
    return await file.arrayBuffer();
  } catch {
    const detail =
      `${file.name} has changed or moved since it was dropped, or is a folder or too large. ` +
      "Drop it again.";
    throw new Problem({ title: "Cannot read the file", detail, code: "unreadable_file", status: 400 });
  }
}

/** A model's name has only ASCII in it. If that loses more of the file's name than accents, the user is asked. */
function nameFor(file) {
  const stem = file.name.replace(/\.gz$/i, "").replace(/\.[^.]*$/, "");
  const plain = stem.normalize("NFKD").replace(/\p{M}/gu, "");
  const name = plain.replace(/[^\w.-]+/g, "-").replace(/^[.-]+|[.-]+$/g, "");
  const hasLoss = /[\p{L}\p{N}]/u.test(plain.replace(/\w/g, "")) || name.length > 128;
  return { name: name.slice(0, 128), isNameSure: name !== "" && !hasLoss };
}

async function storeFiles(files) {
  // A corrected file takes the place of the one that its dialog is open for, and the answers stay.
  const others = files.filter((file) => !UploadDialog.topmost?.takeCorrected(file));
  for (const line of byId("uploads").querySelectorAll(".stored, .cancelled")) line.remove();
  const uploads = others.map((file) => new Upload(file));
  for (const upload of uploads) await upload.run(upload === uploads[0]);
}

async function storeExamples(result = new Result("The examples")) {
  const move = result.showProgress();
  byId("load-examples").disabled = true;
  try {
    const { examples } = await get("explorer/examples");
    for (const [done, name] of examples.entries()) {
      move(`Storing ${name}`, done / examples.length);
      const body = await send("GET", `explorer/examples/${name}`);
      await send("PUT", modelPath(name), { body, headers: ONLY_IF_NEW }).catch((problem) => {
        if (problem.code !== "precondition_failed") throw problem;
      });
    }
    result.line.remove();
    if (!currentView().model) go({ model: FIRST_EXAMPLE });
  } catch (problem) {
    result.show("refused", [problemNote(problem, () => storeExamples(result))]);
  }
  byId("load-examples").disabled = false;
  refresh();
}

export function acceptUploads() {
  const holdsFiles = (event) => event.dataTransfer.types.includes("Files");

  byId("load-examples").onclick = () => storeExamples();
  byId("choose-file").onclick = () => byId("file").click();
  byId("file").onchange = ({ target }) => {
    storeFiles([...target.files]);
    target.value = "";
  };
  addEventListener("dragover", (event) => {
    if (!holdsFiles(event)) return;
    event.preventDefault();
    byId("drop").textContent = takesReadings() ? "Drop readings to follow them" : "Drop the file to store it";
    byId("drop").hidden = false;
  });
  addEventListener("dragleave", ({ relatedTarget }) => (byId("drop").hidden ||= !relatedTarget));
  addEventListener("drop", (event) => {
    if (!holdsFiles(event)) return;
    event.preventDefault();
    byId("drop").hidden = true;
    const files = [...event.dataTransfer.files];
    if (!takeReadings(files)) storeFiles(files);
  });
}
