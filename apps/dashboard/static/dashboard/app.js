// Comforts on top of htmx. Forms that change something also work without them.

const on = (type, selector, handle) =>
  document.addEventListener(type, (event) => {
    const element = event.target.closest?.(selector);
    if (element) handle(element, event);
  });

// Writing a message

on("keydown", ".composer textarea", (box, event) => {
  if (event.key === "Enter" && !event.shiftKey && !event.isComposing) {
    event.preventDefault();
    box.form.requestSubmit();
  }
});
on("click", "[data-say]", (button) => {
  const form = document.querySelector(".composer");
  form.elements.text.value = button.textContent;
  form.requestSubmit();
});
// htmx reads a form only when its request's turn comes. So each text is taken out of the box at once, and waits here.
const unsent = [];
const failedTexts = [];
document.addEventListener(
  "submit",
  (event) => {
    if (!event.target.matches(".composer")) return;
    const { text } = event.target.elements;
    event.target.noValidate = true; // Or htmx would refuse the emptied box.
    if (text.value.trim()) {
      unsent.push(text.value);
      text.value = "";
    } else {
      event.preventDefault();
      event.stopPropagation();
    }
  },
  true,
);
on("htmx:configRequest", ".composer", (_, { detail }) => (detail.parameters.text = unsent[0]));
on("htmx:afterRequest", ".composer", ({ elements: { text } }, { detail }) => {
  const sent = unsent.shift();
  if (detail.xhr.status !== 200) failedTexts.push(sent);
  if (!unsent.length && failedTexts.length) text.value = [...failedTexts.splice(0), text.value].filter(Boolean).join("\n");
});

// Requests

document.addEventListener("htmx:afterRequest", ({ detail: { xhr, requestConfig } }) => {
  const failed = xhr.status === 0 || (xhr.status >= 400 && xhr.status !== 422);
  document.getElementById("offline").hidden = !failed;
  // What was being polled has been erased, and will not come back.
  if (xhr.status === 404 && requestConfig.verb === "get") requestConfig.elt.remove();
});
document.addEventListener("htmx:beforeRequest", (event) => {
  if (document.hidden && event.detail.elt.matches("[hx-trigger^=every]")) event.preventDefault();
});

// Forms

let unsaved = Boolean(document.querySelector("[data-guard=dirty]"));
on("input", "[data-guard] :is(textarea, select, input:not([name=q], [name=chats]))", () => (unsaved = true));
addEventListener("beforeunload", (event) => {
  if (unsaved || unsent.length || document.querySelector(".composer textarea")?.value.trim()) event.preventDefault();
});

// After Back, the browser puts old typing into a newly loaded page, where it would pass for a change to what is stored now.
// So typing comes back only if it started from the same values, as when saving it has failed.
const STARTED_FROM = "input[type=hidden]:is([name$=seen], [name=version])";
const typingKey = (form) => `typed ${location.pathname} ${form.getAttribute("action")}`;
on("input", "form[method=post]", (form) => {
  const start = form.querySelector(STARTED_FROM);
  if (start) sessionStorage.setItem(typingKey(form), start.value);
});
addEventListener("pageshow", () => {
  for (const { form, value } of document.querySelectorAll(STARTED_FROM)) {
    if ((sessionStorage.getItem(typingKey(form)) ?? value) !== value) form.reset();
  }
});

// The second half of a double click may land on the next page, where “Take over” has become “Hand back”,
// or where the next row's “Delete” has moved up.
document.addEventListener(
  "click",
  (event) => {
    if (event.detail < 2 || !event.target.closest("button")) return;
    event.preventDefault();
    event.stopPropagation();
  },
  true,
);

// A second click would drop the answer to the first, which may show a secret only once.
// The lock lifts by itself, because leaving can still be called off.
const LOCK_MS = 8000;
const sentAt = new WeakMap();
on("submit", "form[method=post]:not([hx-post])", (form, event) => {
  const repeated = event.timeStamp - (sentAt.get(form) ?? -LOCK_MS) < LOCK_MS;
  const question = form.dataset.confirm || form.querySelector("option[data-confirm]:checked")?.dataset.confirm;
  if (repeated || (question && !confirm(question))) return event.preventDefault();
  sentAt.set(form, event.timeStamp);
  if ("guard" in form.dataset) unsaved = false;
  const slow = form.querySelector("[data-wait]");
  if (slow) [slow.textContent, slow.className] = [slow.dataset.wait, "quiet busy"];
});

// What got no answer is sent again under the same number, so that the server can tell if it has arrived after all.
const unanswered = new Map();
let submissions = 0;
on("htmx:configRequest", "form[hx-post]", (form, { detail }) => {
  if (detail.elt !== form) return;
  const values = JSON.stringify([detail.path, ...detail.formData]);
  if (!unanswered.has(values)) unanswered.set(values, ++submissions);
  detail.headers["X-Submission"] = unanswered.get(values);
});
document.addEventListener("htmx:beforeOnLoad", ({ detail: { xhr, requestConfig } }) => {
  for (const [values, number] of unanswered) {
    if (xhr.status < 500 && number === requestConfig.headers["X-Submission"]) unanswered.delete(values);
  }
});

// Said before the upload, rather than after minutes of it.
const MOST_FILES = 20;
on("change", "[data-largest]", (input) => {
  const large = [...input.files].find((file) => file.size > input.dataset.largest);
  const tooMany = input.files.length > MOST_FILES ? input.dataset.tooMany : "";
  input.setCustomValidity(large ? `${large.name}: ${input.dataset.tooLarge}` : tooMany);
  input.reportValidity();
});

// A guessed kind is posted as no choice at all. Clicking it makes it the owner's, so that it stops following the text.
on("click", ".kinds input[value='']", (radio) => {
  radio.value = radio.dataset.kind;
  radio.dispatchEvent(new Event("change", { bubbles: true }));
});
// A list that was asked for before the owner's latest choice would undo it. Captured, to run before htmx asks anew.
let listIsStale = false;
document.addEventListener("change", ({ target }) => (listIsStale ||= Boolean(target.closest("#switches"))), true);
on("htmx:beforeSend", ".pair.editor", () => (listIsStale = false));
on("htmx:beforeSwap", "#switches", (_, { detail }) => (detail.shouldSwap &&= !listIsStale));
on("keydown", "[data-no-submit]", (_, event) => event.key === "Enter" && event.preventDefault());
// A field that the browser refuses must be visible, or the form would just not react.
document.addEventListener("invalid", ({ target }) => target.closest("details")?.setAttribute("open", ""), true);

const zone = document.querySelector("form[data-guess-zone] select[name=time_zone]");
const here = Intl.DateTimeFormat().resolvedOptions().timeZone;
if (zone && [...zone.options].some((option) => option.value === here)) zone.value = here;

on("click", ".copy button", async (button) => {
  const input = button.previousElementSibling;
  input.select();
  // The clipboard API needs HTTPS or localhost.
  await (navigator.clipboard?.writeText(input.value) ?? document.execCommand("copy"));
  button.textContent = button.dataset.copied;
});

// Arriving

document.addEventListener("click", ({ target }) => {
  for (const menu of document.querySelectorAll(".menu, .places details")) menu.open &&= menu.contains(target);
});
// Reloading the page that shows a new key or invitation must not make another.
if (document.querySelector("[data-shown-once]")) history.replaceState(null, "", location.href);
const invalid = document.querySelector("[aria-invalid=true]");
invalid?.closest("details")?.setAttribute("open", "");
// On a phone, focusing the message box would cover the page with the keyboard.
(invalid ?? (matchMedia("(hover)").matches && !location.hash ? document.querySelector(".composer textarea") : null))?.focus();
