// The Profiles page: what each person watches and for how long, their addresses, and an adult's power over their time.
import { api, pathOf, request } from "./api.js";
import { duration, el, empty, facts, put } from "./dom.js";
import { editing, entryCard, nameField, openIfAsked, policyNames } from "./entries.js";
import { button, checks, field, lines, openDialog, select } from "./forms.js";
import { tell } from "./notices.js";
import { poll } from "./polling.js";
import { shares } from "./timeline.js";

const STATES = {
  watching: ["allow", "Watching"], idle: ["quiet", "Not watching"],
  paused: ["block", "Paused"], time_up: ["block", "Time is up"], curfew: ["block", "Not now"],
};
const MORE = { 900: "15 min", 1800: "30 min", 3600: "1 hour" };
const ON_THIS_MACHINE = ["localhost", "127.0.0.1", "[::1]"];
const named = names => Object.fromEntries(names.map(name => [name, name]));

// Null stands for all, now and later, and a list for those alone.
function limit(label, name, chosen, ...parts) {
  const kind = select(name, { all: "All", some: "Only those that I choose" }, chosen ? "some" : "all", { onchange: show });
  const detail = el("div", { class: "stack" }, parts);
  function show() { detail.hidden = kind.value === "all"; }
  show();
  return { node: [field(label, kind), detail], of: values => (kind.value === "all" ? null : values) };
}

async function editProfile(editor, entry) {
  const { settings } = editor, values = entry?.values ?? {};
  const playlistNames = settings.playlists.map(each => each.name);
  const own = (await api("streams")).streams.map(each => each.name).filter(name => !playlistNames.includes(name.split(".")[0]) || !name.includes("."));
  const streams = checks("These streams", named(own), values.streams ?? []);
  const playlists = checks("These playlists", named(playlistNames), values.playlists ?? []);
  const groups = checks("These groups", named(settings.playlists.flatMap(each => each.offered_groups ?? [])), values.groups ?? []);
  const channels = lines("names", values.channels, "One name on each line");
  const byStream = limit("Streams", "streams", values.streams, streams.node);
  const byPlaylist = limit("Playlists", "playlists", values.playlists, playlists.node);
  const byChannel = limit("Channels", "channels", values.groups ?? values.channels, groups.node, field("And these channels", channels.node));
  openDialog(entry ? `Edit ${entry.name}` : "Add a profile", [
    nameField(entry, "Ana"),
    field("Policy", select("policy", policyNames(settings), values.policy), "It comes on top of each stream’s own."),
    byStream.node, byPlaylist.node, byChannel.node,
  ], ({ name, policy }) => editor.save("profiles", entry?.name ?? name, {
    policy, streams: byStream.of(streams.values()), playlists: byPlaylist.of(playlists.values()),
    groups: byChannel.of(groups.values()), channels: byChannel.of(channels.values()),
  }, !entry));
}

function copyable(label, address) {
  const box = el("input", { readonly: true, value: address, onfocus: () => box.select() });
  // The newer clipboard is closed to pages that come over plain HTTP, as this one mostly does.
  const copy = () => { box.select(); tell(document.execCommand("copy") ? "Copied." : "Select the address, and copy it."); };
  return el("div", { class: "copyable" }, field(label, box), button("Copy", copy));
}

function addresses({ token, offered_playlists }) {
  const query = new URLSearchParams({ token }), here = new URL(".", location);
  return [
    offered_playlists.map(name => copyable(`Playlist ${name}`, `${here}live/${encodeURIComponent(name)}.m3u?${query}`)),
    copyable("Page with their streams", `${here}#${query}`),
  ];
}

function week(days) {
  const recent = Object.entries(days).filter(([, genres]) => Object.keys(genres).length).slice(-7).reverse();
  const dayName = day => new Date(`${day}T12:00`).toLocaleDateString([], { weekday: "long", month: "short", day: "numeric" });
  const totals = genres => Object.entries(genres).map(([name, seconds]) => ({ kind: "genre", name, seconds }));
  return recent.length ? recent.map(([day, genres]) => el("div", { class: "day" }, el("h3", {}, dayName(day)), shares(totals(genres)))) : empty("Nothing yet.");
}

function profileCard(entry, editor, refresh) {
  const send = (part, method, json) => request(pathOf("profiles", entry.name, part), { method, json, prompt: true }).then(refresh);
  const [badge, now, today] = [0, 1, 2].map(() => el("span", {})), days = el("div", { class: "stack" });
  const pause = button("Pause", () => send("pause", "POST"), "danger"), resume = button("Resume", () => send("pause", "DELETE"));
  const more = select("more", MORE, "900", { "aria-label": "How much more time" });
  const renew = () => confirm(`${entry.name}’s players will need the new address. Go on?`) && send("token", "DELETE").then(editor.reload);
  const node = entryCard(entry, badge,
    !entry.problem && [
      facts({ Now: now, Today: today, Policy: entry.values.policy }),
      el("div", { class: "row" }, pause, resume,
        el("div", { class: "row" }, button("Give more time", () => send("time", "POST", { duration_s: Number(more.value) })), more)),
      addresses(entry),
      el("details", {}, el("summary", {}, "Time watched"), days),
    ],
    el("div", { class: "row" },
      button("Edit", () => editProfile(editor, entry)),
      entry.token && !entry.token_in_file && button("New address", renew, "quiet"),
      editor.dropButton("profiles", entry)));

  function update(state) {
    const [kind, words] = STATES[state?.state] ?? ["", "Unknown"];
    Object.assign(badge, { className: `badge ${kind}`, textContent: words });
    [pause.hidden, resume.hidden] = [state?.state === "paused", state?.state !== "paused"];
    if (!state) return void (now.textContent = today.textContent = "–");
    const watching = state.watching.map(stream => stream + (state.slates[stream] ? ` (${state.slates[stream]})` : ""));
    now.textContent = state.state === "paused" ? "Paused by you" : state.says ?? (watching.join(", ") || "–");
    today.textContent = `${state.watched_s ? duration(state.watched_s) : "Nothing"} watched${state.left_s === null ? "" : `, ${duration(state.left_s)} left`}`;
    put(days, week(state.days));
  }
  return { name: entry.name, node, update };
}

export async function profilesPage(signal, argument) {
  const grid = el("div", { class: "streams" });
  let cards = [], states = null;
  const update = () => cards.forEach(card => card.update(states?.find(state => state.profile === card.name)));
  const refresh = await poll("profiles", signal, answer => { states = answer?.profiles; update(); });
  const editor = await editing(signal, (settings, editor) => {
    cards = settings.profiles.map(entry => profileCard(entry, editor, refresh));
    put(grid, cards.length ? cards.map(card => card.node) : empty("Give each person a profile, with a policy and an address of their own."));
    update();
  });
  openIfAsked(argument, () => editProfile(editor));
  return [
    el("div", { class: "row" }, el("h1", {}, "Profiles"), button("Add a profile", () => editProfile(editor), "main")),
    grid,
    ON_THIS_MACHINE.includes(location.hostname) && el("p", { class: "soft" },
      "These addresses work only on this machine. For others, start filterd with “--listen 0.0.0.0:9580”, and open this page by the machine’s name."),
  ];
}
