"""Nodes, and instances that the real scheduler places on them."""

import base64
import os

import pytest

from support import hosts, objects
from support.command import until
from support.control_plane import SYSTEM
from support.fleet import on
from support.pair import synthetic_devices

pytest_plugins = ["support.fleet_fixtures"]
pytestmark = pytest.mark.slow

MIB = 1 << 20


def amount(quantity):
    units = {"m": 0.001, "k": 1000, "Ki": 1 << 10, "Mi": MIB, "Gi": 1 << 30, "Ti": 1 << 40}
    digits = quantity.rstrip("mkKMGTi")
    return int(digits) * units.get(quantity.removeprefix(digits), 1)


def test_host_is_a_node_that_ordinary_pods_are_not_scheduled_on(fleet):
    plane, alpha = fleet.plane, fleet.pair.alpha.space()
    own = alpha.status("host/alpha")["allocatable"]
    assert [amount(fleet.offer("alpha")[each]) for each in ("cpu", "memory")] == [
        amount(own[each]) for each in ("cpu", "memory")
    ]
    renewed = plane.find("lease/alpha", "kube-node-lease")["spec"]["renewTime"]
    until(lambda: plane.find("lease/alpha", "kube-node-lease")["spec"]["renewTime"] > renewed)

    plane.kubectl("run", "web", "--image=images.invalid/web")
    [condition] = until(lambda: plane.find("pod/web")["status"].get("conditions"))
    assert "2 node(s) had untolerated taint" in condition["message"]
    plane.kubectl("delete", "pod", "web")


def test_node_follows_the_host_and_keeps_foreign_labels_and_taints(fleet):
    alpha, taint = fleet.pair.alpha.space(), {"key": "rack", "value": "1", "effect": "NoSchedule"}

    def node():
        found = fleet.plane.find("node/alpha")
        labels = {"ours", "theirs"} & found["metadata"]["labels"].keys()
        return labels, fleet.taints("alpha") & {"rack", "theirs"}, "unschedulable" in found["spec"]

    fleet.plane.kubectl("label", "node", "alpha", "theirs=1")
    fleet.plane.kubectl("taint", "node", "alpha", "theirs:NoSchedule")
    spec = {"taints": [taint], "unschedulable": True}
    alpha.patch("host/alpha", {"metadata": {"labels": {"ours": "1"}}, "spec": spec})
    until(lambda: node() == ({"ours", "theirs"}, {"rack", "theirs"}, True))
    alpha.patch("host/alpha", {"metadata": {"labels": {"ours": None}}, "spec": None})
    until(lambda: node() == ({"theirs"}, {"theirs"}, False))
    fleet.plane.kubectl("taint", "node", "alpha", "theirs-")
    until(lambda: fleet.takes_pods("alpha"))


def test_local_vm_reduces_the_allocatable_resources_of_the_node(fleet):
    alpha, before = fleet.pair.alpha.space(), fleet.offer("alpha")
    held = alpha.start_blank()["status"]["allocated"]
    taken = {"cpu": 1, "memory": amount(held["memory"]), "ephemeral-storage": 64 * MIB}
    until(
        lambda: {each: amount(before[each]) - amount(fleet.offer("alpha")[each]) for each in taken}
        == taken
    )
    alpha.clear()
    until(lambda: fleet.offer("alpha") == before)


def test_instance_is_copied_with_its_dependencies_and_follows_edits(fleet, tiny_image):
    storage = objects.storage_class("raw", format="raw")
    vm_class = objects.machine_class(
        "shaped", sizingPolicies=[{"cores": {"min": 1, "max": 4}, "coreFractions": ["100%"]}]
    )
    vm_class["apiVersion"] = "virtualization.deckhouse.io/v1alpha3"
    fleet.apply(
        storage,
        vm_class,
        objects.image("os", f"file://{tiny_image}", kind="ClusterVirtualImage"),
        objects.secret("data", userData="#cloud-config\n"),
        objects.secret("unrelated", key="value"),
    )
    fields = {
        "virtualMachineClassName": "shaped",
        "disks": {"etcdDisk": {"size": "8Mi", "storageClass": "raw"}},
    }
    status = fleet.launch(spec={"cloudInit": {"secretName": "data"}}, image="os", **fields)
    local = fleet.hosts[status["host"]].space()
    remote = fleet.hosts[fleet.other(status["host"])].space()
    assert status["providerID"] == "dvp://node" and status["disks"] == ["node-boot", "node-etcd"]
    assert local.wait("vd/node-etcd")["status"]["format"] == "raw"
    assert (local.names("secret"), remote.names("secret"), remote.names("class")) == (
        ["data"],
        [],
        [],
    )
    assert status["host"] in fleet.plane.kubectl("get", "dvpinstances").stdout
    fleet.wait_until_agreed()

    def requests():
        pods = fleet.plane.items("pod", SYSTEM).values()
        return [pod["spec"]["containers"][0]["resources"]["requests"] for pod in pods]

    # The memory is the guest's 256Mi plus QEMU's overhead.
    assert requests() == [
        {
            "cpu": "1",
            "memory": "425Mi",
            "ephemeral-storage": "64Mi",
            "storage.dvpnode.io/raw": "8Mi",
        }
    ]
    fleet.plane.patch("class/node", {"spec": {"virtualMachine": {"cpu": {"cores": 2}}}})
    fleet.plane.patch("secret/data", {"stringData": {"userData": "#cloud-config\n# 2\n"}})
    fleet.plane.patch("instance/node", {"metadata": {"labels": {"a": "b"}}})
    until(lambda: local.get("vm/node")["spec"]["cpu"]["cores"] == 2)
    until(lambda: b"# 2" in base64.b64decode(local.get("secret/data")["data"]["userData"]))
    until(lambda: local.get("instance/node")["metadata"]["labels"].get("a") == "b")
    until(lambda: [each["cpu"] for each in requests()] == ["2"])

    local.patch("instance/node", {"spec": {"updatePolicy": "Recreate"}})
    until(lambda: local.get("instance/node")["spec"]["updatePolicy"] == "InPlace")

    fleet.plane.kubectl("delete", "dvpinstance", "node")
    assert (local.names("instance"), local.names("vd")) == ([], [])
    until(lambda: local.names("secret") == local.names("class") == [])
    assert "os" in local.names("cvi")
    fleet.plane.kubectl("delete", "cvi/os", "sc/raw")
    until(lambda: (local.names("cvi"), remote.names("sc")) == (["tiny"], ["local"]))


def test_unschedulable_instance_reports_why_and_is_placed_later(fleet):
    fleet.apply(objects.instance("node", "node"))
    fleet.wait_message("node", "dvpinstanceclass/node does not exist")
    fleet.launch(state="Unschedulable", runPolicy="AlwaysOff", memory="900Ti")
    output = fleet.plane.kubectl("get", "dvpinstance", "node").stdout
    assert "0/2 nodes are available: 2 Insufficient memory" in output

    fleet.launch(state=None, runPolicy="AlwaysOff", root="900Ti")
    fleet.wait_message("node", "2 Insufficient ephemeral-storage")
    fleet.launch(state=None, runPolicy="AlwaysOff", priorityClassName="absent")
    fleet.wait_message("node", "no PriorityClass with name absent")
    assert fleet.copies() == []
    fleet.launch()


def test_error_that_the_schema_cannot_check_is_reported_in_the_status(fleet):
    both = {"cloudInit": {"userData": "#cloud-config", "secretName": "a"}}
    assert "spec.cloudInit" in fleet.launch(spec=both, state="Invalid")["summary"]["message"]


def test_selectors_and_tolerations_choose_the_host(fleet):
    beta, taint = fleet.pair.beta.space(), {"key": "rack", "effect": "NoSchedule"}
    beta.patch("host/beta", {"spec": {"taints": [taint]}})
    until(lambda: "rack" in fleet.taints("beta"))
    fleet.launch(state="Unschedulable", runPolicy="AlwaysOff", **on("beta"))
    rule = {"key": "kubernetes.io/hostname", "operator": "NotIn", "values": ["alpha"]}
    selector = {"nodeSelectorTerms": [{"matchExpressions": [rule]}]}
    tolerations = [{"key": "rack", "operator": "Exists"}]
    assert fleet.launch(nodeSelector=selector, tolerations=tolerations)["host"] == "beta"
    beta.patch("host/beta", {"spec": None})
    until(lambda: fleet.takes_pods("beta"))


def test_topology_spread_constraints_restrict_placement(fleet):
    rule = {
        "maxSkew": 1,
        "topologyKey": "kubernetes.io/hostname",
        "whenUnsatisfiable": "DoNotSchedule",
    }
    fleet.launch("first", **on("alpha"))
    fleet.launch("second", **on("alpha"))
    alpha = fleet.pair.alpha.space()
    assert fleet.launch("third", {"topologySpreadConstraints": [rule]})["host"] == "beta"
    zoned = {"topologySpreadConstraints": [{**rule, "topologyKey": "zone"}]}
    status = fleet.launch("fourth", zoned, "Unschedulable", runPolicy="AlwaysOff")
    assert "topology spread constraints" in status["summary"]["message"]
    assert alpha.names("instance") == ["first", "second"]


def test_an_instance_that_its_host_refuses_is_placed_again(fleet):
    for host in fleet.pair.hosts:
        host.space().apply(objects.instance_class("node", cores=3))
    fleet.launch(state=None, runPolicy="AlwaysOff")
    status = fleet.wait("node", "Unschedulable")
    for name in fleet.hosts:
        assert (
            f"{name} refused it: the host's own dvpinstanceclass/node"
            in status["summary"]["message"]
        )
    assert fleet.copies() == []
    assert "HostRefused" in {each["reason"] for each in fleet.plane.items("event").values()}

    fleet.pair.beta.space().run("delete", "class/node")
    assert fleet.wait("node", "Stopped")["host"] == "beta"
    assert fleet.pair.alpha.space().get("class/node")["spec"]["virtualMachine"]["cpu"]["cores"] == 3
    fleet.pair.alpha.space().run("delete", "class/node")


def test_local_instance_is_never_taken_over(fleet):
    alpha = fleet.pair.alpha.space()
    alpha.apply(objects.instance("node", "absent"))
    before = alpha.wait_state("instance/node", "ClassNotReady")
    fleet.launch(state=None, **on("alpha"))
    fleet.wait_message("node", "the host has dvpinstance/node already")
    fleet.plane.kubectl("delete", "dvpinstance", "node")
    assert alpha.status("instance/node") == before
    alpha.clear()


def test_secret_that_hosts_may_not_read_is_reported(fleet):
    fleet.plane.kubectl("create", "namespace", "closed")
    instance = objects.instance("node", "node", cloudInit={"secretName": "data"})
    fleet.apply(
        objects.instance_class("node", **on("alpha")),
        objects.with_metadata(instance, namespace="closed"),
    )
    until(lambda: "--secrets-in" in str(fleet.plane.find("instance/node", "closed").get("status")))
    fleet.plane.kubectl("delete", "dvpinstance", "node", "-n", "closed")


def test_higher_priority_preempts_a_vm_without_deleting_it(fleet):
    alpha = fleet.pair.alpha
    # The host has capacity for one VM with one core.
    alpha.configure(f"[host]\ncpu_overcommit=1\nreserved_cpu={os.cpu_count() * 1000 - 1500}m\n")
    until(lambda: fleet.offer("alpha")["cpu"] == "1500m")
    fleet.apply(objects.priority_class("high", 100))
    fleet.launch("low", state="Ready", **on("alpha"))
    disk = alpha.space().get("vd/low-boot")["metadata"]["uid"]

    fleet.launch("high", state="Ready", priorityClassName="high", **on("alpha"))
    assert fleet.wait("low", "Pending")["host"] == "alpha"
    fleet.wait_until_agreed()
    fleet.plane.kubectl("delete", "dvpinstance/high", "pc/high")
    fleet.wait("low", "Ready")
    assert alpha.space().get("vd/low-boot")["metadata"]["uid"] == disk
    alpha.configure()


def test_gpus_are_offered_once_and_only_by_their_host(fleet, tmp_path):
    fake_host = hosts.cards(3, node=0, driver="vfio-pci")
    first = hosts.addresses(hosts.gpus_of(fake_host))[:1]
    beta = fleet.pair.beta.space()

    def offered(name):
        return {key: int(value) for key, value in fleet.offer(name).items() if "gpu" in key}

    def offer_of(total, of_any, of_first):
        return {
            "dvpnode.io/gpus": total,
            "gpu.dvpnode.io/any": of_any,
            "gpu.dvpnode.io/first": of_first,
        }

    def launch(name, state, *classes):
        fields = {"gpus": objects.gpus(*classes), "bootloader": "EFI", "runPolicy": "AlwaysOff"}
        return fleet.launch(name, state=state, **fields)

    with synthetic_devices(beta, fake_host, tmp_path):
        fleet.apply(objects.gpu_class("first", addresses=first))
        until(lambda: offered("beta") == offer_of(3, 3, 1))
        assert offered("alpha") == {}

        assert launch("one", "GPUsReady", "first")["host"] == "beta"
        until(lambda: offered("beta") == offer_of(3, 2, 1))
        assert (
            "Insufficient" in launch("three", "Unschedulable", *["any"] * 3)["summary"]["message"]
        )
        launch("two", "GPUsReady", "any", "any")
        held = [gpu["address"] for name in ("one", "two") for gpu in fleet.status(name)["gpus"]]
        assert held[0] == first[0] and len(set(held)) == 3

        fleet.plane.kubectl("delete", "dvpinstance", "--all")
        beta.start_blank(
            wait=None, runPolicy="AlwaysOff", bootloader="EFI", gpus=objects.gpus("first")
        )
        until(lambda: offered("beta") == offer_of(2, 2, 0))
