// The web chat's page. It polls, since a request that waits would hold one of the server's threads.

import { setUpLink, showLink } from "./link.js";
import { element, formatted, messageElement } from "./render.js";
import { call, identify, randomHex, words } from "./server.js";

const byId = (id) => document.getElementById(id);
const [scroller, list, input, menu, trouble] = ["scroller", "messages", "text", "menu", "trouble"].map(byId);
const isWidget = parent !== window && location.hash === "#widget";
const hasKeyboard = matchMedia("(hover)").matches;

const shown = new Map(); // By seq: the message, its element, and what that was made of.
const outbox = [];
let state = {};
let start = new URLSearchParams(location.search).get("start") ?? "";
let lastKey = "";
let isOpen = true;
let isIdentified = false;
let isStopped = false;
let isSyncing = false;
let wantsAnotherSync = false;
let wantsEarlier = false;
let followsTheEnd = true;
let changedAt = Date.now();
let failures = 0;
let timer;

// Only the listed sites can frame this page, and these words tell them nothing of the chat.
const tellSite = (word) => isWidget && parent.postMessage(word, "*");

// Showing

function remove(isGone) {
  for (const [seq, { message, node }] of shown) {
    if (!isGone(message)) continue;
    node.remove();
    shown.delete(seq);
  }
}

// An element stays while its message is the same, so that focus, a selection and a reader's place do too.
function put(message) {
  const madeOf = JSON.stringify([message.id, message.text, message.files, message.buttons.map((one) => one.label)]);
  let entry = shown.get(message.seq);
  if (entry?.madeOf !== madeOf) {
    entry?.node.remove();
    entry = { madeOf, node: messageElement(message, press) };
    const next = Math.min(...[...shown.keys()].filter((seq) => seq > message.seq));
    list.insertBefore(entry.node, shown.get(next)?.node ?? null);
  }
  shown.set(message.seq, { ...entry, message });
  entry.node.querySelectorAll(".pill").forEach((pill, position) => (pill.disabled = !message.buttons[position].enabled));
}

function showPage({ messages, has_earlier }) {
  if (!shown.size || messages[0]?.seq <= Math.min(...shown.keys())) byId("earlier").hidden = !has_earlier;
  messages.forEach(put);
  byId("greeting").hidden = !byId("earlier").hidden;
  const said = [...shown.values()].filter((one) => one.message.author === "visitor").map((one) => one.message.text);
  for (const pill of byId("greeting").querySelectorAll(".pill")) pill.disabled = said.includes(pill.textContent);
}

function show(news) {
  if (news.messages) {
    const known = new Set([...shown.values()].map(({ message }) => message.id));
    const seqs = new Map(news.messages.map(({ id, seq }) => [id, seq])); // Linking gives messages other seqs.
    const first = news.messages[0]?.seq;
    const joinsOn = news.era === state.era && news.has_earlier && shown.has(first);
    remove((message) => seqs.get(message.id) !== message.seq && !(joinsOn && message.seq < first));
    showPage(news);
    const fresh = news.messages.filter((message) => !known.has(message.id) && message.author !== "visitor");
    if (state.stamp && fresh.length) {
      announce(fresh.map((message) => `${words[message.author]}: ${message.text}`).join("\n"));
      if (!isOpen) tellSite("unread");
    } else if (news.busy && !state.busy) {
      announce(words.typing);
    }
    changedAt = Date.now();
  }
  // The draft is deleted just before its reply is stored, so the last one stays until then.
  const draft = byId("draft");
  if (news.draft) draft.replaceChildren(formatted(news.draft));
  else if (news.messages) draft.replaceChildren(element("p", { className: "bubble dots" }, ...[1, 2, 3].map(() => element("i"))));
  draft.hidden = !news.busy;
  byId("with-a-person").hidden = !news.with_a_person;
  state = news;
}

function announce(text) {
  byId("announcer").replaceChildren(element("span", {}, text));
}

scroller.addEventListener("scroll", () => {
  followsTheEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 40;
});
const keepingAtTheEnd = new ResizeObserver(() => followsTheEnd && scroller.scrollTo(0, scroller.scrollHeight));
for (const part of [scroller, ...scroller.children]) keepingAtTheEnd.observe(part);

// Talking to the server. One call runs at a time, so messages keep their order and no answer overtakes a newer one.

async function exchange() {
  const [sending] = outbox;
  if (sending) {
    const news = await call("POST", "messages/", { body: { ...sending.body, start } });
    start = "";
    lastKey = sending.body.key;
    outbox.shift().node.remove();
    show(news);
  } else if (wantsEarlier) {
    const page = await call("GET", "messages/", { query: { before: Math.min(...shown.keys()) } });
    const below = scroller.scrollHeight - scroller.scrollTop;
    wantsEarlier = followsTheEnd = false;
    if (page.era === state.era) showPage(page);
    scroller.scrollTo(0, scroller.scrollHeight - below);
    if (byId("earlier").hidden) scroller.focus();
  } else {
    const news = await call("GET", "messages/", { query: { stamp: state.stamp ?? "", last_key: lastKey } });
    if (news) show(news);
  }
}

function refused(failure) {
  if (failure.code === "expired") tellSite("expired");
  if (failure.status === 401 || failure.status === 404) {
    isStopped = true;
    show({ messages: [], has_earlier: false });
    byId("link").close();
    return;
  }
  wantsEarlier = false;
  const lost = outbox.shift();
  lost?.node.remove();
  if (lost?.body.text) write([lost.body.text, input.value].filter(Boolean).join("\n"));
}

async function sync() {
  wantsAnotherSync = isSyncing;
  if (isSyncing || !isIdentified) return;
  clearTimeout(timer);
  isSyncing = true;
  try {
    await exchange();
    if (isStopped || trouble.textContent === words.offline) trouble.textContent = "";
    isStopped = false;
    failures = 0;
  } catch (failure) {
    failures = failure.isFinal ? 0 : failures + 1;
    if (failure.isFinal) refused(failure);
    if (failure.isFinal || failures > 1) trouble.textContent = failure.message;
  } finally {
    isSyncing = false;
  }
  const wait = wantsAnotherSync ? 0 : secondsToWait();
  if (wait !== null) timer = setTimeout(sync, wait * 1000);
}

// Null for not at all: a hidden tab, or a visitor who has never written, waits for nothing.
function secondsToWait() {
  const quiet = (Date.now() - changedAt) / 1000;
  if (isStopped) return null;
  if (failures) return Math.min(2 ** (failures - 1), 30);
  if (outbox.length || wantsEarlier) return 0;
  if (document.hidden || !state.era) return null;
  if (state.busy && quiet < 300) return isOpen && quiet < 60 ? 0.35 : 2;
  if (!isOpen) return state.with_a_person && quiet < 600 ? 15 : 60;
  return Math.min(2 + quiet / 10, state.with_a_person ? 5 : 30);
}

document.addEventListener("visibilitychange", () => document.hidden || sync());
addEventListener("online", sync);

// Writing

function send(text, body = { text }) {
  const node = byId("outbox").appendChild(messageElement({ author: "visitor", text }));
  outbox.push({ node, body: { ...body, key: randomHex(16) } });
  trouble.textContent = "";
  followsTheEnd = true;
  sync();
}

// A pressed button may be disabled next, which would leave the focus nowhere.
function moveFocusOn() {
  (hasKeyboard ? input : scroller).focus();
}

function press(message, position) {
  if (outbox.some(({ body }) => body.under === message.id)) return;
  send(message.buttons[position].label, { under: message.id, position });
  moveFocusOn();
}

function write(text) {
  if (input.value !== text) input.value = text;
  input.style.height = "auto";
  input.style.height = `${input.scrollHeight + 2}px`;
}

function showMenu(typed) {
  for (const button of menu.querySelectorAll("button")) button.parentNode.hidden = !button.value.startsWith(typed);
  menu.hidden = !typed || !menu.querySelector("li:not([hidden])");
  byId("open-menu")?.setAttribute("aria-expanded", !menu.hidden);
}

function moveInMenu(step) {
  const buttons = [...menu.querySelectorAll("li:not([hidden]) button")];
  const at = buttons.indexOf(document.activeElement);
  buttons.at(at < 0 ? Math.min(step, 0) : (at + step) % buttons.length).focus();
}

byId("composer").addEventListener("submit", (event) => {
  event.preventDefault();
  if (input.value.trim()) send(input.value.trim());
  write("");
  showMenu("");
  input.focus();
});
input.addEventListener("input", () => {
  write(input.value);
  showMenu(/^\/\w*$/.test(input.value) ? input.value.toLowerCase() : "");
});
input.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing || !hasKeyboard) return;
  event.preventDefault();
  input.form.requestSubmit();
});
byId("open-menu")?.addEventListener("click", () => showMenu(menu.hidden ? "/" : ""));
menu.addEventListener("click", ({ target }) => {
  const command = target.closest("button")?.value;
  if (!command) return;
  if (/^\/\w*$/.test(input.value)) write("");
  showMenu("");
  // These two are of no use without more words.
  if (["/forget", "/remember"].includes(command)) {
    write(`${command} ${input.value}`);
    input.focus();
  } else {
    send(command);
    moveFocusOn();
  }
});
for (const pill of byId("greeting").querySelectorAll(".pill")) {
  pill.addEventListener("click", () => {
    if (!outbox.length) send(pill.textContent);
    moveFocusOn();
  });
}
byId("earlier").addEventListener("click", () => {
  wantsEarlier = true;
  sync();
});
document.addEventListener("click", ({ target }) => target.closest("#composer") || showMenu(""));
document.addEventListener("keydown", (event) => {
  if (event.key === "Escape" && !menu.hidden) {
    showMenu("");
    input.focus();
  } else if (event.key === "Escape" && !byId("link").open) {
    tellSite("close");
  } else if (!menu.hidden && ["ArrowDown", "ArrowUp"].includes(event.key)) {
    event.preventDefault();
    moveInMenu(event.key === "ArrowDown" ? 1 : -1);
  }
});

// Arriving. A signed user comes only from the framing site, since a link could put a visitor in a stranger's chat.

function arrive({ user = "", isOpen: opens = true }) {
  identify(user);
  // A frame that a site shows by itself must not take the focus from the site.
  const wasOpened = isWidget ? opens && !(isOpen && isIdentified) && document.hasFocus() : parent === window && hasKeyboard;
  if (wasOpened) moveFocusOn();
  if (!isIdentified || isStopped) showLink();
  isOpen = opens;
  isIdentified = true;
  sync();
}

setUpLink(sync);
byId("send").disabled = false;
if (isWidget) {
  byId("close").hidden = false;
  byId("close").addEventListener("click", () => tellSite("close"));
  addEventListener("message", (event) => event.source === parent && "isOpen" in Object(event.data) && arrive(event.data));
  tellSite("ready");
} else {
  arrive({});
}
