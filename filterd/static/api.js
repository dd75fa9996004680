// The JSON API. The token lasts as long as the tab, since others may use this browser later.

export const session = {
  get token() { return sessionStorage.getItem("token"); },
  set token(value) { value ? sessionStorage.setItem("token", value) : sessionStorage.removeItem("token"); },
  admin: false,
};

export class Refusal extends Error {
  constructor(status, text) {
    super(text.trim());
    this.status = status;
  }
}

// For players, images and event streams, which cannot send a header.
export const withToken = path => `${path}?${new URLSearchParams({ token: session.token })}`;

export async function request(path, { query = {}, json, ...options } = {}) {
  const headers = { Authorization: `Bearer ${session.token}` };
  const reply = await fetch(`v1/${path}?${new URLSearchParams(query)}`, { headers, body: JSON.stringify(json), ...options })
    .catch(error => { throw error.name === "AbortError" ? error : new Refusal(0, "filterd cannot be reached"); });
  if (!reply.ok) throw new Refusal(reply.status, await reply.text());
  return reply;
}

export const api = async (path, options) => (await request(path, options)).json();

export function download(name, blob) {
  const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(blob), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
