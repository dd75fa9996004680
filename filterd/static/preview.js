// A stream's gated output, through hls.js or the browser's own player. While it is not shown, the daemon gates nothing for it.
import { session } from "./api.js";
import { el, put } from "./dom.js";

const RETRY_MS = 3000;
let loading;

// filterd may have been installed without hls.js.
const loadHls = () => (loading ??= import("./hls.light.min.js").then(() => window.Hls, () => null));

export function preview(name, atOnce, signal) {
  const box = el("div", { class: "preview" });
  const video = el("video", { controls: true, playsinline: true, autoplay: true, "aria-label": `${name}, gated` });
  const address = `live/${encodeURIComponent(name)}/index.m3u8?${new URLSearchParams({ token: session.videoToken })}`;
  let Hls, player, retry;
  video.muted = true;

  function follow() {
    player = player?.destroy();
    video.removeAttribute("src");
    video.load();
    if (signal.aborted || document.hidden) return;
    if (!Hls) return void (video.src = address);
    player = new Hls({ enableWorker: false });
    player.on(Hls.Events.ERROR, (_, { fatal }) => fatal && followSoon());
    player.loadSource(address);
    player.attachMedia(video);
  }

  function followSoon() {
    clearTimeout(retry);
    retry = setTimeout(follow, RETRY_MS);
  }

  async function play() {
    if (!video.canPlayType("application/vnd.apple.mpegurl") && !(Hls = await loadHls())?.isSupported()) {
      return put(box, el("p", {}, "This browser cannot play the video.", el("br", {}), el("a", { href: address }, "Open it in a player")));
    }
    put(box, video);
    video.addEventListener("error", followSoon, { signal });
    document.addEventListener("visibilitychange", follow, { signal });
    signal.addEventListener("abort", follow);
    follow();
  }

  if (atOnce) play();
  else put(box, el("button", { onclick: play }, "Watch"));
  return box;
}
