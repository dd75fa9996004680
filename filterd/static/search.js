// The Search page: by words, by upload, by a shot that was found, and by sketch.
import { api, withToken } from "./api.js";
import { sketchPad } from "./canvas.js";
import { card, duration, el, empty, moment, position, put } from "./dom.js";

export async function searchPage(pageSignal) {
  const title = el("h2", { tabindex: -1 }), note = el("p", { class: "soft", role: "status" });
  const grid = el("div", { class: "shots" });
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

  function tile(shot) {
    const similar = () => find("Nearest to that shot", `shots/${shot.id}/similar`).then(() => title.focus());
    return el("article", { class: "shot" },
      shot.picture
        ? el("img", { src: withToken(`v1/shots/${shot.id}/picture`), alt: `A shot of ${shot.genre}` })
        : el("p", { class: "soft" }, "No picture is kept"),
      el("h3", { title: shot.stream }, shot.stream.split("/").at(-1)),
      el("p", { class: "soft" }, shot.file ? `from ${position(shot.start)}` : moment(shot.time)),
      el("p", { class: "soft", title: shot.path.join(" › ") }, `${shot.genre} · ${duration(shot.end - shot.start)}`),
      el("button", { onclick: similar }, "More like this"));
  }

  async function upload({ target: { files: [file] } }) {
    if (file) await find(`Nearest to ${file.name}`, "search/example", { method: "POST", body: file }).then(() => title.focus());
  }
  const words = el("input", { type: "search", required: true, maxlength: 200, placeholder: "a dog on a beach", "aria-label": "What the shot shows" });
  async function byWords(event) {
    event.preventDefault();
    await find(`Nearest to “${words.value}”`, "search/text", { method: "POST", json: { text: words.value } }, "No shot can be found by words yet.");
    title.focus();
  }
  const bySketch = async json => (await find("Nearest to the sketch", "search/sketch", { method: "POST", json })).tone;

  await find("Latest shots", "shots");
  return [
    el("h1", {}, "Search"),
    el("div", { class: "search" },
      el("div", { class: "stack" },
        card("By words", el("form", { class: "row", onsubmit: byWords }, words, el("button", {}, "Find"))),
        card("By example", el("input", { type: "file", accept: "video/*,image/*", "aria-label": "A clip or a picture", onchange: upload })),
        card("By sketch", sketchPad(bySketch))),
      el("section", { class: "card" }, el("div", { class: "row" }, title, note), grid)),
  ];
}
