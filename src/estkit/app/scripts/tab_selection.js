// Restores the selected tab after a reload. Gradio's load event can precede the tab buttons, so this polls for them.
{
  const buttonId = sessionStorage.getItem("estkit.tab");
  const pollTimer = setInterval(() => {
    const button = document.getElementById(buttonId);
    if (!buttonId || button?.ariaSelected === "true") clearInterval(pollTimer);
    else button?.click();
  }, 200);
  const saveSelection = (event) => {
    const button = event.target.closest("[role=tab]");
    if (!button || !event.isTrusted) return;
    clearInterval(pollTimer);
    sessionStorage.setItem("estkit.tab", button.id);
  };
  document.addEventListener("click", saveSelection, { capture: true });
}
