"""Real players of the gated outputs, which tell the numbers of the frames that they were shown."""

import re
from pathlib import Path
from string import Template

import numpy as np
import pytest

from tests.support.numbered import SLATE, number_in
from tests.support.servers import Process, chromium, program

HLS_JS = Path(__file__).parents[2] / ".tools/node_modules/hls.js/dist/hls.min.js"
_WIDTH, _HEIGHT = 64, 72
_PAGE = Template("""<!doctype html><script src="$hls_js"></script>
<video id="hls" autoplay></video><video id="webrtc" autoplay></video><script type="module">
const canvas = new OffscreenCanvas(16, 36).getContext("2d", {willReadFrequently: true});
for (const video of document.querySelectorAll("video"))
  video.requestVideoFrameCallback(function shown() {
    canvas.drawImage(video, 0, 0, 16, 36);
    const cells = canvas.getImageData(0, 35, 16, 1).data.filter((_, index) => index % 4 == 1);
    console.log(video.id, "shows", Array.from(cells, cell => +(cell > 128)).join(""));
    video.requestVideoFrameCallback(shown);
  });

const player = new Hls({enableWorker: false});
player.on(Hls.Events.ERROR, (_, error) => console.log("hls", error.fatal ? "fails" : "notes", error.details));
player.loadSource("$playlist");
player.attachMedia(hls);

const peer = new RTCPeerConnection({iceServers: []});
for (const kind of ["video", "audio"]) peer.addTransceiver(kind, {direction: "recvonly"});
peer.ontrack = event => { webrtc.srcObject = event.streams[0]; console.log("webrtc gets", event.track.kind) };
await peer.setLocalDescription();
const offer = {method: "POST", headers: {"Content-Type": "application/sdp"}, body: peer.localDescription.sdp};
let reply;
while (!(reply = await fetch("$whep", offer)).ok) await new Promise(later => setTimeout(later, 300));
await peer.setRemoteDescription({type: "answer", sdp: await reply.text()});
</script>""")


class Ffmpeg(Process):
    """Decodes every frame that it is sent. Its `output` holds what it complains of."""

    def __init__(self, folder, name, url):
        self._pictures = folder / f"{name}.gray"
        command = [program("ffmpeg"), "-v", "error", "-threads", 1, "-analyzeduration", 500_000]
        command += ["-rtsp_transport", "tcp"] if url.startswith("rtsp") else []
        command += ["-i", url, "-vsync", "passthrough", "-enc_time_base", -1, "-s", f"{_WIDTH}x{_HEIGHT}"]
        command += ["-pix_fmt", "gray", "-flush_packets", 1, "-f", "rawvideo", self._pictures]
        super().__init__([*command, "-vn", "-f", "null", "-"], folder / f"{name}.log")

    def shown(self):
        pixels = np.fromfile(self._pictures, np.uint8) if self._pictures.exists() else np.empty(0)
        whole = len(pixels) - len(pixels) % (_WIDTH * _HEIGHT)
        return [number_in(picture) for picture in pixels[:whole].reshape(-1, _HEIGHT, _WIDTH)]


def browser_watching(folder, playlist, whep):
    """Chromium with two players, `hls` and `webrtc`. Use it in a `with`."""
    if not HLS_JS.exists():
        pytest.skip("hls.js is not installed")
    page = folder / "viewer.html"
    page.write_text(_PAGE.substitute(hls_js=HLS_JS.as_uri(), playlist=playlist, whep=whep))
    return chromium(folder, page.as_uri(), "--mute-audio")


def shown_in(browser, player):
    rows = re.findall(rf"{player} shows ([01]{{16}})", browser.output)
    return [int(row[:1:-1], 2) if row.startswith("10") else SLATE for row in rows]
