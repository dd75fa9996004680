// The Policies page, with the topics that are described in words.
import { duration, el, facts, put } from "./dom.js";
import { editing, entryCard, nameField } from "./entries.js";
import { button, checks, field, input, lines, openDialog, select } from "./forms.js";
import { CATEGORIES, describeRule, genreOptions, rulesEditor, topicOptions, wordFor } from "./rules.js";

const SENSITIVITIES = { "": "As usual", low: "Low: fewer mistakes", normal: "Normal", high: "High: blocks more" };
const PROFANITY = "list:profanity";
const ownZone = () => Intl.DateTimeFormat().resolvedOptions().timeZone;

function editPolicy(editor, entry) {
  const { settings } = editor, values = { block: ["explicit"], rules: [], mute: [], ...entry?.values };
  const chosen = prefix => values.block.map(word => word.replace(/^(genre|topic):.*/i, all => all.toLowerCase()))
    .filter(word => (word.match(/^(genre|topic):/)?.[0] ?? "") === prefix);
  const blocked = [
    checks("Always block", { ...Object.fromEntries(chosen("").map(word => [word, wordFor(word)])), ...CATEGORIES }, chosen(""), "block"),
    checks("These topics", topicOptions(settings), chosen("topic:")),
    checks("These genres", genreOptions(settings), chosen("genre:")),
  ];
  const swearing = checks("Mute", { [PROFANITY]: "Swearing and slurs, in English" }, values.mute.filter(word => word === PROFANITY));
  const muted = lines("mute", values.mute.filter(word => word !== PROFANITY), "darn\nshut up");
  const rules = rulesEditor(values.rules, settings);
  // A server's clock is often set to UTC. Hours that already follow it go on doing so.
  const zone = values.timezone ?? (values.rules.length ? "" : ownZone());
  openDialog(entry ? `Edit ${entry.name}` : "Add a policy", [
    nameField(entry, "children"),
    blocked.map(each => each.node),
    swearing.node,
    field("Other words to mute", muted.node, "One word or phrase on each line. Muting delays a stream by 7 s, and at first downloads 290 MB."),
    rules.node,
    field("Minutes a day", input("allowance_min", values.allowance_min, { type: "number", min: 0, max: 1440, step: "any", placeholder: "No limit" }),
      "For each profile that has this policy."),
    el("div", { class: "halves" },
      field("Sensitivity", select("sensitivity", SENSITIVITIES, values.sensitivity ?? "")),
      field("Time zone", input("timezone", zone, { placeholder: "The machine’s" }))),
  ], ({ name, allowance_min, sensitivity, timezone }) => editor.save("policies", entry?.name ?? name, {
    block: blocked.flatMap(each => each.values()), rules: rules.values(), mute: [...swearing.values(), ...muted.values()],
    allowance_min: allowance_min ? Number(allowance_min) : null, sensitivity: sensitivity || null, timezone: timezone || null,
  }, !entry));
}

function editTopic(editor, entry) {
  const describe = lines("describe", entry?.values.describe, "a spider\na snake"), unlike = lines("unlike", entry?.values.unlike, "a rope");
  openDialog(entry ? `Edit ${entry.name}` : "Describe a topic", [
    nameField(entry, "crawlies"),
    field("What it looks like", describe.node, "One description on each line. The first topic of your own downloads 1.2 GB, and its policies show nothing until then."),
    field("What must not count", unlike.node),
  ], ({ name }) => editor.save("topics", entry?.name ?? name.toLowerCase(), { describe: describe.values(), unlike: unlike.values() }, !entry));
}

const actions = (editor, section, entry, edit) =>
  el("div", { class: "row" }, button("Edit", () => edit(editor, entry)), editor.dropButton(section, entry));

function policyCard(entry, editor) {
  const { block, mute, rules, allowance_min } = entry.values;
  return entryCard(entry, null,
    !entry.problem && facts({
      "Blocks": block.map(wordFor).join(", ") || "nothing",
      "Mutes": mute.map(word => (word === PROFANITY ? "swearing" : `“${word}”`)).join(", "),
      "Hours": rules.length && rules.map(rule => el("p", {}, describeRule(rule))),
      "Each day": allowance_min !== null && duration(60 * allowance_min),
    }),
    actions(editor, "policies", entry, editPolicy));
}

const topicCard = (entry, editor) => entryCard(entry, null,
  facts({ Like: entry.values.describe?.join(", "), Unlike: entry.values.unlike?.join(", ") }), actions(editor, "topics", entry, editTopic));

export async function policiesPage(signal) {
  const [policies, topics] = [0, 1].map(() => el("div", { class: "streams" }));
  const editor = await editing(signal, (settings, editor) => {
    put(policies, settings.policies.map(entry => policyCard(entry, editor)));
    put(topics, settings.topics.map(entry => topicCard(entry, editor)));
  });
  return [
    el("div", { class: "row" }, el("h1", {}, "Policies"), button("Add a policy", () => editPolicy(editor), "main")),
    policies,
    el("div", { class: "row" }, el("h2", {}, "Topics of your own"), button("Describe a topic", () => editTopic(editor))),
    topics,
  ];
}
