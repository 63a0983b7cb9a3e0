"""The tiny guest's boot loader is unsigned. test_debian.py boots a signed one."""

import struct
import uuid
from pathlib import Path

import pytest

from support import objects
from support.command import run, until, virsh
from support.inspection import cause_of, inspect

MIB = 1 << 20
EFI_SYSTEM_PARTITION = uuid.UUID("c12a7328-f81f-11d2-ba4b-00a0c93ec93b")


def nvram_of(space, name="node"):
    return space.xml(name).find("os/nvram").text


def restart_with(space, **fields):
    pid = space.qemu_pid()
    space.patch("vm/node", {"spec": {"terminationGracePeriodSeconds": 0}})
    space.edit_class(**fields)
    until(
        lambda: space.status("vm/node")["observedGeneration"]
        == space.get("vm/node")["metadata"]["generation"]
    )
    space.wait("vm/node", "ConfigurationApplied")
    space.wait("vm/node", "Running")
    assert space.qemu_pid() != pid


@pytest.mark.parametrize("bootloader, firmware", [("BIOS", "bios"), ("EFI", "efi")])
def test_unsigned_guest_boots_without_secure_boot(space, bootloader, firmware):
    space.launch(bootloader=bootloader)
    report = space.report()
    assert (report["firmware"], report["secure_boot"]) == ([firmware], ["0"])
    space.wait("instance/node")
    assert cause_of(space, "instance/node") is None


def test_secure_boot_refuses_an_unsigned_loader(space):
    space.launch(bootloader="EFIWithSecureBoot", memory="512Mi")
    until(lambda: "Access Denied" in space.log())
    assert "GRUB" not in space.log()
    assert space.status("instance/node")["summary"]["state"] == "WaitingForAddress"
    report = inspect("instance/node", "-n", space.name)
    assert report["cause"]["state"] == "SecureBootRefused"
    assert any("Access Denied" in line for line in report["logs"]["serial"]["lines"])
    attention = inspect(status=None)["attention"]
    assert ("node", "SecureBootRefused") in [(each["name"], each["state"]) for each in attention]


def launch_from(space, imports, head, bootloader):
    path = imports / f"{space.name}.raw"
    path.write_bytes(head.ljust(MIB, b"\0"))
    space.apply(objects.image("own", f"file://{path}"))
    space.launch(image="own", image_kind="VirtualImage", bootloader=bootloader)
    space.edit(terminationGracePeriodSeconds=0)


def first_sector(code, partition_type):
    partition = struct.pack("<4xB3xII", partition_type, 1, 2047)
    return (code.ljust(446, b"\0") + partition).ljust(510, b"\0") + b"\x55\xaa"


def screen_text(space, tmp_path):
    path = tmp_path / "screen"
    virsh("qemu-monitor-command", "--hmp", space.domain(), f'pmemsave 0xb8000 4000 "{path}"')
    return path.read_bytes()[::2]


def test_inspect_detects_that_bios_finds_no_boot_device(space, tmp_path):
    space.start_blank(bootloader="BIOS")
    until(lambda: b"No bootable device" in screen_text(space, tmp_path), interval=0.5)
    assert cause_of(space, "vm/node")["state"] == "NoBootDevice"


@pytest.mark.slow
def test_inspect_detects_that_efi_finds_no_boot_device(space):
    space.start_blank(bootloader="EFI")
    until(lambda: "UEFI Interactive Shell" in space.log(), interval=0.5)
    assert cause_of(space, "vm/node")["state"] == "NoBootDevice"


def test_inspect_detects_an_efi_image_under_bios(space, imports):
    head = first_sector(b"", 0xEE) + bytes(512) + EFI_SYSTEM_PARTITION.bytes_le
    launch_from(space, imports, head, "BIOS")
    cause = cause_of(space, "instance/node")
    assert (cause["state"], cause["tip"]) == ("WrongFirmware", "Set bootloader: EFI.")


@pytest.mark.slow
def test_inspect_detects_a_bios_image_under_efi_and_its_tip_works(space, imports, tmp_path):
    print_a_sign_and_halt = bytes.fromhex("b8230e cd10 f4 ebfd")
    launch_from(space, imports, first_sector(print_a_sign_and_halt, 0x83), "EFI")
    until(lambda: "UEFI Interactive Shell" in space.log(), interval=0.5)
    cause = cause_of(space, "instance/node")
    assert (cause["state"], cause["tip"]) == ("WrongFirmware", "Set bootloader: BIOS.")

    restart_with(space, bootloader="BIOS")
    until(lambda: b"#" in screen_text(space, tmp_path), interval=0.5)
    assert cause_of(space, "instance/node")["state"] == "WaitingForAddress"


def test_each_vm_has_its_own_nvram(space):
    for name in "one", "two":
        space.launch(name, bootloader="EFI")
        assert nvram_of(space, name).startswith(f"{space.file(f'vm/{name}')}/")


@pytest.mark.slow
def test_nvram_survives_an_edit_and_is_reset_by_a_bootloader_change(space):
    space.launch(bootloader="EFI", memory="512Mi")
    directory = space.file("vm/node")
    loader = space.xml().find("os/loader").text
    with open(nvram_of(space), "rb") as first:
        restart_with(space, memory={"size": "520Mi"})
        assert (directory / "nvram.fd").samefile(f"/proc/self/fd/{first.fileno()}")
        assert space.xml().find("os/loader").text == loader

    restart_with(space, bootloader="EFIWithSecureBoot")
    until(lambda: "Access Denied" in space.log())
    assert [path.name for path in directory.glob("nvram*")] == ["nvram-secure.fd"]
    with open(nvram_of(space), "rb") as second:
        restart_with(space, memory={"size": "512Mi"})
        assert (directory / "nvram-secure.fd").samefile(f"/proc/self/fd/{second.fileno()}")


def test_missing_firmware_is_reported_and_not_replaced(space, tmp_path):
    space.launch(bootloader="EFI")
    loader = space.status("vm/node")["firmware"]["loader"]
    directory = Path(loader).parent
    run("mount", "--bind", tmp_path, directory)
    try:
        virsh("destroy", space.domain())
        space.wait_message("vm/node", loader)
        assert "NVRAM belongs to, is gone" in space.status("vm/node")["summary"]["message"]
    finally:
        run("umount", directory)
    space.wait("vm/node", "Running")
