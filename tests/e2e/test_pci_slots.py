"""A VM's devices keep their guest PCI addresses, as real firmware assigns them."""

import json
import uuid
import xml.etree.ElementTree as ElementTree

import pytest

from support.command import BUILD, run, until, virsh
from support.domains import io_bar, remove_host_dependencies, replace_hostdevs

STANDARD_SLOTS = {"nic-1": 1, "scsi": 2, "serial": 3, "rng": 4}


def walk(devices):
    for device in devices:
        yield device
        yield from walk(device.get("pci_bridge", {}).get("devices", []))


def enumerated_devices(name):
    """Returns QEMU's PCI devices, or None until the firmware has numbered every bus."""
    buses = json.loads(virsh("qemu-monitor-command", name, '{"execute": "query-pci"}'))["return"]
    devices = [device for bus in buses for device in walk(bus["devices"])]
    bridges = [device["pci_bridge"]["bus"] for device in devices if "pci_bridge" in device]
    return devices if all(0 < bus["secondary"] == bus["subordinate"] for bus in bridges) else None


def named_gpu(index):
    device, arguments = io_bar(index)
    return {**device, "id": f"gpu{index}"}, arguments


def start_and_list_addresses(vm, directory, gpus, nics):
    """Stores the VM's new slots, and returns the guest address of each device but the bridges."""
    program = BUILD / "tests/render-nics"
    result = json.loads(run(program, directory, gpus, *nics, input=json.dumps(vm)).stdout)
    vm["status"] = {"pciSlots": result["pciSlots"]}
    domain = ElementTree.fromstring(result["xml"])
    replace_hostdevs(domain, named_gpu)
    remove_host_dependencies(domain)
    for number, nic in zip(nics, domain.iterfind("devices/interface")):
        ElementTree.SubElement(nic, "alias", name=f"ua-nic{number}")
    (directory / "domain.xml").write_bytes(ElementTree.tostring(domain))
    name = domain.findtext("name")
    virsh("create", "--validate", directory / "domain.xml")
    try:
        devices = until(lambda: enumerated_devices(name))
    finally:
        virsh("destroy", name)
    return {
        device["qdev_id"]: (device["bus"], device["slot"], device["function"])
        for device in devices
        if device["qdev_id"] and "pci_bridge" not in device
    }


@pytest.mark.parametrize(
    "bootloader, gpus", [("BIOS", 0), ("BIOS", 2), pytest.param("EFI", 2, marks=pytest.mark.slow)]
)
def test_adding_and_removing_nics_moves_no_other_device(tmp_path, bootloader, gpus):
    vm = {
        "apiVersion": "virtualization.deckhouse.io/v1alpha2",
        "kind": "VirtualMachine",
        "metadata": {"namespace": "slots", "name": "vm", "uid": str(uuid.uuid4())},
        "spec": {"bootloader": bootloader, "cpu": {"cores": 1}, "memory": {"size": "128Mi"}},
    }
    (tmp_path / "seed.iso").write_bytes(bytes(2048))
    one = start_and_list_addresses(vm, tmp_path, gpus, [1])
    assert one["ua-nic1"] == (1, 0, 0) and sum(name.startswith("gpu") for name in one) == gpus

    three = start_and_list_addresses(vm, tmp_path, gpus, [1, 2, 3])
    assert three.items() >= one.items() and three.keys() - one.keys() == {"ua-nic2", "ua-nic3"}

    # The slot of the removed NIC stays empty, and the new NIC is listed before an older one.
    changed = start_and_list_addresses(vm, tmp_path, gpus, [1, 4, 3])
    assert changed.pop("ua-nic4") != three.pop("ua-nic2")
    assert changed == three


def test_a_start_stores_the_slots(space):
    space.start_blank()
    slots = space.get("vm/node")["status"]["pciSlots"]
    assert {each["device"]: each["slot"] for each in slots} == STANDARD_SLOTS
