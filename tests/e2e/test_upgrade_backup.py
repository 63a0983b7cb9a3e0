"""The current dvpnode can restore a backup that a released version has taken."""

import pytest

from support import groups, objects
from support.api import call, is_idle
from support.command import dvpnode, until
from support.releases import changes, list_objects, served_kinds, using

pytest_plugins = ["support.releases"]
pytestmark = [pytest.mark.slow, pytest.mark.upgrade]


@pytest.mark.parametrize("has_upgraded", [False, True], ids=["before-upgrade", "after-upgrade"])
def test_backup_from_a_release_restores_every_object(release, own_host, tmp_path, has_upgraded):
    backup, config = tmp_path / "backup.db", ("--config", tmp_path / "dvpnode.conf")
    with using(release), own_host() as space:
        pool = groups.Group(space)
        qemus = pool.start_blank(2, "Recreate")
        space.apply(objects.disk("data"), objects.attachment("data", "pool-0", "data"))
        space.wait("vmbda/data")
        space.run("stop", "pool-1")
        space.apply(objects.snapshot("saved", "pool-1-boot"))
        space.wait("vds/saved")
        until(is_idle)
        kinds = served_kinds(call)
        before = list_objects(call, kinds)
        dvpnode("backup", backup, *config)
    if has_upgraded:
        with own_host():
            until(is_idle)

    for path in tmp_path.glob("state/dvpnode.db*"):
        path.unlink()
    dvpnode("restore", backup, *config)
    with own_host():
        until(is_idle)
        assert changes(before, list_objects(call, kinds)) == []
        assert space.qemu_pid("pool-0") == qemus["pool-0"]
