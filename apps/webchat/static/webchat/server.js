// Calls to the server, in the visitor's name.

export const words = document.body.dataset;

// `isFinal` says that the server has refused, so that trying again would not help.
export class Failure extends Error {
  constructor(message, { code = "", status = 0, isFinal = false } = {}) {
    super(message);
    Object.assign(this, { code, status, isFinal });
  }
}

let token = "";

export function randomHex(bytes) {
  return Array.from(crypto.getRandomValues(new Uint8Array(bytes)), (byte) => byte.toString(16).padStart(2, "0")).join("");
}

// A signed token is never stored, so it ends with the page that the site gave it to.
export function identify(signed) {
  token = signed || token || anonymousToken();
}

function anonymousToken() {
  const key = `remembot ${location.pathname}`;
  try {
    localStorage[key] ??= randomHex(32);
    return localStorage[key];
  } catch {
    return randomHex(32); // Storage is blocked, so the chat lasts as long as the page.
  }
}

export async function call(method, path, { query, body, timeout = 30_000 } = {}) {
  let response;
  try {
    response = await fetch(`${path}?${new URLSearchParams({ ...query, lang: document.documentElement.lang })}`, {
      method,
      body: body && new URLSearchParams(body),
      headers: { "X-Visitor": token },
      credentials: "omit",
      signal: AbortSignal.timeout(timeout),
    });
    if (response.status === 204) return null;
    if (response.ok) return await (path.startsWith("files/") ? response.blob() : response.json());
  } catch {
    throw new Failure(words.offline);
  }
  const { status } = response;
  if (status === 408 || status === 429 || status >= 500) throw new Failure(words.offline, { status });
  const { code, detail } = await response.json().catch(() => ({ detail: words.off }));
  throw new Failure(detail, { code, status, isFinal: true });
}
