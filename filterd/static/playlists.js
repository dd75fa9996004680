// The Playlists page. A provider's address holds its login, so it can be replaced and is never shown.
import { el, empty, facts, put } from "./dom.js";
import { editing, entryCard, nameField, openIfAsked, policyNames } from "./entries.js";
import { button, field, input, lines, openDialog, select } from "./forms.js";
import { sentence } from "./notices.js";

const READING = "it is being read", READING_MS = 1000;
const USUALLY_HIDDEN = ["*adult*", "*xxx*"];

function editPlaylist(editor, entry) {
  const values = entry?.values ?? { max_active: 1, hide_groups: USUALLY_HIDDEN };
  const hidden = lines("hide_groups", values.hide_groups, "One on each line");
  openDialog(entry ? `Edit ${entry.name}` : "Add a playlist", [
    nameField(entry, "tv"),
    field("Address", input("url", "", { required: !entry, inputmode: "url", placeholder: entry ? "Unchanged" : "http://provider.example/get.php?…" }),
      "The M3U address from your provider, login and all."),
    field("Policy", select("policy", policyNames(editor.settings), values.policy), "It applies to everybody."),
    field("Connections", input("max_active", values.max_active, { type: "number", min: 1, max: 100, required: true }),
      "How many channels your subscription plays at once."),
    field("Hidden groups", hidden.node, "A * stands for any letters."),
  ], ({ name, url, policy, max_active }) => editor.save("playlists", entry?.name ?? name, {
    policy, max_active: Number(max_active), hide_groups: hidden.values(),
    // A new address starts afresh, so what this form does not show is sent along.
    ...(url && { url, groups: values.groups ?? null, user_agent: values.user_agent ?? null }),
  }, !entry));
}

function playlistCard(entry, editor) {
  const { values, status } = entry;
  return entryCard(entry, null,
    status && facts({
      Status: sentence(status), Policy: values.policy, Connections: `${values.max_active}`,
      Groups: values.groups?.join(", "), Hidden: values.hide_groups.join(", "),
    }),
    el("div", { class: "row" }, button("Edit", () => editPlaylist(editor, entry)), editor.dropButton("playlists", entry)));
}

export async function playlistsPage(signal, argument) {
  const grid = el("div", { class: "streams" });
  const editor = await editing(signal, ({ playlists }, editor) => {
    put(grid, playlists.length ? playlists.map(entry => playlistCard(entry, editor)) : empty("A playlist brings in a TV provider’s channels."));
    if (playlists.some(entry => entry.status === READING)) setTimeout(editor.reload, READING_MS);
  });
  openIfAsked(argument, () => editPlaylist(editor));
  return [
    el("div", { class: "row" }, el("h1", {}, "Playlists"), button("Add a playlist", () => editPlaylist(editor), "main")),
    grid,
    el("p", { class: "soft" }, "Each person’s address for a playlist is under ", el("a", { href: "#/profiles" }, "Profiles"), "."),
  ];
}
