// The Review page: the blocks that nobody has marked yet, and the pardons.
import { api, pathOf, request } from "./api.js";
import { blockCard } from "./block_card.js";
import { card, duration, el, empty, moment, put, table } from "./dom.js";
import { button } from "./forms.js";

const AT_ONCE = 10;
let withGenres = false;

export async function reviewPage(signal) {
  const queue = el("div", { class: "stack" }), count = el("p", { class: "soft" }), pardons = el("div", { class: "stack" });
  const more = button("Show more", () => load(false)), shown = new Set();
  const genres = el("input", { type: "checkbox", checked: withGenres, onchange: () => { withGenres = genres.checked; return load(true); } });

  const waiting = limit =>
    api("blocks", { signal, query: { from: new Date(0).toISOString(), unreviewed: true, genres: withGenres, limit } });

  function drawCount({ total }) {
    put(count, total ? `${total.toLocaleString()} to review, the newest first.` : "No block waits for a review.");
  }

  // A card stays where it is once it has been marked, so that the next tap does not land on another.
  async function load(afresh) {
    const found = await waiting(AT_ONCE + (afresh ? 0 : shown.size));
    const fresh = found.blocks.filter(({ id }) => afresh || !shown.has(id)), next = fresh.slice(0, AT_ONCE);
    const details = await Promise.all(next.map(({ id }) => api(pathOf("blocks", id), { signal })));
    if (afresh) { shown.clear(); put(queue); }
    for (const each of details.filter(({ block }) => !shown.has(block.id))) {
      shown.add(each.block.id);
      const heading = el("div", { class: "row" }, el("h2", {}, each.block.stream), el("a", { href: `#/why/${each.block.id}` }, "Details"));
      queue.append(blockCard(each, heading, () => Promise.all([waiting(1).then(drawCount), loadPardons()])));
    }
    more.hidden = found.total === found.blocks.length && fresh.length === next.length;
    drawCount(found);
  }

  async function loadPardons() {
    const all = (await api("pardons", { signal })).pardons.reverse();
    const withdraw = id => () => request(pathOf("pardons", id), { method: "DELETE" }).then(loadPardons);
    put(pardons, all.length ? table(all, {
      Blocked: each => `${each.stream}, ${moment(each.start)}`,
      As: each => each.says,
      Length: each => duration(each.seconds),
      "": each => button("Withdraw", withdraw(each.id)),
    }) : empty("Footage is listed here once you mark its block as wrong."));
  }

  await Promise.all([load(true), loadPardons()]);
  return [
    el("div", { class: "row" }, el("h1", {}, "Review"), el("label", {}, genres, " Blocks by genre too")),
    count, queue, el("div", { class: "row" }, more),
    card("Pardoned footage", pardons),
  ];
}
