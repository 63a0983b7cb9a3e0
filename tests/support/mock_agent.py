"""A mock of the agent's API. It stores objects, and a test's callbacks decide how they change."""

import contextlib
import json
import os
import select
import socketserver
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qs, urlsplit

from support.command import dvpnode

OPERATION = "VirtualMachineOperation"
KINDS = {
    "dvpinstanceclasses": "DVPInstanceClass",
    "dvpinstancegroups": "DVPInstanceGroup",
    "hosts": "Host",
    "migrations": "Migration",
    "peers": "Peer",
    "virtualdisksnapshots": "VirtualDiskSnapshot",
    "virtualmachineclasses": "VirtualMachineClass",
    "virtualmachineoperations": OPERATION,
    "virtualmachines": "VirtualMachine",
}


def merge(target, patch):
    for key, value in patch.items():
        if value is None:
            target.pop(key, None)
        elif isinstance(value, dict):
            merge(target.setdefault(key, {}), value)
        else:
            target[key] = value


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def serve(self):
        url = urlsplit(self.path)
        segments, namespace = url.path.split("/")[4:], None
        if segments[:1] == ["namespaces"]:
            namespace, segments = segments[1], segments[2:]
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        kind, name = KINDS.get(segments[0]) if segments else None, "".join(segments[1:])
        with self.server.lock:
            code, *answers = self.server.answer(
                self.command, kind, namespace, name, parse_qs(url.query), body
            )
            text = "".join(json.dumps(each) + "\n" for each in answers)
        with contextlib.suppress(ConnectionError):
            self.send_response(code)
            self.end_headers()
            self.wfile.write(text.encode())

    do_GET = do_POST = do_PATCH = do_DELETE = serve


class MockAgent(socketserver.ThreadingUnixStreamServer):
    """Ends each watch after its initial events, so a waiting command keeps reconnecting."""

    def __init__(self, path):
        super().__init__(str(path), Handler)
        self.lock = threading.RLock()
        self.objects, self.watched, self.conflicts = [], [], 0
        self.on_operation = lambda operation, dry_run: {}
        self.on_delete = self.objects.remove
        self.on_patch = lambda patched: None
        self.on_conflict = lambda found: None
        self.host = self.add("Host", "here")

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,)).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def add(self, kind, name, namespace=None, spec=(), status=()):
        metadata = {"name": name, "uid": f"{kind}-{name}", "resourceVersion": "1"}
        metadata.update({"namespace": namespace} if namespace else {})
        added = {"kind": kind, "metadata": metadata, "spec": dict(spec), "status": dict(status)}
        self.objects.append(added)
        return added

    def find(self, kind, name=None, namespace=None):
        return [
            each
            for each in self.objects
            if each["kind"] == kind
            and name in (None, each["metadata"]["name"])
            and namespace in (None, each["metadata"].get("namespace"))
        ]

    def create(self, kind, namespace, body, dry_run):
        name = body["metadata"].get("name") or body["metadata"]["generateName"] + "x"
        created = self.add(kind, name, namespace, body["spec"])
        if kind == OPERATION:
            created["status"] = self.on_operation(created, dry_run)
        if dry_run:
            self.objects.remove(created)
        return created

    def answer(self, method, kind, namespace, name, query, body):
        if "watch" in query:
            name = query["fieldSelector"][0].split("=")[1]
            self.watched.append(name)
            events = [{"type": "ADDED", "object": one} for one in self.find(kind, name, namespace)]
            return 200, *events, {"type": "BOOKMARK", "object": {}}
        if method == "POST":
            return 201, self.create(kind, namespace, body, "dryRun" in query)
        found = self.find(kind, name or None, namespace)
        if not name:
            return 200, {"items": found}
        if not found:
            return 404, {"reason": "NotFound", "message": f"{name} not found"}
        if method == "PATCH":
            if self.conflicts and "resourceVersion" in body.get("metadata", {}):
                self.conflicts -= 1
                self.on_conflict(found[0])
                return 409, {"reason": "Conflict", "message": "it has changed"}
            merge(found[0], body)
            self.on_patch(found[0])
        if method == "DELETE":
            self.on_delete(found[0])
        return 200, found[0]

    def run(self, *words, **options):
        options = {"stdin": subprocess.DEVNULL, "timeout": 60, **options}
        return dvpnode(*words, "--socket", self.server_address, **options)

    @contextlib.contextmanager
    def start(self, *words, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, **options}
        line = ["dvpnode", *words, "--socket", self.server_address]
        with subprocess.Popen(line, **options) as process:
            try:
                yield process
            finally:
                process.kill()


def read_until(fd, part):
    """Reads from a terminal until `part` appears, and returns all of the output."""
    shown, deadline = b"", time.monotonic() + 30
    while part.encode() not in shown:
        left = deadline - time.monotonic()
        assert left > 0 and select.select([fd], [], [], left)[0], shown[-400:]
        shown += os.read(fd, 4096)
    return shown.decode()
