"""A QEMU guest that is itself a host, with a libvirtd and an agent that tests connect to."""

import contextlib
import json
import os
import socket
import subprocess
import tempfile
from pathlib import Path
from unittest import mock

from support.command import REPO, run, until

# The ports on which the guest listens.
SERVICES = {"agent": 1, "libvirtd": 2, "shell": 3}


class NestedHost:
    def __init__(self, directory, shell_port, qemu):
        self.directory = directory
        self.shell_port = shell_port
        self.qemu = qemu

    def run(self, command, status=0):
        """Returns standard output and error together. `status=None` accepts any exit status."""
        status_line = None
        with socket.create_connection(("127.0.0.1", self.shell_port), timeout=400) as connection:
            connection.sendall(command.encode() + b"\0")
            with contextlib.suppress(OSError), connection.makefile(errors="replace") as answer:
                status_line, output = answer.readline(), answer.read()
        assert status_line, f"{command}\nthe host did not answer:\n{self.console()}"
        assert status in (None, int(status_line)), f"{command}\n{output}"
        return output

    def qmp(self, command, /, **arguments):
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(60)
            connection.connect(str(self.directory / "qmp"))
            with connection.makefile() as lines:
                replies = (each for each in map(json.loads, lines) if {"return", "error"} & {*each})
                for name, values in ("qmp_capabilities", {}), (command, arguments):
                    connection.sendall(json.dumps({"execute": name, "arguments": values}).encode())
                    reply = next(replies)
                    assert "return" in reply, reply
        return reply["return"]

    def console(self):
        return (self.directory / "console").read_text(errors="replace")

    def wait_console(self, text, count=1):
        def seen():
            return self.console().count(text) >= count

        with contextlib.suppress(AssertionError):
            until(lambda: self.qemu.poll() is not None or seen(), timeout=600, interval=0.2)
        assert seen(), f"the host did not boot:\n{self.console()}"


def image(name):
    result = run(REPO / "scripts/images", name, status=None)
    advice = f"the sandbox has no network; run `scripts/images {name}` outside it first"
    assert result.returncode == 0, f"{result.stderr}{advice}"
    return result.stdout.strip()


def free_ports():
    with contextlib.ExitStack() as stack:
        return {
            service: stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
            for service in SERVICES
        }


@contextlib.contextmanager
def background(words, **options):
    with subprocess.Popen(words, stdin=subprocess.DEVNULL, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def qemu_command(directory, ports):
    forwards = ",".join(f"hostfwd=tcp:127.0.0.1:{ports[s]}-:{SERVICES[s]}" for s in SERVICES)
    # Emulated SVM is much faster than an emulator inside an emulator.
    return f"""
        qemu-system-x86_64 -nodefaults -display none -serial stdio
        -accel tcg -machine q35,kernel-irqchip=split,smm=off
        -cpu EPYC,+svm,+npt,check=off -device intel-iommu,intremap=on,caching-mode=on,aw-bits=48
        -netdev user,id=net,restrict=on,ipv6=off,{forwards}
        -device virtio-net-pci,netdev=net,romfile= -qmp unix:{directory}/qmp,server=on,wait=off
    """.split()


@contextlib.contextmanager
def started(arguments):
    """Boots the guest. Its daemons serve all commands and API calls until the block ends.

    `arguments` gets a directory for its files, and returns the rest of QEMU's command line.
    """
    with contextlib.ExitStack() as stack:
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="nested.")))
        ports = free_ports()
        with open(directory / "console", "w") as console:
            command = qemu_command(directory, ports) + arguments(directory)
            qemu = stack.enter_context(background(command, stdout=console, stderr=console))
        for service in "agent", "libvirtd":
            ends = (
                f"UNIX-LISTEN:{directory / service},fork",
                f"TCP:127.0.0.1:{ports[service]},nodelay",
            )
            stack.enter_context(background(["socat", *ends]))
            until((directory / service).exists)

        with mock.patch.dict(
            os.environ,
            DVPNODE_SOCKET=str(directory / "agent"),
            LIBVIRT_DEFAULT_URI=f"qemu+unix:///system?socket={directory / 'libvirtd'}",
        ):
            yield NestedHost(directory, ports["shell"], qemu)
