"""Synthetic GPU hosts, as umockdev recordings."""

import itertools
import json
import os
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import pytest
import yaml

from support import objects
from support.command import run

MIB, GIB = 1 << 20, 1 << 30
IO, NARROW, WIDE = 0x40101, 0x40200, 0x14220C
H100, NVSWITCH = "10de:2330", "10de:22a3"


@dataclass
class Function:
    pci_path: str  # The PCI path, with its bridges: "0000:00/0000:00:01.0/0000:01:00.0"
    id: str
    kind: int
    node: int = -1
    group: int = None
    driver: str = None
    bars: tuple = ()
    attributes: dict = field(default_factory=dict)
    links: dict = field(default_factory=dict)
    config: str = "00" * 64

    @property
    def address(self):
        return self.pci_path.rpartition("/")[2]

    def record(self):
        up = "../" * (self.pci_path.count("/") + 2)
        vendor, device = self.id.split(":")
        bars = [*self.bars, *[(0, 0)] * (7 - len(self.bars))]
        attributes = {
            "class": f"{self.kind:#06x}00",
            "vendor": f"0x{vendor}",
            "device": f"0x{device}",
            "numa_node": self.node,
            "driver_override": "(null)",
            "resource": "\\n".join(
                f"{size:#x} {max(2 * size - 1, 0):#x} {flags:#x}" for size, flags in bars
            ),
            **self.attributes,
        }
        links = dict(self.links)
        if self.group is not None:
            links["iommu_group"] = f"{up}kernel/iommu_groups/{self.group}"
            links["iommu"] = f"{up}devices/virtual/iommu/dmar0"
        if self.driver:
            links["driver"] = f"{up}bus/pci/drivers/{self.driver}"
        return (
            record(f"pci{self.pci_path}", "pci", attributes, links) + f"H: config={self.config}\n"
        )


def record(path, subsystem, attributes, links=None):
    return (
        f"P: /devices/{path}\nE: SUBSYSTEM={subsystem}\n"
        + "".join(f"A: {name}={value}\\n\n" for name, value in attributes.items())
        + "".join(f"L: {name}={target}\n" for name, target in (links or {}).items())
    )


class Host:
    """Every function gets an IOMMU group of its own, unless it is given one."""

    def __init__(self, nodes=2, node_gib=512, iommu_bits=48):
        self.nodes, self.node_gib, self.iommu_bits = nodes, node_gib, iommu_bits
        self.functions = []
        self.groups = itertools.count(100)
        self.buses = itertools.count(1)

    def add(self, pci_path, id=H100, kind=0x0302, **fields):
        fields.setdefault("group", next(self.groups))
        self.functions.append(Function(pci_path, id, kind, **fields))
        return self.functions[-1]

    def bridge(self, bus, slot=0):
        """Adds a PCI bridge on `bus`, a path that ends in a bus. Returns the secondary bus path."""
        address = f"{bus.rpartition('/')[2]}:{slot:02x}.0"
        pci_path = f"{bus.rpartition('/')[0] or bus}/{address}"
        self.add(pci_path, "1b36:000c", 0x0604, driver="pcieport")
        return f"{pci_path}/0000:{next(self.buses):02x}"

    def root_port(self):
        return self.bridge(f"0000:{next(self.buses):02x}", 1)

    def switch(self, port, count):
        inner = self.bridge(port)
        return (self.bridge(inner, slot) for slot in range(count))

    def card(self, port=None, function=0, **fields):
        return self.add(f"{port or self.root_port()}:00.{function}", **fields)

    def record(self):
        parts = [function.record() for function in self.functions]
        for node in range(self.nodes):
            kib = self.node_gib << 20
            memory = f"Node {node} MemTotal: {kib} kB\\nNode {node} MemFree: {kib} kB"
            cpus = f"{16 * node}-{16 * node + 15}"
            parts.append(
                record(f"system/node/node{node}", "node", {"cpulist": cpus, "meminfo": memory})
            )
        width = {"intel-iommu/cap": f"{self.iommu_bits - 1 << 16:x}"}
        return "\n".join([*parts, record("virtual/iommu/dmar0", "iommu", width)])


def server(bar_gib=16, nvswitches=0, **options):
    """16 GPUs: on each of two nodes, two root ports with two levels of switches."""
    host = Host(**options)
    bars = ((16 * MIB, NARROW), (bar_gib * GIB, WIDE), (0, 0), (32 * MIB, WIDE))
    for node in 0, 0, 1, 1:
        for middle in host.switch(host.root_port(), 2):
            for port in host.switch(middle, 2):
                host.card(port, node=node, driver="vfio-pci", bars=bars)
    for port in host.switch(host.root_port(), nvswitches) if nvswitches else ():
        host.card(port, id=NVSWITCH, kind=0x0680, node=1, bars=((32 * MIB, NARROW),))
    return host


def cards(count, **fields):
    """Returns a host with identical GPUs, each on its own root port."""
    host = Host()
    for _ in range(count):
        host.card(**fields)
    return host


def add_desktop_card(host, port=None, **fields):
    """Adds a VGA device with an I/O BAR, and audio and USB functions in its IOMMU group."""
    port = port or host.root_port()
    bars = ((16 * MIB, NARROW), (256 * MIB, WIDE), (0, 0), (0, 0), (0, 0), (128, IO))
    gpu = host.card(port, **{"id": "10de:1e87", "kind": 0x0300, "bars": bars, **fields})
    for function, kind in (1, 0x0403), (2, 0x0C03):
        host.card(port, function, id=f"10de:1ad{function}", kind=kind, group=gpu.group)
    return gpu


def desktop(cards=1):
    host = Host(nodes=1, node_gib=64, iommu_bits=39)
    for _ in range(cards):
        add_desktop_card(host, driver="nouveau")
    return host


def gpus_of(host):
    return [each for each in host.functions if each.kind >> 8 in (0x03, 0x12)]


def addresses(functions):
    return [each.address for each in functions]


def recorded(name):
    """A recording of a real server, from the conformance data."""
    directory = os.environ.get("DVPNODE_CONFORMANCE_DIR")
    if not directory:
        pytest.skip("DVPNODE_CONFORMANCE_DIR is not set")
    return Path(directory, "hosts", f"{name}.umockdev")


def save_each_device(recording, directory):
    """Writes one file per device, since umockdev's read time is quadratic in the file size."""
    parts = Path(tempfile.mkdtemp(prefix="host.", dir=directory))
    for number, device in enumerate(recording.strip().split("\n\n")):
        path = parts / f"{number}.umockdev"
        path.write_text(f"{device}\n")
        yield path


def replaying(host, directory):
    """Returns the command prefix that runs a program on a Host or a recording."""
    # umockdev's library has to come before AddressSanitizer's.
    options = os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
    recording = host.record() if isinstance(host, Host) else host.read_text()
    devices = [f"--device={path}" for path in save_each_device(recording, directory)]
    # umockdev syncs each of the thousands of files that it creates, so they go on a tmpfs.
    return ["env", f"ASAN_OPTIONS={options}", "TMPDIR=/run", "umockdev-run", *devices, "--"]


def run_on(host, directory, *words, settings="", **options):
    """Runs dvpnode on a Host or a recording, with its socket and state under `directory`."""
    config = directory / "offline.conf"
    config.write_text(
        f"[agent]\nstate_dir={directory}/state\n[libvirt]\naccelerator=tcg\n{settings}"
    )
    command = [*replaying(host, directory), "dvpnode", *words, "--config", config]
    return run(*command, env={**os.environ, "DVPNODE_SOCKET": f"{directory}/socket"}, **options)


def inspect_on(host, directory, settings=""):
    """Returns the items of `dvpnode inspect gpus`, by PCI address."""
    listed = run_on(host, directory, "inspect", "gpus", "-o", "json", settings=settings).stdout
    return {item["address"]: item for item in json.loads(listed)["items"]}


def render_on(host, directory, wanted, classes=None, settings="", status=0, **machine):
    """`wanted` is a list of GPUClass names, or a number of GPUs of a class that matches all."""
    names = ["any"] * wanted if isinstance(wanted, int) else wanted
    machine = {"cores": 4, "memory": "8Gi", "bootloader": "EFI", **machine}
    documents = [
        objects.instance_class("a", gpus=objects.gpus(*names), **machine),
        *(objects.gpu_class(name, **keys) for name, keys in (classes or {"any": {}}).items()),
    ]
    manifests = yaml.safe_dump_all(documents)
    return run_on(
        host, directory, "render", "-f", "-", input=manifests, settings=settings, status=status
    )
