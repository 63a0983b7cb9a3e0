"""seeds.py DIRECTORY: writes the seed inputs, the dictionary and the routes target's objects."""

import json
import re
import sys
from pathlib import Path

import yaml

from support import groups, objects
from support.api import KINDS, MERGE_PATCH
from support.command import REPO

MANIFESTS = sorted([*REPO.glob("examples/*.yaml"), *REPO.glob("tests/golden/*.yaml")])
OPERATIONS = [
    {"op": "add", "path": "/metadata/labels", "value": {"a/b": "c"}},
    {"op": "copy", "from": "/metadata/labels/a~1b", "path": "/metadata/labels/d"},
    {"op": "move", "from": "/metadata/labels", "path": "/metadata/annotations"},
    {"op": "replace", "path": "/metadata/finalizers/0", "value": "a.io/c"},
    {"op": "test", "path": "", "value": None},
]
STRATEGIC = {
    "metadata": {
        "$deleteFromPrimitiveList/finalizers": ["a.io/b"],
        "ownerReferences": [{"uid": "1", "$patch": "delete"}, {"uid": "2"}],
    }
}
SELECTORS = [
    "a=b,c!=d\nmetadata.name=a",
    "a in (b, c),!d,e,n>3\nreason!=x,metadata.namespace==default",
    "example.io/a notin (),n<9\ntype=a\\,b",
]
TABLE = "application/json;as=Table;v=v1;g=meta.k8s.io"
WORDS = r"""null true -1 0.5 1e400 9223372036854775807 "" {} [] \u0000 \ud83d 9Ei 1e-9 100% ---
&a *a <<: !!binary |- >+ ? %YAML /- ~0 ../ /log /console /upload /scale watch=true""".split()


def every_object():
    documents = [each for path in MANIFESTS for each in yaml.safe_load_all(path.read_text())]
    window = {"days": ["Sun"], "from": "23:00", "to": "02:30", "timeZone": "Europe/Berlin"}
    return [each for each in documents if each] + [
        *objects.blank_machine("node"),
        objects.instance_class("small", gpus=objects.gpus("any")),
        objects.instance("one", "small", cloudInit={"userData": "#cloud-config\n"}),
        groups.manifest("pool", "small", 2, "Recreate", disruptions={"windows": [window]}),
        objects.image("os", "https://example.com/os.qcow2"),
        objects.snapshot("copy", "node"),
        objects.attachment("data", "node", "node"),
        objects.machine_class("class"),
        objects.address("fixed", "10.66.0.9"),
        objects.priority_class("high", 10),
        objects.operation("stop", "node", "Stop"),
        objects.operation("move", "node", "Migrate"),
        objects.storage_class("fast", format="raw"),
        objects.gpu_class("any", pciIDs=["10de:2330"]),
        objects.secret("keys", key="value"),
    ]


def row_of(obj):
    plural = f"{obj['kind'].lower()}{'es' if obj['kind'].endswith('s') else 's'}"
    return next(row for row in KINDS.values() if row[1] == plural)


def requests(obj):
    group, plural, is_namespaced = row_of(obj)
    collection = f"/{group}{'/namespaces/default' if is_namespaced else ''}/{plural}"
    path, plain = f"{collection}/{obj['metadata']['name']}", "application/json"
    query = "labelSelector=a!=b&fieldSelector=metadata.name!=a&includeObject=Object"
    yield "GET", collection, query, "", TABLE, None
    yield "GET", collection, "watch=1&sendInitialEvents=true&timeoutSeconds=1", "", "", None
    yield "POST", collection, "", plain, "", objects.with_metadata(obj, name="new")
    yield "PUT", path, "", plain, "", obj
    yield "PATCH", path, "", MERGE_PATCH, "", {"spec": obj.get("spec")}
    yield "PATCH", path, "", "application/json-patch+json", "", OPERATIONS[:3]
    yield "PATCH", path, "", "application/strategic-merge-patch+json", "", STRATEGIC
    yield "DELETE", path, "propagationPolicy=Orphan", plain, "", {"preconditions": {"uid": None}}
    yield "GET", f"{path}/log", "tailLines=1&position=1:0", "", "", None
    yield "PATCH", f"{path}/scale", "", MERGE_PATCH, "", {"spec": {"replicas": 3}}


def route_seeds(documents):
    for obj in {each["kind"]: each for each in documents}.values():
        for *head, body in requests(obj):
            yield "\n".join([*head, json.dumps(body) if body else ""])
    yield "GET\n/openapi/v3/apis/dvpnode.io/v1alpha1\n\n\n\n"
    secret = "k8s\0\n\x0c\n\x02v1\x12\x06Secret\x12\x0d\n\x03\n\x01a\x12\x06\n\x01k\x12\x01v"
    protobuf = "application/vnd.kubernetes.protobuf"
    yield f"POST\n/api/v1/namespaces/default/secrets\n\n{protobuf}\n\n{secret}"


def dictionary():
    schemas = "".join(path.read_text() for path in sorted(REPO.glob("api/schemas/*.json")))
    names = sorted(set(re.findall(r'"([\w.%/-]{2,40})"', schemas)))
    fields = sorted(set(re.findall(r'"(\w+)": \{', schemas)))
    filled = [f'"{name}":{value},' for name in fields for value in ("{}", '"1"', "1", "[{}]")]
    for word in WORDS + names + filled:
        yield '"' + "".join(f"\\x{byte:02x}" for byte in word.encode()) + '"\n'


def main(directory):
    documents = every_object()
    target = json.dumps({"metadata": {"finalizers": ["a.io/b"], "ownerReferences": [{"uid": "1"}]}})
    seeds = {
        "manifest": [path.read_text() for path in MANIFESTS]
        + [write(each) for each in documents[-16:] for write in (yaml.safe_dump, json.dumps)],
        "patch": [f"{target}\n{json.dumps(each)}" for each in (OPERATIONS, STRATEGIC, {"a": None})],
        "quantity": ["1.5Gi", "-100m", "+1e3", "8Ei", ".5", "0.0001k"],
        "routes": route_seeds(documents),
        "schema": map(json.dumps, documents),
        "selector": SELECTORS,
    }
    for name, texts in seeds.items():
        (directory / name).mkdir(parents=True, exist_ok=True)
        for number, text in enumerate(texts):
            (directory / name / f"seed-{number}").write_text(text)
    (directory / "dictionary").write_text("".join(dictionary()))
    placed = [
        objects.with_metadata(each, namespace="default") if row_of(each)[2] else each
        for each in documents
    ]
    (directory / "objects.json").write_text(json.dumps(placed))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
