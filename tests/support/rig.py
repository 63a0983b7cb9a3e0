"""A GPU host with real VFIO: a QEMU guest with an emulated IOMMU, and its own libvirtd and agent.

QMP id       PCI bus  Node
gpu0, gpu1   23, 24   0     behind one switch, in one IOMMU group
gpu2..gpu7   25..2a   0
gpu8..gpu15  41..48   1     gpu15 shares its slot and its group with `audio`, 0000:48:00.1
spare        49       1     an empty root port

The emulated GPUs are 1af4:1050. QEMU cannot hot-plug them, unlike a bochs-display (1234:1111).
"""

import contextlib
import os
import re
import shlex
import shutil
from pathlib import Path

from support.command import REPO, run, until
from support.nested import image, started

INHERITED = "ASAN_OPTIONS", "UBSAN_OPTIONS", "G_SLICE", "DVPNODE_CACHE_DIR"
# If one vCPU patches a breakpoint out of code that another vCPU is translating, QEMU 7.2 can keep
# the breakpoint, and the kernel then spins forever. So the second CPU runs only tasks pinned to it.
# Running both vCPUs in one thread does not help: guests under emulated SVM then hang.
ONE_BUSY_CPU = "isolcpus=1 irqaffinity=0"
CRASH_DIR = "/run/crash"
DEVICES = "/sys/bus/pci/devices"
SETTINGS = "[libvirt]\naccelerator=kvm\n"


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


def disk_and_kernel(directory):
    """QEMU loads the kernel itself: with this many devices, the BIOS reads a disk slowly."""
    disk, head = image("rig"), directory / "head"
    run("qemu-img", "dd", "-f", "qcow2", "bs=1M", "skip=1", "count=32", f"if={disk}", f"of={head}")
    run("mcopy", "-i", head, "::*", directory)
    words = ["-drive", f"if=none,id=disk,format=qcow2,snapshot=on,file={disk}"]
    words += ["-kernel", directory / "vmlinuz", "-initrd", directory / "initrd"]
    return words + ["-append", f"{(directory / 'arguments').read_text().strip()} {ONE_BUSY_CPU}"]


def start_script():
    words = ["env", "PATH=/usr/sbin:/usr/bin:/sbin:/bin", "LANG=C.UTF-8"]
    words += [f"DVPNODE_CRASH_DIR={CRASH_DIR}"]
    words += [f"{name}={os.environ[name]}" for name in INHERITED if name in os.environ]
    words += [REPO / "tests/guests/rig/host", Path(shutil.which("dvpnode")).parent, image("tiny")]
    return f"exec {shlex.join(map(str, [*words, SETTINGS]))}\n"


def qemu_arguments(directory):
    (directory / "start").write_text(start_script())
    share = "local,security_model=none,readonly=on,multidevs=remap"
    words = """
        -no-reboot -smp 2,sockets=2 -m 4G
        -device VGA,id=vga -device virtio-blk-pci,drive=disk -audiodev none,id=silence
    """.split()
    # ACPI hot-plug does not reach behind an expander bridge; PCIe's own does.
    words += ["-global", "ICH9-LPC.acpi-pci-hotplug-with-bridge-support=off"]
    words += disk_and_kernel(directory)
    words += ["-virtfs", f"{share},mount_tag=host,path=/"]
    words += ["-virtfs", f"{share},mount_tag=job,path={directory}"]
    for node in 0, 1:
        words += ["-object", f"memory-backend-ram,id=memory{node},size=2G"]
        words += ["-numa", f"node,nodeid={node},cpus={node},memdev=memory{node}"]
    for device in pci_devices():
        words += ["-device", device]
    return words


@contextlib.contextmanager
def booted():
    with started(qemu_arguments) as rig:
        rig.wait_console("rig: ready")
        yield rig


def log_of_agent(rig):
    return rig.run('cat "$DVPNODE_AGENT_LOG"')


def bindings(rig):
    """Returns the driver and driver_override of each PCI function behind a port, by address."""
    listed = rig.run(
        f"cd {DEVICES}; for each in 0000:[24][1-9a]:00.?; do echo $each $(<$each/driver_override);"
        "done; ls -l 0000:[24][1-9a]:00.?/driver"
    )
    drivers = dict(re.findall(r"(\S+)/driver -> \S+/(\S+)", listed))
    overrides = re.findall(r"^(0000:\S+) (\S+)$", listed, re.M)
    return {address: (drivers.get(address), override) for address, override in overrides}


def on_vfio(rig):
    return sorted(address for address, (driver, _) in bindings(rig).items() if driver == "vfio-pci")


def slowly(condition):
    """Polls once a second, since each poll takes time from the rig's emulated CPUs."""
    return until(condition, timeout=500, interval=1)
