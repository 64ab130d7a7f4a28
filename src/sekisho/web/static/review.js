// One key for each decision. Without this script the buttons still work.
const form = document.getElementById("decide");
let sent = false;

// A second press before the next page arrives would decide a document that nobody has seen, or undo twice.
form.addEventListener("submit", (event) => {
  if (sent) event.preventDefault();
  sent = true;
});
addEventListener("pageshow", () => { sent = false; });

addEventListener("keydown", (event) => {
  if (event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  // A Japanese input method reports no letter, only the place of the key.
  const letter = /^[a-z]$/i.test(event.key) ? event.key.toUpperCase() : event.code.replace("Key", "");
  for (const button of form.querySelectorAll("[aria-keyshortcuts]")) {
    if (button.getAttribute("aria-keyshortcuts") === letter) button.click();
  }
});
