"""CPU models, sizing policies, and the Host's labels and taints."""

import os
import re
from pathlib import Path

import pytest

from support import objects
from support.api import call
from support.command import until, virsh
from support.objects import condition

V1ALPHA3 = "virtualization.deckhouse.io/v1alpha3"


def usable_model():
    return re.search(r"usable='yes'[^>]*>([^<]+)", virsh("domcapabilities", "--machine", "q35"))[1]


@pytest.mark.parametrize("cpu_type", ["HostPassthrough", "Model", "Discovery"])
def test_vm_starts_with_the_cpu_of_its_class(space, cpu_type):
    cpu = {"model": usable_model()} if cpu_type == "Model" else {}
    space.apply(objects.machine_class(space.name, cpu_type, cpu))
    space.start_blank(virtualMachineClassName=space.name)

    found = space.xml().find("cpu")
    required = {each.get("name") for each in found.findall("feature[@policy='require']")}
    if cpu_type == "Model":
        assert found.findtext("model") == cpu["model"]
    elif cpu_type == "Discovery":
        discovered = set(space.status(f"vmclass/{space.name}")["cpuFeatures"]["enabled"])
        assert {"sse2", "ssse3"} <= discovered <= required
    else:
        assert re.search(
            r"-cpu\0(max|host)\b", Path(f"/proc/{space.qemu_pid()}/cmdline").read_text()
        )


@pytest.mark.slow
def test_guest_has_the_features_of_its_class_and_no_others(space):
    capabilities = virsh("domcapabilities", "--machine", "q35")
    nested = "vmx" if "policy='require' name='vmx'" in capabilities else "svm"
    space.apply(objects.machine_class(space.name, "Features", {"features": ["popcnt", nested]}))
    space.launch(virtualMachineClassName=space.name)
    flags = set(space.shell("grep -m1 ^flags /proc/cpuinfo").split())
    assert {"popcnt", nested} <= flags and "ssse3" not in flags


@pytest.mark.parametrize(
    "cpu_type, cpu, message",
    [
        ("Model", {"model": "Z80"}, 'does not know the CPU model "Z80"; this host can run'),
        ("Model", {"model": "Opteron_G5"}, "lacks features of the CPU model"),
        ("Features", {"features": ["sse2", "popcount"]}, "the nearest name is popcnt"),
        ("Features", {"features": ["vmx", "svm"]}, "nested=1"),
        ("Discovery", {"discovery": {"nodeSelector": {"matchLabels": {"a": "b"}}}}, "no host to"),
    ],
)
def test_cpu_that_the_host_lacks_keeps_the_vm_pending(space, cpu_type, cpu, message):
    space.apply(objects.machine_class(space.name, cpu_type, cpu))
    space.start_blank(virtualMachineClassName=space.name, wait=None)
    space.wait_message("vm/node", message)
    assert condition(space.get("vm/node"), "VirtualMachineClassReady")["status"] == "False"


def test_both_api_versions_show_the_same_class(space):
    policy = {"cores": {"min": 1, "max": 4}, "coreFractions": ["20%"], "defaultCoreFraction": "20%"}
    written = {**objects.machine_class(space.name, sizingPolicies=[policy]), "apiVersion": V1ALPHA3}
    space.apply(written)
    assert "unchanged" in space.apply(written).stdout
    assert space.get(f"vmclass/{space.name}")["spec"]["sizingPolicies"][0]["coreFractions"] == [20]
    shown = call("GET", f"/apis/{V1ALPHA3}/virtualmachineclasses/{space.name}").body
    assert (shown["apiVersion"], shown["spec"]) == (V1ALPHA3, written["spec"])

    vm = space.start_blank(virtualMachineClassName=space.name)
    assert vm["status"]["resources"]["cpu"]["coreFraction"] == "20%"


def test_size_outside_the_policy_is_refused_but_an_existing_vm_can_restart(space):
    def policy(min_cores):
        return objects.machine_class(
            space.name, sizingPolicies=[{"cores": {"min": min_cores, "max": 4}}]
        )

    large = objects.instance_class(space.name, cores=6, virtualMachineClassName=space.name)
    refused = space.apply(policy(1), large, objects.instance("a", space.name), status=1)
    assert "the nearest allowed is 4" in refused.stderr
    assert space.call("GET", f"vmclass/{space.name}").status == 404

    space.apply(policy(1))
    space.start_blank(virtualMachineClassName=space.name)
    answer = space.call(
        "POST",
        "vm",
        objects.machine("b", "b", cpu={"cores": 6}, virtualMachineClassName=space.name),
    )
    assert answer.status == 422 and "the nearest allowed is 4" in answer.body["message"]

    space.apply(policy(2))
    space.wait("vm/node", "SizingPolicyMatched=False")
    space.edit(runPolicy="AlwaysOn")
    space.run("restart", "node")


def test_dedicated_core_is_exclusive_to_one_vm(own_host):
    def allowed_cpus(name):
        threads = Path(f"/proc/{space.qemu_pid(name)}/task").iterdir()
        return {frozenset(os.sched_getaffinity(int(thread.name))) for thread in threads}

    def apply_dedicated_vm(name):
        disk, vm = objects.blank_machine(name)
        space.apply(disk, objects.with_metadata(vm, annotations={objects.DEDICATED: "true"}))

    last = os.cpu_count() - 1
    with own_host(f"[host]\ndedicated_cpus={last}\n") as space:
        apply_dedicated_vm("first")
        assert space.wait("vm/first", "Running")["status"]["run"]["dedicatedCPUs"] == str(last)
        space.start_blank("shared")
        assert frozenset([last]) in allowed_cpus("first")
        assert allowed_cpus("shared") == {frozenset(range(last))}

        apply_dedicated_vm("second")
        space.wait_message("vm/second", "needs 1 dedicated cores")
        space.run("stop", "first")
        until(lambda: space.phases()["second"] == "Running")
