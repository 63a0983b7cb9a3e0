import re
import shutil

import pytest

from support import objects
from support.command import dvpnode, run, until, virsh
from support.storage import (
    MIB,
    content,
    fill,
    guest_view,
    import_bytes,
    inspect_storage,
    make_file_system,
    mounted,
    parse_blkdeviotune,
    write_as_guest,
)

DEFAULT = {"storageclass.kubernetes.io/is-default-class": "true"}
ON_FAST = {"storageClassName": "fast"}


@pytest.mark.parametrize(
    "parameters, cause",
    [
        ({"folder": "/etc"}, "parameters.folder.*paths can be set only there"),
        ({"fromat": "raw"}, "did you mean format"),
        ({"iops": "0"}, "parameters.iops"),
        ({"throughput": "200"}, "write it as 200Mi"),
    ],
)
def test_wrong_parameter_is_refused(space, parameters, cause):
    error = space.apply(objects.storage_class(space.name, **parameters), status=1).stderr
    assert re.search(cause, error)


def test_default_class_applies_to_new_disks_and_its_format_is_immutable(space):
    fixed = {**objects.storage_class(space.name, format="raw"), "allowVolumeExpansion": False}
    space.apply(objects.with_metadata(fixed, annotations=DEFAULT), objects.disk("data"))
    assert space.wait("vd/data")["status"]["format"] == "raw"
    assert "allowVolumeExpansion" in space.apply(objects.disk("data", "1Gi"), status=1).stderr
    error = space.apply(objects.storage_class(space.name), status=1).stderr
    assert "parameters.format: cannot be changed" in error


def test_failed_resize_blocks_nothing_and_can_be_reduced(space):
    in_class = {"storageClassName": space.name}
    space.apply(
        objects.storage_class(space.name, provisioning="preallocated"),
        objects.disk("data", "4Mi", **in_class),
    )
    space.wait("vd/data")
    whole = space.status(f"sc/{space.name}")["capacity"]
    space.apply(objects.disk("data", whole, **in_class))
    assert "not enough space" in space.wait_state("vd/data", "ResizeFailed")["summary"]["message"]
    space.apply(objects.snapshot("then", "data"))
    assert space.wait("vds/then")["status"]["capacity"] == "4Mi"
    # The edit is refused while a resize attempt is in progress.
    until(lambda: space.apply(objects.disk("data", "8Mi", **in_class), status=None).returncode == 0)
    space.run("wait", "--for=jsonpath={.status.capacity}=8Mi", "vd/data")


def test_limits_reach_qemu_and_follow_the_class(space):
    def limits():
        values = parse_blkdeviotune(virsh("blkdeviotune", space.domain(), "sda"))
        return values["total_iops_sec"], values["total_bytes_sec"]

    space.apply(
        objects.storage_class(space.name, iops="500", throughput="10Mi"),
        objects.disk("data", storageClassName=space.name),
        objects.machine("node", "data", terminationGracePeriodSeconds=0),
    )
    space.wait("vm/node", "Running")
    assert limits() == (500, 10 * MIB)
    space.apply(objects.storage_class(space.name, iops="200"))
    until(lambda: limits() == (200, 0))


def test_retained_disk_stays_visible_and_can_be_attached_again(space, tmp_path):
    space.apply({**objects.storage_class(space.name), "reclaimPolicy": "Retain"})
    etcd = {"etcdDisk": {"size": "4Mi", "storageClass": space.name}}
    space.launch(disks=etcd, runPolicy="AlwaysOff", wait=None)
    space.wait("vd/node-etcd")
    write_as_guest(space, "vd/node-etcd", 7)
    file = space.file("vd/node-etcd")

    space.run("delete", "instance/node")
    (name,) = space.names("vd")
    assert name.startswith("node-etcd-retained-") and space.file(f"vd/{name}") == file
    assert "virtualdisk/node-etcd is retained as" in space.run("get", "vd").stdout
    assert "labels" not in space.get(f"vd/{name}")["metadata"]

    space.start_blank()
    space.apply(objects.attachment("etcd", "node", name))
    space.wait("vmbda/etcd")
    space.run("delete", "vmbda/etcd", f"vd/{name}")
    (name,) = set(space.names("vd")) - {"node"}
    assert guest_view(space, f"vd/{name}", tmp_path)[:65536] == b"\7" * 65536
    space.run("delete", f"vd/{name}")
    assert space.names("vd") == ["node"] and not file.exists()


def test_class_waits_for_its_directory(storage_host, tmp_path):
    directory = tmp_path / "fast"
    with storage_host() as space:
        space.apply(objects.storage_class("fast", folder="fast"), objects.disk("data", **ON_FAST))
        space.wait_message("vd/data", "configuration has no directory named fast")
    settings = f"[storage-folders]\nfast={directory}\n"
    with storage_host(settings) as space:
        space.wait_message("vd/data", f"{directory} does not exist")

    directory.mkdir()
    (tmp_path / "fstab").write_text(f"/dev/fast {directory} ext4 nofail 0 0\n")
    run("touch", "/etc/fstab")
    script = 'mount --bind "$0" /etc/fstab && exec "$@"'
    with storage_host(
        settings, ("unshare", "--mount", "sh", "-c", script, tmp_path / "fstab")
    ) as space:
        space.wait_message("vd/data", "in /etc/fstab, and is not mounted")
    assert not any(directory.iterdir())

    with storage_host(settings) as space:
        space.wait("vd/data")
        assert space.file("vd/data").parent == directory and space.file("vd/data").exists()
        space.clear()


def test_missing_mount_is_detected_and_nothing_is_written(own_host, tmp_path):
    image, directory = make_file_system(tmp_path / "fs", 32), tmp_path / "fast"
    directory.mkdir()
    with own_host(f"[storage-folders]\nfast={directory}\n") as space:
        with mounted(image, directory):
            space.apply(
                objects.storage_class("fast", folder="fast"),
                objects.disk("data", "4Mi", **ON_FAST),
                objects.disk("old", "4Mi", **ON_FAST),
            )
            space.wait("vd/data")
            space.wait("vd/old")
            write_as_guest(space, "vd/data", 7)
            old = space.file("vd/old")

        space.wait_state("sc/fast", "MountGone")
        assert space.wait_state("vd/data", "StorageClassNotReady")["phase"] == "PVCLost"
        space.apply(
            objects.storage_class("other", folder="fast"),
            objects.disk("new", **ON_FAST),
            objects.machine("node", "data", runPolicy="AlwaysOff"),
        )
        space.run("delete", "vd/old", "--wait=false")
        space.wait_state("sc/other", "MountGone")
        space.wait_state("vd/old", "RemovalFailed")
        for label in "vd/new", "vm/node":
            space.wait_message(label, "seems not to be mounted")
        assert not any(directory.iterdir())

        with mounted(image, directory):
            space.wait("vd/new")
            space.run("wait", "--for=delete", "vd/old")
            assert not old.exists()
            assert guest_view(space, "vd/data", tmp_path)[:65536] == b"\7" * 65536
            space.clear()


def test_full_file_system_fails_creation_cleanly_and_allows_deletion(
    storage_host, imports, tmp_path
):
    with mounted(make_file_system(tmp_path / "fs", 64), tmp_path / "state") as state:
        with storage_host() as space:
            space.apply(
                objects.storage_class("full", provisioning="preallocated"),
                objects.disk("large", "1Gi", storageClassName="full"),
                *(objects.disk(f"old-{i}", "4Mi") for i in range(20)),
            )
            space.wait_message("vd/large", "not enough space")
            space.run("delete", "vd/large")
            space.run("wait", "--for=condition=Ready", "vd", "--all")
            fill(state)
        with storage_host() as space:
            files = sorted(state.glob("*/*"))
            space.apply(objects.disk("new"))
            import_bytes(space, imports, content())
            for label in "vd/new", "vi/os":
                space.wait_message(label, "space")
            until(lambda: sorted(state.glob("*/*")) == files)

            upload = "image", "upload", imports / f"{space.name}-os.img", "sent"
            assert "space" in space.run(*upload, status=1).stderr

            # Refill the space that each deletion frees, as running guests would.
            for i in range(20):
                fill(state)
                space.run("delete", f"vd/old-{i}")
            (state / "filler").unlink()
            space.wait("vd/new")
            space.wait("vi/os")
            space.run(*upload)
            space.clear()


def test_import_leaves_free_space_for_running_guests(storage_host, imports, tmp_path):
    with mounted(make_file_system(tmp_path / "fs", 32), tmp_path / "state/images") as cache:
        with storage_host() as space:
            free = shutil.disk_usage(cache).free
            import_bytes(space, imports, b"\1" * (free - MIB // 2))
            space.wait_message("vi/os", "kept for running guests")
            until(lambda: shutil.disk_usage(cache).free == free)
            space.clear()


def test_inspect_reports_usage_and_unowned_files_with_or_without_the_agent(storage_host, tmp_path):
    directory, config = tmp_path / "fast", ("--config", tmp_path / "dvpnode.conf")
    directory.mkdir()
    with storage_host(f"[storage-folders]\nfast={directory}\n") as space:
        space.apply(
            objects.storage_class("fast", folder="fast", format="raw"),
            objects.disk("a", "1Gi", **ON_FAST),
            objects.disk("b", "1Ti", **ON_FAST),
            objects.snapshot("then", "a"),
        )
        space.wait("vd/b")
        space.wait("vds/then")
        write_as_guest(space, "vd/a", 7, MIB)
        stray = directory / "stray\033[2J.raw"
        stray.write_bytes(content())
        with_agent = inspect_storage(*config)
        table = dvpnode("inspect", "storage", *config).stdout
    without = inspect_storage(*config, "--socket", tmp_path / "socket")

    for report in with_agent, without:
        fast, local = report["items"]
        assert (fast["disks"], fast["snapshots"], local["disks"]) == (2, 1, 0)
        assert 65536 <= fast["usedBytes"] < MIB and fast["freeBytes"] > 0
        assert 0 <= fast["promisedBytes"] - 1025 * 1024 * MIB < MIB
        assert [file["path"] for file in report["unownedFiles"]] == [str(stray)]
    assert "1.0Ti" in table and "stray" in table and "\033" not in table
    with storage_host(f"[storage-folders]\nfast={directory}\n") as space:
        space.clear()
    assert stray.exists()
