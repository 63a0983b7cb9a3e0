"""Disks that are created from images, other disks and snapshots."""

import gzip
import os

import pytest

from support import objects
from support.command import run
from support.daemons import restart_agent
from support.storage import (
    MIB,
    content,
    guest_view,
    import_bytes,
    make_file_system,
    mounted,
    used_bytes,
    write_as_guest,
)
from support.web import send, serving

LAYOUTS = {
    "thin": {},
    "raw": {"format": "raw"},
    "full": {"provisioning": "preallocated"},
    "raw-full": {"format": "raw", "provisioning": "preallocated"},
    "shared": {"shared": "true"},
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_copy_has_the_content_and_is_independent(space, imports, tmp_path, layout):
    in_class = {"storageClassName": space.name}
    import_bytes(space, imports, content())
    space.apply(
        objects.storage_class(space.name, **LAYOUTS[layout]),
        objects.disk("root", "8Mi", "os", "VirtualImage", **in_class),
    )
    assert ("base" in space.wait("vd/root")["status"]) == (layout == "thin")
    # Zeros over the image's data must not let that data show through in a copy.
    write_as_guest(space, "vd/root", 0)
    write_as_guest(space, "vd/root", 7, 5 * MIB)
    expected = guest_view(space, "vd/root", tmp_path)
    assert expected[: 4 * MIB] == bytes(65536) + content()[65536:]

    space.apply(
        objects.disk("alike", "16Mi", "root", "VirtualDisk", **in_class),
        objects.disk("default", None, "root", "VirtualDisk"),
        objects.snapshot("then", "root"),
    )
    for label in "vd/alike", "vd/default", "vds/then":
        space.wait(label)
    write_as_guest(space, "vd/root", 9, 5 * MIB)
    space.run("delete", "vd/root")
    space.apply(objects.disk("restored", None, "then", "VirtualDiskSnapshot"))
    assert space.wait("vd/restored")["status"]["storageClassName"] == space.name
    assert space.status("vds/then")["consistent"] is True
    space.run("delete", "vds/then")

    assert guest_view(space, "vd/alike", tmp_path) == expected + bytes(8 * MIB)
    assert guest_view(space, "vd/default", tmp_path) == expected
    assert guest_view(space, "vd/restored", tmp_path) == expected
    assert (used_bytes(space.file("vd/alike")) >= 16 * MIB) == layout.endswith("full")
    assert space.file("vd/alike").stat().st_mode & 0o777 == 0o600

    space.apply(objects.disk("alike", "32Mi", "root", "VirtualDisk", **in_class))
    space.run("wait", "--for=jsonpath={.status.capacity}=32Mi", "vd/alike")
    assert guest_view(space, "vd/alike", tmp_path) == expected + bytes(24 * MIB)
    assert (used_bytes(space.file("vd/alike")) >= 32 * MIB) == layout.endswith("full")


def test_raw_disk_stays_raw_whatever_its_guest_writes(space, tmp_path):
    private, header = tmp_path / "private", tmp_path / "header"
    private.write_bytes(content())
    run("qemu-img", "create", "-f", "qcow2", "-b", private, "-F", "raw", header)
    space.apply(
        objects.storage_class(space.name, format="raw"),
        objects.disk("data", "4Mi", storageClassName=space.name),
    )
    space.wait("vd/data")
    with space.file("vd/data").open("r+b") as disk:
        disk.write(header.read_bytes())

    restart_agent()
    space.apply(objects.disk("data", "8Mi", storageClassName=space.name))
    space.run("wait", "--for=jsonpath={.status.capacity}=8Mi", "vd/data")
    space.apply(
        objects.disk("copy", None, "data", "VirtualDisk"),
        objects.image_of("image", "VirtualDisk", "data"),
    )
    for label in "vd/data", "vd/copy", "vi/image":
        space.wait(label)
        assert guest_view(space, label, tmp_path) == header.read_bytes().ljust(8 * MIB, b"\0")
    space.apply(objects.machine("node", "data", terminationGracePeriodSeconds=0))
    space.wait("vm/node", "Running")
    assert space.xml().find("devices/disk/driver").get("type") == "raw"
    assert space.xml().find("devices/disk/backingStore/source") is None


def test_root_disk_waits_while_a_vm_writes_to_its_source_disk(space):
    space.start_blank("golden")
    space.launch(image="golden", image_kind="VirtualDisk", root="32Mi", wait=None)
    space.wait_message("instance/node", "size is 32Mi, and its image needs 64Mi")
    space.launch(image="golden", image_kind="VirtualDisk", wait=None)
    space.wait_message("instance/node", "virtualmachine/golden is running and writes to")
    space.run("stop", "golden")
    space.wait("instance/node", "Running")
    space.run("start", "golden")


def test_disk_that_is_being_copied_is_in_use_and_is_not_started_or_grown(own_host, held_qemu_img):
    wrapper, release = held_qemu_img
    with own_host(wrapper=wrapper) as own:
        own.apply(objects.disk("data"), objects.disk("copy", None, "data", "VirtualDisk"))
        own.wait_state("vd/copy", "Creating")
        own.apply(
            objects.disk("data", "128Mi"),
            objects.machine("node", "data", terminationGracePeriodSeconds=0),
        )
        own.wait_state("vm/node", "DiskBeingCopied")
        assert own.wait_state("vd/data", "Resizing")["capacity"] == "64Mi"
        assert own.status("vd/data")["usedBy"][0]["name"] == "copy"
    with own_host(wrapper=wrapper) as own:
        own.wait_state("vm/node", "DiskBeingCopied")
        release()
        assert own.wait("vd/copy")["status"]["capacity"] == "64Mi"
        own.wait("vm/node", "Running")
        own.run("wait", "--for=jsonpath={.status.capacity}=128Mi", "vd/data")


def test_blocked_copy_lets_the_vm_of_its_source_start(own_host, held_qemu_img, tmp_path):
    settings = f"[storage-folders]\nfast={tmp_path}/bin\n"
    with own_host(settings, held_qemu_img[0]) as space:
        space.apply(
            objects.storage_class("fast", folder="fast"),
            objects.disk("data"),
            objects.disk("copy", None, "data", "VirtualDisk", storageClassName="fast"),
        )
        space.wait_state("vd/copy", "Creating")
    with own_host() as space:
        space.apply(objects.machine("node", "data", terminationGracePeriodSeconds=0))
        space.wait("vm/node", "Running")
    with own_host(settings) as space:
        space.wait_state("vd/copy", "SourceInUse")
        space.run("stop", "node")
        space.wait("vd/copy")
        space.clear()


def test_copy_shares_blocks_where_there_are_reflinks(storage_host, imports, tmp_path):
    data, in_class = os.urandom(32 * MIB), {"storageClassName": "xfs"}
    with mounted(make_file_system(tmp_path / "fs", 300, "xfs"), tmp_path / "xfs") as directory:
        with storage_host(f"[storage-folders]\nxfs={directory}\n") as space:
            import_bytes(space, imports, data)
            space.apply(
                objects.storage_class("xfs", folder="xfs", shared="true"),
                objects.disk("root", None, "os", "VirtualImage", **in_class),
                objects.disk("copy", "64Mi", "root", "VirtualDisk", **in_class),
            )
            space.wait("vd/copy")
            assert "shared" in run("filefrag", "-v", space.file("vd/copy")).stdout
            write_as_guest(space, "vd/root", 7)
            assert guest_view(space, "vd/copy", tmp_path) == data + bytes(32 * MIB)
            space.clear()


def test_disk_can_be_imported_from_a_url(space, tmp_path):
    with serving(lambda request: send(request, gzip.compress(content()))) as (url, paths):
        disk = objects.disk("data", "2Mi")
        disk["spec"]["dataSource"] = {"type": "HTTP", "http": {"url": url}}
        space.apply(disk)
        space.wait_message("vd/data", "size is 2Mi, and its image needs 4Mi")
        disk["spec"]["persistentVolumeClaim"]["size"] = "8Mi"
        space.apply(disk)
        space.wait("vd/data")
    assert len(paths) == 1 and not space.work_dir("vd/data").exists()
    assert guest_view(space, "vd/data", tmp_path) == content() + bytes(4 * MIB)
