// One block in plain words, with its frames and the buttons that review it. Why and Review both show it.
import { api, pathOf, withToken } from "./api.js";
import { duration, el, facts, moment, put } from "./dom.js";
import { button } from "./forms.js";
import { blockLength } from "./timeline.js";

const NOT_CONTENT = {
  override: "An adult blocked the stream.",
  latched: "The stream had been blocked too often, and stayed blocked until it was unlocked.",
  unjudged: "No video was being checked.",
};

function sureness({ score, model }) {
  const words = score >= 0.75 ? "Sure" : score >= 0.6 ? "Fairly sure" : "Unsure";
  const advice = model === "genre" || score >= 0.75 ? "" : " Harmless things sometimes score this high.";
  return `${words}: it scored ${score.toFixed(2)} of 1.${advice}`;
}

function whatWasOn({ genre, looks_like }) {
  const kind = genre && (genre === "other" ? "None of the genres that filterd knows." : `The genre was ${genre}.`);
  const like = looks_like.length && `It looked most like ${new Intl.ListFormat("en", { type: "disjunction" }).format(looks_like)}.`;
  return [like, kind].filter(Boolean).join(" ") || "That is not known.";
}

function effect({ overridden, monitored }) {
  if (overridden) return "An adult allowed the stream, so some or all of this was shown.";
  return monitored && "This was only reported, and was shown.";
}

function frames({ block, frames, review }) {
  if (!frames.length) return el("p", { class: "soft" }, review ? "No frame of it is held." : "No picture of it is kept, since review is off.");
  const grid = el("div", { class: "frames" }), toggle = button("", () => draw(!sharp));
  let sharp;
  function draw(asked) {
    sharp = asked;
    toggle.textContent = sharp ? "Blur them again" : "Show without the blur";
    put(grid, frames.map(({ id, offset }) => el("img", {
      src: withToken(`v1/${pathOf("blocks", block.id, "frames", id)}`) + (sharp ? "&sharp=true" : ""),
      alt: `${sharp ? "The" : "A blur of the"} frame at ${duration(offset)}`,
      onerror: event => event.target.replaceWith(el("p", { class: "soft" }, "This frame has expired.")),
    })));
  }
  draw(false);
  return [grid, el("div", { class: "row" }, toggle)];
}

function outcome({ wrong, pardoned, host }) {
  if (wrong === undefined) return "Was this block right?";
  if (!wrong) return "You marked this block as right.";
  if (pardoned) return "You marked this block as wrong. The same footage passes from now on.";
  return `You marked this block as wrong. It has no pardon, so the same footage will be blocked again${host ? "" : ": the pardon was withdrawn, or its fingerprints are no longer kept"}.`;
}

function reviewButtons(block, reviewed) {
  const said = el("p", { role: "status" }, outcome(block));
  const mark = wrong => async () => {
    put(said, outcome(await api(pathOf("blocks", block.id, "review"), { method: "POST", json: { wrong } })));
    await reviewed?.();
  };
  return [said, el("div", { class: "row" }, button("It was right", mark(false)), button("It was wrong", mark(true)))];
}

// `found` is what the API tells of the block. `reviewed` is called after each review.
export function blockCard(found, heading, reviewed) {
  const { block } = found, isContent = !Object.hasOwn(NOT_CONTENT, block.name);
  const rule = `${block.says}, which the policy “${block.policy}” forbids${block.profile ? ` for ${block.profile}` : ""}.`;
  return el("article", { class: "card entry", "aria-label": `${block.stream}, ${moment(block.start)}` },
    heading,
    facts({
      "What was seen": isContent ? rule : block.detail ? `It could not be checked: ${block.detail}.` : NOT_CONTENT[block.name],
      Who: block.host && `${block.user ?? block.client}, on ${block.host}`,
      When: moment(block.start),
      "How long": blockLength(block),
      "How sure": block.score != null && sureness(block),
      "What was on": isContent && !block.host && whatWasOn(found),
      Note: effect(block),
    }),
    isContent && [!block.host && frames(found), reviewButtons(block, reviewed)]);
}
