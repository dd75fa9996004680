// The proxy's part of History: its blocks by user and host, and the hosts that are let through for a while.
import { api, pathOf } from "./api.js";
import { card, el, moment, put, table } from "./dom.js";
import { button, field, input, openDialog, select } from "./forms.js";

const LENGTHS = { 900: "15 min", 3600: "1 hour", 28800: "8 hours", 604800: "1 week" };

// `hosts` is null if no proxy is served. `choose` narrows the page to a user or a host.
export function proxyCard(counts, hosts, choose) {
  const allowed = el("div", { class: "stack" });
  const send = (host, method, json) => api(pathOf("proxy", "hosts", host), { method, json }).then(answer => draw(answer.hosts));
  const allow = host => openDialog("Allow a host", [
    field("Host", input("host", host, { required: true, placeholder: "video.example.org" }), "All from it and its subdomains passes unchecked, for everyone."),
    field("For", select("length", LENGTHS, "3600")),
  ], ({ host, length }) => send(host, "PUT", { duration_s: Number(length) }), "Allow");

  function draw(all) {
    put(allowed, all.length && table(all, {
      "Allowed host": each => each.host,
      Until: each => moment(each.until),
      "": each => button("End", () => send(each.host, "DELETE")),
    }));
  }

  draw(hosts ?? []);
  return card("Web proxy",
    counts.length ? table(counts, {
      User: each => button(each.user, () => choose("user", each.user), "link"),
      Host: each => button(each.host, () => choose("host", each.host), "link"),
      Blocks: each => String(each.count),
      "": each => hosts && button("Allow…", () => allow(each.host)),
    }) : el("p", { class: "soft" }, "The proxy blocked nothing in this period."),
    allowed,
    hosts && el("div", { class: "row" }, button("Allow a host", () => allow(""))));
}
