// Signs in, and shows the page that the address names. A page stops its work when its `signal` is aborted.
import { Refusal, request, session } from "./api.js";
import { el, empty, put } from "./dom.js";
import { historyPage } from "./history.js";
import { searchPage } from "./search.js";
import { streamsPage } from "./streams.js";
import { whyPage } from "./why.js";

const PAGES = new Map(Object.entries({ streams: streamsPage, history: historyPage, why: whyPage, search: searchPage }));
const [main, nav, leave, notice] = ["main", "nav", "#leave", "#notice"].map(name => document.querySelector(name));
let shown = new AbortController();
let noticeTimer;

function tell(text) {
  notice.textContent = text;
  notice.hidden = false;
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => (notice.hidden = true), 6000);
}

const admitted = path =>
  request(path, { query: { limit: 1 } }).then(() => true, refusal => refusal.status !== 401);

async function signIn(token) {
  session.token = token;
  if (token && !(/^[!-~]+$/.test(token) && (await admitted("streams")))) {
    session.token = null;
    tell("That is not a token of this filterd.");
  }
  session.admin = Boolean(session.token) && (await admitted("shots"));
  return show();
}

function signInForm() {
  const token = el("input", { type: "password", autocomplete: "off", required: true, autofocus: true });
  const onsubmit = event => { event.preventDefault(); signIn(token.value.trim()); };
  return el("form", { class: "card sign-in", onsubmit },
    el("h1", {}, "Sign in"),
    el("label", { class: "field" }, "Token", token),
    el("p", { class: "soft" },
      "The admin token is http.admin_token in the configuration, or else the file tokens/admin in state_dir. ",
      "The view token shows only the streams."),
    el("button", { class: "main" }, "Sign in"));
}

async function show() {
  shown.abort();
  const { signal } = (shown = new AbortController());
  const [, asked, argument] = location.hash.split("/");
  const name = session.admin && PAGES.has(asked) ? asked : "streams";
  nav.hidden = !session.admin;
  leave.hidden = !session.token;
  for (const link of nav.children) link.ariaCurrent = link.hash === `#/${name === "why" ? "history" : name}` ? "page" : null;
  if (!session.token) return put(main, signInForm());
  const page = await PAGES.get(name)(signal, argument).catch(error => empty(error.message));
  if (signal.aborted) return;
  put(main, page);
  document.title = `${main.querySelector("h1")?.textContent ?? "Error"} · filterd`;
  main.focus({ preventScroll: true });
}

addEventListener("unhandledrejection", event => {
  if (event.reason instanceof Refusal) tell(event.reason.message);
  if (event.reason instanceof Refusal || event.reason?.name === "AbortError") event.preventDefault();
});
addEventListener("hashchange", show);
leave.addEventListener("click", () => signIn(null));

const linked = new URLSearchParams(location.hash.slice(1)).get("token");
if (linked) history.replaceState(null, "", location.pathname);
signIn(linked ?? session.token);
