"""The agent under measurement, and the instances that it is given."""

import json
import os
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from support import objects
from support.api import Connection, Watch, is_idle
from support.command import run, until
from support.daemons import pid_of
from support.space import Space

space = Space("default")
USER_DATA = "#cloud-config\n"


def process(pid=None):
    return Path("/proc", str(pid or pid_of("DVPNODE_PIDFILE")))


def resident_mib(field="VmRSS", pid=None):
    return int((process(pid) / "status").read_text().split(f"{field}:")[1].split()[0]) / 1024


def cpu_seconds(pid=None):
    """Reads the process's CPU clock, using the ID that clock_getcpuclockid would return."""
    return time.clock_gettime(~(pid or pid_of("DVPNODE_PIDFILE")) << 3 | 2)


def apply_class(name, **fields):
    space.apply(objects.instance_class(name, **{"memory": "512Mi", "root": "10Gi", **fields}))


def add_blank_image():
    """Adds an image that boots nothing, so that guests take no CPU from the measurement."""
    path = Path(os.environ["DVPNODE_IMPORT_DIR"], "blank")
    run("qemu-img", "create", "-f", "qcow2", path, "8M")
    space.apply(objects.image("blank", f"file://{path}", "ClusterVirtualImage"))
    space.wait("cvi/blank")


def watch(kind):
    return Watch(space.path(f"{kind}?watch=1&sendInitialEvents=false"))


def await_phase(events, names, phase):
    waiting = set(names)
    while waiting:
        instance = next(events)["object"]
        if instance["status"]["phase"] == phase:
            waiting.discard(instance["metadata"]["name"])


def launch(names, class_name, phase="Running", user_data=USER_DATA):
    """Returns the seconds from the first POST until a watch reports all instances in `phase`."""
    client, cloud_init = Connection(), {"userData": user_data}
    with watch("instance") as events, ThreadPoolExecutor(1) as pool:
        reached = pool.submit(await_phase, events, names, phase)
        start = time.perf_counter()
        for name in names:
            body = objects.instance(name, class_name, cloudInit=cloud_init)
            client.request("POST", space.path("instance"), json.dumps(body))
            answer = client.getresponse()
            assert answer.status == 201, answer.read()
            answer.read()
        reached.result()
        seconds = time.perf_counter() - start
    client.close()
    return seconds


def remove(names):
    for name in names:
        assert space.call("DELETE", f"instance/{name}").status in (200, 202)
    until(lambda: is_idle() and not set(names) & set(space.names("instance")), timeout=900)


def numbered(prefix, count):
    return [f"{prefix}-{number}" for number in range(count)]
