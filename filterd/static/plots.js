// The plots of the Why page: what was measured before, during and after one block.
import { card, el, svg } from "./dom.js";

const FEATURES = {
  skin_area: ["Largest skin region", "The share of the picture that its largest patch of skin colour takes."],
  skin_solidity: ["Its solidity", "Near 1 for a round patch, and lower for one with limbs."],
  volume: ["Skin volume", "How much skin colour stays together over a few seconds."],
  volume_solidity: ["Solidity of the volume", "Near 1 if that patch keeps its shape and place."],
  peak_hz: ["Rhythm, in Hz", "How often a second the patch moves to and fro."],
  peak_amplitude: ["Strength of the rhythm", "Near 0 if the movement does not repeat."],
};

// `frame` holds the first and last second and the block's length. A point is a second, a value and a note.
function plot(frame, { title, meaning, points, threshold }, height = 90) {
  const highest = Math.max(...points.map(([, value]) => value));
  const top = highest <= 0.2 && !threshold ? 0.2 : Math.ceil(highest) || 1;
  const x = second => (100 * (second - frame.first)) / (frame.last - frame.first), y = value => height * (1 - value / top);
  const level = (value, kind) => svg("line", { class: kind, x1: 0, x2: "100%", y1: y(value), y2: y(value) });
  const step = [1, 2, 5, 10, 20, 30, 60, 120].find(step => (frame.last - frame.first) / step < 7);
  const ticks = [];
  for (let second = Math.ceil(frame.first / step) * step; second <= frame.last; second += step) ticks.push(second);
  return el("figure", {},
    el("figcaption", {}, el("h3", {}, title), el("p", { class: "soft" }, meaning)),
    svg("svg", { class: "plot", height, role: "img", "aria-label": `${title}: at most ${highest.toFixed(2)}` },
      svg("rect", { class: "blocked", x: `${x(0)}%`, width: `${x(Math.min(frame.length, frame.last)) - x(0)}%`, height }),
      [0, top / 2, top].map(value => [level(value, "rule"), svg("text", { x: -8, y: y(value) + 4, "text-anchor": "end" }, `${value}`)]),
      ticks.map(second => svg("text", { x: `${x(second)}%`, y: height + 18, "text-anchor": "middle" }, `${second} s`)),
      threshold && [
        level(threshold, "threshold"),
        svg("text", { x: "100%", y: y(threshold) + 15, "text-anchor": "end" }, `threshold ${+threshold.toFixed(2)}`),
      ],
      svg("svg", { viewBox: `0 0 100 ${height}`, preserveAspectRatio: "none", width: "100%", height },
        svg("polyline", { points: points.map(([second, value]) => `${x(second)},${y(value)}`).join(" ") })),
      points.map(([second, value, note]) =>
        svg("circle", { cx: `${x(second)}%`, cy: y(value), r: 2.5 },
          svg("title", {}, `${value.toFixed(2)} at ${second.toFixed(1)} s ${note ?? ""}`)))));
}

const series = (rows, value, note) => rows.map(row => [row.offset, value(row) ?? 0, note?.(row)]);

// A block says `other` also where a genre was not sure enough to be allowed.
function genrePlot({ name, label }, genres, sure) {
  const named = name.replace("genre:", ""), tooUnsure = named === "other" && label !== named, genre = tooUnsure ? label : named;
  const confidence = each => ([each.shot_genre, ...each.shot_path].includes(genre) ? each.shot_confidence : 0);
  return {
    title: `Confidence that this is ${genre}`,
    meaning: `It is 0 where another genre was found. ${tooUnsure ? "Below the threshold, a genre does not count as allowed." : "The rule acts at any confidence."}`,
    points: series(genres, confidence, each => each.shot_genre),
    threshold: tooUnsure && sure,
  };
}

export function plotCards({ block, looks, episodes, genres, thresholds }, length) {
  const offsets = [...looks, ...episodes, ...genres].map(each => each.offset);
  const frame = { first: Math.min(-1, ...offsets), last: Math.max(1, ...offsets), length };
  const decider = ["genre", "topic"].includes(block.model) ? block.model : block.model && (block.label ? "detector" : "episode");
  const plots = {
    detector: {
      title: "Detector score", meaning: "How much each frame that was examined looks like something that the policy forbids. Scores above the threshold add up to a block.",
      points: series(looks, look => look.score, look => look.label), threshold: decider === "detector" ? block.threshold : thresholds.detector,
    },
    episode: {
      title: "Episode score", meaning: "How much a few seconds look like a bare torso. It blocks only under a policy that forbids that.",
      points: series(episodes, episode => episode.score, episode => episode.result), threshold: decider === "episode" ? block.threshold : thresholds.episode,
    },
    genre: decider === "genre" && genrePlot(block, genres, thresholds.genre),
    skin: { title: "Skin colour in the picture", meaning: "It never blocks. Much of it only has more frames examined.", points: series(looks, look => look.skin) },
  };
  const drawn = all => all.filter(each => each?.points?.length).map(each => plot(frame, each, each === plots[decider] ? 200 : 90));
  const [deciding, others] = [[plots[decider]], Object.values(plots).filter(each => each !== plots[decider])].map(drawn);
  const features = drawn(Object.entries(FEATURES).map(([name, [title, meaning]]) => ({ title, meaning, points: series(episodes, each => each.features[name]) })));
  const legend = () => el("p", { class: "soft" }, "Seconds count from the start of the block, which is shaded. Episodes and genres are drawn where they end.");
  return [
    deciding.length && card("What decided it", deciding, legend()),
    others.length && card("Also measured",
      el("div", { class: "plots" }, others),
      features.length && el("details", {},
        el("summary", {}, "What the episode score is made of"),
        el("p", { class: "soft" }, "These are weighed together, so none has a threshold of its own."),
        el("div", { class: "plots" }, features)),
      !deciding.length && legend()),
  ];
}
