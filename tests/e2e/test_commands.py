import json
import subprocess
import xml.etree.ElementTree as ElementTree

import pytest
import yaml

from support import objects
from support.command import REPO, dvpnode
from support.daemons import private_agent, restart_agent


def test_apply_reports_its_action_and_removes_only_fields_that_it_set(space):
    def labelled(**labels):
        return objects.with_metadata(objects.secret("a", key="1"), labels=labels)

    assert (
        space.run("apply", "--dry-run", documents=[labelled()]).stdout
        == "secret/a created (dry run)\n"
    )
    assert space.apply(labelled(one="1", two="2")).stdout == "secret/a created\n"
    assert space.apply(labelled(one="1", two="2")).stdout == "secret/a unchanged\n"
    space.patch("secret/a", {"metadata": {"labels": {"theirs": "1"}}})
    assert space.apply(labelled(one="1")).stdout == "secret/a configured\n"
    assert space.get("secret/a")["metadata"]["labels"] == {"one": "1", "theirs": "1"}


def test_apply_creates_nothing_if_one_object_is_refused(space):
    good = objects.secret("good")
    for bad, cause in (
        (objects.disk("a", "0"), "spec.persistentVolumeClaim.size"),
        (objects.machine("a", "b", osType="Windows"), "spec.osType"),
        (objects.secret("good", key="other"), "defined differently"),
    ):
        assert cause in space.apply(good, bad, status=1).stderr
    assert space.names("secret") == []


def test_apply_checks_an_instance_whose_class_is_in_the_same_input(tmp_path, monkeypatch):
    documents = objects.instance_class("a"), objects.instance(
        "a", "a", virtualMachineIPAddressName="a"
    )
    with private_agent(tmp_path, monkeypatch, "[network]\nbridge=unused\n"):
        assert "on the bridge" in dvpnode("apply", documents=documents, status=1).stderr
        assert dvpnode("get", "class", "-o", "name").stdout == ""


def test_flags_may_come_before_the_command():
    listed = dvpnode("-o", "json", "-l", "!absent", "get", "vmclass").stdout
    assert json.loads(listed) == json.loads(dvpnode("get", "vmclass", "-o", "json").stdout)


def test_get_output_can_be_applied_again(space):
    annotations = {
        "a": "no",
        "b": "1e3",
        "c": "52:54:00:12:34:56",
        "d": " two\n lines \n",
        "e": "\x1b\x85é😀",
        "f": "",
        "g": "2026-01-01",
        "h": "0x1F",
    }
    space.apply(objects.with_metadata(objects.disk("a"), annotations=annotations))
    space.wait("vd/a")
    for form, load in ("yaml", yaml.safe_load), ("json", json.loads):
        assert load(space.run("get", "vd/a", "-o", form).stdout) == space.get("vd/a")
        listed = space.run("get", "vd", f"-o{form}").stdout
        assert load(listed)["kind"] == "List"
        assert space.run("apply", "-f", "-", input=listed).stdout == "virtualdisk/a unchanged\n"


def test_get_prints_tables_and_names(space):
    space.apply(
        objects.with_metadata(objects.disk("a", "1Gi"), labels={"x": "1"}), objects.disk("b")
    )
    space.run("wait", "--for=jsonpath={.status.phase}=Ready", "vd", "--all")
    heading, first, _ = space.run("get", "VirtualDisks").stdout.splitlines()
    assert heading.split()[:3] == ["NAME", "PHASE", "CAPACITY"] and first.split()[:3] == [
        "a",
        "Ready",
        "1Gi",
    ]
    assert space.run("get", "vd", "-l", "x=1", "-o", "name").stdout == "virtualdisk/a\n"
    assert dvpnode("-n", space.name, "get", "vd", "a", "b", "-o=name").stdout.count("\n") == 2
    assert dvpnode("get", "vd", "-A").stdout.splitlines()[1].split()[:2] == [space.name, "a"]
    assert "STORED" in dvpnode("get", "cvi", "-o", "wide").stdout
    assert dvpnode("get", "vd").stdout == ""

    partial = space.run("get", "vd/a", "vd/missing", "-o", "name", status=1)
    assert partial.stdout == "virtualdisk/a\n" and '"missing" not found' in partial.stderr


def test_wait_times_out_with_the_cause_and_survives_an_agent_restart(space):
    space.apply(objects.disk("a", storageClassName=space.name))
    timed_out = space.run("wait", "--for=condition=Ready", "--timeout=200ms", "vd/a", status=1)
    assert f"storageclass/{space.name} does not exist. Create" in timed_out.stderr
    assert "not found" in space.run("wait", "--for=condition=Ready", "vd/b", status=1).stderr

    waiting = subprocess.Popen(
        ["dvpnode", "wait", "-n", space.name, "--for=condition=ready", "--timeout=1m", "vd/a"]
    )
    restart_agent()
    space.apply(objects.disk("a"))
    assert waiting.wait() == 0


def test_delete_takes_files_and_selectors(space):
    documents = [
        objects.instance_class(space.name, runPolicy="AlwaysOff"),
        objects.instance("node", space.name),
    ]
    space.apply(
        *documents,
        objects.secret("kept"),
        objects.with_metadata(objects.secret("old"), labels={"old": "1"}),
    )
    space.run("delete", "secrets", "-l", "", status=2)
    space.run("delete", "secrets", "--all", "--dry-run")
    assert space.run("delete", "secrets", "-l", "old").stdout == "secret/old deleted\n"
    assert space.run("delete", documents=documents).stderr == ""
    assert (space.names("secret"), space.names("vd")) == (["kept"], [])
    space.run("delete", documents=documents, status=1)
    space.run("delete", "--ignore-not-found", documents=documents)


def test_delete_and_wait_take_all_objects_of_several_kinds(space):
    space.apply(*objects.blank_machine("node", runPolicy="AlwaysOff"), objects.secret("a"))
    space.run("delete", "vd,vm,vi,secret", "--all", "--wait=false")
    for _ in range(2):
        space.run("wait", "--for=delete", "--timeout=120s", "vd,vm,vi", "--all")
        assert space.names("vd") == space.names("vm") == space.names("secret") == []


@pytest.mark.slow
def test_describe_and_logs_show_a_guest_safely(space):
    space.launch(
        spec={"cloudInit": {"userData": "#!/bin/sh\nprintf 'a\\033]0;title\\007\\033[2Jb\\377\\n'"}}
    )
    space.report()
    assert "a\\u001b]0;title\\u0007b" in space.log()
    assert (
        b"a\x1b]0;title\x07\x1b[2Jb\xff" in space.run("logs", "vm/node", "--raw", text=False).stdout
    )
    assert len(space.run("logs", "node", "--tail", "2").stdout.splitlines()) == 2
    assert "not found" in space.run("logs", "other", status=1).stderr

    address = space.wait("instance/node")["status"]["ipAddress"]
    described = space.run("describe", "instance", "node").stdout
    assert address in described
    events = described.partition("Events:")[2]
    assert events.index("Starting") < events.index("WaitingForAddress") < events.index(" Running ")


def test_render_gives_the_xml_that_the_agent_defines(space):
    documents = [
        objects.instance_class(
            space.name, cores=2, bootloader="EFI", disks={"etcdDisk": {"size": "1Mi"}}
        ),
        objects.instance("node", space.name),
    ]
    rendered = ElementTree.fromstring(space.run("render", documents=documents).stdout)
    space.apply(*documents)
    space.wait("instance/node", "Running")
    live = space.xml()
    marker = "metadata/{https://dvpnode.io/xmlns/1}machine"
    assert rendered.get("type") == live.get("type") and live.find(marker).get("format") == "1"
    for path in "name", "memory", "vcpu", "cputune/shares":
        assert rendered.find(path).text == live.find(path).text
    assert [target.attrib for target in rendered.findall("devices/disk/target")] == [
        target.attrib for target in live.findall("devices/disk/target")
    ]


def test_examples_are_accepted(space):
    for example in "worker.yaml", "master.yaml", "storage.yaml":
        assert (
            "(dry run)" in space.run("apply", "--dry-run", "-f", REPO / "examples" / example).stdout
        )
    assert dvpnode("validate", "-f", REPO / "examples").stderr == ""
