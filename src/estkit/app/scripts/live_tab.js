const STORAGE_KEY = "estkit.live";
const RETRY_DELAY_MILLISECONDS = 1500;
const messageInput = findElement("#message");
const createState = () => ({ id: createId(), messages: [], draft: "", role: "customer" });

let state = JSON.parse(sessionStorage.getItem(STORAGE_KEY)) ?? createState();
let acceptedCount = 0;
let isSyncing = false;
let isSyncRequested = false;
let isOffline = false;

function saveState() {
  state.draft = messageInput.value;
  state.role = findElement("[name=role]:checked").value;
  sessionStorage.setItem(STORAGE_KEY, JSON.stringify(state));
}

function restoreInputs() {
  messageInput.value = state.draft;
  findElement(`[name=role][value=${state.role}]`).checked = true;
}

/** Append the messages that the server has not labeled yet, and scroll to the last one. */
function renderPendingMessages() {
  const messageList = findElement("#live .conversation > :first-child");
  if (!messageList) return;
  for (const node of messageList.querySelectorAll(".pending")) node.remove();
  const pendingList = Object.assign(document.createElement("div"), { className: "chat pending" });
  for (const { role, text } of state.messages.slice(acceptedCount)) {
    const message = Object.assign(document.createElement("div"), { className: `message ${role}` });
    message.append(Object.assign(document.createElement("p"), { textContent: text }));
    pendingList.append(message);
  }
  messageList.append(pendingList);
  messageList.scrollTop = messageList.scrollHeight;
}

function applyResponse(response) {
  if (isOffline) setError("live", null);
  isOffline = false;
  acceptedCount = response.accepted_count;
  setFragments({ conversation: response.html });
  if (response.rejection) {
    const [rejectedMessage] = state.messages.splice(acceptedCount, 1);
    messageInput.value = [rejectedMessage.text, messageInput.value].filter(Boolean).join("\n");
    saveState();
    setError("live", response.rejection);
    isSyncRequested ||= state.messages.length > acceptedCount;
  }
  renderPendingMessages();
}

/** Send the conversation, one request at a time, until the server has labeled all of it. Requests are idempotent. */
async function syncConversation() {
  isSyncRequested = true;
  if (isSyncing) return;
  isSyncing = true;
  while (isSyncRequested) {
    isSyncRequested = false;
    const requestState = state;
    const request = { conversation_id: state.id, messages: [...state.messages], language: getLanguage() };
    const response = await server.sync_conversation(request);
    if (requestState !== state) continue;
    if (!response) {
      isOffline = isSyncRequested = true;
      setError("live", getMessages("reconnecting"));
      await new Promise((resolve) => setTimeout(resolve, RETRY_DELAY_MILLISECONDS));
    } else if (response.error) setError("live", response.error);
    else applyResponse(response);
  }
  isSyncing = false;
}

function sendMessage() {
  const text = messageInput.value.trim().toWellFormed();
  messageInput.value = "";
  messageInput.focus({ preventScroll: true });
  if (text) state.messages.push({ role: findElement("[name=role]:checked").value, text });
  saveState();
  if (!text) return;
  if (!isOffline) setError("live", null);
  renderPendingMessages();
  syncConversation();
}

addListener("click", "#send", sendMessage);
addListener("keydown", "#message", (_, event) => {
  // Safari reports the Enter that ends an IME composition with keyCode 229 and without isComposing.
  if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.keyCode === 229) return;
  event.preventDefault();
  sendMessage();
});
addListener("input", "#message, [name=role]", saveState);
addListener("click", "#reset", () => {
  // Reusing the id replaces the server's copy of the previous conversation.
  state = { ...createState(), id: state.id };
  acceptedCount = 0;
  restoreInputs();
  saveState();
  setError("live", null);
  for (const node of element.querySelectorAll("#live .conversation > *")) node.replaceChildren();
  syncConversation();
});
addLanguageListener(syncConversation);
restoreInputs();
syncConversation();
