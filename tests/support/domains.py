"""Edits rendered domain XML so that it starts without GPUs or a network."""

import json
import xml.etree.ElementTree as ElementTree

QEMU = "{http://libvirt.org/schemas/domain/qemu/1.0}"


def io_bar(_):
    return {"driver": "pci-testdev"}, []


def replace_hostdevs(domain, stand_in):
    devices, commandline = domain.find("devices"), domain.find(f"{QEMU}commandline")
    if commandline is None:
        commandline = ElementTree.SubElement(domain, f"{QEMU}commandline")
    for index, hostdev in enumerate(devices.findall("hostdev")):
        at = hostdev.find("address").attrib
        device, arguments = stand_in(index)
        device.update(
            bus=f"pci.{at['bus']}", addr=f"0.{at['function']}", multifunction="multifunction" in at
        )
        # Use JSON, because QEMU creates key=value devices before libvirt's buses exist.
        for argument in *arguments, "-device", json.dumps(device):
            ElementTree.SubElement(commandline, f"{QEMU}arg", value=argument)
        devices.remove(hostdev)


def remove_host_dependencies(domain):
    for parent, name in (domain, "numatune"), (domain, "cputune"), (domain, "metadata"):
        for element in parent.findall(name):
            parent.remove(element)
    for nic in domain.iterfind("devices/interface"):
        nic.set("type", "user")
        nic.remove(nic.find("source"))
