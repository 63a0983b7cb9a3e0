"""Each script under test starts its own sandbox, nested in the test suite's sandbox."""

import os
import re
import signal
import socket
import subprocess
from pathlib import Path

import pytest

from support.command import REPO, run, until, virsh

SCRIPTS = REPO / "scripts"


def test_sandbox_passes_on_output_and_status_and_touches_nothing_outside():
    def outside():
        return (socket.if_nameindex(), virsh("list", "--all"), virsh("net-list", "--all"))

    before = outside()
    result = run(
        SCRIPTS / "sandbox",
        "sh",
        "-c",
        "dvpnode get cvi -o name; echo $DVPNODE_STATE_DIR; exit 7",
        status=7,
    )
    *images, state = result.stdout.split()
    assert images == ["clustervirtualimage/debian", "clustervirtualimage/tiny"]
    assert not Path(state).exists() and outside() == before


def test_sandbox_probes_qemu_again_only_when_it_has_changed(tmp_path):
    qemu, starts = tmp_path / "qemu-system-x86_64", tmp_path / "starts"
    qemu.write_text(f'#!/bin/sh\necho >>{starts}\nexec /usr/bin/{qemu.name} "$@"\n')
    qemu.chmod(0o755)
    path = f"{tmp_path}:{os.environ['PATH']}"
    environment = {**os.environ, "PATH": path, "DVPNODE_CACHE_DIR": str(tmp_path / "cache")}

    def probes():
        starts.write_text("")
        result = run(SCRIPTS / "sandbox", "--no-agent", "virsh", "capabilities", env=environment)
        assert f"<emulator>{qemu}</emulator>" in result.stdout
        return starts.read_text() != ""

    assert probes()
    assert not probes()
    # libvirt compares the ctime in seconds.
    probed = int(qemu.stat().st_ctime)
    until(lambda: qemu.touch() or int(qemu.stat().st_ctime) != probed)
    assert probes()


@pytest.mark.slow
def test_demo_boots_debian_and_can_be_kept():
    with subprocess.Popen(
        [SCRIPTS / "demo", "--keep"], stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True
    ) as demo:
        try:
            output = ""
            while "It runs until" not in output:
                line = demo.stdout.readline()
                assert line, output
                output += line
            assert "\ncloud-init has run on worker-1\n" in output
            assert re.search(r"^worker-1 +worker +Running +10\.\S+ +dvp://worker-1", output, re.M)
            ssh = re.search(r"^    (ssh .*)", output, re.M)[1].split()
            assert run(SCRIPTS / "demo", "--enter", *ssh, "hostname").stdout == "worker-1\n"
        finally:
            demo.send_signal(signal.SIGTERM)
    assert "no demo is running" in run(SCRIPTS / "demo", "--enter", "true", status=1).stderr


@pytest.mark.slow
def test_bench_reports_its_ratios():
    output = run(SCRIPTS / "bench", "comeback", "watchers", "gpus", "1").stdout
    assert re.search(r"^EFI +\d+ ms .* \d\.\d\d ", output, re.M)
    assert re.search(r"^Saw every change, in order +100 of 100", output, re.M)
    assert re.search(r"^One class, idle host +[\d.]+ ms +\d\.\d\d ", output, re.M)


@pytest.mark.slow
def test_selecting_no_test_is_a_failure():
    assert "deselected" in run(SCRIPTS / "test", "--all", "-k", "no_such_word", status=5).stdout
