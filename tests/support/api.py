"""An HTTP client for the agent's API socket."""

import contextlib
import http.client
import json
import os
import re
import socket
from dataclasses import dataclass

from support.objects import DVP

KINDS = {
    "class": ("apis/deckhouse.io/v1alpha1", "dvpinstanceclasses", False),
    "instance": ("apis/dvpnode.io/v1alpha1", "dvpinstances", True),
    "group": ("apis/dvpnode.io/v1alpha1", "dvpinstancegroups", True),
    "gpuclass": ("apis/dvpnode.io/v1alpha1", "gpuclasses", False),
    "gpuquarantine": ("apis/dvpnode.io/v1alpha1", "gpuquarantines", False),
    "vm": (f"apis/{DVP}", "virtualmachines", True),
    "vd": (f"apis/{DVP}", "virtualdisks", True),
    "vi": (f"apis/{DVP}", "virtualimages", True),
    "cvi": (f"apis/{DVP}", "clustervirtualimages", False),
    "vds": (f"apis/{DVP}", "virtualdisksnapshots", True),
    "vmbda": (f"apis/{DVP}", "virtualmachineblockdeviceattachments", True),
    "vmip": (f"apis/{DVP}", "virtualmachineipaddresses", True),
    "vmclass": (f"apis/{DVP}", "virtualmachineclasses", False),
    "sc": ("apis/storage.k8s.io/v1", "storageclasses", False),
    "vmop": (f"apis/{DVP}", "virtualmachineoperations", True),
    "host": ("apis/dvpnode.io/v1alpha1", "hosts", False),
    "pc": ("apis/scheduling.k8s.io/v1", "priorityclasses", False),
    "secret": ("api/v1", "secrets", True),
    "event": ("api/v1", "events", True),
}
MERGE_PATCH = "application/merge-patch+json"


class Connection(http.client.HTTPConnection):
    def __init__(self, socket_path=None):
        super().__init__("localhost", timeout=60)
        self.socket_path = socket_path or os.environ["DVPNODE_SOCKET"]

    def connect(self):
        self.sock = socket.socket(socket.AF_UNIX)
        self.sock.settimeout(self.timeout)
        self.sock.connect(str(self.socket_path))


@dataclass
class Answer:
    status: int
    body: dict
    warnings: list


def call(method, path, body=None, content_type="application/json"):
    connection = Connection()
    try:
        data = json.dumps(body) if isinstance(body, (dict, list)) else body
        connection.request(method, path, data, {"Content-Type": content_type})
        response = connection.getresponse()
        return Answer(response.status, json.load(response), response.headers.get_all("Warning", []))
    finally:
        connection.close()


def idle_mark(socket_path=None):
    """Returns None unless the agent is connected to libvirt and has no work queued or running.

    Two marks of one agent process are equal only if it has reconciled nothing in between.
    """
    with contextlib.closing(Connection(socket_path)) as connection:
        connection.request("GET", "/metrics")
        page = connection.getresponse().read().decode()
    values = dict(re.findall(r"^dvpnode_(\w+) (\S+)$", page, re.M))
    state = values["libvirt_up"], values["reconcile_queue_length"], values["jobs_running"]
    return values["reconciles_total"] if state == ("1", "0", "0") else None


def is_idle(socket_path=None):
    return idle_mark(socket_path) is not None


class Watch:
    def __init__(self, path):
        self.connection = Connection()
        self.connection.request("GET", path)
        self.response = self.connection.getresponse()
        assert self.response.status == 200

    def __iter__(self):
        return self

    def __next__(self):
        return json.loads(next(self.response))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.response.close()
        self.connection.close()
