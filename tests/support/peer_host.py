"""One host of a pair: its own namespaces, libvirtd and agent."""

import contextlib
import ctypes
import filecmp
import http.client
import json
import os
import re
import shlex
import shutil
import socket
import subprocess
import xml.etree.ElementTree as ElementTree
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import yaml

from support.api import Answer, is_idle
from support.command import REPO, run, until
from support.daemons import AGENT_TROUBLE
from support.space import Space

PORT = 9467
BRIDGE = "guests"
SOCKET = "/run/dvpnode/dvpnode.sock"
CONNECTED = "connected to libvirt"
CLONE_NEWNET = 0x40000000
MORE_KINDS = {"peer": "peers", "migration": "migrations"}


class PeerHost:
    """The host sees its directory at `home`, and the test sees the same directory at `scratch`."""

    def __init__(self, name, address, home, migration):
        self.name, self.address, self.home, self.migration = name, address, home, migration
        self.process = self.init = self.scratch = None

    def spawn(self, tiny_image, shared):
        build = Path(shutil.which("dvpnode")).parent
        words = self.name, self.home, build, tiny_image, shared, self.settings()
        self.process = subprocess.Popen(
            [REPO / "scripts/lib/private-host", REPO / "scripts/lib/peer-init", *words],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def wait_for_namespaces(self):
        self.scratch = Path(self.process.stdout.readline().strip())
        assert self.scratch.is_absolute(), f"{self.name} did not start"
        unshare = int(run("pgrep", "--parent", self.process.pid).stdout)
        self.init = int(run("pgrep", "--parent", unshare).stdout)

    def boot(self):
        print(file=self.process.stdin, flush=True)

    def wait_until_ready(self):
        assert self.process.stdout.readline() == "ready\n", f"{self.name} did not start"
        until(lambda: CONNECTED in self.log())
        self.base_settings = self.config.read_text().removesuffix(self.settings() + "\n")

    def close(self):
        """Removes the host and everything that runs on it. Returns the agent's log."""
        if not self.process or self.process.stdin.closed:
            return ""
        with contextlib.ExitStack() as stack:
            has_log = self.scratch and (self.scratch / "agent.log").exists()
            log = has_log and stack.enter_context((self.scratch / "agent.log").open())
            self.process.stdin.close()
            self.process.wait(120)
            self.process.stdout.close()
            return log.read() if log else ""

    # Programs and calls

    def command(self, *words):
        """Returns the command line that runs a program on this host."""
        return [
            *("nsenter", f"--target={self.init}", "--mount", "--net", "--uts", "--pid", "env"),
            f"DVPNODE_CONFIG={self.home}/dvpnode.conf",
            f"DVPNODE_SOCKET={SOCKET}",
            *map(str, words),
        ]

    def run(self, *words, **options):
        return run(*self.command(*words), **options)

    def dvpnode(self, *words, documents=None, **options):
        if documents is not None:
            words += ("-f", "-")
            options["input"] = yaml.safe_dump_all(documents, sort_keys=False)
        return self.run("dvpnode", *words, **options)

    def virsh(self, *words, **options):
        return self.run("virsh", "--quiet", *words, **options).stdout.strip()

    def call(self, method, path, body=None, content_type="application/json"):
        with contextlib.closing(http.client.HTTPConnection("localhost")) as connection:
            connection.sock = socket.socket(socket.AF_UNIX)
            connection.sock.settimeout(120)
            connection.sock.connect(str(self.path(SOCKET)))
            data = json.dumps(body) if isinstance(body, (dict, list)) else body
            connection.request(method, path, data, {"Content-Type": content_type})
            response = connection.getresponse()
            warnings = response.headers.get_all("Warning", [])
            return Answer(response.status, json.load(response), warnings)

    def is_idle(self):
        return is_idle(self.path(SOCKET))

    def space(self, name="default"):
        return HostSpace(self, name)

    def path(self, path):
        """Translates a path on this host to one that the test can open."""
        return Path(f"/proc/{self.init}/root{path}")

    def listen(self, port):
        """Returns a socket of the calling process that listens on this host's address."""

        def make():
            with open(f"/proc/{self.init}/ns/net") as namespace:
                assert ctypes.CDLL(None).setns(namespace.fileno(), CLONE_NEWNET) == 0
            return socket.create_server((self.address, port))

        with ThreadPoolExecutor(1) as thread:
            return thread.submit(make).result()

    # Settings

    @property
    def config(self):
        return self.scratch / "dvpnode.conf"

    def settings(self, more="", **migration):
        text = (
            f"[network]\nbridge={BRIDGE}\n"
            f"[storage-folders]\nshared=/run/shared\nunshared={self.home}/unshared\n"
        )
        if self.migration is not None:
            keys = {"listen": f"{self.address}:{PORT}", **self.migration, **migration}
            text += "[migration]\n" + "".join(f"{key}={value}\n" for key, value in keys.items())
        return text + more

    def configure(self, more="", **migration):
        """Reloads the initial settings, plus these [migration] keys and the text `more`."""
        text = self.base_settings + self.settings(more, **migration) + "\n"
        if text == self.config.read_text():
            return
        self.config.write_text(text)
        start = len(self.log())
        self.signal(self.pid("agent"), "HUP")
        answer = until(lambda: re.search("is reloaded|stay as they were.*", self.log()[start:]))
        assert answer[0] == "is reloaded", answer[0]

    # Daemons. `daemon` is "agent" or "libvirtd", and pids are in this host's PID namespace.

    def log(self):
        return (self.scratch / "agent.log").read_text(errors="replace")

    def trouble(self):
        return re.findall(AGENT_TROUBLE, self.log(), re.M)

    def pid(self, daemon):
        return int((self.scratch / f"{daemon}.pid").read_text())

    def signal(self, pid, name):
        self.run("kill", f"-{name}", pid)

    @contextlib.contextmanager
    def down(self, *daemons):
        """Kills the daemons, and keeps them from being restarted until the block ends."""
        connections = self.log().count(CONNECTED)
        pids = {daemon: self.pid(daemon) for daemon in daemons}
        stats = [self.path(f"/proc/{pid}/stat").read_text() for pid in pids.values()]
        supervisors = [stat.rpartition(")")[2].split()[1] for stat in stats]
        self.run("kill", "-STOP", *supervisors)
        try:
            self.run("kill", "-KILL", *pids.values())
            until(lambda: all(self.has_died(pid) for pid in pids.values()))
            yield
        finally:
            self.run("kill", "-CONT", *supervisors)
        until(lambda: all(self.pid(each) != pid for each, pid in pids.items()))
        until(lambda: self.log().count(CONNECTED) > connections)

    def has_died(self, pid):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            return os.listdir(self.path(f"/proc/{pid}/task")) == [str(pid)] and (
                "State:\tZ" in self.path(f"/proc/{pid}/status").read_text()
            )
        return True

    def kill(self, daemon):
        """Kills the daemon, and returns once the agent is connected to libvirt again."""
        with self.down(daemon):
            pass

    def install(self, program):
        """Restarts the agent from another dvpnode binary, as a package upgrade does."""
        new = Path(shutil.copy(program, self.scratch / "bin/new"))
        new.rename(new.with_name("dvpnode"))
        connections = self.log().count(CONNECTED)
        self.signal(self.pid("agent"), "TERM")
        until(lambda: self.log().count(CONNECTED) > connections)
        assert filecmp.cmp(program, self.path(f"/proc/{self.pid('agent')}/exe"), shallow=False)

    @contextlib.contextmanager
    def agent_under(self, *wrapper, first=lambda: None):
        """Runs the agent under `wrapper`, which must exec it, until the block ends.

        `first` is called while no agent is running.
        """
        program = self.scratch / "bin/dvpnode"
        plain = program.rename(program.with_name("plain"))
        words = shlex.join(map(str, wrapper))
        program.write_text(f'#!/bin/sh\nexec {words} {self.home}/bin/plain "$@"\n')
        program.chmod(0o755)
        with self.down("agent"):
            first()
        yield
        plain.rename(program)
        self.kill("agent")

    # Guests, files and identity

    def qemus(self):
        """Returns the pid of each QEMU process by domain name, without asking libvirt."""
        found = {}
        for path in self.path("/proc").glob("[0-9]*"):
            with contextlib.suppress(FileNotFoundError, ProcessLookupError):
                line = (path / "cmdline").read_bytes()
                if name := re.match(rb"\S*qemu-system[^\0]*\0-name\0guest=([^,]+)", line):
                    found[name[1].decode()] = int(path.name)
        return found

    def domains(self):
        return self.virsh("list", "--all", "--name").split()

    def files(self):
        """Returns the files of VMs and disks, except those in the shared directory."""
        patterns = (
            "state/disks/**/*",
            "state/vms/**/*",
            "unshared/**/*",
            "libvirt/var/lib/libvirt/qemu/nvram/*",
        )
        return sorted(
            str(path.relative_to(self.scratch))
            for pattern in patterns
            for path in self.scratch.glob(pattern)
            if path.name != ".dvpnode-storage"
        )

    def fingerprint(self):
        host = self.space()
        return until(lambda: host.status(f"host/{self.name}").get("peering"))["fingerprint"]

    def identity(self):
        """Returns the paths of the host's certificate and key."""
        return tuple(self.scratch / f"state/peering/{name}.pem" for name in ("certificate", "key"))


class HostSpace(Space):
    """A namespace on a PeerHost. Of Space's methods that call libvirt, only `xml` works here."""

    def __init__(self, host, name):
        super().__init__(name)
        self.host = host

    def run(self, *words, **options):
        return self.host.dvpnode(*words, "-n", self.name, **options)

    def path(self, label):
        kind, rest = re.match(r"(\w+)(.*)", label).groups()
        if kind in MORE_KINDS:
            return f"/apis/dvpnode.io/v1alpha1/{MORE_KINDS[kind]}{rest}"
        return super().path(label)

    def call(self, method, label, *arguments, **options):
        return self.host.call(method, self.path(label), *arguments, **options)

    def xml(self, name="node"):
        return ElementTree.fromstring(self.host.virsh("dumpxml", self.domain(name)))

    def qemu_pid(self, name="node"):
        return self.host.qemus()[self.domain(name)]

    def own_path(self, label):
        """Returns the host's own path of a VM's directory, a cached image or a disk's file."""
        found = self.get(label)
        uid, status = found["metadata"]["uid"], found["status"]
        if "cache" in status:
            return f"{self.host.home}/state/images/{status['cache']['id']}.img"
        if found["kind"] == "VirtualMachine":
            return f"{self.host.home}/state/vms/{uid}"
        directory = self.status(f"sc/{status['storageClassName']}")["path"]
        return f"{directory}/{uid}.{status['format']}"

    def file(self, label):
        return self.host.path(self.own_path(label))
