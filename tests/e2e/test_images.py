"""Image sources: web servers and import directories."""

import base64
import gzip
import hashlib
import os
import socket
import threading
import time

import pytest

from support import objects
from support.command import run, until
from support.daemons import restart_agent
from support.storage import MIB, content, failure_of, guest_view
from support.web import make_certificate, send, serving

DATE = "Mon, 01 Jan 2024 00:00:00 GMT"


def import_error(space, url, **http):
    space.apply(objects.image("os", url, **http))
    return failure_of(space)


def test_twenty_instances_wait_for_one_download_through_a_redirect(space):
    data, resume = content(), threading.Event()

    def answer(request):
        if request.path == "/latest":
            return send(request, b"", 302, Location="/image")
        send(request, data[:MIB])
        resume.wait()
        request.wfile.write(data[MIB:])

    with serving(answer) as (url, paths):
        sums = {name: hashlib.new(name, data).hexdigest() for name in ("md5", "sha256", "sha512")}
        space.apply(
            objects.image(space.name, f"{url}/latest", kind="ClusterVirtualImage", checksum=sums),
            objects.instance_class(space.name, image=space.name, runPolicy="Manual"),
            *(objects.instance(f"node-{i}", space.name) for i in range(20)),
        )
        for i in range(20):
            space.wait_message(f"vd/node-{i}-boot", "being fetched")
        space.edit("node-0", runPolicy="AlwaysOn")
        space.wait_message("instance/node-0", "being fetched")
        resume.set()
        space.run("wait", "--for=condition=Ready", "--timeout=90s", "vd", "--all")
        space.wait("instance/node-0", "Running")
    assert paths == ["/latest", "/image"]
    assert space.file(f"cvi/{space.name}").read_bytes() == data


def test_https_needs_a_trusted_certificate(space, tmp_path, tiny_image):
    certificate = make_certificate(tmp_path)
    data = tiny_image.read_bytes()

    def answer(request):
        send(request, data, Content_Length=len(data))

    with serving(answer, certificate) as (url, _):
        assert "caBundle" in import_error(space, url)
        space.apply(
            objects.image(
                "os", url, caBundle=base64.b64encode(certificate[0].read_bytes()).decode()
            )
        )
        assert space.wait("vi/os")["status"]["size"]["unpackedBytes"] == str(32 << 20)


def test_download_honors_retry_after(space):
    times = []

    def answer(request):
        times.append(time.monotonic())
        if len(times) == 1:
            return send(request, b"", 429, Retry_After=3)
        send(request, content())

    with serving(answer) as (url, _):
        space.apply(objects.image("os", url))
        space.wait("vi/os")
    assert any("429" in event["message"] for event in space.get("event")["items"])
    assert times[1] - times[0] >= 3


def serve_ranges(files, honors_if_range=True):
    """Serves the next of `files` for each request. All responses but the last end after 300 kB."""
    starts = []

    def answer(request):
        data, headers = files[len(starts)]
        is_same = request.headers["If-Range"] in headers.values() or not honors_if_range
        start = int(request.headers.get("Range", "bytes=0-")[6:-1]) if is_same else 0
        starts.append(start)
        if start:
            headers = {**headers, "Content_Range": f"bytes {start}-{len(data) - 1}/{len(data)}"}
        body = data[start:] if len(starts) == len(files) else data[start:][:300_000]
        send(request, body, 206 if start else 200, Content_Length=len(data) - start, **headers)

    return answer, starts


@pytest.mark.parametrize(
    "headers, expected",
    [
        ({"ETag": '"one"'}, [0, 300_000, 600_000]),
        ({"ETag": 'W/"weak"', "Last_Modified": DATE}, [0, 300_000, 600_000]),
        ({"ETag": 'W/"weak"'}, [0, 0, 0]),
    ],
    ids=["tag", "date", "no-version"],
)
def test_broken_download_resumes_only_with_a_strong_etag_or_a_date(
    space, tmp_path, headers, expected
):
    data = gzip.compress(content())
    answer, starts = serve_ranges([(data, headers)] * 3)
    with serving(answer) as (url, _):
        space.apply(objects.image("os", url, checksum={"sha1": hashlib.sha1(data).hexdigest()}))
        space.wait("vi/os")
    assert starts == expected and guest_view(space, "vi/os", tmp_path) == content()


@pytest.mark.parametrize("honors_if_range, expected", [(True, [0, 0]), (False, [0, 300_000, 0])])
def test_download_restarts_if_the_file_has_changed(space, honors_if_range, expected):
    files = [(content(1), {"ETag": '"old"'})] + [(content(), {"ETag": '"new"'})] * len(expected[1:])
    answer, starts = serve_ranges(files, honors_if_range)
    with serving(answer) as (url, _):
        space.apply(objects.image("os", url))
        space.wait("vi/os")
    assert starts == expected and space.file("vi/os").read_bytes() == content()


def test_download_through_a_proxy_times_out_when_it_stalls(storage_host):
    finished = threading.Event()

    def answer(request):
        send(request, content() if paths[1:] else b"", Content_Length=4 * MIB)
        finished.wait()

    with serving(answer) as (proxy, paths):
        with storage_host(
            f"[images]\nproxy={proxy}\nno_proxy=other.invalid\nstall_timeout=2\n"
        ) as space:
            space.apply(objects.image("os", "http://images.invalid/os"))
            space.wait("vi/os")
            assert any(
                "stalled for 2 s" in event["message"] for event in space.get("event")["items"]
            )
        finished.set()
    assert set(paths) == {"http://images.invalid/os"}


def test_proxy_that_refuses_a_tunnel_is_named_in_the_error(storage_host):
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        proxy.settimeout(60)
        with storage_host(f"[images]\nproxy=http://127.0.0.1:{proxy.getsockname()[1]}\n") as space:
            space.apply(objects.image("os", "https://images.invalid/os"))
            with proxy.accept()[0] as connection:
                assert connection.recv(4096).startswith(b"CONNECT images.invalid:443")
                connection.sendall(b"HTTP/1.1 407 No\r\nContent-Length: 0\r\n\r\n")
                space.wait_message("vi/os", "the proxy answered with HTTP status 407")


@pytest.mark.parametrize(
    "keys, header",
    [
        ({"username": "u", "password": "hidden:word\n"}, "Basic dTpoaWRkZW46d29yZA=="),
        ({"token": "hidden-token"}, "Bearer hidden-token"),
    ],
    ids=["password", "token"],
)
def test_credentials_come_from_a_secret_and_are_not_forwarded(space, agent_log, keys, header):
    forwarded = []

    def store(request):
        forwarded.append(request.headers["Authorization"])
        send(request, content())

    def origin(request):
        status = 302 if request.headers["Authorization"] == header else 401
        send(request, b"", status, Location=elsewhere)

    with serving(store) as (elsewhere, _), serving(origin) as (url, paths):
        assert "credentials from a Secret" in import_error(space, url)
        space.apply(
            objects.secret("login", token="a\r\nHost: b"),
            objects.image("os", url, secretRef={"name": "login"}),
        )
        space.wait_message("vi/os", "control characters")
        space.apply(objects.secret("login", **keys))
        space.wait("vi/os")
    assert len(paths) == 2 and forwarded == [None]
    assert "hidden" not in agent_log() + str(space.get("event")) + str(space.get("vi"))

    cross_namespace = objects.image(
        "other", url, secretRef={"name": "login", "namespace": "default"}
    )
    assert "own namespace" in space.apply(cross_namespace, status=1).stderr


@pytest.mark.parametrize("interruption", ["delete", "kill"])
def test_stalled_download_can_be_interrupted(space, tiny_image, interruption):
    data, finished = tiny_image.read_bytes(), threading.Event()

    def answer(request):
        send(request, data if paths[1:] else data[: len(data) // 2], Content_Length=len(data))
        finished.wait()

    with serving(answer) as (url, paths):
        space.apply(objects.image("os", url))
        until(lambda: space.status("vi/os").get("progress") in ("49.9%", "50.0%"))
        until(lambda: int(space.status("vi/os").get("downloadSpeed", {}).get("avgBytes", 0)) > 0)
        if interruption == "delete":
            space.run("delete", "vi/os", "--timeout=30s")
        else:
            restart_agent()
            space.wait("vi/os")
        finished.set()


@pytest.mark.parametrize(
    "answer, cause",
    [
        (lambda request: send(request, b"", 404), "HTTP status 404"),
        (lambda request: send(request, b"<html>Sign in</html>"), "HTML web page"),
        (lambda request: send(request, b"", 302, Location="file:///dev/null"), "another protocol"),
    ],
    ids=["missing", "page", "redirect-to-file"],
)
def test_bad_response_is_reported_without_the_url(space, agent_log, answer, cause):
    with serving(answer) as (url, _):
        assert cause in import_error(space, f"{url}/?token=hidden-token")
    assert "hidden-token" not in agent_log() + str(space.get("event"))


def test_wrong_checksum_is_refused(space, tiny_image):
    assert "sha256" in import_error(space, f"file://{tiny_image}", checksum={"sha256": "0" * 64})


def test_file_must_be_in_an_import_directory(space, imports, tmp_path):
    outside = tmp_path / "outside"
    outside.write_bytes(content())
    (imports / "link").symlink_to(outside)
    for path in outside, imports / "link", f"{imports}/../../../../..{outside}":
        assert "outside the import directories" in import_error(space, f"file://{path}")
        space.run("delete", "vi/os")
    os.mkfifo(imports / "pipe")
    assert "not a regular file" in import_error(space, f"file://{imports}/pipe")


@pytest.mark.slow
def test_raw_image_stays_sparse_and_its_deletion_waits_while_it_is_in_use(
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
