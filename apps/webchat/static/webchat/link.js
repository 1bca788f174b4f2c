// The panel in which a visitor links the chat to their Telegram account.

import { call } from "./server.js";

const byId = (id) => document.getElementById(id);

export async function showLink(method = "GET", body = undefined) {
  byId("link-trouble").textContent = "";
  try {
    const state = await call(method, "telegram/", { body });
    byId("open-link").hidden = !(state.url || state.is_linked);
    byId("linking").hidden = state.is_linked;
    byId("linked").hidden = !state.is_linked;
    byId("link-address").href = state.url;
    byId("account").textContent = state.account;
    byId("code").value = "";
    if (method !== "GET") byId("close-link").focus();
  } catch (failure) {
    byId("link-trouble").textContent = failure.message;
  }
}

export function setUpLink(onChange) {
  byId("open-link").addEventListener("click", () => showLink().then(() => byId("link").showModal()));
  byId("close-link").addEventListener("click", () => byId("link").close());
  for (const [form, method] of [["linking", "POST"], ["linked", "DELETE"]]) {
    byId(form).addEventListener("submit", (event) => {
      event.preventDefault();
      showLink(method, method === "POST" ? { code: byId("code").value } : undefined).then(onChange);
    });
  }
}
