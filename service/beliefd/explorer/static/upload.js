// Stores a dropped or chosen file, or the examples.

import { get, modelPath, send } from "./api.js";
import { answerTo, byId, element, fill, refresh, showProblem } from "./dom.js";
import { go } from "./view.js";

const ONLY_IF_NEW = { "If-None-Match": "*" };
const FIRST_EXAMPLE = "burglary";
const WHICH_TARGET = "Which column should the classifier predict?";
const TABLE_FILE = /\.([ct]sv|xls[xmb]?|ods|parquet|jsonl|ndjson)(\.gz)?$/i;
// What other options or another name could cure.
const CURABLE = ["invalid_request", "invalid_model", "ambiguous_input"];

export function acceptUploads() {
  const run = async (work) => {
    showNotice("");
    try {
      const name = await work();
      if (name) go({ model: name });
      refresh();
    } catch (problem) {
      showProblem(problem, byId("unopened"));
    } finally {
      byId("progress").hidden = true;
    }
  };
  const storeAll = async (files) => {
    for (const file of files) await run(() => storeFile(file));
  };
  const holdsFiles = (event) => event.dataTransfer.types.includes("Files");

  byId("load-examples").onclick = () => run(storeExamples);
  byId("dismiss-notice").onclick = () => showNotice("");
  byId("choose-file").onclick = () => byId("file").click();
  byId("file").onchange = ({ target }) => {
    storeAll([...target.files]);
    target.value = "";
  };
  addEventListener("dragover", (event) => {
    if (!holdsFiles(event)) return;
    event.preventDefault();
    byId("drop").hidden = false;
  });
  byId("drop").ondragleave = () => (byId("drop").hidden = true);
  addEventListener("drop", (event) => {
    if (!holdsFiles(event)) return;
    event.preventDefault();
    byId("drop").hidden = true;
    storeAll([...event.dataTransfer.files]);
  });
}

/** Other programs follow a name's latest version, so a name in use is never added to without asking. */
async function storeFile(file) {
  const stem = file.name.replace(/\.gz$/i, "").replace(/\.[^.]*$/, "");
  const fields = ["upload-name", "upload-target", "upload-options"].map(byId);
  const [name, target, options] = fields;
  for (const field of fields) field.value = "";
  name.value = stem.replace(/[^\w.-]+/g, "-").slice(0, 128) || "model";
  byId("upload-title").textContent = `Store ${file.name}`;
  await suggestColumns(file);

  let question = TABLE_FILE.test(file.name) ? WHICH_TARGET : "";
  let agreedName = null;
  for (;;) {
    byId("upload-reason").textContent = question;
    target.autofocus = question === WHICH_TARGET;
    if (question && (await answerTo(byId("upload-dialog"))) !== "ok") return null;
    const parameters = new URLSearchParams(options.value.trim());
    if (target.value) parameters.set("target", target.value);
    try {
      const headers = name.value === agreedName ? {} : ONLY_IF_NEW;
      const saved = await put(`${modelPath(name.value)}?${parameters}`, file, headers);
      if (saved.warnings.length) showNotice([`Stored ${saved.name}@${saved.version}.`, ...saved.warnings].join(" "));
      return saved.name;
    } catch (problem) {
      byId("progress").hidden = true;
      if (problem.code === "precondition_failed") {
        agreedName = name.value;
        question = `There is already a model named ${name.value}. Store this as its next version, or change the name.`;
      } else if (CURABLE.includes(problem.code)) {
        question = problem.message;
      } else {
        throw problem;
      }
    }
  }
}

async function put(path, file, headers) {
  const onProgress = (share) =>
    share < 1 ? showProgress(`Sending ${file.name}`, share) : showProgress(`Reading ${file.name}`);
  onProgress(0);
  return JSON.parse(await send("PUT", path, { body: file, headers, onProgress }));
}

/** Only suggestions, from the first line. The service is what reads the file. */
async function suggestColumns(file) {
  const opening = /\.[ct]sv$/i.test(file.name) ? await file.slice(0, 20_000).text() : "";
  const cells = opening.split(/[\r\n]/, 1)[0].split(/[,;\t]/);
  const names = cells.map((cell) => cell.trim().replace(/^"|"$/g, "")).filter(Boolean);
  fill(byId("upload-columns"), names.map((value) => element("option", { value })));
}

async function storeExamples() {
  const { examples } = await get("explorer/examples");
  for (const [done, name] of examples.entries()) {
    showProgress(`Storing ${name}`, done / examples.length);
    const body = await send("GET", `explorer/examples/${name}`);
    await send("PUT", modelPath(name), { body, headers: ONLY_IF_NEW }).catch((problem) => {
      if (problem.code !== "precondition_failed") throw problem;
    });
  }
  return FIRST_EXAMPLE;
}

function showProgress(text, share) {
  byId("progress").hidden = false;
  byId("progress-text").textContent = text;
  if (share === undefined) byId("progress-bar").removeAttribute("value");
  else byId("progress-bar").value = share;
}

function showNotice(text) {
  byId("notice").hidden = !text;
  byId("notice-text").textContent = text;
}
