"""Measures the idle agent, and its response times under load."""

import contextlib
import http.server
import multiprocessing
import os
import socket
import statistics
import time

from bench import subject
from bench.results import heading, row, verdict
from bench.scale import report_memory
from bench.subject import space
from support import objects
from support.api import Connection, is_idle
from support.command import until

WATCHERS = 100
READ_EVERY_S = 0.005


def bytes_written():
    return int((subject.process() / "io").read_text().split("\nwrite_bytes:")[1].split()[0])


def idle(rounds):
    heading("At rest, with guests that have booted")
    subject.apply_class("idle", memory="128Mi")
    names = subject.numbered("idle", max(rounds, 2))
    for count, name in enumerate(names, 1):
        subject.launch([name], "idle")
        space.wait(f"vm/{name}")
        if count == len(names) // 2:
            report_memory(f"Resident with {count} running", 30)
    for name in names:
        space.wait(f"vm/{name}", "AgentReady")
    until(is_idle)

    seconds, cpu, written = 3 * rounds, subject.cpu_seconds(), bytes_written()
    time.sleep(seconds)
    share, written = (subject.cpu_seconds() - cpu) / seconds, bytes_written() - written
    label = f"{len(names)} running, for {seconds} s"
    row(label, f"{share:.4%} of a core", verdict(share < 0.001))
    row("", f"{written} bytes written", verdict(not written))


def echo(listener):
    connection, _ = listener.accept()
    while data := connection.recv(4096):
        connection.sendall(data)


class EndlessImage(http.server.BaseHTTPRequestHandler):
    """Serves an endless image at 50 MiB/s, like a nearby mirror."""

    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        block = os.urandom(1 << 20)
        with contextlib.suppress(OSError):
            while True:
                self.wfile.write(block)
                time.sleep(0.02)

    def log_message(self, *_):
        pass


def in_process(target, *arguments):
    """Runs `target` in a new process, so that it does not share the measuring thread's GIL."""
    process = multiprocessing.Process(target=target, args=arguments, daemon=True)
    process.start()
    return process


def time_exchange(connection, request, is_complete):
    start, received = time.perf_counter(), b""
    connection.sendall(request)
    while not is_complete(received):
        received += connection.recv(65536)
    return time.perf_counter() - start


def make_burst(count):
    subject.launch(subject.numbered("running", count), "running")
    subject.launch(subject.numbered("stopped", 10 * count), "stopped", "Stopped")


def latency(rounds):
    subject.add_blank_image()
    subject.apply_class("running", image="blank", memory="128Mi")
    subject.apply_class("stopped", image="blank", memory="128Mi", runPolicy="AlwaysOff")
    subject.launch(["read"], "stopped", "Stopped")
    web = http.server.HTTPServer(("127.0.0.1", 0), EndlessImage)
    listener = socket.create_server("\0dvpnode-bench-echo", family=socket.AF_UNIX)
    helpers = in_process(web.serve_forever), in_process(echo, listener)
    agent, plain = Connection(), socket.socket(socket.AF_UNIX)
    agent.connect()
    plain.connect(listener.getsockname())
    request = f"GET {space.path('instance/read')} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode()

    space.apply(objects.image("download", f"http://127.0.0.1:{web.server_port}/"))
    burst, reads, echoes = in_process(make_burst, rounds), [], []
    while burst.is_alive():
        reads.append(time_exchange(agent.sock, request, lambda got: got.endswith(b"}\n")))
        time.sleep(READ_EVERY_S)
        echoes.append(time_exchange(plain, request, request.__eq__))
        time.sleep(READ_EVERY_S)
    assert burst.exitcode == 0 and space.status("vi/download")["phase"] == "Provisioning"
    for helper in helpers:
        helper.terminate()

    heading(f"{len(reads)} reads during a download and {11 * rounds} creates, {rounds} to run")
    row("", "median", "99th percentile")
    tails = []
    for label, seconds in ("An echo", echoes), ("GET of an instance", reads):
        tails.append(1000 * statistics.quantiles(seconds, n=100)[-1])
        row(label, f"{1000 * statistics.median(seconds):.2f} ms", f"{tails[-1]:.2f} ms")
    limit_ms = 2 * tails[0] + 5
    row("Target", "", f"{limit_ms:.2f} ms", verdict(tails[1] <= limit_ms))


def edit_secret(count, report):
    versions = [
        space.patch("secret/watched", {"stringData": {"key": str(number)}})["metadata"]
        for number in range(count)
    ]
    report.send([each["resourceVersion"] for each in versions])


def watchers(rounds):
    count = 100 * rounds
    space.apply(objects.secret("watched", key=""))
    watches = [subject.watch("secret") for _ in range(WATCHERS)]
    received = [[] for _ in watches]
    written_versions, report = multiprocessing.Pipe()
    start = time.perf_counter()
    in_process(edit_secret, count, report)
    for _ in range(count):
        for watch, versions in zip(watches, received):
            versions.append(next(watch)["object"]["metadata"]["resourceVersion"])
    seconds, complete = time.perf_counter() - start, received.count(written_versions.recv())
    heading(f"{WATCHERS} watchers, and {count} changes in {seconds:.1f} s")
    row("Saw every change, in order", f"{complete} of {WATCHERS}", verdict(complete == WATCHERS))
