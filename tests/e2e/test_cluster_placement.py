"""Nodes, and instances that the real scheduler places on them."""

import base64
import os

import pytest

from support import hosts, objects
from support.command import until
from support.control_plane import SYSTEM
from support.fleet import on
from support.pair import seeing

pytest_plugins = ["support.fleet_fixtures"]
pytestmark = pytest.mark.slow

MIB = 1 << 20


def amount(quantity):
    units = {"m": 0.001, "k": 1000, "Ki": 1 << 10, "Mi": MIB, "Gi": 1 << 30, "Ti": 1 << 40}
    digits = quantity.rstrip("mkKMGTi")
    return int(digits) * units.get(quantity.removeprefix(digits), 1)


def test_a_host_is_a_node_that_ordinary_pods_stay_away_from(fleet):
    plane, alpha = fleet.plane, fleet.pair.alpha.space()
    own = alpha.status("host/alpha")["allocatable"]
    assert [amount(fleet.offer("alpha")[each]) for each in ("cpu", "memory")] == [
        amount(own[each]) for each in ("cpu", "memory")
    ]
    renewed = plane.find("lease/alpha", "kube-node-lease")["spec"]["renewTime"]
    until(lambda: plane.find("lease/alpha", "kube-node-lease")["spec"]["renewTime"] > renewed)

    plane.kubectl("run", "web", "--image=images.invalid/web")
    [refusal] = until(lambda: plane.find("pod/web")["status"].get("conditions"))
    assert "2 node(s) had untolerated taint" in refusal["message"]
    plane.kubectl("delete", "pod", "web")


def test_the_node_follows_the_host_and_keeps_what_others_put_there(fleet):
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


def test_a_machine_of_the_hosts_own_reduces_the_offer(fleet):
    alpha, before = fleet.pair.alpha.space(), fleet.offer("alpha")
    held = alpha.start_blank()["status"]["allocated"]
    taken = {"cpu": 1, "memory": amount(held["memory"]), "ephemeral-storage": 64 * MIB}
    until(
        lambda: {each: amount(before[each]) - amount(fleet.offer("alpha")[each]) for each in taken}
        == taken
    )
    alpha.clear()
    until(lambda: fleet.offer("alpha") == before)


def test_an_instance_takes_along_what_it_refers_to_and_follows_edits(fleet, tiny_image):
    storage = objects.storage_class("raw", format="raw")
    machine_class = objects.machine_class(
        "shaped", sizingPolicies=[{"cores": {"min": 1, "max": 4}, "coreFractions": ["100%"]}]
    )
    machine_class["apiVersion"] = "virtualization.deckhouse.io/v1alpha3"
    fleet.apply(
        storage,
        machine_class,
        objects.image("os", f"file://{tiny_image}", kind="ClusterVirtualImage"),
        objects.secret("data", userData="#cloud-config\n"),
        objects.secret("unrelated", key="value"),
    )
    fields = {
        "virtualMachineClassName": "shaped",
        "disks": {"etcdDisk": {"size": "8Mi", "storageClass": "raw"}},
    }
    status = fleet.launch(spec={"cloudInit": {"secretName": "data"}}, image="os", **fields)
    here = fleet.hosts[status["host"]].space()
    there = fleet.hosts[fleet.other(status["host"])].space()
    assert status["providerID"] == "dvp://node" and status["disks"] == ["node-boot", "node-etcd"]
    assert here.wait("vd/node-etcd")["status"]["format"] == "raw"
    assert (here.names("secret"), there.names("secret"), there.names("class")) == (["data"], [], [])
    assert status["host"] in fleet.plane.kubectl("get", "dvpinstances").stdout
    fleet.wait_until_agreed()

    def requests():
        pods = fleet.plane.items("pod", SYSTEM).values()
        return [pod["spec"]["containers"][0]["resources"]["requests"] for pod in pods]

    # The guest's 256Mi, and QEMU's own.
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
    until(lambda: here.get("vm/node")["spec"]["cpu"]["cores"] == 2)
    until(lambda: b"# 2" in base64.b64decode(here.get("secret/data")["data"]["userData"]))
    until(lambda: here.get("instance/node")["metadata"]["labels"].get("a") == "b")
    until(lambda: [each["cpu"] for each in requests()] == ["2"])

    here.patch("instance/node", {"spec": {"updatePolicy": "Recreate"}})
    until(lambda: here.get("instance/node")["spec"]["updatePolicy"] == "InPlace")

    fleet.plane.kubectl("delete", "dvpinstance", "node")
    assert (here.names("instance"), here.names("vd")) == ([], [])
    until(lambda: here.names("secret") == here.names("class") == [])
    assert "os" in here.names("cvi")
    fleet.plane.kubectl("delete", "cvi/os", "sc/raw")
    until(lambda: (here.names("cvi"), there.names("sc")) == (["tiny"], ["local"]))


def test_an_instance_that_cannot_be_placed_says_why_and_is_placed_once_it_can_be(fleet):
    fleet.apply(objects.instance("node", "node"))
    fleet.wait_message("node", "dvpinstanceclass/node does not exist")
    fleet.launch(state="Unschedulable", runPolicy="AlwaysOff", memory="900Ti")
    said = fleet.plane.kubectl("get", "dvpinstance", "node").stdout
    assert "0/2 nodes are available: 2 Insufficient memory" in said

    fleet.launch(state=None, runPolicy="AlwaysOff", root="900Ti")
    fleet.wait_message("node", "2 Insufficient ephemeral-storage")
    fleet.launch(state=None, runPolicy="AlwaysOff", priorityClassName="absent")
    fleet.wait_message("node", "no PriorityClass with name absent")
    assert fleet.copies() == []
    fleet.launch()


def test_what_the_schema_cannot_check_is_told_in_the_status(fleet):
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


def test_a_rule_to_spread_holds_an_instance_back(fleet):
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


def test_an_instance_of_the_hosts_own_is_never_taken_over(fleet):
    alpha = fleet.pair.alpha.space()
    alpha.apply(objects.instance("node", "absent"))
    before = alpha.wait_state("instance/node", "ClassNotReady")
    fleet.launch(state=None, **on("alpha"))
    fleet.wait_message("node", "the host has dvpinstance/node already")
    fleet.plane.kubectl("delete", "dvpinstance", "node")
    assert alpha.status("instance/node") == before
    alpha.clear()


def test_a_secret_that_hosts_may_not_read_is_named(fleet):
    fleet.plane.kubectl("create", "namespace", "closed")
    instance = objects.instance("node", "node", cloudInit={"secretName": "data"})
    fleet.apply(
        objects.instance_class("node", **on("alpha")),
        objects.with_metadata(instance, namespace="closed"),
    )
    until(lambda: "--secrets-in" in str(fleet.plane.find("instance/node", "closed").get("status")))
    fleet.plane.kubectl("delete", "dvpinstance", "node", "-n", "closed")


def test_a_higher_priority_preempts_a_machine_and_deletes_none(fleet):
    alpha = fleet.pair.alpha
    # Room for one core.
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


def test_gpus_are_offered_once_and_only_where_they_are(fleet, tmp_path):
    made_up = hosts.cards(3, node=0, driver="vfio-pci")
    first = hosts.addresses(hosts.gpus_of(made_up))[:1]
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

    with seeing(beta, made_up, tmp_path):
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
