// Builds elements. Strings always become text, never markup.

export function el(tag, attributes, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

export function put(parent, ...children) {
  parent.replaceChildren();
  fill(parent, {}, children);
}

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(node.style, value);
    else if (value !== false && value != null) node.setAttribute(name, value === true ? "" : value);
  }
  for (const child of children.flat(Infinity)) if (child) node.append(child);
  return node;
}

export const card = (title, ...children) => el("section", { class: "card" }, el("h2", {}, title), children);
export const empty = text => el("p", { class: "empty" }, text);
export const facts = pairs =>
  el("dl", {}, Object.entries(pairs).map(([name, value]) => value && [el("dt", {}, name), el("dd", {}, value)]));

// `columns` maps each heading to a function of a row.
export function table(rows, columns) {
  const headings = Object.keys(columns).map(heading => el("th", { scope: "col" }, heading));
  const row = each => el("tr", {}, Object.values(columns).map(cell => el("td", {}, cell(each))));
  return el("table", {}, el("thead", {}, el("tr", {}, headings)), el("tbody", {}, rows.map(row)));
}

export function duration(seconds) {
  if (seconds < 59.5) return `${seconds.toFixed(seconds < 10 ? 1 : 0)}\xa0s`;
  const minutes = Math.round(seconds / 60);
  return minutes < 60 ? `${minutes}\xa0min` : `${Math.floor(minutes / 60)}\xa0h ${minutes % 60}\xa0min`;
}

export function position(seconds) {
  const tenths = Math.round(seconds * 10), hours = Math.floor(tenths / 36000);
  const minutes = String(Math.floor(tenths / 600) % 60), rest = ((tenths % 600) / 10).toFixed(1).padStart(4, "0");
  return hours ? `${hours}:${minutes.padStart(2, "0")}:${rest}` : `${minutes}:${rest}`;
}

const MOMENT = new Intl.DateTimeFormat([], { month: "short", day: "numeric", hour: "numeric", minute: "2-digit", second: "2-digit" });
export const moment = time => MOMENT.format(new Date(time));
