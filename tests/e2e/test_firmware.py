"""The tiny guest's boot loader is unsigned. test_debian.py boots a signed one."""

from pathlib import Path

import pytest

from support.command import run, until, virsh


def nvram_of(space, name="node"):
    return space.xml(name).find("os/nvram").text


def restart_with(space, **machine):
    pid = space.qemu_pid()
    space.patch("vm/node", {"spec": {"terminationGracePeriodSeconds": 0}})
    space.edit_class(**machine)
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
    facts = space.report()
    assert (facts["firmware"], facts["secure_boot"]) == ([firmware], ["0"])


def test_secure_boot_refuses_an_unsigned_loader(space):
    space.launch(bootloader="EFIWithSecureBoot", memory="512Mi")
    until(lambda: "Access Denied" in space.log())
    assert "GRUB" not in space.log()
    assert space.status("instance/node")["summary"]["state"] == "WaitingForAddress"


def test_each_machine_has_its_own_nvram(space):
    for name in "one", "two":
        space.launch(name, bootloader="EFI")
        assert nvram_of(space, name).startswith(f"{space.file(f'vm/{name}')}/")


@pytest.mark.slow
def test_nvram_lasts_through_an_edit_and_is_reset_by_another_bootloader(space):
    space.launch(bootloader="EFI", memory="512Mi")
    folder = space.file("vm/node")
    loader = space.xml().find("os/loader").text
    with open(nvram_of(space), "rb") as first:
        restart_with(space, memory={"size": "520Mi"})
        assert (folder / "nvram.fd").samefile(f"/proc/self/fd/{first.fileno()}")
        assert space.xml().find("os/loader").text == loader

    restart_with(space, bootloader="EFIWithSecureBoot")
    until(lambda: "Access Denied" in space.log())
    assert [path.name for path in folder.glob("nvram*")] == ["nvram-secure.fd"]
    with open(nvram_of(space), "rb") as second:
        restart_with(space, memory={"size": "512Mi"})
        assert (folder / "nvram-secure.fd").samefile(f"/proc/self/fd/{second.fileno()}")


def test_a_firmware_that_is_gone_is_named_and_not_replaced(space, tmp_path):
    space.launch(bootloader="EFI")
    loader = space.status("vm/node")["firmware"]["loader"]
    folder = Path(loader).parent
    run("mount", "--bind", tmp_path, folder)
    try:
        virsh("destroy", space.domain())
        space.wait_message("vm/node", loader)
        assert "NVRAM belongs to, is gone" in space.status("vm/node")["summary"]["message"]
    finally:
        run("umount", folder)
    space.wait("vm/node", "Running")
