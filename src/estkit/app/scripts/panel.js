// Precedes the script of each tab. Gradio provides `element`, `server` and `upload`.

const findElement = (selector) => element.querySelector(selector);
const findSlot = (name) => findElement(`[data-slot="${name}"]`);
const getLanguage = () =>
  sessionStorage.getItem("estkit.language") ?? (navigator.language.startsWith("zh") ? "zh" : "en");
// crypto.randomUUID is undefined on an HTTP origin other than loopback.
const createId = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

/** An error with a message by language. */
class PanelError extends Error {
  constructor(messages, fragments = {}) {
    super(messages.en);
    Object.assign(this, { messages, fragments });
  }
}

/** Return the messages that the template defines under `name`. */
const getMessages = (name) => ({ ...findElement(`[data-message="${name}"]`).dataset });

function translateElements() {
  const language = getLanguage();
  element.lang = language;
  for (const node of element.querySelectorAll("[data-en]")) {
    if (node.matches("input, textarea")) node.placeholder = node.ariaLabel = node.dataset[language];
    else if (node.matches("optgroup")) node.label = node.dataset[language];
    else node.textContent = node.dataset[language];
  }
}

/** Replace the content of each slot named in `fragments` with HTML from the server. */
function setFragments(fragments) {
  for (const [name, html] of Object.entries(fragments)) findSlot(name).innerHTML = html;
  translateElements();
}

/** Display `messages` in the error element of `channel` until the next call. null hides the element. */
function setError(channel, messages) {
  const node = findElement(`[data-error="${channel}"]`);
  Object.assign(node.dataset, { en: messages?.en ?? "", zh: messages?.zh ?? "" });
  node.hidden = !messages;
  translateElements();
  if (messages) node.scrollIntoView({ block: "nearest" });
}

/** Call the handler `name`. Gradio's client resolves to undefined if the request fails. */
async function callServer(name, request) {
  const response = await server[name]({ ...request, language: getLanguage() });
  if (!response) throw new PanelError(getMessages("offline"));
  if (response.error) throw new PanelError(response.error, response.fragments);
  return response;
}

const abortControllers = new Map();

/** Discard the outcome of the running task of `channel`, and clear its error. */
function cancelTask(channel) {
  abortControllers.get(channel)?.abort();
  findElement(`[data-error="${channel}"]`).removeAttribute("data-busy");
  setError(channel, null);
}

/** Run `task` instead of any running task of `channel`, and display its error. Its argument calls the server. */
async function runTask(channel, task) {
  cancelTask(channel);
  const controller = new AbortController();
  abortControllers.set(channel, controller);
  const errorNode = findElement(`[data-error="${channel}"]`);
  errorNode.toggleAttribute("data-busy", true);
  try {
    await task(async (name, request) => {
      const response = await callServer(name, request);
      controller.signal.throwIfAborted();
      setFragments(response.fragments ?? {});
      return response;
    });
  } catch (error) {
    if (controller.signal.aborted) return;
    if (!(error instanceof PanelError)) throw error;
    setFragments(error.fragments);
    setError(channel, error.messages);
  } finally {
    if (!controller.signal.aborted) errorNode.removeAttribute("data-busy");
  }
}

/** Listen on the elements that match `selector`, including those of later fragments. */
function addListener(type, selector, listener) {
  element.addEventListener(type, (event) => {
    const target = event.target.closest(selector);
    if (target) listener(target, event);
  });
}

/** Return the selections in the column and speaker forms. */
function readInputForm() {
  const readEntries = (selector, key) =>
    Object.fromEntries(
      [...element.querySelectorAll(selector)].filter((node) => node.value).map((node) => [node.dataset[key], node.value]),
    );
  return { columns: readEntries("[data-option]", "option"), roles: readEntries("[data-speaker]:checked", "speaker") };
}

const clearInputForm = () => setFragments({ preview: "", columns: "", speakers: "" });

/** Upload `files` under unique names, because Gradio stores identical uploads of all visitors as one file. */
async function uploadFiles(files) {
  const maxBytes = Number(findElement("[data-max-bytes]").dataset.maxBytes);
  const createFileError = (file, name) => {
    const { en, zh } = getMessages(name);
    return new PanelError({ en: `${file.name}: ${en}`, zh: `${file.name}：${zh}` });
  };
  const uploads = [];
  for (const file of files) {
    if (file.size > maxBytes) throw createFileError(file, "oversized");
    const content = await file.arrayBuffer().catch(() => Promise.reject(createFileError(file, "unreadable")));
    const { path } = await upload(new File([content], createId())).catch(() =>
      Promise.reject(new PanelError(getMessages("offline"))),
    );
    uploads.push({ path, name: file.name });
  }
  return uploads;
}

/** Call `listener` with the files that are selected in or dropped on the file picker. */
function addFileListener(listener) {
  const selectFiles = (fileList) => {
    const files = [...fileList];
    // An empty value lets the visitor select the same file again after editing it.
    findElement(".file-picker input").value = "";
    if (files.length) listener(files);
  };
  addListener("change", ".file-picker input", (input) => selectFiles(input.files));
  addListener("dragover", ".file-picker", (_, event) => event.preventDefault());
  addListener("drop", ".file-picker", (_, event) => {
    event.preventDefault();
    selectFiles(event.dataTransfer.files);
  });
}

function displayFileNames(files) {
  findElement(".file-picker b").textContent = files.map((file) => file.name).join(", ");
}

function saveFile(name, content) {
  const url = URL.createObjectURL(new Blob([content]));
  Object.assign(document.createElement("a"), { href: url, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}

function addLanguageListener(listener) {
  let language = getLanguage();
  window.addEventListener("estkit:language", () => {
    if (language === getLanguage() || !element.isConnected) return;
    language = getLanguage();
    listener();
  });
}

addLanguageListener(translateElements);
translateElements();
