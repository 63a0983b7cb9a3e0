"""A real distribution and real cloud-init. The quick start and the demo boot it under plain EFI."""

import base64
import gzip
from email.mime.multipart import MIMEMultipart
from email.mime.text import MIMEText

import pytest

from support import objects
from support.command import run, until

WRITE_MARKER = "echo from-user-data > /root/mark"


def cloud_config(key):
    return (
        f"#cloud-config\r\ndisable_root: false\r\nssh_authorized_keys: [{key}]\r\n"
        f"runcmd: ['{WRITE_MARKER}']\r\n"
    )


def gzipped_multipart(key):
    message = MIMEMultipart()
    message.attach(MIMEText(f"disable_root: false\nssh_authorized_keys: [{key}]\n", "cloud-config"))
    message.attach(MIMEText(f"#!/bin/sh\n{WRITE_MARKER}\n", "x-shellscript"))
    return gzip.compress(message.as_bytes())


def cloud_init_for(space, userdata):
    if isinstance(userdata, str):
        return {"userData": userdata}
    space.apply(
        objects.make("v1", "Secret", "boot", data={"userData": base64.b64encode(userdata).decode()})
    )
    return {"secretName": "boot"}


@pytest.mark.parametrize(
    "bootloader, userdata, firmware, secure_boot",
    [
        pytest.param("EFIWithSecureBoot", cloud_config, "efi", "1", id="secure-boot"),
        pytest.param("BIOS", gzipped_multipart, "bios", "0", id="bios", marks=pytest.mark.slow),
    ],
)
def test_debian_boots_and_runs_its_user_data(
    space, tmp_path, bootloader, userdata, firmware, secure_boot
):
    key = tmp_path / "key"
    run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "test", "-f", key)
    cloud_init = cloud_init_for(space, userdata(key.with_suffix(".pub").read_text().strip()))
    instance = space.launch(
        image="debian",
        root="3Gi",
        memory="768Mi",
        bootloader=bootloader,
        disks={"etcdDisk": {"size": "256Mi"}, "additionalDisks": [{"size": "5Gi"}]},
        spec={"cloudInit": cloud_init},
    )
    until(lambda: " finished at " in space.log(), timeout=600)
    space.wait("instance/node")

    def run_in_guest(command):
        return run(
            "ssh",
            "-F",
            "/dev/null",
            "-i",
            key,
            "-o",
            "StrictHostKeyChecking=no",
            "-o",
            "UserKnownHostsFile=/dev/null",
            "-o",
            "BatchMode=yes",
            f"root@{instance['status']['ipAddress']}",
            command,
        ).stdout.split()

    assert run_in_guest("cat /root/mark; hostname; nproc; cat /var/lib/cloud/data/instance-id") == [
        "from-user-data",
        "node",
        "1",
        space.get("vm/node")["metadata"]["uid"],
    ]
    assert (
        0.85 * (768 - objects.BOUNCE_BUFFERS_MIB)
        < int(run_in_guest("head -1 /proc/meminfo")[1]) / 1024
        < 768
    )
    assert run_in_guest("if [ -d /sys/firmware/efi ]; then echo efi; else echo bios; fi") == [
        firmware
    ]
    assert run_in_guest(
        "cat /sys/firmware/efi/efivars/SecureBoot-* | od -An -tu1 -j4 | grep . || echo 0"
    ) == [secure_boot]

    disks = {"node-boot": 3 << 30, "node-etcd": 256 << 20, "node-additional-disk-0": 5 << 30}
    serials = [space.serial(name) for name in disks]
    links = " ".join(f"/dev/disk/by-id/scsi-0QEMU_QEMU_HARDDISK_{serial}" for serial in serials)
    assert run_in_guest(f"blockdev --getsize64 {links}") == [str(size) for size in disks.values()]
    assert int(run_in_guest("df -B1 --output=size /")[1]) > 2 << 30
