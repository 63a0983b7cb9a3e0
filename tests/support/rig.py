"""A GPU host with real VFIO: a QEMU guest with an emulated IOMMU, and its own libvirtd and agent.

QMP id       PCI bus  Node
gpu0, gpu1   23, 24   0     behind one switch, in one IOMMU group
gpu2..gpu7   25..2a   0
gpu8..gpu15  41..48   1     gpu15 shares its slot and its group with `audio`, 0000:48:00.1
spare        49       1     an empty root port

The stand-in GPUs are 1af4:1050. QEMU cannot hot-plug them, but it can a bochs-display, 1234:1111.
"""

import contextlib
import json
import os
import shlex
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path
from unittest import mock

from support.command import REPO, run, until

# The ports on which tests/guests/rig/host listens.
SERVICES = {"agent": 1, "libvirtd": 2, "shell": 3}
INHERITED = "ASAN_OPTIONS", "UBSAN_OPTIONS", "G_SLICE", "DVPNODE_CACHE_DIR"
# Emulated SVM is much faster than an emulator inside an emulator.
DEFAULT_SETTINGS = "[libvirt]\naccelerator=kvm\n"


class Rig:
    def __init__(self, folder, shell_port):
        self.folder = folder
        self.shell_port = shell_port

    def run(self, command, status=0):
        """Returns standard output and error together. `status` None takes any."""
        with socket.create_connection(("127.0.0.1", self.shell_port), timeout=400) as connection:
            connection.sendall(command.encode() + b"\0")
            with connection.makefile(errors="replace") as answer:
                found, output = answer.readline(), answer.read()
        assert found, f"{command}\nthe rig did not answer:\n{self.console()}"
        assert status in (None, int(found)), f"{command}\n{output}"
        return output

    def qmp(self, command, /, **arguments):
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(60)
            connection.connect(str(self.folder / "qmp"))
            with connection.makefile() as lines:
                replies = (each for each in map(json.loads, lines) if {"return", "error"} & {*each})
                for name, values in ("qmp_capabilities", {}), (command, arguments):
                    connection.sendall(json.dumps({"execute": name, "arguments": values}).encode())
                    reply = next(replies)
                    assert "return" in reply, reply
        return reply["return"]

    def agent_log(self):
        return self.run('cat "$DVPNODE_AGENT_LOG"')

    def console(self):
        return (self.folder / "console").read_text(errors="replace")


def pci_devices():
    def root_port(name, node, slot):
        # There is too little I/O space for so many bridges.
        return (
            f"pcie-root-port,id={name},bus=node{node},addr={slot:x},"
            f"chassis={node + 1},slot={slot},io-reserve=0"
        )

    def gpu(number):
        return (
            f"virtio-gpu-pci,id=gpu{number},bus=port{number},addr=0,disable-legacy=on,"
            f"iommu_platform=on,multifunction={'on' if number == 15 else 'off'}"
        )

    for node in 0, 1:
        yield f"pxb-pcie,id=node{node},bus=pcie.0,bus_nr={0x20 * (node + 1)},numa_node={node}"
    yield root_port("switch-port", 0, 0)
    yield "x3130-upstream,id=switch,bus=switch-port"
    for number in range(16):
        if number < 2:
            # As functions of one slot, with no ACS, the two ports fall into one group.
            yield (
                f"xio3130-downstream,id=port{number},bus=switch,addr=0.{number},"
                f"multifunction=on,chassis=3,slot={number}"
            )
        else:
            yield root_port(f"port{number}", *divmod(number, 8))
        yield gpu(number)
    yield "ich9-intel-hda,id=audio,bus=port15,addr=0.1"
    yield "hda-output,bus=audio.0,audiodev=silence"
    yield root_port("spare", 1, 8)


def disk_and_kernel(folder):
    """QEMU loads the kernel itself: with this many devices, the BIOS reads a disk slowly."""
    disk, head = image("rig"), folder / "head"
    run("qemu-img", "dd", "-f", "qcow2", "bs=1M", "skip=1", "count=32", f"if={disk}", f"of={head}")
    run("mcopy", "-i", head, "::*", folder)
    words = ["-drive", f"if=none,id=disk,format=qcow2,snapshot=on,file={disk}"]
    words += ["-kernel", folder / "vmlinuz", "-initrd", folder / "initrd"]
    return words + ["-append", (folder / "arguments").read_text().strip()]


def qemu_command(folder, ports):
    share = "local,security_model=none,readonly=on,multidevs=remap"
    forwards = ",".join(f"hostfwd=tcp:127.0.0.1:{ports[s]}-:{SERVICES[s]}" for s in SERVICES)
    words = shlex.split(
        """
        qemu-system-x86_64 -nodefaults -no-reboot -display none -serial stdio
        -accel tcg -machine q35,kernel-irqchip=split,smm=off
        -cpu EPYC,+svm,+npt,check=off -smp 2,sockets=2 -m 4G
        -device intel-iommu,intremap=on,caching-mode=on,aw-bits=48
        -device VGA,id=vga -device virtio-blk-pci,drive=disk
        -device virtio-net-pci,netdev=net,romfile= -audiodev none,id=silence
    """
    )
    # ACPI hot-plug does not reach behind an expander bridge; PCIe's own does.
    words += ["-global", "ICH9-LPC.acpi-pci-hotplug-with-bridge-support=off"]
    words += disk_and_kernel(folder)
    words += ["-virtfs", f"{share},mount_tag=host,path=/"]
    words += ["-virtfs", f"{share},mount_tag=job,path={folder}"]
    words += ["-netdev", f"user,id=net,restrict=on,ipv6=off,{forwards}"]
    words += ["-qmp", f"unix:{folder}/qmp,server=on,wait=off"]
    for node in 0, 1:
        words += ["-object", f"memory-backend-ram,id=memory{node},size=2G"]
        words += ["-numa", f"node,nodeid={node},cpus={node},memdev=memory{node}"]
    for device in pci_devices():
        words += ["-device", device]
    return words


def image(name):
    result = run(REPO / "scripts/images", name, status=None)
    advice = f"the sandbox has no network; run `scripts/images {name}` outside it first"
    assert result.returncode == 0, f"{result.stderr}{advice}"
    return result.stdout.strip()


def start_script(settings):
    words = ["env", "PATH=/usr/sbin:/usr/bin:/sbin:/bin", "LANG=C.UTF-8"]
    words += [f"{name}={os.environ[name]}" for name in INHERITED if name in os.environ]
    words += [REPO / "tests/guests/rig/host", Path(shutil.which("dvpnode")).parent, image("tiny")]
    return f"exec {shlex.join(map(str, [*words, DEFAULT_SETTINGS + settings]))}\n"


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


@contextlib.contextmanager
def booted(settings=""):
    """Until the block ends, every command and call of the tests goes to the rig's daemons.

    `settings` ends the agent's configuration file, where a key's last value counts.
    """
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="rig.")))
        (folder / "start").write_text(start_script(settings))
        ports = free_ports()
        rig = Rig(folder, ports["shell"])
        with open(folder / "console", "w") as console:
            command = qemu_command(folder, ports)
            qemu = stack.enter_context(background(command, stdout=console, stderr=console))
        for service in "agent", "libvirtd":
            ends = f"UNIX-LISTEN:{folder / service},fork", f"TCP:127.0.0.1:{ports[service]},nodelay"
            stack.enter_context(background(["socat", *ends]))
            until((folder / service).exists)

        with contextlib.suppress(AssertionError):
            until(lambda: qemu.poll() is not None or "rig: ready" in rig.console(), timeout=400)
        assert "rig: ready" in rig.console(), f"the rig did not boot:\n{rig.console()}"

        with mock.patch.dict(
            os.environ,
            DVPNODE_SOCKET=str(folder / "agent"),
            LIBVIRT_DEFAULT_URI=f"qemu+unix:///system?socket={folder / 'libvirtd'}",
        ):
            yield rig
