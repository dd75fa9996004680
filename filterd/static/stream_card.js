// One stream's card. Only what has changed is rebuilt, so that the video plays on and the keyboard keeps its place.
import { pathOf, request, session } from "./api.js";
import { duration, el, facts, put } from "./dom.js";
import { button, select } from "./forms.js";
import { preview } from "./preview.js";

const ALLOWS = { 300: "5 min", 900: "15 min", 1800: "30 min", 3600: "1 hour", 7200: "2 hours" };
const STATUSES = {
  live: "Live", idle: "Not in use", connecting: "Connecting", stalled: "Interrupted", offline: "Not answering", ended: "Ended",
};

function reason({ verdict, override, says }, now) {
  if (verdict.reason !== "override") return says;
  if (override.banned) return "Banned";
  const left = override.until ? `, ${duration(Math.max(Date.parse(override.until) - now, 0) / 1000)} left` : "";
  return `${verdict.verdict === "allow" ? "Allowed" : "Blocked"} by ${session.admin ? "you" : "an adult"}${left}`;
}

function badgeOf({ verdict, monitored }) {
  if (verdict.reason === "unjudged") return ["", verdict.verdict === "allow" || monitored ? "Not checked" : "No picture"];
  if (verdict.verdict === "allow") return ["allow", "Allowed"];
  return monitored && !["override", "latched"].includes(verdict.reason) ? ["", "Would be blocked"] : ["block", "Blocked"];
}

function health({ status, health }) {
  const counts = [[health.dropped_frames, "frames dropped"], [health.reconnects, "reconnects"]];
  return [
    STATUSES[status.status] + (status.detail ? `: ${status.detail}` : ""),
    status.status === "live" && `lag ${health.lag_s.toFixed(1)} s`,
    ...counts.map(([count, what]) => count && `${count} ${what}`),
  ].filter(Boolean).join(" · ");
}

export function streamCard({ name, removable, has_publisher }, atOnce, pageSignal, refresh) {
  const gone = new AbortController();
  const send = (part, method, json) => request(pathOf("streams", name, ...part), { method, json, prompt: true }).then(refresh);
  const [badge, says, genre, state, policyName] = [0, 1, 2, 3, 4].map(() => el("span", {}));
  const why = el("a", {}, "Why?");
  const monitors = el("p", { class: "soft" }, "This stream is only reported on. Viewers without a profile see all of it.");
  const policy = el("select", { "aria-label": "Policy", onchange: () => send(["policy"], "PUT", { policy: policy.value }) });
  const length = select("length", ALLOWS, "900", { "aria-label": "How long to allow" });
  const lift = button("Back to the policy", () => send(["override"], "DELETE"));
  const unlatch = button("Unlock", () => send(["latch"], "DELETE"));
  const ban = button("Ban", () => confirm(`Disconnect ${name}, and keep them out?`) && send(["ban"], "PUT"), "danger");
  const unban = button("Lift the ban", () => send(["ban"], "DELETE"));
  const node = el("article", { class: "card stream", "aria-label": name },
    preview(name, atOnce, AbortSignal.any([pageSignal, gone.signal])),
    el("div", { class: "stack" },
      el("div", { class: "row" }, el("h2", {}, name), badge),
      monitors,
      facts({ Now: [says, " ", why], Genre: genre, Policy: session.admin ? policy : policyName, Source: state }),
      session.admin && el("div", { class: "row" },
        button("Allow for", () => send(["override"], "POST", { verdict: "allow", duration_s: Number(length.value) })), length,
        button("Block", () => send(["override"], "POST", { verdict: "block" }), "danger"),
        lift, unlatch, ban, unban,
        removable && button("Remove", () => confirm(`Stop filtering ${name}?`) && send([], "DELETE"), "quiet"))));
  let offered;

  function update(stream, { policies, time }) {
    const { verdict, override } = stream, [kind, words] = badgeOf(stream);
    Object.assign(badge, { className: `badge ${kind}`, textContent: words });
    says.textContent = reason(stream, Date.parse(time));
    Object.assign(why, { href: `#/why/${verdict.id}`, hidden: !(session.admin && verdict.verdict === "block" && verdict.model) });
    genre.textContent = stream.genre && stream.status.status === "live" ? stream.genre.genre : "–";
    state.textContent = health(stream);
    if (offered !== (offered = JSON.stringify(policies))) put(policy, policies.map(each => el("option", { value: each }, each)));
    if (policy.value !== stream.policy) policy.value = stream.policy;
    policyName.textContent = stream.policy;
    [monitors.hidden, lift.hidden, unlatch.hidden] = [!stream.monitored, !override.verdict, !override.latched];
    [ban.hidden, unban.hidden] = [!has_publisher || override.banned, !override.banned];
    node.classList.remove("stale");
  }

  function markStale() {
    Object.assign(badge, { className: "badge", textContent: "Unknown" });
    says.textContent = genre.textContent = state.textContent = "–";
    why.hidden = true;
    node.classList.add("stale");
  }
  return { node, update, markStale, remove: () => { gone.abort(); node.remove(); } };
}
