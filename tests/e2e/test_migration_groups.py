from support.groups import GROUP, INDEX, OFF, Group
from support.migrations import MigrationOperation

pytest_plugins = ["support.migration_fixtures"]


def test_migrated_instance_leaves_its_group_which_does_not_refill_a_cordoned_host(here, there):
    group = Group(here)
    group.apply_class(**OFF)
    group.create(1)
    here.wait_state("instance/pool-0", "Stopped")
    uids = group.uids("instance")

    here.host.dvpnode("cordon")
    MigrationOperation(here, "pool-0").complete()
    moved = there.get("instance/pool-0")
    assert moved["metadata"]["uid"] == uids["pool-0"] and moved["spec"]["updatePolicy"] == "Manual"
    assert not moved["metadata"].get("ownerReferences")
    assert GROUP not in moved["metadata"]["labels"] and moved["metadata"]["labels"][INDEX] == "0"
    assert there.names("group") == []
    group.wait_state("HostCordoned")
    assert here.names("instance") == []

    here.host.dvpnode("uncordon")
    group.wait_names(1)
    here.run("delete", group.label)
    assert there.phases() == {"pool-0": "Stopped"}
