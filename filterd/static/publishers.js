// The publishers who are offline, so that a moderator can unlock or ban them while they are away.
import { api, pathOf, request } from "./api.js";
import { card, el, moment, put, table } from "./dom.js";
import { button } from "./forms.js";

const EVERY_MS = 3000;

const standing = ({ banned, latched, blocks }) =>
  [banned && "Banned", latched && "Locked", blocks && `${blocks} block${blocks > 1 ? "s" : ""}`].filter(Boolean).join(", ") || "–";

export function offlinePublishers(signal) {
  const node = el("div", { class: "stack" });
  let drawn;

  async function load() {
    const { publishers, total } = await api("publishers/offline", { signal, prompt: true });
    if (drawn === (drawn = JSON.stringify(publishers))) return;
    const send = (name, part, method) => () => request(pathOf("streams", name, part), { method, prompt: true }).then(load);
    put(node, total && card("Offline publishers",
      table(publishers, {
        Stream: ({ name, left }) => [name, left && el("p", { class: "soft" }, `left ${moment(left)}`)],
        Standing: ({ override }) => standing(override),
        "": ({ name, override }) => el("div", { class: "row" },
          override.blocks && button(override.latched ? "Unlock" : "Clear", send(name, "latch", "DELETE")),
          override.banned ? button("Lift the ban", send(name, "ban", "DELETE")) : button("Ban", send(name, "ban", "PUT"), "danger")),
      }),
      total > publishers.length && el("p", { class: "soft" }, `These are the first ${publishers.length} of ${total.toLocaleString()}.`)));
  }

  const attempt = () => load().catch(() => null), asking = setInterval(attempt, EVERY_MS);
  signal.addEventListener("abort", () => clearInterval(asking));
  attempt();
  return node;
}
