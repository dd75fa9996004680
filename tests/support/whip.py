"""Headless Chromium as a WHIP publisher."""

from string import Template

from tests.support.servers import chromium

_PAGE = Template("""<!doctype html><video src="$video" muted></video><script type="module">
const video = document.querySelector("video");
if (video.readyState < 2) await new Promise(loaded => video.onloadeddata = loaded);
const sound = new AudioContext().createMediaStreamDestination().stream.getAudioTracks()[0];
const picture = video.captureStream().getVideoTracks()[0];
const peer = new RTCPeerConnection({iceServers: []});
for (const track of [sound, picture]) peer.addTransceiver(track, {direction: "sendonly"});
peer.onconnectionstatechange = () => peer.connectionState == "connected" && video.play();
await peer.setLocalDescription();
const headers = {"Content-Type": "application/sdp", Authorization: "Bearer publish"};
const post = () => fetch("$url", {method: "POST", headers, body: peer.localDescription.sdp});
let reply;
while ((reply = await post()).status == 503)
  await new Promise(later => setTimeout(later, 200));
await peer.setRemoteDescription({type: "answer", sdp: await reply.text()});
const cuts = $cuts;
video.requestVideoFrameCallback(function shown(_, frame) {
  if (frame.mediaTime >= cuts[0] - 0.001)
    console.log("cut at", Date.now() / 1000 - (frame.mediaTime - cuts.shift()));
  video.requestVideoFrameCallback(shown);
});
video.onended = () => fetch(new URL(reply.headers.get("Location"), "$url"), {method: "DELETE", headers});
</script>""")


def browser_publishing(folder, video, url, cuts_s=()):
    """Plays the video once, then ends its session. It logs `cut at UNIX_TIME` as it passes each position."""
    page = folder / "publisher.html"
    page.write_text(_PAGE.substitute(video=video.as_uri(), url=url, cuts=list(cuts_s)))
    return chromium(folder, page.as_uri(), "--allow-file-access-from-files")
