"""An etcd disk that a group or Recreate removes is kept for a while."""

import datetime

import pytest

from support import groups, objects, storage
from support.command import until
from support.groups import OFF, Group

ETCD = {"etcdDisk": {"size": "2Mi"}}
UNTIL = "dvpnode.io/retained-until"


def find_retained(space, uid):
    def find():
        disks = [each for each in space.get("vd")["items"] if each["metadata"]["uid"] == uid]
        return disks and disks[0]["status"]["summary"]["state"] == "Retained" and disks[0]

    return until(find)["metadata"]


def start_group(space, replicas, policy="InPlace"):
    group = Group(space)
    group.apply_class(disks=ETCD, **OFF)
    group.create(replicas, policy)
    for index in range(replicas):
        space.wait_state(f"instance/pool-{index}", "Stopped")
    return group


@pytest.mark.parametrize("cause", ["scaling", "roll", "deletion", "foreground", "Recreate"])
def test_removed_etcd_disk_is_retained_for_a_day_with_its_data(space, cause, tmp_path):
    if cause == "Recreate":
        space.launch("pool-0", {"updatePolicy": "Recreate"}, wait=None, disks=ETCD, **OFF)
        space.wait_state("instance/pool-0", "Stopped")
    else:
        group = start_group(space, 1, "Recreate")
    storage.write_as_guest(space, "vd/pool-0-etcd", 9)
    uid, root = space.uid("vd/pool-0-etcd"), space.file("vd/pool-0-boot")

    if cause == "scaling":
        group.edit(replicas=0)
    elif cause == "deletion":
        space.run("delete", group.label)
    elif cause == "foreground":
        space.call("DELETE", f"{group.label}?propagationPolicy=Foreground")
    else:
        space.edit_class(cpu={"cores": 2})

    retained = find_retained(space, uid)
    remaining = groups.moment(retained["annotations"][UNTIL]) - groups.now()
    assert datetime.timedelta(hours=23) < remaining <= datetime.timedelta(hours=24)
    assert storage.guest_view(space, f"vd/{retained['name']}", tmp_path)[:2] == b"\t\t"
    until(lambda: not root.exists())
    [event] = [each for each in space.get("event")["items"] if each["reason"] == "Retained"]
    assert retained["name"] in event["message"] and "To get its data back" in event["message"]


def test_deleting_a_standalone_instance_retains_nothing(space):
    space.launch(spec={"updatePolicy": "Recreate"}, wait=None, disks=ETCD, **OFF)
    space.wait_state("instance/node", "Stopped")
    space.run("delete", "instance/node")
    assert space.names("vd") == []


def test_retained_disk_expires_unless_it_is_used_or_kept(own_host, add_tiny):
    with own_host() as space:
        add_tiny(space)
        group = start_group(space, 4)
        uids = [space.uid(f"vd/pool-{index}-etcd") for index in range(4)]
        path = space.file("vd/pool-0-etcd")
        group.edit(replicas=1)
        group.wait_names(0)
        used, kept, paused = (find_retained(space, uid)["name"] for uid in uids[1:])
        space.apply(objects.machine("rescue", used, **OFF))
        space.run("annotate", f"vd/{kept}", f"{UNTIL}-")
        space.run("annotate", f"vd/{paused}", f"{groups.PAUSED}=true")
        space.run("annotate", "--overwrite", f"vd/{paused}", f"{UNTIL}=2001-01-01T00:00:00Z")
        until(lambda: UNTIL not in space.get(f"vd/{used}")["metadata"].get("annotations", {}))

    with own_host("[agent]\nkeep_etcd_disks=1\n"):
        group.edit(replicas=0)
        until(lambda: not path.exists())
        until(lambda: space.names("vd") == [used, kept, paused])
        space.run("annotate", f"vd/{paused}", f"{groups.PAUSED}-")
        until(lambda: space.names("vd") == [used, kept])
