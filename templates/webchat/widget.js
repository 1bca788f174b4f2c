// Puts a chat button on a site. The chat itself is loaded only when the button is first pressed.
(() => {
  const given = {{ given|safe }};
  const script = document.currentScript;
  if (!given.sites.includes(location.origin)) {
    console.warn(`Remembot: add ${location.origin} to the web chat's sites, under the bot's Connections.`);
    return;
  }

  const source = new URL(script.src);
  const page = new URL(`./${source.search}#widget`, source);
  const host = document.createElement("remembot-chat");
  const root = host.attachShadow({ mode: "open" });
  // A constructed style sheet passes a site's content policy that forbids inline styles.
  const styles = new CSSStyleSheet();
  styles.replaceSync(`
    :host { all: initial; }
    button, iframe { position: fixed; z-index: 2147483000; right: 20px; border: 0; box-shadow: 0 8px 32px #0004; }
    button { bottom: 20px; width: 56px; height: 56px; padding: 14px; border-radius: 50%; background: #0f766e; cursor: pointer; }
    button:hover { background: #0b5f59; }
    button:focus-visible { outline: 3px solid #0f766e; outline-offset: 3px; }
    button.unread::after { content: ""; position: absolute; top: 0; right: 0; width: 12px; height: 12px;
      border: 2px solid #fff; border-radius: 50%; background: #d92d20; }
    svg { display: block; fill: none; stroke: #fff; stroke-width: 2; stroke-linecap: round; stroke-linejoin: round; }
    iframe { bottom: 88px; width: 390px; height: min(640px, 100dvh - 108px); border-radius: 16px; background: Canvas; }
    @media (max-width: 480px), (max-height: 480px) {
      iframe { inset: 0; width: 100%; height: 100%; border-radius: 0; }
      button[aria-expanded=true] { visibility: hidden; }
    }
    @media print { button, iframe { display: none; } }`);
  root.adoptedStyleSheets = [styles];

  const button = root.appendChild(document.createElement("button"));
  const icon = button.appendChild(document.createElementNS("http://www.w3.org/2000/svg", "svg"));
  const path = icon.appendChild(document.createElementNS(icon.namespaceURI, "path"));
  icon.setAttribute("viewBox", "0 0 24 24");
  icon.setAttribute("aria-hidden", "true");

  let frame = null;
  let isOpen = false;
  let user = userId();

  // Unchecked. It only tells a renewed token from another user's.
  function userId() {
    const token = script.dataset.user ?? "";
    try {
      return `user ${JSON.parse(atob(token.split(".")[1].replaceAll("-", "+").replaceAll("_", "/"))).sub}`;
    } catch {
      return token;
    }
  }

  function tell() {
    frame?.contentWindow?.postMessage({ user: script.dataset.user ?? "", isOpen }, source.origin);
  }

  function label(hasUnread) {
    button.classList.toggle("unread", hasUnread);
    button.setAttribute("aria-label", hasUnread ? `${given.title}. ${given.unread}` : given.title);
  }

  function show(open) {
    isOpen = open;
    button.setAttribute("aria-expanded", open);
    path.setAttribute("d", open ? "m6 9 6 6 6-6" : "M21 12a9 9 0 0 1-13.2 8L3 21l1.2-4.5A9 9 0 1 1 21 12Z");
    label(false);
    if (frame) {
      frame.hidden = !open;
      tell();
    } else if (open) {
      frame = root.appendChild(Object.assign(document.createElement("iframe"), { src: page, title: given.title }));
    }
  }

  button.addEventListener("click", () => {
    show(!isOpen);
    if (isOpen) frame.focus();
  });

  addEventListener("message", (event) => {
    if (event.origin !== source.origin || event.source !== frame?.contentWindow) return;
    if (event.data === "ready") tell();
    if (event.data === "unread") label(!isOpen);
    if (event.data === "expired") script.dispatchEvent(new Event("remembot:expired", { bubbles: true }));
    if (event.data === "close") {
      show(false);
      button.focus();
    }
  });

  // Another user gets a new frame, so that nothing of the former one's is left: no message, draft or late answer.
  new MutationObserver(() => {
    if (user !== userId()) {
      user = userId();
      frame?.remove();
      frame = null;
      show(isOpen);
    } else {
      tell();
    }
  }).observe(script, { attributeFilter: ["data-user"] });

  show(false);
  if (document.body) document.body.append(host);
  else addEventListener("DOMContentLoaded", () => document.body.append(host));
})();
