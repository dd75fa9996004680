// Keeps a page up to date by asking again and again. A browser allows six connections to a server over all its
// tabs, so none is held open.
import { api } from "./api.js";
import { warn } from "./notices.js";

const EVERY_MS = 1000, STALE_MS = 3000, CHECK_MS = 250;

// `draw` is given each answer, and null once the last one is too old to be shown as the present.
export async function poll(path, signal, draw) {
  let asked = 0, drawn = 0, answeredAt, stale = false;

  async function refresh() {
    const number = ++asked, answer = await api(path, { signal, prompt: true });
    if (number < drawn) return;
    [drawn, answeredAt, stale] = [number, Date.now(), false];
    warn(answer.warnings ?? []);
    draw(answer);
  }

  function check() {
    if (stale || Date.now() - answeredAt < STALE_MS) return;
    stale = true;
    warn(["filterd is not answering, so what it is doing now is not known"]);
    draw(null);
  }

  async function keepAsking() {
    while (!signal.aborted) {
      await new Promise(resolve => setTimeout(resolve, EVERY_MS));
      await refresh().catch(() => null);
    }
  }

  await refresh();
  const checking = setInterval(check, CHECK_MS);
  document.addEventListener("visibilitychange", check, { signal });
  signal.addEventListener("abort", () => clearInterval(checking));
  keepAsking();
  return refresh;
}
