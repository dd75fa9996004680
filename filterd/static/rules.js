// The words of a policy, and the editor of its hours.
import { el } from "./dom.js";
import { button, checks, field, input, select } from "./forms.js";

export const CATEGORIES = { explicit: "Nudity", revealing: "Bare chests and bellies" };
const DAYS = { mon: "Mon", tue: "Tue", wed: "Wed", thu: "Thu", fri: "Fri", sat: "Sat", sun: "Sun" };
const KINDS = { nothing: "Allow nothing", only: "Allow only some genres", block: "Block some things" };
const OTHER_WORDS = { "genre:commercial": "adverts", "genre:other": "all other kinds", FACE_FEMALE: "women’s faces", FACE_MALE: "men’s faces" };
const BEDTIME = { days: ["sun", "mon", "tue", "wed", "thu"], from: "20:30", to: "07:00", block: [], allow_only: [] };

export const wordFor = name => CATEGORIES[name]?.toLowerCase() ?? OTHER_WORDS[name] ?? name.replace(/^(genre|topic):/, "");
const options = (prefix, names) => Object.fromEntries(names.map(name => [prefix + name, wordFor(prefix + name)]));
export const genreOptions = settings => options("genre:", settings.genres);
export const topicOptions = settings => options("topic:", [...settings.built_in_topics, ...settings.topics.map(each => each.name)]);
const kindOf = rule => (rule.allow_only ? (rule.allow_only.length ? "only" : "nothing") : "block");

export function describeRule(rule) {
  const days = rule.days.length === 7 ? "Every day" : rule.days.map(day => DAYS[day]).join(", ");
  const what = { nothing: () => "nothing is allowed", only: () => `only ${rule.allow_only.map(wordFor).join(", ")}`, block: () => `no ${rule.block.map(wordFor).join(", ")}` };
  return `${days}${rule.from === rule.to ? "" : `, ${rule.from} to ${rule.to}`}: ${what[kindOf(rule)]()}`;
}

function ruleEditor(rule, settings, remove) {
  const days = checks("Days", DAYS, rule.days), [from, to] = [rule.from, rule.to].map(time => input(null, time, { type: "time", required: true }));
  const allowed = checks("Allowed", genreOptions(settings), rule.allow_only ?? []);
  const blocked = checks("Blocked", { ...genreOptions(settings), ...topicOptions(settings) }, rule.block);
  const kind = select(null, KINDS, kindOf(rule), { onchange: show });
  function show() { [allowed.node.hidden, blocked.node.hidden] = [kind.value !== "only", kind.value !== "block"]; }
  show();

  function value() {
    const listed = { nothing: [], only: allowed.values(), block: blocked.values() }[kind.value];
    if (!days.values().length) throw new Error("rules: choose at least one day");
    if (kind.value !== "nothing" && !listed.length) throw new Error(`rules: choose what to ${kind.value === "only" ? "allow" : "block"}`);
    if (from.value === to.value && from.value !== "00:00") throw new Error("rules: for the whole day, set both times to midnight");
    return { days: days.values(), from: from.value, to: to.value, [kind.value === "block" ? "block" : "allow_only"]: listed };
  }
  const node = el("div", { class: "rule" }, field("In these hours", kind), allowed.node, blocked.node, days.node,
    el("div", { class: "halves" }, field("From", from), field("Until", to)), button("Remove these hours", remove, "quiet"));
  return { node, value };
}

export function rulesEditor(rules, settings) {
  const editors = new Set(), list = el("div", { class: "stack" });
  function add(rule) {
    const editor = ruleEditor(rule, settings, () => { editors.delete(editor); editor.node.remove(); });
    editors.add(editor);
    list.append(editor.node);
  }
  rules.forEach(add);
  const node = el("fieldset", { class: "stack", name: "rules" }, el("legend", {}, "Hours"), list, button("Add hours", () => add(BEDTIME)));
  return { node, values: () => [...editors].map(editor => editor.value()) };
}
