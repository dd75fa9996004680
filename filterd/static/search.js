// The Search page: by words, by upload, by a shot that was found, and by sketch.
import { api, withToken } from "./api.js";
import { sketchPad } from "./canvas.js";
import { tell } from "./notices.js";
import { card, duration, el, empty, moment, position, put } from "./dom.js";

const MAX_UPLOAD_MB = 64;

function isOnScreen(node) {
  const { top, bottom } = node.getBoundingClientRect();
  return top >= 0 && bottom <= innerHeight - 100;
}

export async function searchPage(pageSignal) {
  const title = el("h2", { tabindex: -1 }), note = el("p", { class: "soft", role: "status" });
  const grid = el("div", { class: "shots" });
  const results = el("section", { class: "card results" }, el("div", { class: "row" }, title, note), grid);
  let running = new AbortController();

  // A newer search cancels an older one, whose results might otherwise arrive last.
  async function find(heading, path, options, nothing = "No shots are in the archive yet.") {
    running.abort();
    const signal = AbortSignal.any([pageSignal, (running = new AbortController()).signal]);
    put(note, "Searching…");
    const found = await api(path, { signal, ...options }).finally(() => signal.aborted || put(note));
    put(title, heading);
    put(note, found.compared && `of ${found.compared.toLocaleString()} shots`, found.branches?.length && ` in ${found.branches.join(", ")}`);
    put(grid, found.shots.length ? found.shots.map(tile) : empty(nothing));
    return found;
  }

  // On a phone the results lie below the screen.
  async function findAndShow(...search) {
    const finding = find(...search);
    if (!isOnScreen(note)) results.scrollIntoView();
    await finding;
    if (!isOnScreen(title)) results.scrollIntoView();
    title.focus({ preventScroll: true });
  }

  function tile(shot) {
    const similar = () => findAndShow("Nearest to that shot", `shots/${shot.id}/similar`);
    return el("article", { class: "shot" },
      shot.picture
        ? el("img", { src: withToken(`v1/shots/${shot.id}/picture`), alt: `A shot of ${shot.genre}` })
        : el("p", { class: "soft" }, "No picture is kept"),
      el("h3", { title: shot.stream }, shot.stream.split("/").at(-1)),
      el("p", { class: "soft" }, shot.file ? `from ${position(shot.start)}` : moment(shot.time)),
      el("p", { class: "soft", title: shot.path.join(" › ") }, `${shot.genre} · ${duration(shot.end - shot.start)}`),
      el("button", { onclick: similar }, "More like this"));
  }

  async function upload({ target }) {
    const [file] = target.files;
    target.value = ""; // or choosing the same file again would be no change
    if (file?.size > MAX_UPLOAD_MB << 20) tell(`${file.name} is larger than the limit of ${MAX_UPLOAD_MB} MB. Choose a shorter clip.`);
    else if (file) await findAndShow(`Nearest to ${file.name}`, "search/example", { method: "POST", body: file });
  }
  const words = el("input", { type: "search", required: true, maxlength: 200, placeholder: "a dog on a beach", "aria-label": "What the shot shows" });
  async function byWords(event) {
    event.preventDefault();
    await findAndShow(`Nearest to “${words.value}”`, "search/text", { method: "POST", json: { text: words.value } }, "No shot can be found by words yet.");
  }
  // The canvas must stay under the finger.
  async function bySketch(json) {
    const { shots, tone } = await find("Nearest to the sketch", "search/sketch", { method: "POST", json });
    if (!isOnScreen(title)) tell(shots.length ? "The nearest shots are below." : "No shot can be found by a sketch yet.");
    return tone;
  }

  await find("Latest shots", "shots");
  return [
    el("h1", {}, "Search"),
    el("div", { class: "search" },
      el("div", { class: "stack" },
        card("By words", el("form", { class: "row", onsubmit: byWords }, words, el("button", {}, "Find"))),
        card("By example", el("input", { type: "file", accept: "video/*,image/*", "aria-label": "A clip or a picture", onchange: upload })),
        card("By sketch", sketchPad(bySketch))),
      results),
  ];
}
