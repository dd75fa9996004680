// The Streams page, and the page that a profile's own token opens.
import { api, pathOf, request, session } from "./api.js";
import { el, empty, put } from "./dom.js";
import { button, field, input, openDialog, select } from "./forms.js";
import { sentence } from "./notices.js";
import { poll } from "./polling.js";
import { preview } from "./preview.js";
import { offlinePublishers } from "./publishers.js";
import { streamCard } from "./stream_card.js";

const PREVIEWS_AT_ONCE = 4;

function addStream(policies, added) {
  openDialog("Add a stream", [
    field("Name", input("name", "", { required: true, placeholder: "living-room", pattern: ".*[^.\\s].*" })),
    field("Address", input("url", "", { required: true, placeholder: "rtsp://192.168.1.20/tv", inputmode: "url" })),
    el("div", { class: "halves" },
      field("User name", input("username", "", { placeholder: "if it asks for one" })),
      field("Password", input("password", "", { type: "password", autocomplete: "new-password" }))),
    field("Policy", select("policy", policies)),
    el("label", {}, el("input", { type: "checkbox", name: "thumbnails" }), " Keep thumbnails of allowed shots"),
  ], async ({ name, url, policy, thumbnails, username, password }) => {
    if (!/^(\w+:\/\/|whip:$)/.test(url)) throw new Error("url: it must start with rtsp://, http:// or https://");
    const json = { url, policy, thumbnails: Boolean(thumbnails), ...(username && { username }), ...(password && { password }) };
    await request(pathOf("streams", name), { method: "PUT", json });
    await added(name);
  }, "Add");
}

function stoppedCard({ name, problem }, policies, refresh) {
  const policy = select("policy", policies, "", { "aria-label": "Policy" });
  const send = (part, method, json) => () => request(pathOf("streams", name, ...part), { method, json: json?.() }).then(refresh);
  return el("article", { class: "card entry", "aria-label": name },
    el("div", { class: "row" }, el("h2", {}, name), el("span", { class: "badge" }, "Not running")),
    el("p", { class: "problem" }, sentence(problem)),
    session.admin && el("div", { class: "row" },
      policy, button("Start", send(["policy"], "PUT", () => ({ policy: policy.value }))), button("Remove", send([], "DELETE"), "quiet")));
}

function firstSteps({ playlists, profiles }, hasStreams, discovers, add) {
  if (discovers) return !hasStreams && empty("Nobody is broadcasting.");
  const hasSource = hasStreams || playlists.length > 0;
  if (hasSource && profiles.length) return !hasStreams && empty("Nobody is watching. A channel shows here once it is played.");
  return el("section", { class: "card steps" },
    el("h2", {}, "First steps"),
    el("ol", {},
      el("li", { class: hasSource && "done" }, "Say what to filter: ",
        el("a", { href: "#/playlists/new" }, "a TV provider’s playlist"), " or ", button("a first stream", add, "link"), "."),
      el("li", { class: profiles.length > 0 && "done" }, el("a", { href: "#/profiles/new" }, "Make a first profile"), " for somebody who watches."),
      el("li", {}, "Copy that profile’s address into their player.")));
}

export async function streamsPage(signal) {
  const settings = session.admin && (await api("settings", { signal, prompt: true }));
  const cards = new Map(), grid = el("div", { class: "streams" }), intro = el("div", { class: "stack" });
  const stopped = el("div", { class: "streams" });
  const note = el("p", { class: "soft" }, "A preview shows what viewers without a profile get, some seconds after the words below it.");
  let latest, drawn;
  const refresh = () => reload();
  const add = () => addStream(latest.policies, async name => { await refresh(); cards.get(name)?.node.scrollIntoView({ block: "nearest" }); });

  function draw(list) {
    if (!list) return cards.forEach(card => card.markStale());
    const { streams, policies } = (latest = list);
    note.hidden = !streams.length;
    for (const [name, card] of cards) {
      if (!streams.some(stream => stream.name === name)) { card.remove(); cards.delete(name); }
    }
    for (const stream of streams) {
      if (!cards.has(stream.name)) {
        const atOnce = streams.length <= PREVIEWS_AT_ONCE && ["connecting", "live"].includes(stream.status.status) && !isChannel(stream);
        cards.set(stream.name, streamCard(stream, atOnce, signal, refresh));
        grid[drawn ? "prepend" : "append"](cards.get(stream.name).node);
      }
      cards.get(stream.name).update(stream, list);
    }
    if (drawn === (drawn = JSON.stringify([list.stopped, policies, streams.length > 0]))) return;
    put(stopped, list.stopped.map(each => stoppedCard(each, policies, refresh)));
    put(intro, settings ? firstSteps(settings, streams.length > 0, list.discovers, add) : !streams.length && empty(list.discovers ? "Nobody is broadcasting." : "There are no streams yet."));
  }

  // A preview of a playlist's channel would keep one of the provider's few connections busy.
  const isChannel = ({ name }) => name.includes(".") && (!settings || settings.playlists.some(each => name.startsWith(`${each.name}.`)));

  const reload = await poll("streams", signal, draw);
  return [
    el("div", { class: "row" }, el("h1", {}, "Streams"), session.admin && button("Add a stream", add, "main")),
    intro, stopped, grid,
    note,
    session.admin && offlinePublishers(signal),
  ];
}

export async function watchPage(signal) {
  const { streams } = await api("streams", { signal, prompt: true });
  const card = ({ name }) => el("article", { class: "card stream", "aria-label": name },
    preview(name, false, signal), el("div", { class: "stack" }, el("h2", {}, name)));
  return [el("h1", {}, "Watch"), el("div", { class: "streams" }, streams.length ? streams.map(card) : empty("There is nothing to watch here."))];
}
