// A stream's gated output, in the browser's own HLS player. While it is not shown, the daemon gates nothing for it.
import { withToken } from "./api.js";
import { el, put } from "./dom.js";

const RETRY_MS = 3000;

export function preview(name, atOnce, signal) {
  const box = el("div", { class: "preview" });
  const video = el("video", { controls: true, playsinline: true, autoplay: true, "aria-label": `${name}, gated` });
  const address = withToken(`live/${encodeURIComponent(name)}/index.m3u8`);
  video.muted = true;

  function follow() {
    if (signal.aborted || document.hidden) {
      video.removeAttribute("src");
      video.load();
    } else video.src = address;
  }

  function play() {
    put(box, video);
    video.addEventListener("error", () => setTimeout(follow, RETRY_MS), { signal });
    document.addEventListener("visibilitychange", follow, { signal });
    signal.addEventListener("abort", follow);
    follow();
  }

  if (!video.canPlayType("application/vnd.apple.mpegurl")) {
    put(box, el("p", {}, "This browser cannot play HLS.", el("br", {}), el("a", { href: address }, "Open it in a player")));
  } else if (atOnce) play();
  else put(box, el("button", { onclick: play }, "Watch"));
  return box;
}
