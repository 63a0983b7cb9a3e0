"""The output of `dvpnode cluster manifests`, applied to a real kube-apiserver."""

import os
import re

import pytest
import yaml

from support import groups, objects
from support.command import REPO, dvpnode, run, until
from support.control_plane import SYSTEM, lone_control_plane
from support.published import published_manifests

pytestmark = pytest.mark.slow

CLASSES = "dvpinstanceclasses.deckhouse.io"


@pytest.fixture(scope="module")
def plane(tmp_path_factory):
    with lone_control_plane(tmp_path_factory.mktemp("plane")) as plane:
        plane.install("--secrets-in=default")
        plane.kubectl("create", "serviceaccount", "default", "-n", SYSTEM)
        yield plane


def try_to_create(plane, *words, **options):
    return plane.kubectl("create", "--dry-run=server", *words, status=None, **options)


def as_host(plane, *words, **options):
    return plane.kubectl(*words, "--as=alpha", "--as-group=dvpnode:hosts", status=None, **options)


def test_cluster_and_agent_agree_on_published_manifests(plane):
    for path, row in published_manifests():
        for namespace in re.findall(r"^  namespace: (\S+)", path.read_text(), re.M):
            plane.call("POST", "namespace", {"metadata": {"name": namespace}})
        by_cluster = try_to_create(plane, "-f", path)
        by_agent = dvpnode("validate", "-f", path, status=None)
        assert by_cluster.returncode == by_agent.returncode == (row["valid"] == "no"), by_cluster


@pytest.mark.parametrize("name", ["gpu-worker", "group", "image", "master", "worker"])
def test_examples_are_accepted(plane, name):
    assert try_to_create(plane, "-f", REPO / "examples" / f"{name}.yaml").returncode == 0


@pytest.mark.parametrize(
    "document, field",
    [
        (objects.instance_class("a", memory="4GB"), "spec.virtualMachine.memory.size"),
        (objects.instance_class("a", cores=0), "spec.virtualMachine.cpu.cores"),
        (objects.instance("a", "Big"), "spec.instanceClassName"),
        (objects.instance("a", "b", clodInit={}), "spec.clodInit"),
        (objects.instance("a", "b", cloudInit={"userDataBase64": "?"}), "userDataBase64"),
        (objects.image("a", "ftp://images.invalid/a"), "spec.dataSource.http.url"),
        (groups.manifest("a", "b", replicas=-1), "spec.replicas"),
    ],
)
def test_cluster_and_agent_name_the_invalid_field(plane, document, field):
    assert field in try_to_create(plane, documents=[document]).stderr
    assert field in dvpnode("validate", documents=[document], status=1).stderr


def test_defaults_and_immutable_fields_match_the_agent(plane):
    plane.kubectl("apply", documents=[objects.machine_class("fixed"), groups.manifest("a", "b")])
    assert plane.find("group/a")["spec"]["repair"]["unreadySeconds"] == 600
    edit = {"spec": {"cpu": {"type": "HostPassthrough"}}}
    assert "cannot be changed" in plane.call("PATCH", "vmclass/fixed", edit).body["message"]


def test_standalone_vm_gets_a_message_that_it_is_not_placed(plane):
    answer = try_to_create(plane, documents=[objects.machine("a", "disk")])
    assert "dvpnode places only DVPInstances" in answer.stderr


def test_crd_that_deckhouse_installed_is_kept(plane):
    def defined(*flags, **options):
        printed = dvpnode("cluster", "manifests", *flags, **options).stdout
        kinds = [(each["kind"], each["metadata"]["name"]) for each in yaml.safe_load_all(printed)]
        return {name for kind, name in kinds if kind == "CustomResourceDefinition"}

    everything = defined("--kubeconfig", plane.admin)
    assert CLASSES in everything and everything == defined("--deckhouse-crds")
    assert {name.partition(".")[2] for name in defined("--deckhouse-crds=false")} == {"dvpnode.io"}

    plane.kubectl("label", "crd", CLASSES, "app.kubernetes.io/managed-by-", "heritage=deckhouse")
    before = plane.kubectl("get", "crd", CLASSES, "-o", "json").stdout
    assert defined(env={**os.environ, "KUBECONFIG": str(plane.admin)}) == everything - {CLASSES}
    plane.install()
    assert plane.kubectl("get", "crd", CLASSES, "-o", "json").stdout == before


def test_no_crds_are_printed_when_the_cluster_cannot_be_queried(plane, tmp_path):
    unauthorized = plane.kubeconfig(tmp_path / "kubeconfig", token="wrong")
    result = dvpnode("cluster", "manifests", "--kubeconfig", unauthorized, status=1)
    assert result.stdout == "" and "Unauthorized" in result.stderr
    assert "--deckhouse-crds=false" in result.stderr


def test_server_certificate_from_another_authority_is_not_trusted(plane, tmp_path):
    plane.certify("other", "/CN=other", signed=False)
    config = yaml.safe_load(plane.admin.read_text())
    cluster = config["clusters"][0]["cluster"]
    del cluster["certificate-authority-data"]
    cluster["certificate-authority"] = "other.crt"
    (plane.directory / "token").write_text("admin\n")
    config["users"][0]["user"] = {"tokenFile": "token"}

    def print_manifests(status):
        (plane.directory / "doubting").write_text(yaml.safe_dump(config))
        words = "cluster", "manifests", "--kubeconfig", plane.directory / "doubting"
        return run("dvpnode", *words, cwd=tmp_path, status=status)

    assert "certificate" in print_manifests(1).stderr
    cluster["insecure-skip-tls-verify"] = True
    print_manifests(0)
    cluster.update({"insecure-skip-tls-verify": False, "certificate-authority": "authority.crt"})
    print_manifests(0)
    cluster["proxy-url"] = "http://127.0.0.1:1"
    assert "Connection refused" in print_manifests(1).stderr


@pytest.mark.parametrize(
    "question, answer",
    [
        ("watch secrets -n default", "yes"),
        ("watch secrets -n kube-system", "no"),
        ("create pods -n default", "no"),
        ("delete nodes", "no"),
        ("patch dvpinstanceclasses", "no"),
        ("patch dvpinstancegroups", "no"),
        ("create rolebindings -n dvpnode-system", "no"),
    ],
)
def test_host_permissions(plane, question, answer):
    assert as_host(plane, "auth", "can-i", *question.split()).stdout.strip() == answer


def test_host_can_neither_edit_an_ordinary_node_nor_run_a_pod(plane):
    plane.kubectl("create", documents=[objects.make("v1", "Node", "ordinary")])
    labelling = "label", "--dry-run=server", "node", "ordinary", "dvpnode.io/host=a"
    until(lambda: "may write only Nodes" in as_host(plane, *labelling).stderr)

    safe = {
        "runAsNonRoot": True,
        "allowPrivilegeEscalation": False,
        "capabilities": {"drop": ["ALL"]},
        "seccompProfile": {"type": "RuntimeDefault"},
    }
    container = {"name": "a", "image": "images.invalid/a", "securityContext": safe}
    pod = objects.make("v1", "Pod", "a", spec={"containers": [container]})
    assert "cannot run" in as_host(plane, "create", "-n", SYSTEM, documents=[pod]).stderr


def test_orphaning_deletion_of_an_instance_is_refused(plane):
    plane.kubectl("create", documents=[objects.instance("kept", "a")])
    words = "delete", "dvpinstance/kept", "--dry-run=server", "--cascade=orphan"
    until(lambda: "deletes its disks" in plane.kubectl(*words, status=None).stderr)
    path = "/apis/dvpnode.io/v1alpha1/namespaces/default/dvpinstances/kept"
    raw = "delete", "--raw", f"{path}?dryRun=All"
    orphaning = *raw[:2], f"{raw[2]}&orphanDependents=True"
    assert "deletes its disks" in plane.kubectl(*orphaning, status=1).stderr
    plane.kubectl(*raw)
    plane.patch("instance/kept", {"metadata": {"finalizers": ["orphan"]}})
    assert "deletes its disks" in plane.kubectl(*raw, status=1).stderr
    plane.kubectl("delete", "dvpinstance/kept")


def test_the_cluster_validates_annotations(plane):
    def rejection(document):
        return try_to_create(plane, documents=[document]).stderr

    def instance(key, value):
        return objects.with_metadata(objects.instance("a", "b"), annotations={key: value})

    until(lambda: "dvpnode.io/Removal is unknown" in rejection(instance("dvpnode.io/Removal", "x")))
    assert "is unknown" in rejection(instance("dvpnode.com/paused", "true"))
    assert "true or false" in rejection(instance(groups.PAUSED, "yes"))
    assert "healthy node" in rejection(instance(groups.UNHEALTHY, "no"))
    assert "no effect" in rejection(instance(objects.HUGEPAGES, "2Mi"))
    for document in instance(groups.PAUSED, "True"), instance("example.com/paused", "yes"):
        assert rejection(document) == ""
    assert rejection(instance("my-dvpnode-tool.example.com/paused", "1")) == ""
    for name in "pause", "Removal", "group", "index", "host", "from-cluster", "namespace":
        labels = {f"dvpnode.io/{name}": "1"}
        labelled = objects.with_metadata(objects.instance("a", "b"), labels=labels)
        assert ("as a label" in rejection(labelled)) == (name in ("pause", "Removal"))
    until(
        lambda: rejection(objects.instance_class("a", additionalAnnotations={"dvpnode.io/a": ""}))
    )
    sized = objects.instance_class("a", additionalAnnotations={objects.HUGEPAGES: "2Mi"})
    assert rejection(sized) == ""

    plane.kubectl("create", documents=[instance(groups.PAUSED, "true")])
    edit = "dvpinstance/a", "--overwrite"
    plane.kubectl("annotate", *edit, f"{groups.PAUSED}=false")
    assert "or false" in plane.kubectl("annotate", *edit, f"{groups.PAUSED}=no", status=1).stderr
    assert "as a label" in plane.kubectl("label", *edit, f"{groups.PAUSED}=true", status=1).stderr
    plane.kubectl("delete", "dvpinstance/a")
