"""Which changes apply to a running VM without a restart, and how the others are handled."""

import json
import re
from pathlib import Path

import pytest

from support import objects
from support.command import run, until, virsh
from support.objects import condition

WITHOUT_AGENT_UNTIL_NEW_MEMORY = """
chmod -x /sbin/guest-agent; sleep 1; killall qemu-ga
until grep -qx offline /sys/devices/system/memory/*/state; do sleep 0.2; done
chmod +x /sbin/guest-agent
"""


def vcpus(space):
    return int(virsh("vcpucount", space.domain(), "--live", "--active"))


def kernel_weight(space):
    """Returns the VM's CPU weight from its cgroup, under cgroup v1 or v2."""
    for line in Path(f"/proc/{space.qemu_pid()}/cgroup").read_text().splitlines():
        _, controllers, path = line.split(":", 2)
        for file in f"cpu{path}/../cpu.shares", f"{path}/../cpu.weight":
            if re.fullmatch(r"|cpu(,.*)?", controllers) and Path(f"/sys/fs/cgroup/{file}").exists():
                return int(Path(f"/sys/fs/cgroup/{file}").read_text())


def guest_report(space):
    return re.findall(r"tiny: (\w+)=(.*)", space.shell("/sbin/report"))


def test_running_guest_gets_more_cpus_memory_and_disks(space):
    space.launch()
    space.wait("instance/node")
    pid, before = space.qemu_pid(), dict(guest_report(space))

    space.apply(
        objects.instance_class(
            space.name,
            root="128Mi",
            memory="512Mi",
            cpu={"cores": 3, "coreFraction": "50%"},
            disks={"etcdDisk": {"size": "8Mi"}},
        )
    )
    space.wait("instance/node")
    after = dict(guest_report(space))
    assert after["cpus"] == "3" and kernel_weight(space) == 60
    assert int(after["memory_kib"]) - int(before["memory_kib"]) == 256 << 10

    disks = {(str(128 << 20), space.serial("node-boot")), (str(8 << 20), space.serial("node-etcd"))}
    until(lambda: {tuple(v.split()[1:3]) for k, v in guest_report(space) if k == "disk"} == disks)
    vm = space.get("vm/node")
    assert [disk["size"] for disk in vm["status"]["blockDeviceRefs"]] == ["128Mi", "8Mi"]
    assert vm["status"]["allocated"]["cpu"] == "1500m"
    assert space.qemu_pid() == pid and condition(vm, "DomainInSync")["status"] == "True"


@pytest.mark.slow
def test_memory_is_brought_online_and_a_guest_that_refuses_it_is_restarted(space):
    space.launch()
    pid = space.qemu_pid()
    space.shell("echo offline >/sys/devices/system/memory/auto_online_blocks")
    before = int(dict(guest_report(space))["memory_kib"])
    space.edit_class(memory={"size": "384Mi"})
    space.wait("instance/node")
    assert int(dict(guest_report(space))["memory_kib"]) == before + (128 << 10)

    # The guest agent returns only after the memory has been added, as it would after a reboot.
    space.shell(WITHOUT_AGENT_UNTIL_NEW_MEMORY, wait=False)
    space.wait("vm/node", "AgentReady=False")
    space.edit_class(memory={"size": "512Mi"})
    until(lambda: int(dict(guest_report(space))["memory_kib"]) == before + (256 << 10))
    assert space.qemu_pid() == pid

    # Disable the ACPI interrupt that announces hotplugged memory.
    space.shell("echo disable >/sys/firmware/acpi/interrupts/gpe03")
    space.edit_class(memory={"size": "640Mi"})
    assert space.wait_last_stop()["message"] == "it restarts to change memory.size"
    assert "LiveChangeFailed" in space.event_reasons()


def test_vcpus_are_added_evenly_to_two_sockets(space):
    space.start_blank(cpu={"cores": 18, "coreFraction": "1%"})
    space.edit(cpu={"cores": 20})
    space.wait("vm/node", "ConfigurationApplied")
    enabled = [int(each.get("id")) for each in space.xml().findall("vcpus/vcpu[@enabled='yes']")]
    assert enabled == [*range(10), *range(16, 26)]


def test_unattached_disk_can_be_grown(space):
    space.apply(objects.disk("data", "8Mi"))
    space.wait("vd/data")
    space.apply(objects.disk("data", "16Mi"))
    assert space.wait("vd/data")["status"]["capacity"] == "16Mi"
    info = json.loads(run("qemu-img", "info", "--output=json", space.file("vd/data")).stdout)
    assert info["virtual-size"] == 16 << 20


@pytest.mark.parametrize(
    "edit, words",
    [
        (["setvcpus", "3", "--config"], "edited the domain's definition"),
        (["setvcpus", "3", "--live"], "to 3 vCPUs"),
        (["schedinfo", "--live", "--set", "cpu_shares=999"], "999 CPU shares"),
    ],
)
def test_external_domain_edit_is_reported_and_reverted_at_the_next_start(space, edit, words):
    space.start_blank(disruptions={"restartApprovalMode": "Automatic"})
    pid = space.qemu_pid()
    virsh(edit[0], space.domain(), *edit[1:])
    space.wait("vm/node", "DomainInSync=False")
    # libvirt adds vCPUs one by one, and the agent may refresh in between.
    until(lambda: words in condition(space.get("vm/node"), "DomainInSync")["message"])
    assert "DomainEdited" in space.event_reasons() and space.qemu_pid() == pid

    virsh("autostart", space.domain())
    space.run("restart", "node")
    space.wait("vm/node", "DomainInSync")
    assert (vcpus(space), kernel_weight(space)) == (1, 40)
    assert virsh("list", "--all", "--autostart", "--name") == ""


def test_renamed_domain_gets_its_name_back(space):
    space.start_blank()
    space.run("stop", "node")
    virsh("domrename", space.domain(), "mine")
    space.wait("vm/node", "DomainInSync=False")
    space.run("start", "node")
    assert virsh("list", "--all", "--name") == space.domain()


@pytest.mark.slow
def test_auto_core_fraction_rises_and_falls_with_the_load_without_a_restart(space):
    def fraction():
        return int(space.status("vm/node")["resources"]["cpu"]["coreFraction"].rstrip("%"))

    space.launch(cpu={"cores": 1, "coreFraction": "Auto"})
    pid = space.qemu_pid()
    assert fraction() == 10
    space.shell("yes >/dev/null", wait=False)
    until(lambda: fraction() == 99)
    assert kernel_weight(space) == 40
    assert (
        "it used or waited for"
        in condition(space.get("vm/node"), "CoreFractionAutoscaling")["message"]
    )

    space.shell("killall yes")
    until(lambda: fraction() < 99, timeout=180)
    assert condition(space.get("vm/node"), "CoreFractionAutoscaling")["reason"] == "ScaledDown"
    assert space.qemu_pid() == pid
