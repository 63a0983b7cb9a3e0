"""Text from users is treated as data, even if it looks like markup, a command or a path."""

import json
import re

import pytest
import yaml

from support import objects
from support.api import Connection
from support.command import run, virsh

TEXTS = {
    "xml": "\"/><disk type='file'><source file='/etc/shadow'/></disk><!--]]>&e;",
    "shell": "$(touch MARK);`touch MARK`|touch MARK #'",
    "path": "../../../../MARK",
    "terminal": "\x1b]0;title\x07\x1b[2J\x9b31m\r\x08\x7f",
    "yaml": "a\n---\nkind: Secret\n<<: *x # {a: [",
    "sql": "'); DROP TABLE objects; --",
    "header": "a\r\nSet-Cookie: b",
    "format": "%s%n%999999d",
    "option": "--help,file=/etc/shadow",
}
CONTROLS = r"[\x00-\x08\x0b-\x1f\x7f-\x9f]"


@pytest.fixture
def marker(tmp_path):
    yield tmp_path / "mark"
    assert not (tmp_path / "mark").exists()


def texts(marker):
    return [text.replace("MARK", str(marker)) for text in TEXTS.values()]


def test_names_and_labels_reject_hostile_text_with_a_sanitized_message(space, marker):
    for text in texts(marker):
        for field, document in (
            ("metadata.name", objects.instance(text, "a")),
            ("metadata.labels", objects.with_metadata(objects.disk("a"), labels={"a": text})),
            ("metadata.labels", objects.with_metadata(objects.disk("a"), labels={text: "a"})),
            ("spec.instanceClassName", objects.instance("a", text)),
            ("spec.blockDeviceRefs[0].name", objects.machine("a", text)),
            ("parameters.folder", objects.storage_class("a", folder=text)),
        ):
            kind = {"DVPInstance": "instance", "VirtualMachine": "vm", "StorageClass": "sc"}
            response = space.call("POST", kind.get(document["kind"], "vd"), document)
            assert response.status == 422 and field in response.body["message"], response.body
            stderr = space.apply(document, status=1).stderr
            assert field in stderr and not re.search(CONTROLS, stderr)
        assert not re.search(CONTROLS, space.run("get", "vm", "--", text, status=1).stderr)
    assert space.names("instance") == space.names("vd") == space.names("vm") == []


def test_annotations_user_data_and_urls_store_hostile_text_as_data(
    space, marker, imports, agent_log
):
    everything = "".join(texts(marker))
    annotations = {f"example.io/{name}": text for name, text in zip(TEXTS, texts(marker))}
    instance = objects.instance("node", space.name, cloudInit={"userData": everything})
    # A file URL may not contain a percent-encoded slash.
    path = "".join(f"%{byte:02x}" for byte in everything.replace("/", "").encode())
    space.apply(
        objects.disk("blank"),
        objects.instance_class(space.name, image="blank", image_kind="VirtualDisk"),
        objects.with_metadata(instance, annotations=annotations),
        objects.image("odd", f"file:///{path}"),
        # An error quotes the path only if it is in an import directory.
        objects.image("quoted", f"{imports.as_uri()}/{path}"),
    )
    space.wait("instance/node", "Running")
    space.wait_state("vi/odd", "ImportFailed")
    space.wait_message("vi/quoted", "DROP TABLE")
    space.patch("vm/node", {"metadata": {"annotations": annotations}})
    event = objects.make("v1", "Event", "odd", message=everything, reason="Odd", type="Warning")
    space.apply({**event, "involvedObject": {"kind": "VirtualMachine", "name": "node"}})

    seed = space.file("vm/node") / "seed.iso"
    assert run("bsdtar", "-xOf", seed, "user-data", text=False).stdout == everything.encode()
    assert "/etc/shadow" not in virsh("dumpxml", space.domain())
    for form, load in ("json", json.loads), ("yaml", yaml.safe_load):
        shown = space.run("get", "instance/node", "-o", form).stdout
        assert annotations.items() <= load(shown)["metadata"]["annotations"].items()
        # JSON does not escape DEL, and terminals ignore it.
        assert not re.search(CONTROLS, shown.replace("\x7f", ""))
    for words in (
        ("describe", "instance/node"),
        ("describe", "vm/node"),
        ("describe", "vi/odd"),
        ("describe", "vi/quoted"),
        ("get", "event,vi", "-o", "wide"),
        ("inspect", "vm/node"),
        ("inspect", "vi/odd"),
        ("inspect", "vi/quoted"),
    ):
        result = space.run(*words, status=None, text=False)
        assert not re.search(CONTROLS, (result.stdout + result.stderr).decode()), words
    connection = Connection()
    connection.request("GET", "/metrics")
    assert "shadow" not in connection.getresponse().read().decode()
    assert not re.search(CONTROLS, agent_log())
    space.run("delete", "event/odd")
