// Small comforts. Every page works without them.

const composer = document.querySelector("form.composer");
if (composer) {
  const box = composer.elements.text;
  box.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && !event.shiftKey && !event.isComposing) {
      event.preventDefault();
      composer.requestSubmit();
    }
  });
  // Cleared on sending, so that the next message can be typed at once, and put back if sending fails.
  let sent = "";
  composer.addEventListener("htmx:beforeSend", () => ([sent, box.value] = [box.value, ""]));
  composer.addEventListener("htmx:afterRequest", ({ detail }) => {
    if (detail.xhr.status === 200) return;
    box.value = sent + box.value;
    if (detail.xhr.status !== 422) {
      document.getElementById("composer-error").textContent = "The message was not sent. Please try again.";
    }
  });
}

const zone = document.querySelector("form[data-guess-zone] select[name=time_zone]");
const here = Intl.DateTimeFormat().resolvedOptions().timeZone;
if (zone && [...zone.options].some((option) => option.value === here)) zone.value = here;

document.addEventListener("submit", (event) => {
  const question = event.target.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

// Reloading the page that shows a new key must not make another.
if (document.getElementById("new-key")) history.replaceState(null, "", location.href);

document.querySelector("[aria-invalid=true]")?.focus();
