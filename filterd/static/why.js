// The Why page: what was measured before, during and after one block.
import { api } from "./api.js";
import { card, duration, el, facts, moment, svg } from "./dom.js";

const FEATURES = {
  skin_area: "Largest skin region", skin_solidity: "Its solidity", volume: "Skin volume",
  volume_solidity: "Solidity of the volume", peak_hz: "Rhythm, in Hz", peak_amplitude: "Strength of the rhythm",
};
const EXPLANATIONS = {
  override: "An adult blocked the stream.",
  latched: "The stream had been blocked too often, and stayed blocked until it was unlatched.",
  unjudged: "No video was being judged.",
};

// `frame` holds the first and last second and the block's length. A point is a second and a value.
function plot(frame, title, points, { height = 90, threshold } = {}) {
  const highest = Math.max(...points.map(([, value]) => value));
  const top = highest <= 0.2 && !threshold ? 0.2 : Math.ceil(highest) || 1;
  const x = second => (100 * (second - frame.first)) / (frame.last - frame.first), y = value => height * (1 - value / top);
  const level = (value, kind) => svg("line", { class: kind, x1: 0, x2: "100%", y1: y(value), y2: y(value) });
  const step = [1, 2, 5, 10, 20, 30, 60, 120].find(step => (frame.last - frame.first) / step < 7);
  const ticks = [];
  for (let second = Math.ceil(frame.first / step) * step; second <= frame.last; second += step) ticks.push(second);
  return el("figure", {},
    el("figcaption", {}, el("h3", {}, title)),
    svg("svg", { class: "plot", height, role: "img", "aria-label": `${title}: at most ${highest.toFixed(2)}` },
      svg("rect", { class: "blocked", x: `${x(0)}%`, width: `${x(Math.min(frame.length, frame.last)) - x(0)}%`, height }),
      [0, top / 2, top].map(value => [level(value, "rule"), svg("text", { x: -8, y: y(value) + 4, "text-anchor": "end" }, `${value}`)]),
      ticks.map(second => svg("text", { x: `${x(second)}%`, y: height + 18, "text-anchor": "middle" }, `${second} s`)),
      threshold && [level(threshold, "threshold"), svg("text", { x: "100%", y: y(threshold) + 15, "text-anchor": "end" }, `threshold ${threshold}`)],
      svg("svg", { viewBox: `0 0 100 ${height}`, preserveAspectRatio: "none", width: "100%", height },
        svg("polyline", { points: points.map(([second, value]) => `${x(second)},${y(value)}`).join(" ") })),
      points.map(([second, value, note]) =>
        svg("circle", { cx: `${x(second)}%`, cy: y(value), r: 2.5 },
          svg("title", {}, `${value.toFixed(2)} at ${second.toFixed(1)} s ${note ?? ""}`)))));
}

export async function whyPage(signal, id) {
  const { block, looks, episodes, genres } = await api(`blocks/${id}`, { signal });
  const length = (Date.parse(block.end) - Date.parse(block.start)) / 1000;
  const offsets = [...looks, ...episodes, ...genres].map(each => each.offset);
  const frame = { first: Math.min(-1, ...offsets), last: Math.max(1, ...offsets), length };
  const series = (rows, value, note) => rows.map(row => [row.offset, value(row), note?.(row)]);
  const plots = [
    ["Detector score", series(looks, look => look.score, look => look.label), block.label && !["genre", "topic"].includes(block.model)],
    ["Episode score", series(episodes, episode => episode.score, episode => episode.result), block.model && !block.label],
    ["Confidence in the shot’s genre", series(genres, genre => genre.shot_confidence, genre => genre.shot_genre), block.model === "genre"],
    ["Skin colour in the picture", series(looks, look => look.skin)],
    ...Object.entries(FEATURES).map(([name, title]) => [title, series(episodes, episode => episode.features[name])]),
  ].filter(([, points]) => points.length);
  const deciding = plots.find(([, , decided]) => decided);
  const others = plots.filter(each => each !== deciding).map(([title, points]) => plot(frame, title, points));
  return [
    el("div", { class: "row" }, el("h1", {}, `Why ${block.stream} was blocked`), el("a", { href: "#/history" }, "Back to History")),
    el("section", { class: "card" },
      facts({
        Reason: EXPLANATIONS[block.name] ?? `${block.says}, which the policy “${block.policy}” forbids${block.profile ? ` for ${block.profile}` : ""}.`,
        Seen: block.model && `${block.label ?? block.name}, with a score of ${block.score.toFixed(2)}, by ${block.model}`,
        When: `${moment(block.start)}, for ${duration(length)}`,
      }),
      deciding && plot(frame, deciding[0], deciding[1], { height: 200, threshold: block.threshold }),
      el("p", { class: "soft" }, "Seconds count from the start of the block, which is shaded. No picture of it is kept.")),
    others.length && card("Also measured",
      el("div", { class: "plots" }, others),
      el("p", { class: "soft" }, "Episodes and genres cover a few seconds each, and are drawn where they were reported.")),
  ];
}
