"""Times the agent beside libvirt alone, and measures how guests share a core."""

import http.client
import json
import os
import signal
import socket
import statistics
import subprocess
import sys
import time
import xml.etree.ElementTree as ElementTree
from pathlib import Path
from typing import Any

import libvirt

INSTANCES = "/apis/dvpnode.io/v1alpha1/namespaces/default/dvpinstances"
TARGET_RATIO = 1.25
COMEBACK_TARGET_RATIO = 1.5
IDLE_S = 10


class Connection(http.client.HTTPConnection):
    def connect(self) -> None:
        self.sock = socket.socket(socket.AF_UNIX)
        self.sock.settimeout(120)
        self.sock.connect(os.environ["DVPNODE_SOCKET"])


def dvpnode(*words: str, manifest: object = None) -> None:
    result = subprocess.run(
        ["dvpnode", *words], input=json.dumps(manifest), text=True, capture_output=True
    )
    if result.returncode:
        sys.exit(result.stderr)


def apply_class(
    name: str, bootloader: str, policy: str = "AlwaysOn", fraction: str = "100%"
) -> None:
    dvpnode(
        "apply",
        "-f",
        "-",
        manifest={
            "apiVersion": "deckhouse.io/v1alpha1",
            "kind": "DVPInstanceClass",
            "metadata": {"name": name},
            "spec": {
                "virtualMachine": {
                    "virtualMachineClassName": "generic",
                    "cpu": {"cores": 1, "coreFraction": fraction},
                    "memory": {"size": "512Mi"},
                    "bootloader": bootloader,
                    "runPolicy": policy,
                },
                "rootDisk": {
                    "size": "10Gi",
                    "image": {"kind": "ClusterVirtualImage", "name": "tiny"},
                },
            },
        },
    )


def launch(name: str, user_data: str = "#cloud-config\n") -> float:
    """Seconds from sending the instance until a watcher hears that it runs."""
    watcher, caller = Connection("localhost"), Connection("localhost")
    watcher.request("GET", f"{INSTANCES}?watch=1&fieldSelector=metadata.name={name}")
    events = watcher.getresponse()
    body = {
        "metadata": {"name": name},
        "spec": {"instanceClassName": name, "cloudInit": {"userData": user_data}},
    }
    start = time.perf_counter()
    caller.request("POST", INSTANCES, json.dumps(body))
    if caller.getresponse().status != 201:
        sys.exit("the agent refused the instance")
    while json.loads(events.readline())["object"]["status"]["phase"] != "Running":
        pass
    return time.perf_counter() - start


def time_agent() -> float:
    seconds = launch("timed")
    dvpnode("delete", "instance/timed")
    return seconds


def make_bare_xml(connection: Any, bootloader: str) -> str:
    """The agent's own XML, with its disk and seed in place, under a name that the agent ignores."""
    apply_class("model", bootloader)
    launch("model")
    model = connection.lookupByName("default_model")
    domain = ElementTree.fromstring(model.XMLDesc(libvirt.VIR_DOMAIN_XML_INACTIVE))
    apply_class("model", bootloader, "AlwaysOff")
    model.destroy()
    dvpnode("wait", "--for=jsonpath={.status.phase}=Stopped", "instance/model")
    for element in domain.findall("uuid") + domain.findall("metadata"):
        domain.remove(element)
    domain.findall("name")[0].text = "bare"
    return ElementTree.tostring(domain, encoding="unicode")


def qemu_pid(name: str) -> int:
    return int(Path(f"/run/libvirt/qemu/default_{name}.pid").read_text())


def time_comeback() -> float:
    """Seconds from the kill until a watcher hears that it runs again."""
    # A new machine each time, since a second early death is a crash loop, and is delayed.
    launch("timed")
    watcher = Connection("localhost")
    watcher.request("GET", f"{INSTANCES}?watch=1&sendInitialEvents=false")
    phases = (json.loads(line)["object"]["status"]["phase"] for line in watcher.getresponse())
    start = time.perf_counter()
    os.kill(qemu_pid("timed"), signal.SIGKILL)
    next(phase for phase in phases if phase != "Running")
    next(phase for phase in phases if phase == "Running")
    seconds = time.perf_counter() - start
    dvpnode("delete", "instance/timed")
    return seconds


def time_libvirt(connection: Any, xml: str, with_define: bool) -> float:
    start = time.perf_counter()
    domain = connection.defineXML(xml)
    if not with_define:
        start = time.perf_counter()
    domain.create()
    seconds = time.perf_counter() - start
    domain.destroy()
    domain.undefineFlags(libvirt.VIR_DOMAIN_UNDEFINE_NVRAM)
    return seconds


def describe(samples: list[float]) -> str:
    ms = sorted(1000 * seconds for seconds in samples)
    return f"{statistics.median(ms):4.0f} ms ({ms[0]:.0f}-{ms[-1]:.0f})"


def compare(connection: Any, bootloader: str, rounds: int, is_comeback: bool) -> None:
    xml = make_bare_xml(connection, bootloader)
    apply_class("timed", bootloader)
    time_libvirt(connection, xml, True)
    agent, bare = [], []
    for number in range(rounds):
        # Each goes first in turn, so that neither always follows the other's clean-up.
        for agents_turn in (number % 2 == 0, number % 2 == 1):
            if agents_turn:
                agent.append(time_comeback() if is_comeback else time_agent())
            else:
                bare.append(time_libvirt(connection, xml, not is_comeback))
    ratio = statistics.median(agent) / statistics.median(bare)
    target = COMEBACK_TARGET_RATIO if is_comeback else TARGET_RATIO
    verdict = "met" if ratio <= target else "MISSED"
    print(
        f"{bootloader:<6}{describe(agent):<22}{describe(bare):<22}{ratio:.2f}   {verdict}",
        flush=True,
    )
    dvpnode("delete", "instance/model")


def measure_use(domains: list[Any], seconds: int) -> list[float]:
    """The part of a core that each uses."""
    start, before = time.monotonic(), [domain.info()[4] for domain in domains]
    time.sleep(seconds)
    span_ns = (time.monotonic() - start) * 1e9
    return [(domain.info()[4] - used_ns) / span_ns for domain, used_ns in zip(domains, before)]


def measure_sharing(connection: Any, seconds: int) -> None:
    fractions = {"full": "100%", "quarter": "25%"}
    for name, fraction in fractions.items():
        apply_class(name, "BIOS", fraction=fraction)
        launch(name, "#!/bin/sh\nyes >/dev/null &\n")
    core = max(os.sched_getaffinity(0))
    for name in fractions:
        dvpnode("wait", "--for=condition=AgentReady", "--timeout=3m", f"vm/{name}")
        while "tiny: ready" not in subprocess.getoutput(f"dvpnode logs {name}"):
            time.sleep(0.5)
    for name in fractions:
        for thread in os.listdir(f"/proc/{qemu_pid(name)}/task"):
            os.sched_setaffinity(int(thread), {core})

    domains = [connection.lookupByName(f"default_{name}") for name in fractions]
    full, quarter = measure_use(domains, seconds)
    print(
        f"\nTwo busy guests on one core, for {seconds} s; target 4:1\n\n"
        f"together     100%: {full:.0%} of it, 25%: {quarter:.0%}; ratio {full / quarter:.2f}"
    )
    for fraction, alone, other in zip(fractions.values(), domains, reversed(domains)):
        other.suspend()
        print(f"{fraction + ' alone':<13}{measure_use([alone], seconds)[0]:.0%} of it", flush=True)
        other.resume()
    dvpnode("delete", "instance", *fractions)


def count_wakeups() -> int:
    pid = Path(os.environ["DVPNODE_PIDFILE"]).read_text().strip()
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition("\nvoluntary_ctxt_switches:")[2].split()[0])


def measure_idleness() -> None:
    launch("timed")
    dvpnode("wait", "--for=condition=Ready", "--timeout=2m", "instance/timed")
    dvpnode("wait", "--for=condition=AgentReady", "--timeout=2m", "vm/timed")
    time.sleep(1)
    before = count_wakeups()
    time.sleep(IDLE_S)
    print(
        f"\nWake-ups of the agent's main loop in {IDLE_S} s, with one guest running: "
        f"{count_wakeups() - before}"
    )


def main() -> None:
    rounds = int(sys.argv[1])
    connection = libvirt.open()
    print(
        f"Request to running domain, image cached: median (range) of {rounds} rounds; "
        f"target {TARGET_RATIO}\n\n{'':<6}{'dvpnode':<22}{'define and create':<22}ratio"
    )
    for bootloader in "EFI", "BIOS":
        compare(connection, bootloader, rounds, is_comeback=False)
    print(
        f"\nQEMU's death to running again; target {COMEBACK_TARGET_RATIO}\n\n"
        f"{'':<6}{'dvpnode':<22}{'create':<22}ratio"
    )
    for bootloader in "EFI", "BIOS":
        compare(connection, bootloader, rounds, is_comeback=True)
    measure_sharing(connection, seconds=rounds)
    measure_idleness()


if __name__ == "__main__":
    main()
