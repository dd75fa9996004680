// What the pages of policies, topics, profiles and playlists share: where an entry comes from, and how it is changed.
import { api, pathOf, request } from "./api.js";
import { el } from "./dom.js";
import { button, field, input } from "./forms.js";

const ORIGINS = { "file": "From the configuration file", "built in": "Built in" };

// `draw` is given all the settings, at once and after each change.
export async function editing(signal, draw) {
  const editor = {
    async reload() { draw((editor.settings = await api("settings", { signal })), editor); },

    async save(section, name, json, isNew) {
      if (isNew && editor.settings[section].some(entry => entry.name === name)) throw new Error("name: this one is taken");
      await request(pathOf("settings", section, name), { method: "PUT", json });
      await editor.reload();
      if (isNew) document.querySelector(`[aria-label="${CSS.escape(name)}"]`)?.scrollIntoView({ block: "nearest" });
    },

    // An entry that is not the dashboard's own can only be put back as it was.
    dropButton(section, { name, origin, edited }) {
      const own = origin === "dashboard";
      const drop = () => confirm(own ? `Delete ${name}?` : `Undo your changes to ${name}?`)
        && request(pathOf("settings", section, name), { method: "DELETE" }).then(editor.reload);
      return edited && button(own ? "Delete" : "Undo my changes", drop, "quiet");
    },
  };
  await editor.reload();
  return editor;
}

// A page's address may end in "new". That is then taken off, so that a reload does not open the dialog again.
export function openIfAsked(argument, open) {
  if (argument !== "new") return;
  history.replaceState(null, "", location.hash.replace(/\/new$/, ""));
  setTimeout(open);
}

export const nameField = (entry, placeholder) =>
  !entry && field("Name", input("name", "", { required: true, placeholder, pattern: ".*[^.\\s].*" }));

export const policyNames = settings => settings.policies.filter(entry => !entry.problem).map(entry => entry.name);

export function entryCard({ name, origin, edited, problem }, badge, ...children) {
  return el("article", { class: "card entry", "aria-label": name },
    el("div", { class: "row" }, el("h2", {}, name), badge),
    ORIGINS[origin] && el("p", { class: "soft" }, ORIGINS[origin], edited && ", and changed here"),
    problem && el("p", { class: "problem" }, `This is not in use: ${problem.replace(/^\w+: /, "")}.`),
    children);
}
