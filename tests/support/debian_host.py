"""A Debian host with systemd, AppArmor, libvirt's stock settings and one emulated GPU.

Its /mnt holds the image `tiny.qcow2`, the package `dvpnode.deb`, and `next.deb`, which is the same
package with a later version number.
"""

import contextlib
import re
import shutil

from support.command import REPO, run
from support.nested import image, started

GPU = "0000:01:00.0"


def write_next_version(package, directory, target):
    run("dpkg-deb", "--raw-extract", package, directory)
    control = directory / "DEBIAN/control"
    control.write_text(re.sub(r"(?m)^Version: .*", r"\g<0>+next", control.read_text()))
    run("dpkg-deb", "-Znone", "--build", directory, target)


def qemu_arguments(directory):
    files, package = directory / "files", run(REPO / "scripts/package", timeout=1500).stdout.strip()
    files.mkdir()
    shutil.copy(package, files / "dvpnode.deb")
    shutil.copy(image("tiny"), files / "tiny.qcow2")
    shutil.copy(REPO / "tests/guests/rig/run-command", files)
    write_next_version(package, directory / "unpacked", files / "next.deb")
    run("mke2fs", "-q", "-t", "ext4", "-d", files, directory / "files.raw", "128M")
    return f"""
        -m 4G -device VGA
        -drive if=virtio,format=qcow2,snapshot=on,file={image("host")}
        -drive if=virtio,format=raw,readonly=on,file={directory}/files.raw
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
