"""How the settings of an instance class appear to the guest."""

import json
from pathlib import Path

import pytest

from support import objects
from support.command import until, virsh
from support.daemons import restart_libvirtd

MIB = 1 << 20


def test_guest_sees_its_cpus_memory_disks_and_identity(space):
    instance = space.launch(
        cores=3,
        memory="400M",
        root="1G",
        wait="Ready",
        disks={
            "etcdDisk": {"size": "128Mi"},
            "additionalDisks": [{"size": "1.5Gi"}, {"size": "1Mi"}],
        },
    )
    guest = space.report()
    vm = space.get("vm/node")

    assert guest["cpus"] == ["3"] and guest["sockets"] == ["1"]
    assert (
        0.8 * (400e6 - (objects.BOUNCE_BUFFERS_MIB << 20))
        < int(guest["memory_kib"][0]) * 1024
        < 400e6
    )
    sizes = {
        "node-boot": 954,
        "node-etcd": 128,
        "node-additional-disk-0": 1536,
        "node-additional-disk-1": 1,
    }
    assert [disk.split()[:3] for disk in guest["disk"]] == [
        [str(lun), str(mib * MIB), space.serial(name)]
        for lun, (name, mib) in enumerate(sizes.items())
    ]
    assert guest["uuid"] == [vm["metadata"]["uid"]]
    assert guest["mac"] == [vm["status"]["macAddress"]]
    assert guest["address"] == [vm["status"]["ipAddress"]]
    assert {"type": "InternalIP", "address": guest["address"][0]} in instance["status"]["addresses"]
    assert instance["status"]["providerID"] == "dvp://node"
    virtio_net, virtio_serial, virtio_rng, virtio_scsi = (
        "1af4:1041",
        "1af4:1043",
        "1af4:1044",
        "1af4:1048",
    )
    assert {virtio_net, virtio_serial, virtio_rng, virtio_scsi} <= {
        pci.split()[1] for pci in guest["pci"]
    }
    space.wait("vm/node", "AgentReady")


@pytest.mark.slow
def test_seventeen_cores_are_two_sockets(space):
    space.launch(cores=17, memory="512Mi")
    guest = space.report()
    assert (guest["cpus"], guest["sockets"]) == (["17"], ["2"])


def block_stats(space, target):
    lines = virsh("domblkstat", space.domain(), target).splitlines()
    return {line.split()[1]: int(line.split()[2]) for line in lines}


def test_etcd_disk_gets_flushes_and_discards(space):
    script = """#!/bin/sh
        disk=/dev/$(ls /sys/class/scsi_disk/*:0:1/device/block)
        dd if=/dev/urandom of=$disk bs=1M count=16 conv=fsync && blkdiscard -o 4194304 $disk
    """
    space.launch(disks={"etcdDisk": {"size": "64Mi"}}, spec={"cloudInit": {"userData": script}})
    assert space.report()["disk"][1].endswith("write back")

    stats = block_stats(space, "sdb")
    assert stats["wr_bytes"] >= 16 * MIB and stats["flush_operations"] >= 1
    assert 4 * MIB <= space.file("vd/node-etcd").stat().st_blocks * 512 < 6 * MIB
    blocks = json.loads(virsh("qemu-monitor-command", space.domain(), '{"execute": "query-block"}'))
    assert not any(block["inserted"]["cache"]["no-flush"] for block in blocks["return"])


def test_core_fraction_is_a_weight_and_not_a_cap(space):
    weights = {}
    for name, fraction in ("quarter", "25%"), ("whole", "100%"):
        space.launch(
            name, cpu={"cores": 2, "coreFraction": fraction}, spec={"updatePolicy": "Manual"}
        )
        settings = dict(
            line.replace(" ", "").split(":")
            for line in virsh("schedinfo", space.domain(name)).splitlines()
        )
        weights[name] = int(settings["cpu_shares"])
        assert not 0 < int(settings["vcpu_quota"]) < 10**9
        assert not 0 < int(settings["global_quota"]) < 10**9
        assert "machine" in Path(f"/proc/{space.qemu_pid(name)}/cgroup").read_text()
    assert weights["whole"] == 4 * weights["quarter"]


@pytest.mark.slow
def test_root_disk_is_an_overlay_that_leaves_its_image_unchanged(space):
    image = space.file("cvi/tiny")
    before = image.read_bytes()
    script = "#!/bin/sh\ndisk=/dev/sda; head -c 1048576 /dev/urandom | dd of=$disk bs=1M conv=fsync"
    space.launch(root="20Gi", spec={"cloudInit": {"userData": script}})
    space.report()
    assert space.xml().find("devices/disk/backingStore/source").get("file") == str(image)
    assert MIB <= space.file("vd/node-boot").stat().st_blocks * 512 < 4 * MIB
    assert image.read_bytes() == before


def test_labels_annotations_and_vm_class_reach_the_vm(space):
    special_text = "<a href='x'>\"&amp;\n\x1b[2J $(reboot)"
    space.apply(objects.machine_class(space.name, "HostPassthrough"))
    space.launch(
        virtualMachineClassName=space.name,
        additionalLabels={"example.com/owner": "no"},
        additionalAnnotations={"note": special_text},
    )
    metadata = space.get("vm/node")["metadata"]
    assert metadata["labels"] == {"example.com/owner": "no", "dvp.deckhouse.io/hostname": "node"}
    assert metadata["annotations"] == {"note": special_text}
    assert "\x1b" not in space.run("describe", "vm/node").stdout
    assert space.xml().find("cpu").get("mode") in ("host-passthrough", "maximum")
    assert space.status(f"vmclass/{space.name}")["usedBy"][0]["name"] == "node"


def test_emulation_is_always_reported(space, agent_log):
    applied = space.apply(objects.instance_class(space.name), objects.instance("node", space.name))
    instance = space.wait("instance/node", "Running")
    emulated = space.xml().get("type") == "qemu"
    assert (objects.condition(instance, "HardwareAccelerated")["status"] == "False") == emulated
    assert ("TCG" in applied.stderr) == emulated
    assert ("without KVM" in space.run("get", "instances").stdout) == emulated
    assert until(agent_log) and ("TCG" in agent_log()) == emulated


@pytest.mark.slow
def test_guest_boots_with_qemu_unprivileged_as_debian_sets_it_up(space):
    config = Path("/etc/libvirt/qemu.conf")
    before = config.read_text()
    config.write_text('security_driver = "none"\nnamespaces = []\ncgroup_controllers = ["cpu"]\n')
    try:
        restart_libvirtd()
        space.launch(bootloader="EFI", disks={"etcdDisk": {"size": "8Mi"}})
        assert Path(f"/proc/{space.qemu_pid()}").owner() == "libvirt-qemu"
        assert len(space.report()["disk"]) == 2
        space.apply(objects.disk("data", image="tiny"), objects.attachment("data", "node", "data"))
        space.wait("vmbda/data")
        space.apply(objects.snapshot("then", "node-boot"))
        space.wait("vds/then")
        space.run("restart", "node", "--force")
        space.wait("vmbda/data")
        space.clear()
    finally:
        config.write_text(before)
        restart_libvirtd()
