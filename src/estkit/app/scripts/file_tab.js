const resultSection = findElement("#file-result");
const progressBar = findElement("progress");

let selectedFiles = [];
let jobId = null;
let isJobComplete = false;
let expiryTimer = null;
let reviewPage = 1;
/** The corrected emotion by dialogue index and turn index. It outlives the job, unless the input changes. */
let corrections = {};

const buildJobRequest = () => ({ job_id: jobId, mask: findElement("#mask").checked });

function setExpired(isExpired) {
  findElement("#expiry-notice").hidden = !isExpired;
  for (const button of element.querySelectorAll("[data-download]")) button.disabled = isExpired;
}

/** Call a handler of the current job, which resets the job's expiry time. */
async function callJob(call, name, request = {}) {
  const response = await call(name, { ...buildJobRequest(), ...request });
  clearTimeout(expiryTimer);
  expiryTimer = setTimeout(() => setExpired(true), resultSection.dataset.ttlSeconds * 1000);
  return response;
}

function clearResult() {
  for (const channel of ["report", "review", "download", "training"]) cancelTask(channel);
  clearTimeout(expiryTimer);
  isJobComplete = false;
  resultSection.hidden = progressBar.hidden = true;
  setFragments({ report: "", review: "" });
  setExpired(false);
}

function clearCorrections() {
  corrections = {};
  reviewPage = 1;
  findElement("#query").value = "";
}

function displayCorrections() {
  for (const select of element.querySelectorAll("[data-turn]")) {
    select.value = corrections[select.dataset.dialogue]?.[select.dataset.turn] ?? "";
    select.classList.toggle("corrected", Boolean(select.value));
  }
  findElement("#correction-count").textContent = Object.values(corrections).flatMap(Object.keys).length;
}

function loadReview() {
  return runTask("review", async (call) => {
    await callJob(call, "render_review", { query: findElement("#query").value, page: reviewPage });
    displayCorrections();
  });
}

async function loadReport(call) {
  setFragments({ report: "", review: "" });
  loadReview();
  await callJob(call, "render_report");
}

function createReport() {
  clearResult();
  return runTask("report", async (call) => {
    const uploads = await uploadFiles(selectedFiles);
    jobId = (await call("create_job", { uploads, form: readInputForm() })).job_id;
    setFragments({ preview: "" });
    Object.assign(progressBar, { hidden: false, value: 0 });
    while (!isJobComplete) {
      ({ is_complete: isJobComplete, progress: progressBar.value } = await callJob(call, "advance_job"));
    }
    progressBar.hidden = true;
    resultSection.hidden = false;
    await loadReport(call);
    resultSection.scrollIntoView({ block: "start" });
  });
}

function selectFiles(files) {
  selectedFiles = files;
  displayFileNames(files);
  clearInputForm();
  clearCorrections();
  clearResult();
}

/** Regenerate everything that depends on the mask setting or the language. */
function refreshResult() {
  if (!isJobComplete) return;
  for (const channel of ["download", "training"]) cancelTask(channel);
  runTask("report", loadReport);
}

addFileListener(selectFiles);
addListener("click", "[data-submit]", createReport);
addListener("change", "[data-option], [data-speaker]", (input) => {
  if (input.matches("[data-option]")) setFragments({ speakers: "" });
  clearCorrections();
  clearResult();
});
addListener("change", "#mask", refreshResult);
addLanguageListener(refreshResult);
addListener("click", "#download-sample", () =>
  runTask("sample", async (call) => saveFile("sample.csv", (await call("create_sample", {})).content)),
);
addListener("click", "#use-sample", () =>
  runTask("sample", async (call) => {
    selectFiles([new File([(await call("create_sample", {})).content], "sample.csv")]);
    createReport();
  }),
);
addListener("click", "[data-download]", async (button) => {
  const { download: fileName, channel } = button.dataset;
  // Downloads do not use runTask, because a second one must not cancel the first.
  const request = buildJobRequest();
  setError(channel, null);
  try {
    const { content } = await callJob(callServer, "create_download", { file_name: fileName, corrections });
    if (JSON.stringify(request) === JSON.stringify(buildJobRequest())) saveFile(fileName, content);
  } catch (error) {
    if (!(error instanceof PanelError)) throw error;
    setError(channel, error.messages);
  }
});
addListener("change", "[data-turn]", ({ dataset, value }) => {
  corrections[dataset.dialogue] ??= {};
  if (value) corrections[dataset.dialogue][dataset.turn] = value;
  else delete corrections[dataset.dialogue][dataset.turn];
  displayCorrections();
});
addListener("input", "#query", () => {
  reviewPage = 1;
  loadReview();
});
addListener("click", "[data-page]", async (button) => {
  reviewPage = Number(button.dataset.page);
  await loadReview();
  findElement("#query").scrollIntoView({ block: "nearest" });
});
