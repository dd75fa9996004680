// The History page: the timeline, time per genre per day, the blocks, and what the archive holds.
import { api, download, request } from "./api.js";
import { card, duration, el, empty, moment, put } from "./dom.js";
import { blockTable, isBlock, shares, timeline } from "./timeline.js";

const HOUR_MS = 3600_000;
const PERIODS = { "Last hour": 1, "Last 6 hours": 6, "Last 24 hours": 24, "Last 7 days": 168, "Last 30 days": 720 };
const chosen = { period: "Last 24 hours", day: "", stream: "" }; // outlasts a visit to Why

function query() {
  const from = chosen.day ? new Date(`${chosen.day}T00:00`) : new Date(Date.now() - PERIODS[chosen.period] * HOUR_MS);
  const to = chosen.day ? new Date(`${chosen.day}T24:00`) : new Date();
  return { from: from.toISOString(), to: to.toISOString(), ...(chosen.stream && { stream: chosen.stream }) };
}

function overview({ spans: listed, days, truncated }) {
  if (!listed.length) return card("Timeline", empty("Nothing was recorded in this period."));
  const spans = listed.map(span => ({ ...span, start: Date.parse(span.start) / 1000, end: Date.parse(span.end) / 1000 }));
  const start = spans[0].start, end = Math.max(...spans.map(span => span.end));
  const format = { hour: "numeric", minute: "2-digit" };
  if (end - start < 600) format.second = "2-digit";
  if (end - start > 24 * 3600) Object.assign(format, { month: "short", day: "numeric" });
  const clock = new Intl.DateTimeFormat([], format), link = block => `#/why/${block.id}`;
  const byDay = [...Map.groupBy(days.filter(total => total.kind === "genre" || isBlock(total)), total => total.day)];
  const dayName = day => new Date(`${day}T12:00`).toLocaleDateString([], { weekday: "long", month: "long", day: "numeric" });
  return [
    card("Timeline",
      timeline(spans, start, end, seconds => clock.format(1000 * seconds), link),
      truncated && el("p", { class: "soft" }, "Only the latest part is drawn. The totals and the CSV cover all of the period.")),
    el("div", { class: "pair" },
      card("Time per genre",
        byDay.reverse().map(([day, totals]) => el("div", { class: "day" }, el("h3", {}, dayName(day)), shares(totals))),
        !byDay.length && empty("Nothing was on.")),
      card("Blocks", blockTable(spans.filter(isBlock).reverse(), {
        When: block => moment(1000 * block.start),
        Stream: block => block.stream + (block.profile ? `, for ${block.profile}` : ""),
        For: block => duration(block.end - block.start),
        Reason: block => el("a", { href: link(block), title: "Why?" }, block.says),
      }))),
  ];
}

export async function historyPage(signal) {
  const archive = await api("archive", { signal }), body = el("div", { class: "stack" });
  const names = archive.streams.filter(entry => !entry.file).map(entry => entry.stream);
  if (!names.includes(chosen.stream)) chosen.stream = "";
  const { timeZone } = Intl.DateTimeFormat().resolvedOptions();
  const control = (tag, name, attributes, options) =>
    Object.assign(el(tag, { ...attributes, onchange: event => choose(name, event.target.value) }, options), { value: chosen[name] });
  const day = control("input", "day", { type: "date", "aria-label": "One day" });
  const erase = el("button", { class: "danger", onclick: eraseStream }, "Delete this stream’s history");

  async function load() {
    erase.hidden = !chosen.stream;
    put(body, overview(await api("history", { signal, query: { ...query(), timezone: timeZone } })));
  }

  function choose(name, value) {
    chosen[name] = value;
    if (name === "period") chosen.day = day.value = "";
    return load();
  }

  async function eraseStream() {
    if (!confirm(`Delete all that is kept of ${chosen.stream}?`)) return;
    await api(`archive/${encodeURIComponent(chosen.stream)}`, { method: "DELETE" });
    await load();
  }

  const exportCsv = async () => download("filterd-history.csv", await (await request("history.csv", { query: query() })).blob());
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
    archive.error && el("section", { class: "card", role: "alert" }, `The archive is not being written. ${archive.error}`),
    body,
    el("div", { class: "row" }, el("p", { class: "soft" }, `The archive holds ${(archive.bytes / 1e6).toFixed(1)} MB.`), erase),
  ];
}
