import subprocess
import sys
import wave

import yaml

from tests.support.servers import MediaMtx, certificate, free_port, wait_for

PASSWORD = "s3cret!@#$&*+=pass"


def test_each_failure_gets_one_line_with_its_cause_and_no_password(tmp_path, insert):
    with wave.open(str(tmp_path / "sound.wav"), "w") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(16000))
    (tmp_path / "odd.mp4").write_bytes(
        insert.read_bytes().replace(b"avc1", b"zzzz").replace(b"avcC", b"zzzC")
    )
    cert, key = certificate(tmp_path)
    tls_port = free_port()
    tls = {
        "rtspEncryption": "optional",
        "rtspsAddress": f"127.0.0.1:{tls_port}",
        "rtspServerCert": str(cert),
        "rtspServerKey": str(key),
    }
    with MediaMtx(tmp_path, PASSWORD, **tls) as server, server.publisher(insert, "tv"):
        wait_for(lambda: "is publishing" in server.output or "is available" in server.output)
        login = {"username": "viewer", "password": PASSWORD}
        secure, whep = f"rtsps://127.0.0.1:{tls_port}/tv", f"whep://127.0.0.1:{server.webrtc_port}"
        cases = {
            "good": ({"url": server.url("tv"), **login}, "h264, 320x180"),
            "tls": ({"url": secure, "ca_file": str(cert), **login}, "h264, 320x180"),
            "unverified": ({"url": secure, "verify_tls": False, **login}, "h264, 320x180"),
            "untrusted": ({"url": secure, **login}, "certificate"),
            "password": ({"url": server.url("tv").replace("//", "//viewer:s3cret@")}, "password (401)"),
            "path": ({"url": server.url("other?token=s3cret"), **login}, "this path (404)"),
            "closed": (
                {"url": f"rtsp://viewer:s3cret@127.0.0.1:{free_port()}/user=a&password=s3cret"},
                "refused",
            ),
            "whep": ({"url": f"{whep}/tv/whep", **login}, "WebRTC, 320x180"),
            "whep-password": ({"url": f"{whep}/tv/whep", **login, "password": "s3cret"}, "password (401)"),
            "whep-path": ({"url": f"{whep}/other/whep", **login}, "this path (404)"),
            "whep-closed": ({"url": f"whep://127.0.0.1:{free_port()}/tv", **login}, "refused"),
            "sound": ({"url": "sound.wav"}, "no video track"),
            "codec": ({"url": "odd.mp4"}, "not supported"),
            "missing": ({"url": "missing.mp4"}, "no such file"),
        }
        config = {
            "streams": {name: stream for name, (stream, _) in cases.items()},
            "mqtt": {"url": f"mqtt://user:s3cret@127.0.0.1:{free_port()}"},
            "webrtc": {"addresses": ["127.0.0.1"]},
        }
        (tmp_path / "config.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
        command = [sys.executable, "-m", "filterd", "check"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    print(done.stdout)
    _, _, broker, *lines = done.stdout.splitlines()
    assert (done.returncode, done.stderr) == (2, "")
    assert "s3cret" not in done.stdout
    assert broker.endswith("Connection refused")
    for line, (_, cause) in zip(lines, cases.values(), strict=True):
        assert cause in line.partition("): ")[2]
        assert line.startswith("ok" if "320x180" in cause else "FAIL")
