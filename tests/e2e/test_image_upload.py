import gzip
import hashlib
import os
import pty
import signal
import subprocess

from support import objects
from support.api import Connection
from support.command import dvpnode, until
from support.daemons import restart_agent
from support.storage import MIB, content, convert, guest_view

UPLOAD = {"dataSource": {"type": "Upload"}}


def begin_upload(space, data, sent):
    connection = Connection()
    connection.putrequest("PUT", space.path("vi/os/upload"))
    connection.putheader("Content-Length", len(data))
    connection.endheaders(data[:sent])
    space.wait_state("vi/os", "Importing")
    return connection


def test_upload_creates_an_image_named_after_its_file(space, tmp_path):
    file = tmp_path / "My_OS 1.2.vmdk.gz"
    file.write_bytes(gzip.compress(convert(tmp_path, "vmdk")))
    assert space.run("image", "upload", file).stdout == "virtualimage/my-os-1.2 uploaded\n"
    assert guest_view(space, "vi/my-os-1.2", tmp_path) == content()
    assert "has its content already" in space.run("image", "upload", file, status=1).stderr

    assert "clustervirtualimage/" in dvpnode("image", "upload", file, space.name).stdout
    assert space.file(f"cvi/{space.name}") == space.file("vi/my-os-1.2")

    space.run("image", "upload", file, "vd/data")
    assert guest_view(space, "vd/data", tmp_path) == content()
    assert not space.work_dir("vd/data").exists()


def test_refused_upload_reports_the_cause_and_can_be_retried(space, tmp_path):
    file, upload = tmp_path / "os.img", ("image", "upload")
    assert "No such file" in space.run(*upload, file, status=1).stderr
    assert "not a regular file" in space.run(*upload, tmp_path, "os", status=1).stderr
    assert space.names("vi") == []

    # The agent rejects this file long before the upload ends.
    file.write_bytes(gzip.compress(b"")[:10] + b"\xff" * 32 * MIB)
    assert "gzip data is corrupt" in space.run(*upload, file, status=1).stderr
    file.write_bytes(content())
    assert "sha256 is" in space.run(*upload, file, "--sha256", "0" * 64, status=1).stderr
    space.run(*upload, file, "--sha256", hashlib.sha256(content()).hexdigest())
    assert "not of the type Upload" in dvpnode(*upload, file, "tiny", status=1).stderr


def test_interrupted_upload_never_becomes_ready(space, tmp_path):
    space.apply(objects.make(objects.DVP, "VirtualImage", "os", spec=UPLOAD))
    assert space.wait_state("vi/os", "WaitForUserUpload")["phase"] == "WaitForUserUpload"
    connection = begin_upload(space, content(), 2 * MIB)
    assert space.call("PUT", "vi/os/upload", b"").status == 409
    connection.close()
    assert "ended after" in space.wait_state("vi/os", "ImportFailed")["summary"]["message"]

    connection = begin_upload(space, content(), 2 * MIB)
    restart_agent(signal.SIGTERM)
    connection.close()
    space.wait_state("vi/os", "WaitForUserUpload")

    connection = begin_upload(space, content(), 2 * MIB)
    connection.send(content()[2 * MIB :])
    assert connection.getresponse().status == 202
    connection.close()
    space.wait("vi/os")
    assert guest_view(space, "vi/os", tmp_path) == content()


def test_wait_draws_a_progress_bar_on_a_terminal(space):
    space.apply(objects.make(objects.DVP, "VirtualImage", "os", spec=UPLOAD))
    connection = begin_upload(space, content(), 2 * MIB)
    screen, terminal = pty.openpty()
    words = "dvpnode", "wait", "--for=condition=Ready", "--timeout=90s", "vi/os", "-n", space.name
    with subprocess.Popen(words, stderr=terminal) as waiting:
        os.close(terminal)
        until(lambda: b"os [############            ]  50.0%" in os.read(screen, 4096))
        connection.send(content()[2 * MIB :])
    assert waiting.returncode == 0
    connection.close()
    os.close(screen)
