// The scan's report. Its data is in the page.
import { duration, el, position, put, table } from "./dom.js";
import { shares, timeline } from "./timeline.js";

const { policy, time, inputs } = JSON.parse(document.querySelector("#data").textContent);
const outcome = summary => (summary.error ? "not judged" : summary.verdict === "block" ? "blocked" : "allowed");

function section({ summary, spans }) {
  const blocks = spans.filter(span => span.kind === "block");
  return el("section", { class: "card" },
    el("div", { class: "row" },
      el("h2", {}, summary.stream),
      el("span", { class: "soft" }, duration(summary.duration)),
      el("span", { class: `badge ${summary.error ? "" : summary.verdict}` }, outcome(summary))),
    summary.error && el("p", {}, summary.error),
    spans.length && [
      timeline(spans, 0, summary.duration, position)[0],
      shares(spans.map(span => ({ ...span, seconds: span.end - span.start })))[1],
    ],
    blocks.length && table(blocks, {
      From: block => position(block.start),
      To: block => position(block.end),
      Reason: block => block.name + (block.label && block.label !== block.name ? ` (${block.label})` : ""),
      Score: block => block.score?.toFixed(2),
    }));
}

const counts = [...Map.groupBy(inputs, input => outcome(input.summary))].map(([word, some]) => `${some.length} ${word}`);
put(document.querySelector("main"),
  el("div", {},
    el("h1", {}, "Scan report"),
    el("p", { class: "soft" }, `${counts.join(", ")} · policy ${policy} · ${new Date(time).toLocaleString()}`)),
  inputs.map(section));
