"""Two more hosts inside the sandbox, for migrations.

    with two_hosts() as pair:
        pair.introduce()
        pair.alpha.dvpnode("migrate", "node")

Each host has two veth links to bridges in the caller's network namespace. One carries its guests,
which get their addresses by DHCP. The other connects the hosts, and can be cut separately.
"""

import contextlib
import os
import re
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from support import objects
from support.command import REPO, run
from support.daemons import AGENT_TROUBLE
from support.hosts import save_each_device
from support.peer_host import BRIDGE, PeerHost

GUESTS, LINK = "203.0.113", "198.51.100"


def ip(*commands, host=None):
    (host.run if host else run)("ip", "-batch", "-", input="\n".join(commands))


class Pair:
    def __init__(self, alpha, beta, shared):
        self.hosts = self.alpha, self.beta = alpha, beta
        self.shared = shared

    def other(self, host):
        return self.beta if host is self.alpha else self.alpha

    def introduce(self):
        for host in self.hosts:
            other = self.other(host)
            host.dvpnode("peer", "add", other.address, "--fingerprint", other.fingerprint())

    def configure(self, more="", **migration):
        for host in self.hosts:
            host.configure(more, **migration)

    @contextlib.contextmanager
    def link_cut(self):
        """Drops all packets between the hosts, without either host losing its carrier."""
        ip("link set alpha-link nomaster")
        try:
            yield
        finally:
            ip("link set alpha-link master pair-link")
            for host in self.hosts:
                ip("neighbour flush all", host=host)

    def bytes_sent(self, host):
        """Returns the total bytes that `host` has sent over the link between the hosts."""
        return int(Path(f"/sys/class/net/{host.name}-link/statistics/rx_bytes").read_text())

    def shared_files(self):
        return sorted(
            each.name for each in self.shared.iterdir() if each.name != ".dvpnode-storage"
        )


def connect(host):
    for network in "guests", "link":
        ip(
            f"link add {host.name}-{network} up master pair-{network} type veth"
            f" peer name to-{network} netns {host.init}"
        )
    ip(
        f"link add {BRIDGE} up type bridge",
        f"link set to-guests up master {BRIDGE}",
        f"address add {host.address}/24 dev to-link",
        "link set to-link up",
        host=host,
    )


@contextlib.contextmanager
def bridge(name, subnet):
    # Without a fixed MAC address, a bridge changes its address as ports are added and removed.
    mac = f"02:00:00:00:00:{int(subnet.rpartition('.')[2]):02x}"
    ip(f"link add {name} address {mac} up type bridge", f"address add {subnet}.1/24 dev {name}")
    try:
        yield
    finally:
        # The kernel deletes a namespace's veths only some time after its last process has exited.
        for port in Path(f"/sys/class/net/{name}/brif").iterdir():
            run("ip", "link", "delete", port.name, status=None)
        ip(f"link delete {name}")


@contextlib.contextmanager
def dhcp_server():
    words = [
        *("dnsmasq", "--keep-in-foreground", "--conf-file=/dev/null", "--pid-file=", "--port=0"),
        *("--interface=pair-guests", "--bind-interfaces", "--log-facility=/dev/null"),
        *("--no-ping", "--leasefile-ro", "--dhcp-ignore-clid"),
        f"--dhcp-range={GUESTS}.10,{GUESTS}.250,infinite",
    ]
    with subprocess.Popen(words) as server:
        try:
            yield
        finally:
            server.terminate()


def remove(hosts):
    with ThreadPoolExecutor() as threads:
        for log in list(threads.map(PeerHost.close, hosts)):
            assert not re.search(AGENT_TROUBLE, log, re.M), log[-20000:]


@contextlib.contextmanager
def two_hosts(migration=(), same_paths=False):
    """`migration` holds extra keys for [migration]. With None, the agents get no such group.

    Unless `same_paths` is set, one host's state paths do not exist on the other. Both hosts have
    the image `tiny` and the storage directory `shared`, and each has its own directory `unshared`.
    """
    tiny_image = run(REPO / "scripts/images", "tiny").stdout.strip()
    hosts = [
        PeerHost(
            name,
            f"{LINK}.{number}",
            "/run/home" if same_paths else f"/run/{name}",
            None if migration is None else dict(migration),
        )
        for number, name in enumerate(("alpha", "beta"), 11)
    ]
    with contextlib.ExitStack() as stack:
        # This directory is removed with the sandbox, and its file system supports O_DIRECT.
        scratch = Path(os.environ["DVPNODE_STATE_DIR"]).parent
        shared = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=scratch)))
        shared.chmod(0o755)
        stack.enter_context(bridge("pair-guests", GUESTS))
        stack.enter_context(bridge("pair-link", LINK))
        stack.enter_context(dhcp_server())
        stack.callback(remove, hosts)
        for host in hosts:
            host.spawn(tiny_image, shared)
        for host in hosts:
            host.wait_for_namespaces()
            connect(host)
            host.boot()
        for host in hosts:
            host.wait_until_ready()
        yield Pair(*hosts, shared)


@contextlib.contextmanager
def synthetic_devices(space, synthetic_host, directory):
    """Gives the agent the devices of a synthetic host, and the GPUClass `any`."""
    devices = [f"--device={path}" for path in save_each_device(synthetic_host.record(), directory)]
    # The host has its own /run, but its scratch directory has the same path inside and outside.
    words = ["env", f"TMPDIR={space.host.scratch}", "umockdev-run", *devices]
    words += "--", "sh", "-c", "echo $UMOCKDEV_DIR; cat"
    with subprocess.Popen(
        words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as testbed:
        with space.host.agent_under(
            "env",
            f"UMOCKDEV_DIR={testbed.stdout.readline().strip()}",
            "LD_PRELOAD=libumockdev-preload.so.0",
            f"ASAN_OPTIONS={os.environ.get('ASAN_OPTIONS', '')}:verify_asan_link_order=0",
        ):
            space.apply(objects.gpu_class("any"))
            yield
            space.clear()
            space.run("delete", "gpuclass/any")
