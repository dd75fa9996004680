// Signs in, and shows the page that the address names. A page stops its work when its `signal` is aborted.
import { api, Refusal, session } from "./api.js";
import { el, empty, put } from "./dom.js";
import { historyPage } from "./history.js";
import { tell, warn } from "./notices.js";
import { playlistsPage } from "./playlists.js";
import { policiesPage } from "./policies.js";
import { profilesPage } from "./profiles.js";
import { reviewPage } from "./review.js";
import { searchPage } from "./search.js";
import { streamsPage, watchPage } from "./streams.js";
import { whyPage } from "./why.js";

const PAGES = new Map(Object.entries({
  streams: streamsPage, profiles: profilesPage, policies: policiesPage, playlists: playlistsPage,
  review: reviewPage, history: historyPage, why: whyPage, search: searchPage,
}));
const RETRY_MS = 2000;
const [main, nav, leave] = ["main", "nav", "#leave"].map(name => document.querySelector(name));
history.scrollRestoration = "manual";
let shown = new AbortController();

function signIn(token) {
  Object.assign(session, { token: /^[!-~]+$/.test(token ?? "") ? token : null, role: null });
  if (token && !session.token) tell("That is not a token of this filterd.");
  return show();
}

session.onRefused = () => {
  tell(session.role ? "This token has been replaced. Sign in with the new one." : "That is not a token of this filterd.");
  signIn(null);
};

function signInForm() {
  const token = el("input", { type: "password", autocomplete: "off", required: true, autofocus: true });
  const onsubmit = event => { event.preventDefault(); signIn(token.value.trim()); };
  return el("form", { class: "card sign-in", onsubmit },
    el("h1", {}, "Sign in"),
    el("label", { class: "field" }, "Token", token),
    el("p", { class: "soft" }, "Run “filterd link” on the machine that runs filterd, and open the link that it prints."),
    el("button", { class: "main" }, "Sign in"));
}

// Nothing is offered until filterd has said whose token this is.
async function pageFor(signal) {
  if (!session.role) {
    const { role, video_token } = await api("session", { signal, prompt: true });
    Object.assign(session, { role, videoToken: video_token });
  }
  const [, asked, argument] = location.hash.split("/");
  const name = session.admin && PAGES.has(asked) ? asked : "streams";
  nav.hidden = !session.admin;
  for (const link of nav.children) link.ariaCurrent = link.hash === `#/${name === "why" ? "history" : name}` ? "page" : null;
  return (session.role === "profile" ? watchPage : PAGES.get(name))(signal, argument);
}

async function show() {
  shown.abort();
  const { signal } = (shown = new AbortController());
  warn([]);
  nav.hidden = !session.admin;
  leave.hidden = !session.token;
  if (!session.token) return put(main, signInForm());
  const page = await pageFor(signal).catch(error => {
    if (error.status !== 0 && !(error.status >= 500)) return empty(error.message);
    setTimeout(() => signal.aborted || show(), RETRY_MS);
    return empty(error.status === 503 ? error.message : "filterd is not answering. Trying again…");
  });
  if (signal.aborted) return;
  put(main, page);
  document.title = `${main.querySelector("h1")?.textContent ?? "Error"} · filterd`;
  scrollTo(0, 0);
  main.focus({ preventScroll: true });
}

function followAddress() {
  const linked = new URLSearchParams(location.hash.slice(1)).get("token");
  if (!linked) return show();
  history.replaceState(null, "", location.pathname);
  return signIn(linked);
}

addEventListener("unhandledrejection", event => {
  if (event.reason instanceof Refusal && event.reason.status !== 401) tell(event.reason.message);
  if (event.reason instanceof Refusal || event.reason?.name === "AbortError") event.preventDefault();
});
addEventListener("hashchange", followAddress);
leave.addEventListener("click", () => { sessionStorage.clear(); signIn(null); });
followAddress();
