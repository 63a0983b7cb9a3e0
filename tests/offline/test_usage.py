import re

import pytest

from support.command import dvpnode

COMMANDS = """apply create get describe delete wait start stop restart logs console image inspect
    explain validate render proxy serve shutdown migrate drain cordon uncordon peer
    scale rollout annotate backup restore cluster""".split()


def test_version():
    assert re.fullmatch(r"dvpnode \d+\.\d+\.\d+\n", dvpnode("--version").stdout)


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(command):
    assert f"\n  {command} " in dvpnode("--help").stdout
    assert re.search(rf"Examples:\n  dvpnode {command}\b", dvpnode(command, "--help").stdout)
    assert dvpnode("help", command).stdout == dvpnode(command, "-h").stdout


@pytest.mark.parametrize(
    "line, advice",
    [
        ("", "Usage:"),
        ("aply", "did you mean apply"),
        ("apply", "-f"),
        ("apply worker.yaml", "put -f before"),
        ("get", "name a kind"),
        ("get pods", "is not a kind"),
        ("get vm -o xml", "json, yaml, wide or name"),
        ("get vm --force", "--force"),
        ("get vm/a b", "KIND/NAME"),
        ("get vm -n A/B", "--namespace"),
        ("get vm -l a=b=c", "not a label selector"),
        ("delete vm", "--all"),
        ("delete vm a --all", "cannot be combined with"),
        ("wait vm/a", "--for"),
        ("wait vm/a --for=delete --timeout=60", "90s"),
        ("logs", "name of a virtual machine"),
        ("inspect nothing", "KIND/NAME"),
        ("inspect gpus -o name", "json, yaml or wide"),
        ("inspect storage -o wide", "for gpus"),
        ("inspect gpus --tree -o json", "--tree"),
    ],
)
def test_usage_error_exits_with_2_and_advice(line, advice):
    result = dvpnode(*line.split(), status=2)
    assert advice in result.stderr and result.stdout == ""


def test_absent_agent_is_a_failure_that_names_the_socket(tmp_path):
    error = dvpnode("get", "vm", "--socket", tmp_path / "none", status=1).stderr
    assert str(tmp_path / "none") in error and "dvpnode serve" in error


def test_short_flag_without_a_value_can_be_combined_with_others(tmp_path):
    error = dvpnode("logs", "-fn", "team", "a", "--socket", tmp_path / "none", status=1).stderr
    assert "no answer from the agent" in error


@pytest.mark.parametrize("line", ["get vm -o xml", "inspect gpus -o name", "explain vm -o wide"])
def test_help_names_the_formats_that_a_command_takes(line):
    command, *rest = line.split()
    formats = re.search(r"--output=FORMAT +(.*)", dvpnode(command, "--help").stdout)[1]
    assert formats in dvpnode(command, *rest, status=2).stderr
