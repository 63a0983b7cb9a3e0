"""The agent on a host with real VFIO. Only the GPUs are stand-ins; see support/rig.py."""

import itertools
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from support import crashes, objects
from support.command import virsh
from support.daemons import AGENT_TROUBLE, answers
from support.objects import condition
from support.rig import CRASH_DIR, DEVICES, bindings, booted, log_of_agent, on_vfio, slowly
from support.space import Space

pytestmark = pytest.mark.slow
STAND_IN, AUDIO = "1af4:1050", "8086:293e"
LONE, NEIGHBOUR = "0000:27:00.0", "0000:28:00.0"
# libvirt may consider a device permanently in use if it disappears under a running domain. One
# test removes this device, so no other test may request a class that contains it.
LOST = "0000:2a:00.0"


@pytest.fixture(scope="module")
def rig():
    with booted() as running:
        yield running
        assert not re.search(AGENT_TROUBLE, log_of_agent(running), re.M)


@pytest.fixture
def space(rig):
    """Every device must be back with its driver once the test's objects are gone."""
    before = bindings(rig)
    own = Space("vfio")
    own.apply(
        objects.gpu_class("all", pciIDs=[STAND_IN]), objects.gpu_class("lone", addresses=[LONE])
    )
    yield own
    print(log_of_agent(rig))
    own.clear()
    assert bindings(rig) == before
    assert rig.run('ls "$DVPNODE_STATE_DIR/gpus"') == ""


def gpu_vm(name, gpu_class, **spec):
    gpus = objects.gpus(gpu_class)
    vm = objects.machine(name, name, gpus=gpus, terminationGracePeriodSeconds=0, **spec)
    return objects.disk(name), vm


def state_of(space, label):
    return space.status(label)["summary"]["state"]


def claimed(space, label):
    return [gpu["address"] for gpu in space.status(label).get("gpus", [])]


def add_one_cpu_image(rig, space, tiny_image):
    """Two NUMA cells need two vCPUs, but QEMU's emulated SVM hangs a kernel that uses both."""
    path = rig.run('echo "$DVPNODE_IMPORT_DIR"').strip() + "/one-cpu.raw"
    rig.run(
        f"qemu-img convert -O raw {tiny_image} {path} && mtype -i {path}@@1M ::syslinux.cfg |"
        "sed '/^append/s/$/ maxcpus=1/' >/run/syslinux.cfg &&"
        f"mcopy -o -i {path}@@1M /run/syslinux.cfg ::"
    )
    space.apply(objects.image(space.name, f"file://{path}", kind="ClusterVirtualImage"))


def test_guest_with_sixteen_gpus_gets_their_topology_and_handles_changes(rig, space, tiny_image):
    add_one_cpu_image(rig, space, tiny_image)
    gpus = objects.gpus("all") * 16
    space.launch(wait=None, image=space.name, cores=2, memory="512Mi", gpus=gpus)
    slowly(lambda: space.status("instance/node")["phase"] == "Running")
    slowly(lambda: "tiny: ready" in space.log())
    seen = [line.split() for line in space.report()["pci"]]
    nodes = {address: node for address, pci_id, _, node in seen if pci_id == STAND_IN}
    assert sorted(nodes.values()) == ["0"] * 8 + ["1"] * 8
    # On the host, the one switch is on node 0, and the card with audio on node 1.
    assert [node for _, pci_id, _, node in seen if pci_id == "104c:8233"] == ["0", "0"]
    [audio] = [address for address, pci_id, _, _ in seen if pci_id == AUDIO]
    assert audio.endswith(".1") and nodes[audio[:-1] + "0"] == "1"

    process = f"/proc/$(</run/libvirt/qemu/{space.domain()}.pid)"
    locked = re.search(r"Max locked memory +(\d+)", rig.run(f"cat {process}/limits"))
    assert int(locked[1]) >= (512 + 1024) << 20
    assert set(re.findall(r"bind:\d", rig.run(f"cat {process}/numa_maps"))) == {"bind:0", "bind:1"}
    assert len(on_vfio(rig)) == 17
    assert condition(space.get("instance/node"), "NUMAAligned")["status"] == "True"

    all_gpus, pid = claimed(space, "instance/node"), rig.run(f"echo {process}")
    rig.run('kill -9 $(<"$DVPNODE_PIDFILE")')
    slowly(answers)
    space.edit_class(gpus=gpus[1:] + objects.gpus("absent"))
    slowly(lambda: state_of(space, "vm/node") == "RestartWaits")
    space.edit_class(gpus=gpus)
    slowly(lambda: state_of(space, "vm/node") != "RestartWaits")
    rig.run(f"echo 1 >{DEVICES}/{LOST}/remove &")
    slowly(lambda: space.status("instance/node")["phase"] == "Degraded")
    assert LOST in space.status("instance/node")["summary"]["message"]
    assert rig.run(f"echo {process}") == pid
    rig.run("echo 1 >/sys/bus/pci/rescan")

    disk = space.get("vd/node-boot")["metadata"]["uid"]
    space.patch("vm/node", {"spec": {"terminationGracePeriodSeconds": 0}})
    space.edit_class(gpus=gpus[:2], cpu={"cores": 1})
    slowly(lambda: len(claimed(space, "vm/node")) == 2 and space.phases()["node"] == "Running")
    assert on_vfio(rig) == claimed(space, "instance/node") == all_gpus[:2]
    assert len(space.xml().findall("devices/hostdev")) == 2
    assert space.get("vd/node-boot")["metadata"]["uid"] == disk


def test_one_of_two_racing_vms_gets_the_last_gpu(rig, space):
    names = ["left", "right"]
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda name: space.apply(*gpu_vm(name, "lone")), names))
    [winner] = slowly(lambda: [n for n in names if space.status(f"vm/{n}")["phase"] == "Running"])
    [loser] = set(names) - {winner}
    slowly(lambda: f"vfio/{winner} holds 1" in space.status(f"vm/{loser}")["summary"]["message"])
    assert virsh("list", "--all", "--name") == space.domain(winner)
    assert on_vfio(rig) == [LONE]

    space.run("delete", f"vm/{winner}")
    space.wait(f"vm/{loser}", "Running")
    guest_address = space.xml(loser).find("devices/hostdev/address").attrib
    rig.run(f"kill -9 $(</run/libvirt/qemu/{space.domain(loser)}.pid)")
    slowly(lambda: "lastStop" in space.status(f"vm/{loser}"))
    space.wait(f"vm/{loser}", "Running")
    assert space.xml(loser).find("devices/hostdev/address").attrib == guest_address
    assert claimed(space, f"vm/{loser}") == [LONE]


def test_additional_gpu_is_claimed_before_the_vm_stops_for_it(rig, space):
    automatic = {"restartApprovalMode": "Automatic"}
    space.apply(objects.gpu_class("pair", addresses=[LONE, NEIGHBOUR]))
    space.apply(*gpu_vm("node", "lone", disruptions=automatic))
    space.wait("vm/node", "Running")
    # With no operating system on its disk, the guest ignores the power button.
    more = {"gpus": objects.gpus("pair", "lone"), "terminationGracePeriodSeconds": 3600}
    space.patch("vm/node", {"spec": more})
    slowly(lambda: state_of(space, "vm/node") == "Stopping")
    slowly(lambda: space.status("gpuclass/all")["free"] == 14)
    assert state_of(space, "vm/node") == "Stopping" and claimed(space, "vm/node") == [LONE]
    space.patch("vm/node", {"spec": {"terminationGracePeriodSeconds": 0}})
    slowly(lambda: len(on_vfio(rig)) == 2 and state_of(space, "vm/node") == "WaitingForAddress")
    assert claimed(space, "vm/node") == on_vfio(rig) and LONE in on_vfio(rig)


def test_start_that_fails_after_vfio_binding_restores_the_host_driver(rig, space, tmp_path):
    (tmp_path / "namesake.xml").write_text(
        f"<domain type='qemu'><name>{space.domain()}</name><memory>65536</memory>"
        "<os><type>hvm</type></os></domain>"
    )
    virsh("define", tmp_path / "namesake.xml")
    space.apply(*gpu_vm("node", "lone"))
    slowly(lambda: "cannot define the domain" in str(space.get("event")))
    space.patch("vm/node", {"spec": {"runPolicy": "AlwaysOff"}})
    slowly(lambda: state_of(space, "vm/node") == "Stopped")
    assert bindings(rig)[LONE] == ("virtio-pci", "(null)")
    virsh("undefine", space.domain())


def test_gpu_that_fails_its_reset_stays_quarantined_until_it_is_cleared(rig, space):
    rig.run(f"mount --bind /dev/full {DEVICES}/{LONE}/reset")
    space.apply(*gpu_vm("node", "lone"))
    slowly(
        lambda: "is quarantined: its reset failed" in space.status("vm/node")["summary"]["message"]
    )
    rig.run(f"umount {DEVICES}/{LONE}/reset")
    space.run("delete", "vm/node")
    assert on_vfio(rig) == [LONE] and space.status("gpuclass/lone")["free"] == 0
    space.run("delete", "gpuquarantine", "--all")
    slowly(lambda: space.status("gpuclass/lone")["free"] == 1)


@pytest.fixture
def crashing(rig):
    """Replaces the rig's agent with the build that has crash points."""
    program = '"${DVPNODE_PIDFILE%/*}/bin/dvpnode"'
    restart = 'kill -9 $(<"$DVPNODE_PIDFILE")'
    rig.run(f"mkdir -p {CRASH_DIR}; mount --bind {crashes.CRASHING} {program}; {restart}")
    slowly(answers)
    yield
    rig.run(f"umount --lazy {program}; {restart}")
    slowly(answers)


def test_crash_at_a_driver_bind_leaks_no_gpu_and_assigns_none_twice(rig, crashing, space, capsys):
    client, before = crashes.Client(space), bindings(rig)
    taken = {**before, LONE: ("vfio-pci", "vfio-pci")}

    def take():
        client.create(*gpu_vm("node", "lone"))
        slowly(lambda: client.status("vm/node")["phase"] == "Running")
        assert "lastStop" not in client.status("vm/node") and claimed(space, "vm/node") == [LONE]
        assert bindings(rig) == taken and len(space.xml().findall("devices/hostdev")) == 1

    def give_back():
        client.delete("vm/node")
        slowly(lambda: not client.items("vm") and client.status("gpuclass/lone")["free"] == 1)
        assert bindings(rig) == before and not client.items("gpuquarantine")

    def run_step(act, point):
        rig.run(f"cd {CRASH_DIR}; : >trace; printf %s '{point}' >plan")
        act()
        crashed = rig.run(f"rm {CRASH_DIR}/plan && echo unspent", status=None) != "unspent\n"
        assert crashed == (point != "none")
        points = crashes.points_of(rig.run(f"cat {CRASH_DIR}/trace"))
        return [each for each in points if each.startswith("sysfs_write")]

    samples = [crashes.sample(run_step(act, "none"), act.__name__, 1) for act in (take, give_back)]
    assert all(samples)
    for at_take, at_return in itertools.zip_longest(*samples, fillvalue="none"):
        run_step(take, at_take)
        run_step(give_back, at_return)
    with capsys.disabled():
        print(f" driver binds: killed at {sum(map(len, samples))} points", end=" ")


def test_waiting_vm_claims_a_hotplugged_gpu(rig, space):
    space.apply(objects.gpu_class("new", pciIDs=["1234:1111"], addresses=["0000:49:00.0"]))
    space.apply(*gpu_vm("node", "new", runPolicy="AlwaysOff"))
    slowly(lambda: state_of(space, "vm/node") == "WaitingForGPUs")
    rig.qmp("device_add", driver="bochs-display", id="new", bus="spare")
    slowly(lambda: claimed(space, "vm/node") == ["0000:49:00.0"])
    rig.qmp("device_del", id="new")
    slowly(lambda: "at 0000:49:00.0 is gone" in space.status("vm/node")["summary"]["message"])


def test_process_that_holds_a_gpu_is_named_and_waited_for(rig, space):
    rig.run("modprobe virtio_gpu && udevadm settle")
    node = "/dev/dri/" + rig.run(f"ls {DEVICES}/{LONE}/drm | grep render").strip()
    pid = rig.run(f"sleep infinity <{node} &>/dev/null & echo $!").strip()
    space.apply(*gpu_vm("node", "lone"))
    cause = f"process {pid} (sleep) has {node} open"
    slowly(lambda: cause in space.status("vm/node")["summary"]["message"])
    assert cause in rig.run("dvpnode inspect gpus") and on_vfio(rig) == []
    rig.run(f"kill {pid}")
    space.wait("vm/node", "Running")


def test_higher_priority_vm_preempts_a_running_vm_for_its_gpu(rig, space):
    space.apply(objects.priority_class("high", 10), *gpu_vm("low", "lone"))
    slowly(lambda: space.phases()["low"] == "Running")
    space.apply(*gpu_vm("high", "lone", priorityClassName="high"))
    slowly(lambda: space.phases()["high"] == "Running")
    assert (claimed(space, "vm/high"), claimed(space, "vm/low")) == ([LONE], [])

    space.run("delete", "vm/high")
    slowly(lambda: space.phases()["low"] == "Running")
    assert claimed(space, "vm/low") == [LONE]


def test_hugepages_and_weights_on_cgroup_v2(rig, space):
    """This test uses the rig because it is the only host whose kernel tests may configure."""
    pool = "/sys/kernel/mm/hugepages/hugepages-2048kB"
    disk, vm = objects.blank_machine("node", memory={"size": "128Mi"})
    space.apply(disk, objects.with_metadata(vm, annotations={objects.HUGEPAGES: "2Mi"}))
    slowly(lambda: "needs 128Mi of 2Mi hugepages" in space.status("vm/node")["summary"]["message"])
    rig.run(f"echo 64 >{pool}/nr_hugepages")
    slowly(lambda: space.phases()["node"] == "Running")
    assert rig.run(f"cat {pool}/free_hugepages") == "0\n"

    weight = "cat /sys/fs/cgroup/machine/*node*/cpu.weight"
    assert rig.run(weight) == "40\n"
    space.edit(cpu={"coreFraction": "1%"})
    slowly(lambda: rig.run(weight) == "2\n")
    space.run("delete", "vm/node")
    rig.run(f"echo 0 >{pool}/nr_hugepages")
