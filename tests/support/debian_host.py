"""A Debian host with systemd, AppArmor and libvirt's stock settings, and one stand-in GPU.

Its /mnt has the image `tiny.qcow2`, the package as `dvpnode.deb`, and as `next.deb` the same with
a later version.
"""

import contextlib
import re
import shutil

from support.command import REPO, run
from support.nested import image, started

GPU = "0000:01:00.0"


def write_next_version(package, folder, target):
    run("dpkg-deb", "--raw-extract", package, folder)
    control = folder / "DEBIAN/control"
    control.write_text(re.sub(r"(?m)^Version: .*", r"\g<0>+next", control.read_text()))
    run("dpkg-deb", "-Znone", "--build", folder, target)


def qemu_arguments(folder):
    files, package = folder / "files", run(REPO / "scripts/package", timeout=1500).stdout.strip()
    files.mkdir()
    shutil.copy(package, files / "dvpnode.deb")
    shutil.copy(image("tiny"), files / "tiny.qcow2")
    shutil.copy(REPO / "tests/guests/rig/run-command", files)
    write_next_version(package, folder / "unpacked", files / "next.deb")
    run("mke2fs", "-q", "-t", "ext4", "-d", files, folder / "files.raw", "128M")
    return f"""
        -m 4G -device VGA
        -drive if=virtio,format=qcow2,snapshot=on,file={image("host")}
        -drive if=virtio,format=raw,readonly=on,file={folder}/files.raw
        -device pcie-root-port,id=gpu-port,chassis=1
        -device virtio-gpu-pci,bus=gpu-port,disable-legacy=on,iommu_platform=on
    """.split()


def wait_for_boot(host, number):
    host.wait_console("host: ready", number)
    host.run("systemctl is-system-running --wait || { systemctl --failed; false; }")


@contextlib.contextmanager
def booted():
    with started(qemu_arguments) as host:
        wait_for_boot(host, 1)
        yield host
