const transcriptInput = findElement("#transcript");
const exampleSelect = findElement("#example");

function labelText() {
  setFragments({ result: "" });
  return runTask("label", async (call) => {
    await call("label_text", { text: transcriptInput.value.toWellFormed(), form: readInputForm() });
    setFragments({ preview: "" });
  });
}

function loadExample() {
  transcriptInput.value = exampleSelect.value;
  clearInputForm();
  labelText();
}

addListener("change", "#example", loadExample);
addListener("input", "#transcript", () => {
  cancelTask("label");
  clearInputForm();
  setFragments({ result: "" });
  exampleSelect.selectedIndex = -1;
});
addListener("change", "[data-option]", () => setFragments({ speakers: "" }));
addListener("click", "[data-submit]", async () => {
  await labelText();
  findElement(".output").scrollIntoView({ block: "nearest" });
});
addLanguageListener(() => {
  if (findSlot("result").hasChildNodes() || findElement("[data-busy]")) labelText();
});
exampleSelect.selectedIndex = getLanguage() === "zh" ? 1 : 0;
loadExample();
