"""The `space` fixture also checks, after every test, that deletion has left nothing behind."""

from pathlib import Path

from support import objects
from support.command import virsh
from support.space import state_files

FOREIGN = """<domain type='qemu'><name>{name}</name><memory>65536</memory>
<os><type arch='x86_64' machine='q35'>hvm</type></os></domain>"""


def define_foreign(tmp_path, name):
    path = tmp_path / "foreign.xml"
    path.write_text(FOREIGN.format(name=name))
    virsh("define", path)


def test_deleting_an_instance_removes_only_what_it_owns(space):
    fields = {"bootloader": "EFI", "disks": {"etcdDisk": {"size": "8Mi"}}}
    space.apply(objects.secret("shared", userData="#!/bin/true"), objects.disk("node-data"))
    space.launch("other", spec={"cloudInit": {"secretName": "shared"}}, **fields)
    before, pid = state_files(), space.qemu_pid("other")
    space.launch(spec={"cloudInit": {"userData": "#!/bin/true"}}, **fields)
    mac = space.status("vm/node")["macAddress"]
    (reservation,) = Path("/var/lib/libvirt/dnsmasq").glob(f"*/{mac}")
    assert {"nvram.fd", "seed.iso", "serial.log"} == {
        path.name for path in space.file("vm/node").iterdir()
    }

    space.run("delete", "instance/node")
    assert state_files() == before
    assert (
        virsh("list", "--all", "--name") == space.domain("other") and space.qemu_pid("other") == pid
    )
    assert space.names("vd") == ["node-data", "other-boot", "other-etcd"]
    assert (space.names("vm"), space.names("secret")) == (["other"], ["shared"])
    assert not reservation.exists()


def test_instance_does_not_adopt_an_object_that_it_does_not_own(space):
    space.apply(objects.disk("node-boot"))
    space.launch(wait=None)
    assert (
        "virtualdisk/node-boot exists"
        in space.wait_state("instance/node", "NameTaken")["summary"]["message"]
    )
    assert space.names("vm") == []
    space.run("delete", "instance/node")
    assert space.wait("vd/node-boot")["metadata"].get("deletionTimestamp") is None

    space.launch(wait=None)
    space.run("delete", "vd/node-boot")
    space.wait("instance/node", "Running")


def test_foreign_domain_of_the_same_name_is_left_alone(space, tmp_path):
    define_foreign(tmp_path, space.domain())
    before = virsh("dumpxml", space.domain())
    space.launch(wait=None)
    assert (
        "already exists" in space.wait_state("instance/node", "StartDelayed")["summary"]["message"]
    )
    space.run("delete", "instance/node")
    assert virsh("dumpxml", space.domain()) == before
    virsh("undefine", space.domain())


def test_domain_that_lost_its_ownership_metadata_is_left_alone(space):
    space.launch()
    virsh(
        "metadata", space.domain(), "https://dvpnode.io/xmlns/1", "--remove", "--live", "--config"
    )
    space.run("delete", "instance/node", "--wait=false")
    space.wait_message("instance/node", "lacks dvpnode's ownership metadata")
    assert virsh("domstate", space.domain()) == "running" and space.file("vd/node-boot").exists()
    virsh("destroy", space.domain())
    virsh("undefine", space.domain())


def test_domain_of_a_newer_dvpnode_is_left_alone(space):
    def set_format(version):
        xml = f"<machine format='{version}' uid='{space.uid('vm/node')}'/>"
        words = "--live", "--config", "--key", "dvpnode", "--set", xml
        virsh("metadata", space.domain(), "https://dvpnode.io/xmlns/1", *words)

    space.start_blank()
    pid, disk = space.qemu_pid(), space.file("vd/node")
    set_format(2)
    space.run("delete", "vm/node", "vd/node", "--wait=false")
    space.wait_message("vm/node", "was made by a newer dvpnode; upgrade this one")
    assert space.qemu_pid() == pid and disk.exists()
    set_format(1)


def test_deletion_of_an_object_in_use_waits_and_names_the_user(space):
    space.launch()
    label = f"class/{space.name}"
    assert "dvpinstance/node" in space.run("delete", label, "--timeout=1s", status=1).stderr
    assert space.status(label)["phase"] == "Terminating"
    virsh("destroy", space.domain())
    space.wait_last_stop()
    space.wait("instance/node", "Running")

    space.run("delete", "instance/node")
    space.run("wait", "--for=delete", f"class/{space.name}")


def test_deleted_vm_is_recreated_on_the_same_disks(space):
    space.launch()
    space.patch("vm/node", {"spec": {"terminationGracePeriodSeconds": 0}})
    disk = space.get("vd/node-boot")["metadata"]["uid"]
    space.run("delete", "vm/node")
    space.wait("instance/node", "Running")
    assert space.get("vd/node-boot")["metadata"]["uid"] == disk


def test_orphaning_keeps_the_vm_running(space):
    space.launch()
    pid = space.qemu_pid()
    space.run("delete", "instance/node", "--cascade=orphan")
    assert "ownerReferences" not in space.wait("vm/node", "Running")["metadata"]
    assert space.qemu_pid() == pid and space.names("vd") == ["node-boot"]


def test_finalizer_blocks_the_whole_cleanup(space):
    space.launch()
    space.patch("instance/node", {"metadata": {"finalizers": ["example.com/drain"]}})
    space.run("delete", "instance/node", "--wait=false")
    assert (
        "example.com/drain"
        in space.wait_state("instance/node", "DeletionWaits")["summary"]["message"]
    )
    assert "deletionTimestamp" not in space.get("vm/node")["metadata"]
    space.apply(objects.with_metadata(objects.instance("node", space.name), finalizers=[]))
    space.run("wait", "--for=delete", "instance/node")


def test_dependent_is_deleted_with_its_last_owner(space):
    space.apply(objects.secret("first"), objects.secret("second"))
    owners = [
        {
            "apiVersion": "v1",
            "kind": "Secret",
            "name": name,
            "uid": space.get(f"secret/{name}")["metadata"]["uid"],
        }
        for name in ("first", "second")
    ]
    space.apply(objects.with_metadata(objects.disk("data"), ownerReferences=owners))
    space.run("delete", "secret/first")
    assert "deletionTimestamp" not in space.get("vd/data")["metadata"]
    space.run("delete", "secret/second")
    space.run("wait", "--for=delete", "vd/data")


def test_built_in_objects_cannot_be_deleted(space):
    for label in "vmclass/generic", "sc/local":
        assert "built in" in space.run("delete", label, status=1).stderr
