"""Real players of the gated outputs, which tell the numbers of the frames that they were shown."""

import os
import re
import shutil
import tempfile
from pathlib import Path
from string import Template

import cv2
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
HLS_PAGE = """<!doctype html><script src="/hls.js"></script><video id="video" autoplay></video><script>
const canvas = new OffscreenCanvas(16, 36).getContext("2d", {willReadFrequently: true});
video.requestVideoFrameCallback(function shown() {
  canvas.drawImage(video, 0, 0, 16, 36);
  const cells = canvas.getImageData(0, 35, 16, 1).data.filter((_, index) => index % 4 == 1);
  console.log("hls shows", Array.from(cells, cell => +(cell > 128)).join(""));
  video.requestVideoFrameCallback(shown);
});
video.onended = () => console.log("hls ends");
const player = new Hls({enableWorker: false});
player.on(Hls.Events.ERROR, (_, error) => error.fatal && console.log("hls ends with", error.details));
player.on(Hls.Events.ERROR, (_, error) => console.log("hls was answered", error.response?.code));
player.on(Hls.Events.LEVEL_LOADED, (_, level) => console.log("hls got", level.networkDetails?.responseURL));
player.loadSource(location.search.slice(1));
player.attachMedia(video);
</script>"""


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


class _Player(Process):
    """Plays the first entry of a playlist in real time, and keeps each picture that it shows as a file."""

    def shown(self):
        pictures = (
            cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) for path in sorted(self._folder.glob("*.jpg"))[:-1]
        )
        return [number_in(picture) for picture in pictures]

    def forget(self):
        shutil.rmtree(self._folder)


class Mpv(_Player):
    def __init__(self, folder, playlist):
        self._folder = folder / "mpv"
        command = [program("mpv"), "--no-config", "--no-ytdl", "--load-scripts=no", "--ao=null", "--vo=image"]
        super().__init__([*command, f"--vo-image-outdir={self._folder}", playlist], folder / "mpv.log")


class Vlc(_Player):
    """It refuses to run as root, and another user cannot enter the test's folder."""

    def __init__(self, folder, playlist):
        self._folder = pictures = Path(tempfile.mkdtemp())
        pictures.chmod(0o777)
        nobody = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"] * (os.geteuid() == 0)
        quiet = "-I dummy --no-metadata-network-access --no-lua --no-dbus --no-video-title-show --aout=dummy"
        keeping = "--vout=dummy --avcodec-hw=none --video-filter=scene --scene-ratio=1 --scene-format=jpg"
        command = [*nobody, "env", f"HOME={pictures}", program("vlc"), *quiet.split(), *keeping.split()]
        super().__init__([*command, f"--scene-path={pictures}", playlist], folder / "vlc.log")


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
