// Dialogs and their fields. A field's `name` is the key that the API knows it by, which people are never shown.
import { el, put } from "./dom.js";
import { sentence } from "./notices.js";

export const button = (text, onclick, kind) => el("button", { type: "button", onclick, class: kind }, text);

export function field(label, control, hint) {
  return el("div", { class: "field" }, el("label", { class: "field" }, el("span", {}, label), control), hint && el("p", { class: "soft" }, hint));
}

export const input = (name, value, attributes) =>
  Object.assign(el("input", { name, autocapitalize: "off", autocomplete: "off", ...attributes }), { value: value ?? "" });

// `options` is a list of names, or maps each value to its words.
export function select(name, options, value, attributes) {
  const pairs = Array.isArray(options) ? options.map(each => [each, each]) : Object.entries(options);
  return el("select", { name, ...attributes }, pairs.map(([each, words]) => el("option", { value: each, selected: each === value }, words)));
}

// Check boxes for `options`, which maps each value to its words. A chosen value that is no option is kept.
export function checks(legend, options, chosen, name) {
  const pairs = [...Object.entries(options), ...chosen.filter(each => !Object.hasOwn(options, each)).map(each => [each, each])];
  const boxes = pairs.map(([value]) => el("input", { type: "checkbox", value, checked: chosen.includes(value) }));
  const node = el("fieldset", { class: "checks", name }, el("legend", {}, legend), pairs.map(([, words], n) => el("label", {}, boxes[n], words)));
  return { node, values: () => boxes.filter(box => box.checked).map(box => box.value) };
}

export function lines(name, values, placeholder) {
  const node = el("textarea", { name, rows: 2, placeholder }, (values ?? []).join("\n"));
  return { node, values: () => node.value.split("\n").map(line => line.trim()).filter(Boolean) };
}

// The API's messages start with the key at fault, and may name others between backticks.
function inWords(message, form) {
  const labelOf = key => {
    const control = form.querySelector(`[name="${CSS.escape(key)}"]`);
    return (control?.querySelector("legend") ?? control?.closest("label")?.firstChild)?.textContent;
  };
  const [, key, rest] = message.match(/^(?:(\w+): (?:\w+: )*)?(.*)$/s);
  const text = rest.replace(/(?:the )?`(\w+)`(?: key)?/g, (_, name) => `“${labelOf(name) ?? name}”`);
  return sentence(key && labelOf(key) ? `${labelOf(key)}: ${text}` : text);
}

// Opens a dialog, which closes once `save` has succeeded, and goes with its page.
export function openDialog(title, fields, save, verb = "Save") {
  const problem = el("p", { class: "problem", role: "alert" }), submit = el("button", { class: "main" }, verb);
  const form = el("form", { class: "card", onsubmit }, el("h2", {}, title), fields, problem,
    el("div", { class: "row" }, submit, button("Cancel", () => dialog.close())));
  const dialog = el("dialog", { "aria-label": title, onclose: () => dialog.remove() }, form);

  async function onsubmit(event) {
    event.preventDefault();
    Object.assign(submit, { disabled: true, textContent: "Saving…" });
    try {
      await save(Object.fromEntries(new FormData(form).entries().map(([name, value]) => [name, name === "password" ? value : value.trim()])));
      dialog.close();
    } catch (error) {
      put(problem, inWords(error.message, form));
      problem.scrollIntoView({ block: "nearest" });
    }
    Object.assign(submit, { disabled: false, textContent: verb });
  }
  document.querySelector("main").append(dialog);
  dialog.showModal();
}
