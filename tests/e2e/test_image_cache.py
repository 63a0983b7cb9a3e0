import hashlib

from support import objects
from support.daemons import restart_agent
from support.storage import MIB, content, guest_view, import_bytes, write_as_guest


def test_identical_content_is_stored_once_and_deleted_with_its_last_user(space, imports):
    import_bytes(space, imports, content(), "one")
    import_bytes(space, imports, content(), "two")
    space.apply(objects.image_of("three", "VirtualImage", "one"))
    for name in "one", "two", "three":
        space.wait(f"vi/{name}")
    (file,) = {space.file(f"vi/{name}") for name in ("one", "two", "three")}
    assert file.stem == hashlib.sha256(content()).hexdigest()

    space.run("delete", "vi/one")
    assert file.read_bytes() == content()
    space.run("delete", "vi/two", "vi/three")
    assert not file.exists()


def test_base_image_is_kept_while_a_copy_or_a_snapshot_depends_on_it(space, imports, tmp_path):
    import_bytes(space, imports, content())
    space.apply(
        objects.disk("root", "4Mi", "os", "VirtualImage"),
        objects.disk("copy", "4Mi", "root", "VirtualDisk"),
        objects.snapshot("then", "root"),
    )
    space.wait("vd/copy")
    space.wait("vds/then")
    base = space.file("vi/os")
    space.run("delete", "vi/os", "--wait=false")
    assert space.wait_state("vi/os", "DeletionWaits")["usedBy"][0]["name"] == "root"

    space.run("delete", "vd/root", "vi/os")
    restart_agent()
    assert guest_view(space, "vd/copy", tmp_path) == content()
    space.run("delete", "vd/copy")
    assert guest_view(space, "vds/then", tmp_path) == content()
    space.run("delete", "vds/then")
    assert not base.exists()


def test_lost_base_image_is_detected_and_restored_by_importing_the_same_content(space, imports):
    import_bytes(space, imports, content())
    space.apply(objects.disk("root", "4Mi", "os", "VirtualImage"))
    space.wait("vd/root")
    space.file("vi/os").unlink()
    restart_agent()
    assert space.wait_state("vi/os", "ImageLost")["phase"] == "ImageLost"
    assert space.wait_state("vd/root", "ImageLost")["phase"] == "PVCLost"

    import_bytes(space, imports, content(), "again")
    space.wait("vi/again")
    restart_agent()
    space.wait("vd/root")


def test_image_created_from_a_disk_is_independent_of_its_source(space, imports, tmp_path):
    import_bytes(space, imports, content())
    space.apply(objects.disk("root", "8Mi", "os", "VirtualImage"))
    space.wait("vd/root")
    write_as_guest(space, "vd/root", 7)
    golden = objects.image_of(space.name, "VirtualDisk", "root", "ClusterVirtualImage")
    assert "objectRef.namespace: is required" in space.apply(golden, status=1).stderr

    golden["spec"]["dataSource"]["objectRef"]["namespace"] = space.name
    space.apply(golden)
    space.wait(f"cvi/{space.name}")
    space.run("delete", "vd/root", "vi/os")
    expected = b"\7" * 65536 + content()[65536:] + bytes(4 * MIB)
    assert guest_view(space, f"cvi/{space.name}", tmp_path) == expected


def test_circular_sources_are_reported(space):
    space.apply(
        objects.disk("a", "4Mi", "b", "VirtualImage"),
        objects.image_of("b", "VirtualDiskSnapshot", "c"),
        objects.snapshot("c", "a"),
    )
    for label in "vd/a", "vi/b", "vds/c":
        space.wait_state(label, "SourceLoop")
