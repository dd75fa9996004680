// The History page: the timeline, time per genre per day, the blocks, and what the archive holds.
import { api, download, pathOf, request } from "./api.js";
import { card, duration, el, empty, moment, put, table } from "./dom.js";
import { button } from "./forms.js";
import { proxyCard } from "./proxy_history.js";
import { blockLength, isBlock, shares, timeline } from "./timeline.js";

const HOUR_MS = 3600_000, FIRST_BLOCKS = 100, BLOCKS_A_PAGE = 10_000;
const PERIODS = { "Last hour": 1, "Last 6 hours": 6, "Today": 0, "Last 24 hours": 24, "Last 7 days": 168, "Last 30 days": 720 };
const GAPS = {
  "block unjudged": "was not checked, and showed nothing",
  "override unjudged": "passed without being checked",
  "override allow": "was allowed by an adult",
  "genre unknown": "has no genre, most often because the machine was overloaded",
};
const LEAST_GAP_S = 5; // every start has a moment without a verdict

function selection({ period, day, ...names }) {
  const start = PERIODS[period] ? Date.now() - PERIODS[period] * HOUR_MS : new Date().setHours(0, 0, 0, 0);
  const [from, to] = day ? [new Date(`${day}T00:00`), new Date(`${day}T24:00`)] : [new Date(start), new Date(Date.now() + HOUR_MS)];
  return { from: from.toISOString(), to: to.toISOString(), ...Object.fromEntries(Object.entries(names).filter(([, value]) => value)) };
}

function gaps(days) {
  const groups = Map.groupBy(days.filter(total => GAPS[`${total.kind} ${total.name}`]), total => `${total.stream} ${total.kind} ${total.name}`);
  return [...groups.values()]
    .map(same => ({ ...same[0], seconds: same.reduce((sum, total) => sum + total.seconds, 0) }))
    .filter(gap => gap.kind === "override" || gap.seconds >= LEAST_GAP_S);
}

function timelineCard({ spans: listed, truncated }) {
  const spans = listed.filter(span => !(span.host && span.kind === "override"))
    .map(span => ({ ...span, start: Date.parse(span.start) / 1000, end: Date.parse(span.end) / 1000 }));
  if (!spans.length) return card("Timeline", empty("Nothing was recorded in this period."));
  const start = spans[0].start, end = Math.max(start + 1, ...spans.map(span => span.end));
  const format = { hour: "numeric", minute: "2-digit" };
  if (end - start < 600) format.second = "2-digit";
  if (end - start > 24 * 3600) Object.assign(format, { month: "short", day: "numeric" });
  const clock = new Intl.DateTimeFormat([], format);
  return card("Timeline",
    timeline(spans, start, end, seconds => clock.format(1000 * seconds), block => `#/why/${block.id}`),
    truncated && el("p", { class: "soft" }, "Only the latest part is drawn. The totals, the blocks and the CSV cover all of the period."));
}

function genresCard(days) {
  const byDay = [...Map.groupBy(days.filter(total => total.kind === "genre" || isBlock(total)), total => total.day)];
  const dayName = day => new Date(`${day}T12:00`).toLocaleDateString([], { weekday: "long", month: "long", day: "numeric" });
  return card("Time per genre",
    byDay.reverse().map(([day, totals]) => el("div", { class: "day" }, el("h3", {}, dayName(day)), shares(totals))),
    !byDay.length && empty("Nothing was on."));
}

function mutesCard({ spans, truncated }) {
  const groups = [...Map.groupBy(spans.filter(span => span.kind === "mute"), span => JSON.stringify([span.name, span.stream, span.profile])).values()];
  return groups.length && card(truncated ? "Muted words, in the part that is drawn" : "Muted words", table(groups.sort((a, b) => b.length - a.length), {
    Word: ([first]) => first.name,
    Where: ([first]) => first.stream + (first.profile ? `, for ${first.profile}` : ""),
    Last: same => moment(same.at(-1).start),
    Times: same => String(same.length),
  }));
}

function remark({ overridden, monitored, wrong }) {
  const words = [overridden && "allowed by an adult", monitored && "only reported", wrong !== undefined && `marked ${wrong ? "wrong" : "right"}`].filter(Boolean);
  return words.length && el("p", { class: "soft" }, words.join(", "));
}

// `page` fetches the blocks from an offset on.
function blocksCard({ blocks, total }, page, allChecked) {
  if (!total) return card("Blocks", empty(allChecked ? "Nothing was blocked." : "No block was recorded, but not all video was checked."));
  const list = el("div", {}), more = total > blocks.length && button(`Show all ${total.toLocaleString()}`, showAll);
  const draw = all => put(list, table(all, {
    When: block => moment(block.start),
    Where: block => (block.host ? `${block.user ?? block.client} on ${block.host}` : block.stream + (block.profile ? `, for ${block.profile}` : "")),
    For: blockLength,
    Reason: block => [el("a", { href: `#/why/${block.id}`, title: "Why?" }, block.says), remark(block)],
  }));

  // New blocks push the others on by a place, so some may come twice.
  async function showAll() {
    const all = new Map();
    for (let offset = 0; offset < total; offset += BLOCKS_A_PAGE) {
      const found = await page(offset, BLOCKS_A_PAGE);
      total = found.total;
      for (const block of found.blocks) all.set(block.id, block);
    }
    draw([...all.values()]);
    more.remove();
  }
  draw(blocks);
  return card("Blocks", list, more);
}

export async function historyPage(pageSignal) {
  const archive = await api("archive", { signal: pageSignal }), body = el("div", { class: "stack" }), narrowed = el("div", { class: "row" });
  const names = archive.streams.filter(entry => !entry.file).map(entry => entry.stream);
  const chosen = { period: "Last 24 hours", day: "", stream: "", user: "", host: "", ...JSON.parse(sessionStorage.getItem("history")) };
  if (!names.includes(chosen.stream)) chosen.stream = "";
  const { timeZone: timezone } = Intl.DateTimeFormat().resolvedOptions();
  const control = (tag, name, attributes, options) =>
    Object.assign(el(tag, { ...attributes, onchange: event => choose(name, event.target.value) }, options), { value: chosen[name] });
  const day = control("input", "day", { type: "date", "aria-label": "One day" });
  const erase = el("button", { class: "danger", onclick: eraseStream }, "Delete this stream’s history");
  let loading = new AbortController();

  async function overview(signal) {
    const query = selection(chosen), page = (offset, limit) => api("blocks", { signal, query: { ...query, offset, limit } });
    const hosts = api("proxy/hosts", { signal }).then(answer => answer.hosts, () => null);
    const [history, blocks] = await Promise.all([api("history", { signal, query: { ...query, timezone } }), page(0, FIRST_BLOCKS)]);
    const missing = gaps(history.days), ofProxy = ["", "proxy"].includes(chosen.stream) && (history.proxy.length || (await hosts));
    return [
      timelineCard(history),
      missing.length && card("Gaps", missing.map(gap => el("p", {}, `${duration(gap.seconds)} of ${gap.stream} ${GAPS[`${gap.kind} ${gap.name}`]}.`))),
      ofProxy && proxyCard(history.proxy, await hosts, choose),
      el("div", { class: "pair" },
        genresCard(history.days),
        blocksCard(blocks, page, !history.days.some(total => total.name === "unjudged"))),
      mutesCard(history),
    ];
  }

  // What is on the page goes at once, lest it be taken for the new choice's.
  async function load() {
    loading.abort();
    const signal = AbortSignal.any([pageSignal, (loading = new AbortController()).signal]);
    erase.hidden = true;
    put(body, empty("Loading…"));
    put(narrowed, ["user", "host"].map(name => chosen[name] && button(`Only ${chosen[name]} ✕`, () => choose(name, ""))));
    const content = await overview(signal).catch(error => error);
    if (signal.aborted) return;
    if (content instanceof Error) return put(body, card("This could not be loaded", el("p", { class: "problem" }, content.message), button("Try again", load)));
    put(body, content);
    erase.hidden = !chosen.stream || Boolean(chosen.user || chosen.host);
  }

  function choose(name, value) {
    chosen[name] = value;
    if (name === "period") chosen.day = day.value = "";
    sessionStorage.setItem("history", JSON.stringify(chosen));
    return load();
  }

  async function eraseStream() {
    if (!confirm(`Delete all that is kept of ${chosen.stream}?`)) return;
    await api(pathOf("archive", chosen.stream), { method: "DELETE" });
    await load();
  }

  const exportCsv = async () => download("filterd-history.csv", await (await request("history.csv", { query: { ...selection(chosen), timezone } })).blob());
  await load();
  return [
    el("div", { class: "row" },
      el("h1", {}, "History"),
      el("div", { class: "row" },
        control("select", "stream", { "aria-label": "Stream" },
          [el("option", { value: "" }, "All streams"), names.map(name => el("option", {}, name))]),
        control("select", "period", { "aria-label": "Period" }, Object.keys(PERIODS).map(period => el("option", {}, period))),
        day,
        el("button", { onclick: exportCsv }, "Export CSV"))),
    narrowed,
    archive.error && el("section", { class: "card", role: "alert" }, `The archive is not being written. ${archive.error}`),
    body,
    el("div", { class: "row" }, el("p", { class: "soft" }, `The archive holds ${(archive.bytes / 1e6).toFixed(1)} MB.`), erase),
  ];
}
