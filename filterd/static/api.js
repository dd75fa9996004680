// The JSON API. The token lasts as long as the tab, since others may use this browser later.

const ANSWER_MS = 4000;

export const session = {
  get token() { return sessionStorage.getItem("token"); },
  set token(value) { value ? sessionStorage.setItem("token", value) : sessionStorage.removeItem("token"); },
  role: null,
  videoToken: null,
  onRefused() {},
  get admin() { return this.role === "admin"; },
};

export class Refusal extends Error {
  constructor(status, text) {
    super(text.trim());
    this.status = status;
  }
}

// For images, which cannot send a header.
export const withToken = path => `${path}?${new URLSearchParams({ token: session.token })}`;

// A `prompt` request is one that filterd answers at once, so that silence means trouble.
export async function request(path, { query = {}, json, prompt, signal, ...options } = {}) {
  const token = session.token, headers = { Authorization: `Bearer ${token}` };
  signal = AbortSignal.any([signal, prompt && AbortSignal.timeout(ANSWER_MS)].filter(Boolean));
  const reply = await fetch(`v1/${path}?${new URLSearchParams(query)}`, { headers, body: JSON.stringify(json), signal, ...options })
    .catch(error => {
      if (error.name === "AbortError") throw error;
      throw new Refusal(0, `filterd is not answering${options.method ? ", so this may not have been done" : ""}.`);
    });
  if (reply.status === 401 && token === session.token) session.onRefused();
  if (!reply.ok) throw new Refusal(reply.status, await reply.text());
  return reply;
}

export const api = async (path, options) => (await request(path, options)).json();
export const pathOf = (...parts) => parts.map(encodeURIComponent).join("/");

export function download(name, blob) {
  const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(blob), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
