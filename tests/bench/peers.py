"""Other ways to start the same guest: libvirt's calls alone, a shell script, and virt-install."""

import os
import re
import time
import xml.etree.ElementTree as ElementTree
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import libvirt

from bench import subject
from bench.subject import space
from support.command import run

SCRIPT = """
qemu-img create -q -f qcow2 -b "$1" -F "$2" disk.qcow2 10G
echo "instance-id: peer" >meta-data
xorrisofs -quiet -o seed.iso -V cidata -J -r user-data meta-data
virsh -q define peer.xml
virsh -q start peer
"""


def take_models(connection, names, class_name):
    """Yields the agent's domain XML for these instances, under names that the agent ignores.

    The instances are stopped and kept, so that their disks and seeds still exist.
    """
    subject.launch(names, class_name)
    for name in names:
        xml = connection.lookupByName(space.domain(name)).XMLDesc(libvirt.VIR_DOMAIN_XML_INACTIVE)
        space.run("stop", name, "--force")
        domain = ElementTree.fromstring(xml)
        for element in domain.findall("uuid") + domain.findall("metadata"):
            domain.remove(element)
        domain.find("name").text = f"bare-{name}"
        yield ElementTree.tostring(domain, encoding="unicode")


def discard(domain):
    domain.destroy()
    domain.undefineFlags(libvirt.VIR_DOMAIN_UNDEFINE_NVRAM)


def time_bare(connection, xmls, at_once=1, with_define=True):
    def define_and_create(xml):
        domain = connection.defineXML(xml) if with_define else xml
        domain.create()
        return domain

    work = xmls if with_define else [connection.defineXML(xml) for xml in xmls]
    with ThreadPoolExecutor(at_once) as pool:
        start = time.perf_counter()
        domains = list(pool.map(define_and_create, work))
        seconds = time.perf_counter() - start
        list(pool.map(discard, domains))
    return seconds


class Tools:
    """Times the shell script and virt-install. Like the agent, each creates a disk and a seed."""

    def __init__(self, connection, xml):
        self.connection, self.directory = connection, Path(os.environ["DVPNODE_IMPORT_DIR"])
        self.image = space.file("cvi/tiny"), space.status("cvi/tiny")["cache"]["format"]
        self.domain = ElementTree.fromstring(xml)
        self.domain.find("name").text = "peer"
        sources = self.domain.findall("devices/disk/source")
        for source, name in zip(sources, ("disk.qcow2", "seed.iso")):
            source.set("file", str(self.directory / name))
        (self.directory / "peer.xml").write_bytes(ElementTree.tostring(self.domain))
        (self.directory / "user-data").write_text(subject.USER_DATA)
        Path("/var/lib/libvirt/boot").mkdir(exist_ok=True)

    def time(self, *words):
        start = time.perf_counter()
        run(*words, cwd=self.directory)
        seconds = time.perf_counter() - start
        discard(self.connection.lookupByName("peer"))
        (self.directory / "disk.qcow2").unlink()
        return seconds

    def time_script(self):
        return self.time("sh", "-ec", SCRIPT, "script", *self.image)

    def time_virt_install(self):
        """Passes the agent's devices and firmware: the defaults would add a TPM and Secure Boot."""
        find = self.domain.find
        loader, nvram = find("os/loader"), find("os/nvram")
        firmware = loader is not None and (
            f"--boot loader={loader.text},loader.readonly=yes,loader.type=pflash,"
            f"nvram.template={nvram.get('template')}"
        )
        words = f"""
            virt-install --name peer --virt-type {self.domain.get("type")} --osinfo generic
            --machine q35 --cpu host-model --vcpus 1,maxvcpus={find("vcpu").text} --memory 512
            --import --noautoconsole --cloud-init user-data=user-data {firmware or ""}
            --disk path=disk.qcow2,size=10,backing_store={self.image[0]},
            backing_format={self.image[1]},bus=scsi,cache=none,discard=unmap
            --controller scsi,model=virtio-scsi --controller usb,model=none
            --network network={find("devices/interface/source").get("network")},model=virtio
            --channel unix,target.type=virtio,target.name=org.qemu.guest_agent.0
            --rng /dev/urandom --watchdog i6300esb --panic isa --video vga
            --graphics none --memballoon none --tpm none --check all=off
        """
        return self.time(*re.sub(r",\s+", ",", words).split())
