const getValue = (selector) => findElement(selector).value;

let selectedFiles = [];

function loadLeaderboard(task = "") {
  runTask("leaderboard", (call) => call("render_leaderboard", { source: getValue("#source"), task }));
}

function loadExamples(page = 1) {
  const filters = { split: getValue("#split"), label: getValue("#label"), dialogue_language: getValue("#dialogue-language") };
  runTask("examples", (call) => call("render_examples", { ...filters, page }));
}

function clearScores() {
  cancelTask("scores");
  findElement("#scores").textContent = "";
}

addListener("change", "#source", () => {
  setFragments({ leaderboard: "" });
  loadLeaderboard();
});
addListener("click", "[data-task]", (button) => loadLeaderboard(button.dataset.task));
addListener("change", "#split, #label, #dialogue-language", () => {
  setFragments({ examples: "" });
  loadExamples();
});
addListener("click", "[data-page]", (button) => loadExamples(Number(button.dataset.page)));
addListener("change", "#scored-split", clearScores);
addFileListener((files) => {
  selectedFiles = files.slice(0, 1);
  displayFileNames(selectedFiles);
  clearScores();
});
addListener("click", "#download-template", () =>
  runTask("scores", async (call) => {
    const split = getValue("#scored-split");
    saveFile(`predictions-${split}.csv`, (await call("create_template", { split })).content);
  }),
);
addListener("click", "#score", () => {
  clearScores();
  runTask("scores", async (call) => {
    const request = { uploads: await uploadFiles(selectedFiles), split: getValue("#scored-split") };
    findElement("#scores").textContent = (await call("score_predictions", request)).scores;
  });
});
loadLeaderboard();
loadExamples();
