import contextlib
import json
import os
import re
import signal
import socket
import struct
import subprocess

import pytest

from support import objects
from support.command import until
from support.daemons import pid_of, restart_agent, restart_libvirtd
from support.terminal import Background, Terminal

ESCAPE_KEY = "\x1d"


@contextlib.contextmanager
def attached(space, *flags):
    with Terminal(space, "console", "node", *flags) as terminal:
        terminal.expect("Attached to node")
        assert not terminal.is_restored()
        yield terminal
        terminal.end()
        assert terminal.is_restored()


@contextlib.contextmanager
def upgraded(space):
    """Connects to the console route, and yields the socket and a function that reads a frame."""
    with socket.socket(socket.AF_UNIX) as connection, connection.makefile("rb") as reader:
        connection.settimeout(60)
        connection.connect(os.environ["DVPNODE_SOCKET"])
        connection.sendall(
            f"GET {space.path('vm/node/console')} HTTP/1.1\r\nHost: localhost\r\n"
            "Connection: Upgrade\r\nUpgrade: dvpnode-console\r\n\r\n".encode()
        )
        assert reader.readline().startswith(b"HTTP/1.1 101 ")
        while reader.readline() != b"\r\n":
            pass

        def read_frame():
            kind, length = struct.unpack(">cH", reader.read(3))
            return kind, reader.read(length)

        yield connection, read_frame


@pytest.mark.slow
def test_console_takes_input_and_the_log_is_followed_through_a_restart(space):
    space.launch(wait=None)
    space.run("wait", "--for=create", "vm/node")
    with Background(space, "logs", "-f", "node") as follower:
        space.wait("vm/node", "Running")
        space.run("restart", "node", "--force")
        with attached(space) as terminal:
            terminal.expect("tiny: ready")
            terminal.expect("/ # ")
            terminal.type("sh -c 'echo $((6 * 7))th; exec sleep 1000'\r")
            terminal.expect("42th")
            terminal.type("\x03")
            terminal.expect("/ # ", 2)
            terminal.type("printf '\\033[31m%s\\n' red\r")
            terminal.expect("\x1b[31mred")
            terminal.type(ESCAPE_KEY)
            assert terminal.end() == 0 and "Left node, which keeps running." in terminal.shown()
        follower.expect("42th\n")
        until(lambda: follower.output() == space.log())

    for flags, expected in ((), "\nred\n"), (("--raw",), "\x1b[31mred\r\n"):
        words = "console", "node", "--linger=999s", *flags
        with Background(space, *words, stdin=subprocess.PIPE) as piped:
            with piped.process.stdin as keys:
                keys.write(b"printf '\\033[31m%s\\n' red\n")
            piped.expect(expected)
            assert ("\x1b" in piped.output()) == bool(flags)

    with attached(space) as terminal:
        terminal.type("poweroff -f\r")
        assert terminal.end() == 0 and "virtualmachine/node has stopped." in terminal.shown()


def test_one_session_at_a_time_and_any_end_restores_the_terminal(space):
    space.start_blank()
    with attached(space) as first:
        assert "--force" in space.run("console", "node", input="", status=1).stderr
        with attached(space, "--force", "--escape", "^x") as second:
            assert first.end() == 1 and "taken over" in first.shown()
            second.expect("Ctrl-X to leave")
            second.type("\x18")
            assert second.end() == 0

    for number in signal.SIGTERM, signal.SIGHUP, signal.SIGINT:
        with attached(space) as terminal:
            terminal.process.send_signal(number)
            assert terminal.end() == -number and "\x1b[?25h" in terminal.shown()
    space.run("console", "vm/node", "--linger=0s", input="a")


def test_background_job_leaves_the_terminal_alone_and_can_be_ended(space):
    space.start_blank()
    as_job = "bash", "-mc", '"$@" & echo "job $!."; wait -f $!; exit $?', "bash"
    with Terminal(space, "console", "node", wrapper=as_job) as terminal:
        terminal.expect("Attached to node")
        assert terminal.is_restored()
        os.kill(int(until(lambda: re.search(r"job (\d+)\.", terminal.shown()))[1]), signal.SIGTERM)
        assert terminal.end() == 128 + signal.SIGTERM


def test_session_reports_why_it_ended(space):
    space.start_blank()
    pid = space.qemu_pid()
    for interrupt, words in (
        (lambda: restart_agent(signal.SIGTERM), "the agent is stopping"),
        (restart_agent, "the agent has gone"),
        (restart_libvirtd, "libvirt"),
    ):
        with attached(space) as terminal:
            interrupt()
            assert terminal.end() == 1 and words in terminal.shown()
        space.wait("vm/node", "Running")
    assert space.qemu_pid() == pid

    with attached(space) as terminal:
        space.run("restart", "node", "--force")
        assert terminal.end() == 0 and "has stopped" in terminal.shown()
    with upgraded(space) as (_, read_frame):
        assert read_frame() == (b"a", b"")
        space.run("stop", "node", "--force")
        kind, body = until(lambda: (last := read_frame())[0] != b"o" and last)
        assert (kind, json.loads(body)["code"]) == (b"e", 410)
    assert "dvpnode start" in space.run("console", "node", input="", status=1).stderr


def test_input_that_the_guest_never_reads_blocks_nothing(space):
    space.start_blank()

    def flood():
        with upgraded(space) as (connection, read_frame):
            assert read_frame()[0] == b"a"
            connection.settimeout(1)
            with pytest.raises(TimeoutError):
                for _ in range(4096):
                    connection.sendall(bytes(65536))

    libvirtd = pid_of("DVPNODE_LIBVIRTD_PIDFILE")
    flood()
    flood()
    restart_agent(signal.SIGTERM)
    space.run("console", "node", "--force", "--linger=0s", input="")
    assert pid_of("DVPNODE_LIBVIRTD_PIDFILE") == libvirtd


def test_console_waits_for_a_vm_that_has_not_started(space):
    assert "not found" in space.run("console", "node", input="", status=1).stderr
    disk, vm = objects.blank_machine("node")
    space.apply(vm)
    space.wait_message("vm/node", "virtualdisk/node does not exist")
    timed_out = space.run("console", "node", "--timeout=0", input="", status=1)
    assert "virtualdisk/node does not exist" in timed_out.stderr
    plain = space.call("GET", "vm/node/console")
    assert plain.status == 400 and "Upgrade: dvpnode-console" in plain.body["message"]

    with Terminal(space, "console", "node", columns=120) as terminal:
        terminal.expect("virtualdisk/node does not exist")
        space.apply(disk)
        terminal.expect("Attached to node")
        terminal.type(ESCAPE_KEY)
        assert terminal.end() == 0
