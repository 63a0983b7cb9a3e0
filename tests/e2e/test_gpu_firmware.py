"""Boots the rendered domain with real firmware and a real guest. Emulated devices replace GPUs."""

import re
import xml.etree.ElementTree as ElementTree
from pathlib import Path

import pytest

from support import hosts
from support.command import run, until, virsh
from support.domains import QEMU, io_bar, remove_host_dependencies, replace_hostdevs

pytestmark = pytest.mark.slow
IVSHMEM, TEST_DEVICE = "1af4:1110", "1b36:0005"
# The kernel logs each BAR as the firmware assigned it, and then its own reassignments.
SCRIPT = "#!/bin/sh\ndmesg | grep 'pci 0000'\n"


def large_bar(gib):
    def stand_in(index):
        memory = f"memory-backend-ram,id=bar{index},size={gib}G,reserve=off"
        return {"driver": "ivshmem-plain", "memdev": f"bar{index}"}, ["-object", memory]

    return stand_in


def make_files(domain, image, directory):
    disk, base, seed = (Path(each.get("file")) for each in domain.iterfind(".//source[@file]"))
    for path in disk, base, seed:
        path.parent.mkdir(parents=True, exist_ok=True)
    base.symlink_to(image)
    run("qemu-img", "create", "-f", "qcow2", "-F", "qcow2", "-b", base, disk)
    (directory / "user-data").write_text(SCRIPT)
    label = "--options=iso9660:volume-id=cidata"
    run("bsdtar", "--format=iso9660", label, "-cf", seed, "-C", directory, "user-data")


@pytest.fixture
def boot(tmp_path, tiny_image):
    def boot_and_log(host, count, stand_in, change=None, **vm_fields):
        rendered = hosts.render_on(host, tmp_path, count, cores=2, memory="512Mi", **vm_fields)
        domain = ElementTree.fromstring(rendered.stdout)
        replace_hostdevs(domain, stand_in)
        remove_host_dependencies(domain)
        make_files(domain, tiny_image, tmp_path)
        if change:
            change(domain)
        (tmp_path / "domain.xml").write_bytes(ElementTree.tostring(domain))
        virsh("create", tmp_path / "domain.xml")
        log = Path(domain.find(".//log").get("file"))
        try:
            until(lambda: b"tiny: ready" in log.read_bytes(), timeout=300)
        finally:
            virsh("destroy", domain.findtext("name"))
        return log.read_text(errors="replace")

    return boot_and_log


def functions_in(log, pci_id):
    """Maps the guest address of each PCI function with this ID to its NUMA node."""
    return dict(re.findall(rf"^tiny: pci=(\S+) {pci_id} \w+ (\S+)$", log, re.M))


def placed_by_firmware(log, gib):
    first_seen = re.findall(r"(?:reg 0x18:|BAR 2) \[mem (0x\w+)-(0x\w+) 64bit pref\]$", log, re.M)
    spans = [(int(start, 16), int(end, 16)) for start, end in first_seen]
    return {start for start, end in spans if start and end - start + 1 == gib << 30}


@pytest.mark.parametrize("count, gib", [(16, 16), (4, 128)])
def test_ovmf_places_every_large_bar_in_the_computed_window(boot, count, gib):
    log = boot(hosts.server(gib), count, large_bar(gib))
    assert len(placed_by_firmware(log, gib)) == count
    assert not re.search(r"\[mem .*(can't claim|can't assign|failed to assign)", log)
    assert sorted(functions_in(log, IVSHMEM).values()) == (["0"] * 8 + ["1"] * 8)[:count]


def test_ovmf_leaves_bars_unassigned_without_the_window(boot):
    def remove_window(domain):
        commandline = domain.find(f"{QEMU}commandline")
        index = next(i for i, arg in enumerate(commandline) if arg.get("value") == "-fw_cfg")
        del commandline[index + 1], commandline[index]
        for parent in domain.find("cpu"), domain.find(".//pcihole64/.."):
            parent.remove(next(each for each in parent if each.tag in ("maxphysaddr", "pcihole64")))

    log = boot(hosts.server(16), 16, large_bar(16), remove_window)
    assert len(functions_in(log, IVSHMEM)) == 16
    assert len(placed_by_firmware(log, 16)) < 16


def test_guest_boots_with_an_io_bar_behind_each_of_28_ports(boot):
    log = boot(hosts.server(0, nvswitches=12), 16, io_bar)
    assert len(functions_in(log, TEST_DEVICE)) == 28
    # The guest derives its NIC's name from this address.
    assert list(functions_in(log, "1af4:1041")) == ["0000:01:00.0"]


@pytest.mark.parametrize("bootloader, cards", [("EFI", 16), ("EFI", 4), ("BIOS", 9), ("BIOS", 4)])
def test_guest_boots_with_io_bar_cards_and_companions_and_a_few_get_io_space(
    boot, bootloader, cards
):
    host = hosts.Host()
    for card in range(cards):
        hosts.add_desktop_card(host, bars=((128, hosts.IO),), node=card % 2)
    log = boot(host, cards, io_bar, bootloader=bootloader)
    assert len(functions_in(log, TEST_DEVICE)) == 3 * cards
    unassigned = re.findall(r"pci (\S+): BAR .*\[io .*(?:can't|failed)", log)
    assert cards > 4 or not set(unassigned) & set(functions_in(log, TEST_DEVICE))
