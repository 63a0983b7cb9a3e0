"""The real kubectl, through `dvpnode proxy`."""

import base64
import itertools
import json
import re

import pytest

from support import objects
from support.command import until
from support.proxy import proxying


@pytest.fixture(scope="module")
def proxy(tmp_path_factory):
    with proxying(tmp_path_factory.mktemp("home") / "kubeconfig") as running:
        yield running


@pytest.fixture
def kubectl(proxy, space):
    """Runs kubectl and returns stdout, or stderr on failure. Unexpected warnings fail the test."""

    def call(*words, **options):
        result = proxy.kubectl("-n", space.name, *words, **options)
        if result.returncode:
            return result.stderr
        assert re.sub(r"Warning: (host:|deleting cluster-scoped) .*\n", "", result.stderr) == ""
        return result.stdout

    return call


def rows(table):
    return [re.split(r" {2,}", line) for line in table.splitlines()]


def test_kubectl_takes_an_instance_from_apply_to_delete(kubectl, space):
    def manifests(**fields):
        return objects.instance_class(space.name, **fields), objects.instance("node", space.name)

    assert kubectl("apply", documents=manifests(runPolicy="AlwaysOff")).splitlines() == [
        f"dvpinstanceclass.deckhouse.io/{space.name} created",
        "dvpinstance.dvpnode.io/node created",
    ]
    kubectl("wait", "--for=jsonpath={.status.phase}=Stopped", "--timeout=120s", "instance/node")
    assert kubectl("apply", documents=manifests(runPolicy="AlwaysOff")).count("unchanged") == 2
    kubectl("wait", "--for=condition=Running", "--timeout=0", "instance/node", status=1)

    # The manifest omits runPolicy, so kubectl removes it and the default policy starts the VM.
    assert f"{space.name} configured" in kubectl("apply", documents=manifests())
    kubectl("wait", "--for=condition=Running", "--timeout=120s", "instance/node")
    address = space.status("instance/node")["ipAddress"]
    headings, node = rows(kubectl("get", "instances"))
    assert headings == ["NAME", "CLASS", "PHASE", "ADDRESS", "AGE", "MESSAGE"]
    assert node[:4] == ["node", space.name, "Running", address]
    assert "dvp://node" in rows(kubectl("get", "instance", "node", "-o", "wide"))[1]
    assert kubectl("get", "all", "-o", "name").split() == [
        "dvpinstance.dvpnode.io/node",
        "virtualmachine.virtualization.deckhouse.io/node",
    ]

    fields, events = kubectl("describe", "instance", "node").split("\nEvents:\n")
    assert re.search(r"Provider ID: +dvp://node", fields)
    assert re.search(r"Normal +Stopped .* dvpnode +it is off", events)
    assert "VirtualDisk/node-boot" in kubectl("events", "--for", "vd/node-boot")

    kubectl("delete", "--timeout=120s", documents=manifests())
    assert [space.names(kind) for kind in ("instance", "vm", "vd")] == [[], [], []]
    assert '"node" not found' in kubectl("get", "instance", "node", status=1)


def test_kubectl_watch_shows_added_modified_and_deleted_rows(proxy, space):
    space.apply(objects.secret("a"))
    words = "get", "secrets", "-n", space.name, "-w", "--output-watch-events", "-L", "tier"
    with proxy.following(*words) as lines:
        assert next(lines) == ["EVENT", "NAME", "TYPE", "AGE", "TIER"]
        assert next(lines)[:3] == ["ADDED", "a", "Opaque"]
        space.patch("secret/a", {"metadata": {"labels": {"tier": "gold"}}})
        space.apply(objects.secret("b"))
        space.run("delete", "secret/a")
        assert [(line[0], line[1], line[4:]) for line in (next(lines) for _ in range(3))] == [
            ("MODIFIED", "a", ["gold"]),
            ("ADDED", "b", []),
            ("DELETED", "a", ["gold"]),
        ]


def test_kubectl_watches_one_object(proxy, space):
    space.apply(objects.secret("a"), objects.secret("b"))
    rounds = itertools.count()

    def label_both():
        labels = {"round": str(next(rounds))}
        return [space.patch(f"secret/{name}", {"metadata": {"labels": labels}}) for name in "ba"]

    words = "get", "secret", "a", "-n", space.name, "-w", "--no-headers", "-L", "round"
    with proxy.following(*words) as lines:
        assert next(lines)[:2] == ["a", "Opaque"]
        # kubectl drops changes that happen before its watch has begun.
        until(lambda: label_both() and lines.has_more())
        name, _, _, label = next(lines)
        assert name == "a" and label.isdigit()


def test_kubectl_patches_labels_and_selects(kubectl, space):
    space.apply(objects.disk("a"), objects.disk("b"))
    step = {"op": "replace", "path": "/spec/persistentVolumeClaim/size", "value": "300Mi"}
    for patch_type, size, patch in (
        ("strategic", "100Mi", {"spec": {"persistentVolumeClaim": {"size": "100Mi"}}}),
        ("merge", "200Mi", {"spec": {"persistentVolumeClaim": {"size": "200Mi"}}}),
        ("json", "300Mi", [step]),
    ):
        kubectl("patch", "vd", "a", "--type", patch_type, "-p", json.dumps(patch))
        assert space.get("vd/a")["spec"]["persistentVolumeClaim"]["size"] == size
    kubectl("wait", "--for=jsonpath={.status.capacity}=300Mi", "--timeout=120s", "vd/a")
    by_size = kubectl("get", "vd", "--no-headers", "--sort-by=.spec.persistentVolumeClaim.size")
    assert [row[0] for row in rows(by_size)] == ["b", "a"]

    kubectl("label", "vd", "--all", "tier=gold")
    kubectl("label", "vd", "b", "tier-")
    kubectl("delete", "vd", "-l", "tier=gold", "--timeout=120s")
    assert space.names("vd") == ["b"]


def test_kubectl_diffs_edits_and_replaces(kubectl, proxy, space, monkeypatch):
    kubectl("apply", documents=[objects.disk("a")])
    space.wait("vd/a")
    larger = objects.disk("a", "128Mi")
    difference = proxy.kubectl("diff", "-n", space.name, documents=[larger], status=1).stdout
    assert re.search(r"^\+ +size: 128Mi$", difference, re.M)
    monkeypatch.setitem(proxy.environment, "KUBE_EDITOR", "sed -i s/64Mi/96Mi/")
    kubectl("edit", "vd", "a")
    assert space.get("vd/a")["spec"]["persistentVolumeClaim"]["size"] == "96Mi"
    space.apply(objects.secret("a", old="1"))
    kubectl("replace", documents=[objects.secret("a", new="2")])
    assert set(space.get("secret/a")["data"]) == {"new"}


def test_kubectl_deletes_an_instance_and_orphans_its_disk(kubectl, space):
    space.launch(runPolicy="AlwaysOff", wait=None)
    space.wait_state("instance/node", "Stopped")
    kubectl("delete", "instance", "node", "--cascade=orphan", "--timeout=120s")
    assert space.names("instance") == [] and space.file("vd/node-boot").exists()
    assert "deletionTimestamp" not in space.get("vd/node-boot")["metadata"]


def test_kubectl_reapplies_built_in_kubernetes_kinds(kubectl, space):
    def secret(finalizers, **data):
        created = objects.make("v1", "Secret", "a", data=data)
        return {
            "apiVersion": "v1",
            "kind": "List",
            "items": [objects.with_metadata(created, finalizers=finalizers)],
        }

    kubectl("apply", documents=[secret(["a.test/old"], one="MQ==", two="Mg==")])
    space.patch("secret/a", {"metadata": {"finalizers": ["a.test/old", "a.test/theirs"]}})
    kubectl("apply", documents=[secret(["a.test/new"], two="Mw==")])
    stored = space.get("secret/a")
    space.patch("secret/a", {"metadata": {"finalizers": None}})
    assert stored["data"] == {"two": "Mw=="}
    assert stored["metadata"]["finalizers"] == ["a.test/theirs", "a.test/new"]


def test_kubectl_creates_a_secret_and_a_priority_class(kubectl, space, tmp_path):
    content = bytes(range(256))
    (tmp_path / "bytes").write_bytes(content)
    kubectl(
        "create", "secret", "generic", "a", f"--from-file={tmp_path}/bytes", "--from-literal=e="
    )
    assert space.get("secret/a")["data"] == {"bytes": base64.b64encode(content).decode(), "e": ""}
    kubectl("create", "priorityclass", space.name, "--value=-5", "--preemption-policy=Never")
    created = space.get(f"pc/{space.name}")
    kubectl("delete", "pc", space.name)
    assert (created["value"], created["preemptionPolicy"]) == (-5, "Never")


def test_kubectl_shows_every_validation_error_and_a_dry_run_creates_nothing(kubectl, space):
    invalid = objects.instance_class(space.name, memory="4GB", bootloder="EFI")
    output = kubectl("apply", documents=[invalid], status=1)
    assert f'The DVPInstanceClass "{space.name}" is invalid' in output
    assert "did you mean bootloader?" in output and "did you mean 4G or 4Gi?" in output
    assert "created" in kubectl("apply", "--dry-run=server", documents=[objects.disk("a")])
    assert "no server-side apply" in kubectl(
        "apply", "--server-side", documents=[objects.disk("a")], status=1
    )
    assert space.names("vd") == [] and space.name not in space.names("class")


def test_kubectl_explains_fields(kubectl):
    output = " ".join(kubectl("explain", "class.spec.virtualMachine.cpu").split())
    assert "cores <integer> -required- The number of vCPUs. From 1 to 4096." in output
    assert "The default is 100%." in output
    assert "providerID" in kubectl("explain", "instance.status")
    for version, fraction_type in ("v1alpha2", "integer"), ("v1alpha3", "string"):
        flag = f"--api-version=virtualization.deckhouse.io/{version}"
        output = kubectl("explain", "vmclass", "--recursive", flag)
        assert f"defaultCoreFraction\t<{fraction_type}>" in output


def test_kubectl_lists_every_kind_that_it_discovers(proxy, space):
    names = proxy.kubectl("api-resources", "-o", "name").stdout.split()
    assert {"secrets", "hosts.dvpnode.io", "dvpinstanceclasses.deckhouse.io"} <= set(names)
    assert "dvpinstancegroups.dvpnode.io" in names
    listed = proxy.kubectl("get", ",".join(names), "-n", space.name).stdout
    assert re.search(r"storageclass.storage.k8s.io/local +dvpnode.io/local +Delete", listed)
    assert re.search(r"Events:\n.* Ready ", proxy.kubectl("describe", "cvi", "tiny").stdout, re.S)
