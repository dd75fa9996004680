"""MediaMTX's own publisher script in Chromium, and its WHEP server, as peers of the real daemon."""

from tests.support.daemon import Filterd
from tests.support.numbered import Clip, ffmpeg, listen
from tests.support.servers import chromium, wait_for

PAGE = """<!doctype html><script src="http://127.0.0.1:%d/tv/publisher.js"></script><script type="module">
const stream = await navigator.mediaDevices.getUserMedia({video: {width: 320, height: 180}, audio: true});
const plainFetch = fetch;
window.fetch = async (url, options) => {
  const reply = await plainFetch(url, options);
  console.log(options.method, "got", reply.status);
  return reply;
};
new MediaMTXWebRTCPublisher({
  url: "%s/whip/phone", token: "publish", stream, videoCodec: "vp8/90000", videoBitrate: 500,
  audioCodec: "opus/48000", audioBitrate: 32, audioVoice: true,
  onError: error => console.log("failed:", error), onConnected: () => console.log("connected"),
});
</script>"""


def test_mediamtxs_publisher_connects_once_and_stays(mediamtx, tmp_path):
    with Filterd(tmp_path, {"phone": {"url": "whip:"}}) as daemon:
        wait_for(lambda: "waiting for a publisher" in daemon.output)
        (page := tmp_path / "page.html").write_text(PAGE % (mediamtx.webrtc_port, daemon.url))
        fake_devices = "--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"
        with chromium(tmp_path, page.as_uri(), *fake_devices) as browser:
            wait_for(lambda: daemon.metric("filterd_frames_total") > 40, explain=lambda: browser.output)
    assert "PATCH got 204" in browser.output
    assert (browser.output.count("POST got"), "failed:" in browser.output) == (1, False)


def test_a_whep_source_is_heard(mediamtx, tmp_path):
    clip = Clip(60, gop=10, fps=10, b_frames=0, audio=("libopus",)).write(tmp_path / "in.mkv")
    ffmpeg("-i", clip, "-profile:v", "baseline", "-g", 10, "-c:a", "copy", tmp_path / "tv.mkv")
    streams = {"tv": {"url": f"whep://127.0.0.1:{mediamtx.webrtc_port}/tv/whep", "mode": "react"}}
    with mediamtx.publisher(tmp_path / "tv.mkv", "tv"), Filterd(tmp_path, streams) as daemon:
        daemon.wait_for_verdict("tv", "allow")
        ffmpeg("-i", f"{daemon.url}/live/tv.ts?token=view", "-t", 4, "-c", "copy", tmp_path / "seen.ts")
    assert sum(loud for _, loud in listen(tmp_path / "seen.ts")) > 60
