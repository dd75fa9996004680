// Draws spans of genres, blocks, mutes and overrides, for the History page and for the scan's report. Times are in seconds.
import { duration, el } from "./dom.js";

const COLOURS = {
  cartoon: "#e9a820", commercial: "#a56ad8", cricket: "#8dbb3a", football: "#2c9a62",
  news: "#4079e0", tennis: "#26b3bd", other: "#a3abba", unknown: "#6b7385",
};

export const isBlock = span => span.kind === "block" && span.name !== "unjudged";
const kindOf = span => (isBlock(span) ? "block" : span.kind === "block" ? "unjudged" : span.kind);
const titleOf = span => ({
  block: "blocked", unjudged: "not checked", override: span.name === "allow" ? "allowed by an adult" : "passed unchecked",
  mute: "muted", genre: span.name === "unknown" ? "genre not known" : span.name,
})[kindOf(span)];

function colour(genre) {
  const hue = [...genre].reduce((sum, letter) => (sum * 31 + letter.codePointAt(0)) % 270, 0) + 40;
  return Object.hasOwn(COLOURS, genre) ? COLOURS[genre] : `hsl(${hue} 50% 55%)`;
}

const paint = span => (span.kind === "genre" ? { background: colour(span.name) } : {});
const key = (span, text) =>
  el("span", {}, el("i", { class: `swatch ${kindOf(span)}`, style: paint(span) }), text);

// `label` puts a time into words. `link` gives the address that explains a block.
// The report has none, and names the stream itself.
export function timeline(spans, start, end, label, link) {
  const percent = seconds => `${(100 * seconds) / (end - start)}%`;
  const bar = span => {
    const what = isBlock(span) ? `blocked: ${span.says ?? span.name}` : span.kind === "mute" ? `muted: ${span.name}` : titleOf(span);
    const href = isBlock(span) && link?.(span);
    return el(href ? "a" : "div", {
      href, class: kindOf(span), tabindex: href && -1,
      title: `${what}, ${span.began ? "from before " : ""}${label(span.start)}, ${duration(span.end - span.start)}${span.ongoing || span.ended ? " and on" : ""}`,
      style: { left: percent(span.start - start), width: percent(span.end - span.start), ...paint(span) },
    });
  };
  const streams = [...Map.groupBy(spans, span => span.stream)].sort(([a], [b]) => a.localeCompare(b));
  const rows = streams.map(([stream, own]) => [
    link && el("h3", {}, stream),
    el("div", { class: "track", style: { gridColumn: -2 } }, own.map(bar)),
  ]);
  const ticks = [0, 1, 2, 3, 4].map(step => el("span", {}, label(start + (step * (end - start)) / 4)));
  const kinds = [...new Map(spans.map(span => [titleOf(span), span]))].sort(([, a], [, b]) => b.kind.localeCompare(a.kind));
  return [
    el("div", { class: "timeline" }, rows, el("div", { class: "axis" }, ticks)),
    el("div", { class: "legend" }, kinds.map(([title, span]) => key(span, title))),
  ];
}

// Each total has a `kind`, a `name` and its `seconds`.
export function shares(totals) {
  const sum = some => some.reduce((seconds, total) => seconds + total.seconds, 0);
  const genres = [...Map.groupBy(totals.filter(total => total.kind === "genre"), total => total.name).values()]
    .map(same => ({ ...same[0], seconds: sum(same) }))
    .sort((a, b) => b.seconds - a.seconds);
  const blocks = totals.filter(isBlock);
  const part = genre => el("div", { style: { flexGrow: (100 * genre.seconds) / sum(genres), ...paint(genre) } });
  return [
    el("div", { class: "share" }, genres.map(part)),
    el("div", { class: "legend" },
      genres.map(genre => key(genre, `${titleOf(genre)} ${duration(genre.seconds)}`)),
      blocks.length && key(blocks[0], `blocked ${duration(sum(blocks))}`)),
  ];
}

// For a block as the API gives it.
export function blockLength({ start, end, ongoing, count }) {
  if (count) return count > 1 ? `${count} times` : "once";
  return duration((Date.parse(end) - Date.parse(start)) / 1000) + (ongoing ? " so far" : "");
}
