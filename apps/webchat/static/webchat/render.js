// Turns messages into elements. Text only ever becomes text nodes.

import { call, words } from "./server.js";

const TAGS = { bold: "strong", italic: "em", strikethrough: "s", code: "code", pre: "code", text_link: "a" };
const ADDRESS = /(https?:\/\/[^\s<>"]*[^\s<>".,;:!?)\]»”'])/;
const LARGEST_SHOWN_PICTURE = 10 * 2 ** 20;
const language = document.documentElement.lang;
const pictures = new Map();

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function link(address, ...children) {
  if (!/^https?:\/\//i.test(address)) return element("span", {}, ...children);
  return element("a", { href: address, target: "_blank", rel: "noreferrer nofollow" }, ...children);
}

// Spans are nested and ordered by their start. They count code points, as Python does.
export function formatted({ text, spans = [] }) {
  const letters = [...text];
  const opened = [{ node: element("p", { className: "bubble", dir: "auto" }), end: Infinity }];
  let position = 0;
  const writeUpTo = (end) => {
    const { node } = opened.at(-1);
    const piece = letters.slice(position, end).join("");
    const parts = node.closest("a, code") ? [piece] : piece.split(ADDRESS);
    node.append(...parts.map((part, index) => (index % 2 ? link(part, part) : part)));
    position = end;
  };
  for (const [kind, start, end, detail] of [...spans, ["", letters.length]]) {
    while (opened.at(-1).end <= start) {
      writeUpTo(opened.at(-1).end);
      opened.pop();
    }
    writeUpTo(start);
    if (!kind) break;
    const node = kind === "text_link" ? link(detail) : element(TAGS[kind] ?? "span", { className: kind });
    if (kind === "spoiler") node.tabIndex = 0;
    opened.push({ node: opened.at(-1).node.appendChild(node), end });
  }
  return opened[0].node;
}

// The server sends every file as opaque bytes, so its address opens no page in this origin.
async function addressOf(file) {
  return URL.createObjectURL(await call("GET", `files/${file.id}/`, { timeout: 600_000 }));
}

function attachment(file) {
  if (file.notice) return element("p", { className: "small" }, file.notice);
  const button = element("button", { className: "file" }, file.name);
  const failed = element("p", { className: "small", role: "alert" }, words.noFile);
  button.addEventListener("click", async () => {
    failed.remove();
    try {
      const href = await addressOf(file);
      element("a", { href, download: file.name }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60_000);
    } catch {
      button.after(failed);
    }
  });
  if (file.is_picture && file.size <= LARGEST_SHOWN_PICTURE) {
    if (!pictures.has(file.id)) pictures.set(file.id, addressOf(file));
    const picture = element("img", { alt: file.name, onload: () => button.replaceChildren(picture) });
    pictures.get(file.id).then((src) => (picture.src = src), () => pictures.delete(file.id));
  }
  return button;
}

function time(sentAt) {
  const moment = new Date(sentAt);
  const day = moment.toDateString() === new Date().toDateString() ? {} : { day: "numeric", month: "short" };
  const text = moment.toLocaleString(language, { ...day, hour: "numeric", minute: "2-digit" });
  return element("time", { className: "small", dateTime: sentAt }, text);
}

export function messageElement(message, press) {
  const { author, text, files = [], buttons = [] } = message;
  const pills = buttons.map(({ label }, position) =>
    element("button", { className: "pill", onclick: () => press(message, position) }, label),
  );
  return element(
    "li",
    { className: `message ${author}` },
    element("span", { className: author === "person" ? "small" : "unseen" }, words[author]),
    text ? formatted(message) : "",
    ...files.map(attachment),
    element("div", { className: "buttons" }, ...pills),
    message.sent_at ? time(message.sent_at) : "",
  );
}
