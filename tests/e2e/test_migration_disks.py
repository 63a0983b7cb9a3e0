"""Which parts of a VM's disks a migration transfers."""

import pytest

from support import objects
from support.command import until
from support.disk_data import noise, read_data, start_with_data, write_data
from support.migrations import MigrationOperation, move, blockers, remains, wait_until_settled
from support.storage import MIB, used_bytes

pytestmark = pytest.mark.parametrize("is_live", [True, False], ids=["live", "cold"])
pytest_plugins = ["support.migration_fixtures"]


def add_class(*spaces, **parameters):
    for space in spaces:
        space.apply(objects.storage_class(space.name, **parameters))
        space.wait(f"sc/{space.name}")


def add_image(space, data):
    (space.host.scratch / "import/os.raw").write_bytes(data)
    url = f"file://{space.host.home}/import/os.raw"
    space.apply(objects.image(space.name, url, kind="ClusterVirtualImage"))
    space.wait(f"cvi/{space.name}")


def cached_files(space):
    return set((space.host.scratch / "state/images").iterdir())


@pytest.mark.parametrize("disk_format", ["qcow2", "raw"])
def test_copied_disk_stays_sparse(pair, here, there, is_live, disk_format):
    add_class(here, there, format=disk_format)
    data = noise(2)
    here.apply(disk := objects.disk("node", "2Gi", storageClassName=here.name))
    here.wait("vd/node")
    write_data(here, "vd/node", data, offset=40 * MIB)
    start_with_data(here, data, disk, is_live)
    sent = pair.bytes_sent(here.host)
    move(here, there)
    assert 4 * MIB < pair.bytes_sent(here.host) - sent < 32 * MIB
    assert used_bytes(there.file("vd/node")) < 8 * MIB
    assert read_data(there, "vd/node", 42 * MIB) == data + bytes(38 * MIB) + data


@pytest.mark.parametrize("target_has", ["the image", "no image", "another image"])
def test_base_image_is_sent_only_if_the_target_lacks_it(pair, here, there, is_live, target_has):
    base, own = noise(24, seed=1), noise(1, seed=2)
    add_image(here, base)
    if target_has != "no image":
        add_image(there, base if target_has == "the image" else noise(24, seed=3))
    start_with_data(here, own, objects.disk("node", image=here.name), is_live)
    sent, cached = pair.bytes_sent(here.host), cached_files(there)

    move(here, there)
    assert (pair.bytes_sent(here.host) - sent < len(base)) == (target_has == "the image")
    assert read_data(there, "vd/node", len(base)) == own + base[len(own) :]
    if target_has == "the image":
        assert used_bytes(there.file("vd/node")) < 4 * MIB

    there.run("restart", "node")
    there.run("delete", "vm/node", "vd/node")
    until(lambda: cached_files(there) <= cached)


def test_shared_disk_is_not_copied(pair, here, there, is_live):
    data = noise(24)
    start_with_data(here, data, objects.disk("node", storageClassName="shared"), is_live)
    sent, inode = pair.bytes_sent(here.host), here.file("vd/node").stat().st_ino
    move(here, there)
    assert pair.bytes_sent(here.host) - sent < len(data)
    assert there.file("vd/node").stat().st_ino == inode
    assert read_data(there, "vd/node", len(data)) == data


@pytest.mark.parametrize("directory, shared", [("unshared", "true"), ("shared", "false")])
def test_wrong_shared_parameter_is_detected(pair, here, there, is_live, directory, shared):
    add_class(here, there, folder=directory, shared=shared)
    data = noise(1)
    start_with_data(here, data, objects.disk("node", storageClassName=here.name), is_live)
    # A stale copy with the same name must not be mistaken for the shared disk.
    stale = there.host.scratch / "unshared" / here.file("vd/node").name
    if directory == "unshared":
        stale.write_bytes(here.file("vd/node").read_bytes())

    assert list(blockers(MigrationOperation(here).fail("MigrationRefused"))) == ["Sharing"]
    wait_until_settled(*pair.hosts)
    assert read_data(here, "vd/node", len(data)) == data
    if directory == "unshared":
        stale.unlink()
    assert remains(there) == []


def test_shared_disk_survives_a_rollback_on_the_target(here, there, proxy, is_live):
    data = noise(1)
    start_with_data(here, data, objects.disk("node", storageClassName="shared"), is_live)
    gate = proxy.hold("prepare" if is_live else "offer", "after")
    operation = MigrationOperation(here)
    gate.wait()
    assert there.names("vd") == ["node"]
    here.run("delete", operation.label)
    gate.drop()
    wait_until_settled(here.host, there.host)
    assert remains(there) == []
    assert read_data(here, "vd/node", len(data)) == data
