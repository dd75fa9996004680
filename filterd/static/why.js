// The Why page: one block in plain words, and below that what was measured.
import { api, pathOf } from "./api.js";
import { blockCard } from "./block_card.js";
import { el } from "./dom.js";
import { plotCards } from "./plots.js";

export async function whyPage(signal, id) {
  const found = await api(pathOf("blocks", id), { signal }), { block } = found;
  return [
    el("div", { class: "row" }, el("h1", {}, `Why ${block.host ?? block.stream} was blocked`), el("a", { href: "#/history" }, "Back to History")),
    blockCard(found),
    plotCards(found, (Date.parse(block.end) - Date.parse(block.start)) / 1000),
  ];
}
