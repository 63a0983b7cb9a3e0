"""A namespace that belongs to one test, and the guests in it."""

import base64
import hashlib
import json
import os
import re
import xml.etree.ElementTree as ElementTree
from pathlib import Path

import libvirt

from support import objects
from support.api import KINDS, MERGE_PATCH, call
from support.command import dvpnode, until, virsh


class Space:
    def __init__(self, name):
        self.name = name

    def run(self, *words, **options):
        return dvpnode(*words, "-n", self.name, **options)

    def apply(self, *documents, flags=(), **options):
        return self.run("apply", *flags, documents=documents, **options)

    def path(self, label):
        """`label` is "vm" or "vm/NAME", optionally followed by a query."""
        kind, rest = re.match(r"(\w+)(.*)", label).groups()
        group, plural, namespaced = KINDS[kind]
        return f"/{group}{f'/namespaces/{self.name}' if namespaced else ''}/{plural}{rest}"

    def call(self, method, label, *arguments, **options):
        return call(method, self.path(label), *arguments, **options)

    def get(self, label):
        answer = self.call("GET", label)
        assert answer.status == 200, answer.body
        return answer.body

    def status(self, label):
        return self.get(label)["status"]

    def uid(self, label):
        return self.get(label)["metadata"]["uid"]

    def names(self, kind):
        return [item["metadata"]["name"] for item in self.get(kind)["items"]]

    def patch(self, label, patch):
        answer = self.call("PATCH", label, patch, MERGE_PATCH)
        assert answer.status == 200, answer.body
        return answer.body

    def wait(self, label, condition="Ready"):
        self.run("wait", f"--for=condition={condition}", "--timeout=120s", label)
        return self.get(label)

    def wait_state(self, label, state):
        """Returns the status in which the summary had that state."""

        def status():
            found = self.call("GET", label).body["status"]
            return isinstance(found, dict) and found["summary"]["state"] == state and found

        return until(status)

    def wait_message(self, label, part):
        until(lambda: part in self.status(label)["summary"]["message"])

    def wait_last_stop(self):
        return until(lambda: self.status("vm/node").get("lastStop"))

    def launch(self, name="node", spec=None, wait="Running", **class_fields):
        """Creates a class named after the namespace, and an instance of it."""
        self.apply(
            objects.instance_class(self.name, **class_fields),
            objects.instance(name, self.name, **(spec or {})),
        )
        return self.wait(f"instance/{name}", wait) if wait else None

    def start_blank(self, name="node", wait="Running", **spec):
        """Creates a VM that boots nothing, and so starts quickly."""
        self.apply(*objects.blank_machine(name, **spec))
        return self.wait(f"vm/{name}", wait) if wait else None

    def edit(self, name="node", **spec):
        self.patch(f"vm/{name}", {"spec": spec})

    def up_to_date(self, name="node"):
        return objects.condition(self.get(f"instance/{name}"), "UpToDate")

    def phases(self):
        return {vm["metadata"]["name"]: vm["status"]["phase"] for vm in self.get("vm")["items"]}

    def event_reasons(self):
        return {event["reason"] for event in self.get("event")["items"]}

    def shell(self, script, name="node", wait=True):
        """Runs a script in the tiny guest through its guest agent, and returns the output."""

        def ask(command, **arguments):
            request = json.dumps({"execute": command, "arguments": arguments})
            return json.loads(virsh("qemu-agent-command", self.domain(name), request))["return"]

        self.wait(f"vm/{name}", "AgentReady")
        started = ask("guest-exec", path="/bin/sh", arg=["-c", script], **{"capture-output": wait})
        if wait:
            ended = until(lambda: (s := ask("guest-exec-status", **started))["exited"] and s)
            return base64.b64decode(ended.get("out-data", "")).decode().strip()

    def edit_class(self, **machine):
        self.patch(f"class/{self.name}", {"spec": {"virtualMachine": machine}})

    def domain(self, name="node"):
        return f"{self.name}_{name}"

    def xml(self, name="node"):
        with libvirt.open() as connection:
            return ElementTree.fromstring(connection.lookupByName(self.domain(name)).XMLDesc())

    def qemu_pid(self, name="node"):
        return int(Path(f"/run/libvirt/qemu/{self.domain(name)}.pid").read_text())

    def file(self, label):
        """Returns the path of a VM's directory, or of an image's, disk's or snapshot's file."""
        state, found = Path(os.environ["DVPNODE_STATE_DIR"]), self.get(label)
        uid, status = found["metadata"]["uid"], found["status"]
        if "cache" in status:
            return state / f"images/{status['cache']['id']}.img"
        if found["kind"] == "VirtualMachine":
            return state / "vms" / uid
        directory = self.status(f"sc/{status['storageClassName']}")["path"]
        return Path(directory, f"{uid}.{status.get('format', 'qcow2')}")

    def work_dir(self, label):
        uid = self.get(label)["metadata"]["uid"]
        return Path(os.environ["DVPNODE_STATE_DIR"], f"images/{uid}.work")

    def serial(self, disk):
        return hashlib.md5(self.get(f"vd/{disk}")["metadata"]["uid"].encode()).hexdigest()

    def log(self, name="node"):
        return self.run("logs", name).stdout

    def report(self, name="node", boot=1):
        """Returns the tiny guest's report from this boot, as a list of values for each key."""
        until(lambda: self.log(name).count("tiny: ready") >= boot, timeout=180)
        values = {}
        for key, value in re.findall(
            r"^tiny: (\w+)=(.*)$", self.log(name).split("tiny: ready")[boot - 1], re.M
        ):
            values.setdefault(key, []).append(value)
        return values

    def clear(self):
        """Deletes the namespace's objects, and the cluster-scoped objects named after it."""
        lingering = "group", "instance", "vmbda", "vds", "vd", "vm", "vi"
        for kind in *lingering, "vmip", "secret", "vmop":
            for name in self.names(kind):
                self.request_deletion(f"{kind}/{name}")

        def delete_retained_disks():
            """Retained disks appear while other objects are being deleted."""
            disks = self.get("vd")["items"]
            for each in disks:
                if "retained" in each["status"]:
                    self.call("DELETE", f"vd/{each['metadata']['name']}")
            return not disks

        until(delete_retained_disks, timeout=120, interval=0.02)
        until(lambda: not any(map(self.names, lingering)), timeout=120, interval=0.02)
        for kind in "class", "cvi", "vmclass", "sc":
            label = f"{kind}/{self.name}"
            self.request_deletion(label)
            until(lambda: self.call("GET", label).status == 404, timeout=60, interval=0.02)

    def request_deletion(self, label):
        """Does not wait, and accepts an object that is gone already."""
        answer = self.call("DELETE", label)
        assert answer.status in (200, 202, 404), answer.body


def state_files():
    state = Path(os.environ["DVPNODE_STATE_DIR"])
    return sorted(path for path in state.glob("*/**/*"))


def domain_names():
    with libvirt.open() as connection:
        return sorted(domain.name() for domain in connection.listAllDomains())
