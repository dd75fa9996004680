// The Streams page. Events make it ask for the list again; a timer does so for the health figures.
import { api, request, session, withToken } from "./api.js";
import { el, empty, facts, put } from "./dom.js";
import { preview } from "./preview.js";

const PREVIEWS_AT_ONCE = 4;
const REFRESH_MS = 3000, SETTLE_MS = 200;
const ALLOW_S = 15 * 60;

const clock = time => new Date(time).toLocaleTimeString([], { hour: "numeric", minute: "2-digit" });

function reason({ verdict, override }) {
  if (verdict.reason === "override") return override.until ? `an override, until ${clock(override.until)}` : "an override";
  if (verdict.reason === "latched") return `latched after ${override.blocks} blocks`;
  if (verdict.reason === "unjudged") return "no video is being judged";
  if (verdict.verdict === "allow") return "nothing forbidden was seen";
  const text = verdict.reason + (verdict.score == null ? "" : `, score ${verdict.score.toFixed(2)}`);
  return session.admin ? [text, " · ", el("a", { href: `#/why/${verdict.id}` }, "Why?")] : text;
}

function health({ status, health }) {
  const counts = [[health.dropped_frames, "frames dropped"], [health.reconnects, "reconnects"]];
  return [
    status.detail ? `${status.status}: ${status.detail}` : status.status,
    status.status === "live" && `lag ${health.lag_s.toFixed(1)} s`,
    ...counts.map(([count, what]) => count && `${count} ${what}`),
  ].filter(Boolean).join(" · ");
}

// Only what has changed is rebuilt, so that the video plays on and the keyboard keeps its place.
function streamCard(first, atOnce, pageSignal, refresh) {
  const { name } = first, gone = new AbortController();
  const send = (path, method, json) => () =>
    request(`streams/${encodeURIComponent(name)}${path}`, { method, json }).then(refresh);
  const button = (text, onclick, kind) => el("button", { onclick, class: kind }, text);
  const lift = button("End override", send("/override", "DELETE"));
  const unlatch = button("Unlatch", send("/latch", "DELETE"));
  const [badge, why, genre, state] = [0, 1, 2, 3].map(() => el("span", {}));
  let explained;
  const node = el("article", { class: "card stream", "aria-label": name },
    preview(name, atOnce, AbortSignal.any([pageSignal, gone.signal])),
    el("div", { class: "stack" },
      el("div", { class: "row" }, el("h2", {}, name), badge),
      facts({ Reason: why, Genre: genre, Policy: first.policy, Health: state }),
      session.admin && el("div", { class: "row" },
        button("Allow 15 min", send("/override", "POST", { verdict: "allow", duration_s: ALLOW_S })),
        button("Block", send("/override", "POST", { verdict: "block" }), "danger"),
        lift, unlatch,
        first.removable && button("Remove", () => confirm(`Stop filtering ${name}?`) && send("", "DELETE")(), "quiet"))));

  function update(stream) {
    const { verdict, override } = stream, unjudged = verdict.reason === "unjudged";
    badge.className = `badge ${unjudged ? "" : verdict.verdict}`;
    badge.textContent = (verdict.verdict === "allow" ? "Allowed" : "Blocked") + (unjudged ? ", not judged" : "");
    if (explained !== (explained = verdict.id + override.until)) put(why, reason(stream));
    genre.textContent = stream.genre && stream.status.status === "live" ? stream.genre.genre : "–";
    state.textContent = health(stream);
    lift.hidden = !override.verdict;
    unlatch.hidden = !override.latched;
  }
  return { node, update, remove: () => { gone.abort(); node.remove(); } };
}

function addDialog(policies, refresh) {
  const field = (label, control) => el("label", { class: "field" }, label, control);
  const problem = el("p", { role: "alert" });
  const form = el("form", { class: "card", onsubmit },
    el("h2", {}, "Add a stream"),
    field("Name", el("input", { name: "stream", required: true, placeholder: "living-room", autocapitalize: "off" })),
    field("Address", el("input", { name: "url", required: true, placeholder: "rtsp://192.168.1.20/tv", inputmode: "url" })),
    field("Policy", el("select", { name: "policy" }, policies.map(policy => el("option", {}, policy)))),
    el("label", {}, el("input", { type: "checkbox", name: "thumbnails" }), " Keep thumbnails of allowed shots"),
    problem,
    el("div", { class: "row" },
      el("button", { class: "main" }, "Add"),
      el("button", { type: "button", onclick: () => dialog.close() }, "Cancel")));
  const dialog = el("dialog", { "aria-label": "Add a stream" }, form);

  function onsubmit(event) {
    event.preventDefault();
    const { stream, url, policy, thumbnails } = form.elements;
    const json = { url: url.value.trim(), policy: policy.value, thumbnails: thumbnails.checked };
    request(`streams/${encodeURIComponent(stream.value.trim())}`, { method: "PUT", json }).then(
      () => { put(problem); form.reset(); dialog.close(); return refresh(); },
      refusal => put(problem, refusal.message));
  }
  return dialog;
}

export async function streamsPage(signal) {
  const cards = new Map(), none = empty("There are no streams yet.");
  const grid = el("div", { class: "streams" }, none);
  const lost = el("p", { class: "badge block", role: "status", hidden: true }, "Out of date: filterd cannot be reached");
  const warning = el("p", { class: "warning", role: "status" });
  let pending;

  function draw({ streams, warnings }) {
    const text = warnings.map(each => `${each[0].toUpperCase()}${each.slice(1)}.`).join(" ");
    if (warning.textContent !== text) warning.textContent = text;
    warning.hidden = !text;
    for (const [name, card] of cards) {
      if (!streams.some(stream => stream.name === name)) { card.remove(); cards.delete(name); }
    }
    for (const stream of streams) {
      if (!cards.has(stream.name)) {
        const atOnce = streams.length <= PREVIEWS_AT_ONCE && ["connecting", "live"].includes(stream.status.status);
        cards.set(stream.name, streamCard(stream, atOnce, signal, refresh));
        grid.append(cards.get(stream.name).node);
      }
      cards.get(stream.name).update(stream);
    }
    none.hidden = streams.length > 0;
  }

  function refresh() {
    pending ??= setTimeout(async () => {
      const list = await api("streams", { signal }).catch(() => null);
      pending = null;
      lost.hidden = Boolean(list);
      if (list) draw(list);
    }, SETTLE_MS);
  }

  const first = await api("streams", { signal });
  draw(first);
  const events = new EventSource(withToken("v1/events/live")), timer = setInterval(refresh, REFRESH_MS);
  events.onmessage = ({ data }) => ["verdict", "status", "override"].includes(JSON.parse(data).type) && refresh();
  signal.addEventListener("abort", () => { events.close(); clearInterval(timer); });
  const dialog = session.admin && addDialog(first.policies, refresh);
  return [
    el("div", { class: "row" },
      el("h1", {}, "Streams"), lost,
      dialog && [el("button", { class: "main", onclick: () => dialog.showModal() }, "Add a stream"), dialog]),
    warning,
    grid,
    el("p", { class: "soft" }, "A preview shows what viewers get, some seconds after the verdict below it."),
  ];
}
