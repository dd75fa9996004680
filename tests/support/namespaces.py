"""Networks of a test's own, with no route out. All in them ends with their first process."""

import os
import socket
import struct
import subprocess
import sys
import threading
from ipaddress import ip_address
from pathlib import Path

import pytest

from tests.support.servers import Process, program, wait_for

HERE = "10.77.0.1"
NO_NAMESPACES = "network namespaces cannot be made here"
_EVERY_PROTOCOL, _IPV4, _ARP, _SOL_PACKET, _PACKET_STATISTICS = 3, 0x800, 0x806, 263, 6
_ROOT = Path(__file__).parents[2]
_APART = ["--net", "--pid", "--fork", "--kill-child", "--mount-proc"]


def isolated(scenario, *arguments):
    """Calls a module's function with these paths, as root of new namespaces, and returns what it printed.

    There the machine has loopback and the address `HERE`, on a bridge that each `Machine` joins.
    """
    unshare = [program("unshare"), "--user", "--map-root-user", *_APART]
    veth = [program("ip"), "link", "add", "type", "veth"]
    if subprocess.run([*unshare, *veth], capture_output=True).returncode:
        pytest.skip(NO_NAMESPACES)
    source = Path(scenario.__code__.co_filename)
    command = [*unshare, sys.executable, "-m", __name__, source, scenario.__name__, *arguments]
    environment = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
    done = subprocess.run(command, cwd=_ROOT, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def ip(*commands, inside=()):
    subprocess.run([*inside, program("ip"), "-batch", "-"], input="\n".join(commands), text=True, check=True)


class Machine(Process):
    """Another machine on the bridge, at 10.77.0.`number`, with processes of its own. Use it in a `with`."""

    def __init__(self, folder, number):
        self.address, self._cable = f"10.77.0.{number}", f"cable{number}"
        super().__init__([program("unshare"), *_APART, "sleep", "infinity"], folder / f"machine{number}.log")

    def start(self):
        super().start()
        children = Path(f"/proc/{self.popen.pid}/task/{self.popen.pid}/children")
        self._init = int(wait_for(children.read_text))
        wait_for(lambda: Path(f"/proc/{self._init}/comm").read_text() == "sleep\n")
        self.enter = [program("nsenter"), "--target", str(self._init), "--net", "--pid", "--mount", "--wd"]
        cable = f"{self._cable}-{self._init}"
        ip(f"link add {cable} up master lan type veth peer name eth0 netns {self._init}")
        ip(f"address add {self.address}/24 dev eth0", "link set eth0 up", "link set lo up", inside=self.enter)
        return self

    def run(self, command, name):
        """A process there. Use it in a `with`."""
        return Process([*self.enter, *command], self.log.with_name(f"{self.log.stem}-{name}.log"))

    def pull_the_plug(self):
        """The cable goes first, so that nobody is told."""
        ip(f"link delete {self._cable}-{self._init}")
        self.kill()

    @property
    def processes(self):
        """Their command lines, by their ids as they are seen from here."""
        own, found = Path(f"/proc/{self._init}/ns/pid").readlink(), {}
        for folder in Path("/proc").glob("[0-9]*"):
            try:
                if (folder / "ns/pid").readlink() == own:
                    found[int(folder.name)] = (folder / "cmdline").read_text()
            except OSError:
                continue
        return found


class Capture:
    """Notes where this machine tries to send, as (protocol, address, port). Use it in a `with`."""

    def __enter__(self):
        self.tried, self._open = set(), True
        self._tap = socket.socket(socket.AF_PACKET, socket.SOCK_DGRAM, socket.htons(_EVERY_PROTOCOL))
        self._tap.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 24)
        self._tap.settimeout(0.002)
        self._listener = threading.Thread(target=self._listen)
        self._listener.start()
        return self

    def __exit__(self, *_):
        self._open = False
        self._listener.join()
        with self._tap:
            _, missed = struct.unpack("II", self._tap.getsockopt(_SOL_PACKET, _PACKET_STATISTICS, 8))
        assert not missed

    def _listen(self):
        while True:
            try:
                packet, (_, kind, direction, *_) = self._tap.recvfrom(128)
            except TimeoutError:
                if not self._open:
                    return
                continue
            if direction == socket.PACKET_OUTGOING and (attempt := _attempt(kind, packet)):
                self.tried.add(attempt)


def _attempt(kind, packet):
    """None for the rest of a TCP connection, and for the kernel's own ICMP notices."""
    if kind == _ARP:
        return "arp", str(ip_address(packet[24:28])), None
    if kind == _IPV4:
        protocol, address, body = packet[9], packet[16:20], packet[4 * (packet[0] & 15) :]
    else:
        protocol, address, body = packet[6], packet[24:40], packet[40:]
    host, port = str(ip_address(address)), int.from_bytes(body[2:4])
    match protocol:
        case socket.IPPROTO_TCP:
            return ("tcp", host, port) if body[13] & 0x12 == 0x02 else None
        case socket.IPPROTO_UDP:
            return "udp", host, port
        case socket.IPPROTO_ICMP | socket.IPPROTO_ICMPV6 | socket.IPPROTO_HOPOPTS:
            return ("ping", host, None) if body[0] in (8, 128) else None
    return protocol, host, None


if __name__ == "__main__":
    import runpy

    assert os.getpid() == 1
    bridge = "link add lan address 02:00:00:00:00:01 up type bridge mcast_snooping 0"
    ip("link set lo up", bridge, f"address add {HERE}/24 dev lan")
    runpy.run_path(sys.argv[1])[sys.argv[2]](*map(Path, sys.argv[3:]))
