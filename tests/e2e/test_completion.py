import os
import re
import socket

import pytest

from support import objects
from support.command import dvpnode
from support.shells import interactive

LEFT = "\x02"


def offered(*words):
    """Returns the candidates for the last word."""
    result = dvpnode("__complete", len(words), *words)
    assert result.stderr == ""
    return [line.split("\t")[0].strip() for line in result.stdout.splitlines()]


@pytest.fixture
def space_with_vms(space):
    for name in "web-1", "web-2", "db":
        *disks, vm = objects.blank_machine(name, runPolicy="AlwaysOff")
        vm["metadata"]["labels"] = {"tier": name[:3]}
        space.apply(*disks, vm)
    space.apply(objects.instance_class(space.name))
    return space


@pytest.mark.parametrize("name", ["bash", "zsh"])
def test_tab_completes_in_a_real_shell(name, space_with_vms, tmp_path):
    here = f"-n {space_with_vms.name}"
    (tmp_path / "my worker.yaml").touch()
    (tmp_path / "an agent").symlink_to(os.environ["DVPNODE_SOCKET"])
    lines = {
        "desc\t": "describe ",
        "help val\t": "help validate ",
        "get --all-n\t": "get --all-namespaces ",
        "get -o ya\t": "get -o yaml ",
        "get --output=ya\t": "get --output=yaml ",
        "get -oya\t": "get -oyaml ",
        "delete --wai\tf\t": "delete --wait=false ",
        "wait --for=co\tRea\t": "wait --for=condition=Ready ",
        "get secr\t": "get secrets ",
        "get vm,cv\t": "get vm,cvi ",
        "get cvi ti\t": "get cvi tiny ",
        "get cvi 'ti\t": "get cvi 'tiny' ",
        "inspect cv\tde\t": "inspect cvi/debian ",
        "explain class.sp\t.rootD\t.si\t": "explain class.spec.rootDisk.size ",
        "get vm -n tes\t": f"get vm {here} ",
        f"{here} logs d\t": f"{here} logs db ",
        f"stop {here} w\t": f"stop {here} web-",
        f"stop {here} web-1 w\t": f"stop {here} web-1 web-2 ",
        f"get vm d {here}{LEFT * len(' ' + here)}\t": f"get vm db {here}",
        f"get vm {here} -l tier=d\t": f"get vm {here} -l tier=db ",
        "apply -f my\t": r"apply -f my\ worker.yaml ",
        "apply --filename=my\t": r"apply --filename=my\ worker.yaml ",
        "get cvi my\t": "get cvi my",
        "get --socket ~/an\\ agent cvi ti\t": r"get --socket ~/an\ agent cvi tiny ",
        "get --socket=none cvi ti\t": "get --socket=none cvi ti",
    }
    with interactive(name, tmp_path) as shell:
        for keys, line in lines.items():
            # Within a line, zsh adds a space where bash does not.
            assert shell.type(f"dvpnode {keys}").replace("  ", " ") == f"dvpnode {line}"
            assert "no answer" not in shell.screen


def test_offered_names_match_the_kind_and_the_namespace(space_with_vms):
    here = f"--namespace={space_with_vms.name}"
    assert offered("get", here, "vm", "") == ["db", "web-1", "web-2"]
    assert offered("get", "vm", "web") == []
    assert offered("delete", here, "vm/db", "vm/") == ["vm/web-1", "vm/web-2"]
    assert offered("restart", here, "vm/d") == ["vm/db"]
    assert offered("restart", here, "cvi/") == []
    assert offered("logs", here, "db", "") == []
    assert offered("get", "vm", "-A", "-l", "a=b,tier=w") == ["a=b,tier=web"]
    assert offered("get", "vm", "-n", "") == ["default", space_with_vms.name]
    assert offered("create", "instance", "a", "--class", "test") == [space_with_vms.name]
    space_with_vms.wait("vm/db", "Running=False")
    assert "condition=AgentReady" in offered("wait", here, "vm/db", "--for", "condition=")


def test_every_command_and_flag_of_the_help_is_offered():
    commands = re.findall(r"^  (\w+) ", dvpnode("--help").stdout, re.M)
    assert offered("") == [*commands, "help"]
    for command in commands:
        flags = re.findall(r"^  (?:-\w, )?(--[\w-]+)", dvpnode(command, "-h").stdout, re.M)
        assert sorted(flag.rstrip("=") for flag in offered(command, "--")) == sorted(flags)


def test_offered_candidates_are_accepted():
    dvpnode("get", ",".join(offered("get", "")))
    for line in ["get", "cvi"], ["explain", "vm"], ["inspect", "storage"]:
        formats = offered(*line, "-o", "")
        assert "json" in formats
        for name in formats:
            dvpnode(*line, "-o", name)
    assert "wide" in offered("inspect", "gpus", "-o", "")


@pytest.mark.parametrize(
    "words",
    [
        ("nonsense", ""),
        ("get", "pods", ""),
        ("get", "/"),
        ("get", "--nonsense=x"),
        ("get", "-n", "../../x", "vm", ""),
        ("get", "cvi", "$(reboot)'\"\\"),
        ("get", "cvi", "\udcff"),
        ("explain", "."),
        ("explain", "vm.nonsense.."),
    ],
)
def test_invalid_input_gets_no_candidate_and_no_message(words):
    assert offered(*words) == []


@pytest.mark.parametrize("words", [(), ("1",), ("0", "get"), ("2", "get"), ("x", "get")])
def test_cursor_outside_the_words_is_a_usage_error(words):
    assert "index of a word" in dvpnode("__complete", *words, status=2).stderr


def test_agent_that_hangs_is_asked_once(tmp_path):
    with socket.socket(socket.AF_UNIX) as silent:
        silent.bind(str(tmp_path / "socket"))
        silent.listen()
        assert offered("get", "--socket", tmp_path / "socket", "-n", "") == ["default"]
        silent.setblocking(False)
        silent.accept()[0].close()
        with pytest.raises(BlockingIOError):
            silent.accept()
