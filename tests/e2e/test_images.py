import base64
import gzip
import hashlib
import os
import re
import struct
import threading

import pytest

from support import objects
from support.command import run, until
from support.daemons import restart_agent
from support.web import make_certificate, send, serving


def failure_of(space, url, **http):
    space.apply(objects.image("os", url, **http))
    status = space.wait_state("vi/os", "ImportFailed")
    assert status["phase"] == "Failed"
    assert not list(space.file("vi/os").parent.glob(f"{space.file('vi/os').name}*"))
    return status["summary"]["message"]


def qcow2(path, *options):
    run("qemu-img", "create", "-f", "qcow2", *options, path, "8M")
    return path


def test_instances_wait_for_one_download_through_a_redirect(space, tiny_image):
    content, go_on = tiny_image.read_bytes(), threading.Event()

    def answer(request):
        if request.path == "/latest":
            return send(request, b"", 302, Location="/image")
        send(request, content[:1_000_000])
        go_on.wait()
        request.wfile.write(content[1_000_000:])

    with serving(answer) as (url, paths):
        space.apply(
            objects.image(
                space.name,
                f"{url}/latest",
                kind="ClusterVirtualImage",
                checksum={"sha256": hashlib.sha256(content).hexdigest()},
            )
        )
        for name in "one", "two":
            space.launch(name, image=space.name, wait=None)
            space.wait_message(f"instance/{name}", "being fetched")
        go_on.set()
        space.wait("instance/one", "Running")
        space.wait("instance/two")
    assert paths == ["/latest", "/image"]
    assert space.file(f"cvi/{space.name}").read_bytes() == content


def test_https_needs_a_trusted_certificate(space, tmp_path, tiny_image):
    certificate = make_certificate(tmp_path)
    content = tiny_image.read_bytes()

    def answer(request):
        send(request, content, Content_Length=len(content))

    with serving(answer, certificate) as (url, _):
        assert "caBundle" in failure_of(space, url)
        space.apply(
            objects.image(
                "os", url, caBundle=base64.b64encode(certificate[0].read_bytes()).decode()
            )
        )
        assert space.wait("vi/os")["status"]["size"]["unpackedBytes"] == str(32 << 20)


def test_broken_download_is_not_cached_and_is_tried_again(space, tiny_image):
    content = tiny_image.read_bytes()

    def answer(request):
        if len(paths) == 1:
            return send(request, b"", 503)
        send(request, content[:1000] if len(paths) == 2 else content, Content_Length=len(content))

    with serving(answer) as (url, paths):
        space.apply(objects.image("os", url))
        space.wait("vi/os")
    assert len(paths) == 3 and space.file("vi/os").read_bytes() == content


@pytest.mark.parametrize("interruption", ["delete", "kill"])
def test_stalled_download_can_be_interrupted(space, tiny_image, interruption):
    content, over = tiny_image.read_bytes(), threading.Event()

    def answer(request):
        send(
            request,
            content if paths[1:] else content[: len(content) // 2],
            Content_Length=len(content),
        )
        over.wait()

    with serving(answer) as (url, paths):
        space.apply(objects.image("os", url))
        until(lambda: space.status("vi/os").get("progress") in ("49.9%", "50.0%"))
        if interruption == "delete":
            space.run("delete", "vi/os", "--timeout=30s")
        else:
            restart_agent()
            space.wait("vi/os")
        over.set()


@pytest.mark.parametrize(
    "answer, cause",
    [
        (lambda request: send(request, b"", 404), "HTTP status 404"),
        (lambda request: send(request, b"<html>Sign in</html>"), "web page"),
        (lambda request: send(request, b"", 302, Location="file:///dev/null"), "another protocol"),
    ],
    ids=["missing", "page", "redirect-to-file"],
)
def test_wrong_answer_is_explained_without_the_url(space, agent_log, answer, cause):
    with serving(answer) as (url, _):
        assert cause in failure_of(space, f"{url}/?token=hidden-token")
    assert "hidden-token" not in agent_log() + str(space.get("event"))


def test_wrong_checksum_is_refused(space, tiny_image):
    assert "sha256" in failure_of(space, f"file://{tiny_image}", checksum={"sha256": "0" * 64})


def test_file_must_lie_in_an_import_folder(space, imports, tmp_path):
    outside = qcow2(tmp_path / "outside.qcow2")
    (imports / "link").symlink_to(outside)
    for path in outside, imports / "link", f"{imports}/../../../../..{outside}":
        assert "outside the import folders" in failure_of(space, f"file://{path}")
        space.run("delete", "vi/os")
    os.mkfifo(imports / "pipe")
    assert "not a regular file" in failure_of(space, f"file://{imports}/pipe")


def with_backing_file(path, private):
    qcow2(path, "-b", private, "-F", "raw")


def with_data_file(path, private):
    qcow2(path, "-o", f"data_file={private}")


def compressed_with_backing_file(path, private):
    with_backing_file(path, private)
    path.write_bytes(gzip.compress(path.read_bytes()))


def with_outside_extent(path, private):
    path.write_text(
        f"# Disk DescriptorFile\nversion=1\nCID=fffffffe\nparentCID=ffffffff\n"
        f'createType="monolithicFlat"\nRW 2048 FLAT "{private}" 0\n'.ljust(512)
    )


def with_huge_size(path, _):
    header = bytearray(qcow2(path).read_bytes())
    header[24:32] = struct.pack(">Q", 1 << 62)
    path.write_bytes(header)


def fixed_vhd(path, _):
    run("qemu-img", "create", "-f", "vpc", "-o", "subformat=fixed", path, "8M")


def cut_short(path, private):
    run("qemu-img", "convert", "-f", "raw", "-O", "qcow2", private, path)
    os.truncate(path, path.stat().st_size // 2)


@pytest.mark.parametrize(
    "make, cause",
    [
        (with_backing_file, "backing file"),
        (with_data_file, "data file"),
        (compressed_with_backing_file, "gzip"),
        (with_outside_extent, "(?i)vmdk"),
        (with_huge_size, "claims a size"),
        (fixed_vhd, "(?i)vhd"),
        (cut_short, "damaged|cut"),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_untrustworthy_image_is_refused(space, imports, tmp_path, make, cause):
    private = tmp_path / "private"
    private.write_bytes(b"private!" * (1 << 18))
    make(imports / space.name, private)
    assert re.search(cause, failure_of(space, f"file://{imports / space.name}"))


@pytest.mark.slow
def test_raw_image_keeps_its_holes_and_outlasts_its_deletion_while_in_use(
    space, imports, tiny_image
):
    raw = imports / "tiny raw.qcow2"
    run("qemu-img", "convert", "-f", "qcow2", "-O", "raw", tiny_image, raw)
    os.truncate(raw, 256 << 20)
    space.apply(
        objects.image("os", raw.as_uri()),
        objects.disk("root", "1Gi", "os", "VirtualImage"),
        objects.machine("node", "root"),
    )
    assert space.wait("vi/os")["status"]["format"] == "raw"
    assert space.file("vi/os").stat().st_blocks * 512 < 33 << 20
    assert (
        "cannot be changed"
        in space.apply(objects.image("os", "http://127.0.0.1/other"), status=1).stderr
    )

    space.wait("vd/root")
    space.run("delete", "vi/os", "--wait=false")
    assert space.wait_state("vi/os", "DeletionWaits")["usedBy"][0]["name"] == "root"
    space.wait("vm/node")
