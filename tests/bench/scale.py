"""Measures many instances and many create-delete cycles: by default, 1,000 and 500."""

import os
import signal
import time
from pathlib import Path

import libvirt

from bench import subject
from bench.results import compare, heading, row, take_turns, verdict
from bench.subject import space
from support import objects
from support.api import is_idle
from support.command import until
from support.daemons import pid_of

BATCH = 20
IDLE_S = 0.5
DEFINITIONS = Path("/etc/libvirt/qemu")


def time_each(count):
    names = subject.numbered("node", count)
    seconds = subject.launch(names, "many", "Stopped")
    subject.remove(names)
    return seconds / count


def run_each_once(names):
    """Starts and stops each VM, since only a VM that has run has a domain."""
    for first in range(0, len(names), BATCH):
        batch = names[first:][:BATCH]
        for kind, phase in ("Start", "Running"), ("Stop", "Stopped"):
            with subject.watch("instance") as events:
                for name in batch:
                    force = {"force": True} if kind == "Stop" else {}
                    operation = objects.operation(f"{name}-{kind.lower()}", name, kind, **force)
                    assert space.call("POST", "vmop", operation).status == 201
                subject.await_phase(events, batch, phase)
    space.run("delete", "vmop", "--all")


def succeeds(attempt):
    try:
        return attempt()
    except (OSError, libvirt.libvirtError):
        return False


def time_restart(variable, is_back):
    pid = pid_of(variable)
    start = time.perf_counter()
    os.kill(pid, signal.SIGKILL)
    until(lambda: pid_of(variable) != pid and succeeds(is_back), interval=0.02)
    return time.perf_counter() - start


def time_libvirtd(count):
    def lists_all():
        connection = libvirt.open()
        return len(connection.listAllDomains()) == count and connection.close() == 0

    connections = count_connections()
    seconds = time_restart("DVPNODE_LIBVIRTD_PIDFILE", lists_all)
    until(lambda: count_connections() > connections)
    time_until_idle()
    return seconds


def count_connections():
    return Path(os.environ["DVPNODE_AGENT_LOG"]).read_bytes().count(b"connected to libvirt")


def time_until_idle():
    """Times until the agent stops using the CPU. Polling its API would be half of its work."""
    start = busy = time.perf_counter()
    used = subject.cpu_seconds()
    while time.perf_counter() - busy < IDLE_S:
        time.sleep(0.01)
        if subject.cpu_seconds() - used > 0.001:
            used, busy = subject.cpu_seconds(), time.perf_counter()
    assert is_idle()
    return busy - start


def time_agent():
    """Times a restart, until the agent has reconciled every object and domain and is idle."""
    connections = count_connections()
    seconds = time_restart("DVPNODE_PIDFILE", lambda: count_connections() > connections)
    return seconds + time_until_idle()


def definitions():
    return {path: path.stat().st_mtime_ns for path in DEFINITIONS.glob("*.xml")}


def report_memory(label, target_mib):
    resident = subject.resident_mib()
    row(label, f"{resident:.1f} MiB of {target_mib}", verdict(resident <= target_mib))


def scale(rounds):
    libvirt.registerErrorHandler(lambda *_: None, None)
    many, few, rounds = 50 * rounds, 5 * rounds, max(rounds // 4, 1)
    subject.add_blank_image()
    subject.apply_class("many", image="blank", memory="128Mi", runPolicy="Manual")
    heading(f"Stopped instances, the time for each: median (range) of {rounds} rounds; target 1.50")
    samples = take_turns(rounds, many=lambda: time_each(many), few=lambda: time_each(few))
    row("", f"of {many}", f"of {few}", "ratio")
    compare("From the POST to Stopped", samples["many"], samples["few"], 1.5)

    names = subject.numbered("node", many)
    subject.launch(names, "many", "Stopped")
    until(is_idle)
    report_memory(f"Resident with {many}", 64)
    run_each_once(names)
    until(is_idle)
    report_memory("  after each has run", 64)

    heading(f"A restart with {many} domains: median (range) of {rounds} rounds; target 2.00")
    before = definitions()
    samples = take_turns(rounds, own=time_agent, libvirtd=lambda: time_libvirtd(many))
    row("", "dvpnode", "libvirtd", "ratio")
    compare("From the kill until all are seen", samples["own"], samples["libvirtd"], 2)
    redefined = len(definitions().items() ^ before.items())
    row("Domains defined again", f"{redefined} of {len(before)}", verdict(not redefined))
    report_memory("Resident after a restart", 64)


def has_workers():
    return any(
        each.read_text().startswith("pool") for each in subject.process().glob("task/*/comm")
    )


def resource_usage():
    until(lambda: succeeds(lambda: not has_workers()))
    state = Path(os.environ["DVPNODE_STATE_DIR"])
    files = [*state.rglob("*"), *DEFINITIONS.rglob("*"), *Path("/var/lib/libvirt").rglob("*")]
    return {
        "Resident KiB": round(1024 * subject.resident_mib()),
        "Descriptors": len(os.listdir(subject.process() / "fd")),
        "Files": len(files),
        "Database KiB": sum(each.stat().st_size for each in state.glob("dvpnode.db*")) >> 10,
    }


def churn(rounds):
    subject.add_blank_image()
    subject.apply_class("brief", image="blank", memory="128Mi")
    stride, usages = 5 * rounds, []
    for first in range(0, 5 * stride, stride):
        for number in range(first, first + stride):
            subject.launch([f"node-{number}"], "brief")
            subject.remove([f"node-{number}"])
        usages.append(resource_usage())
    heading(f"Create, run and delete: after each {stride} of {5 * stride} rounds")
    for metric in usages[0]:
        values = [usage[metric] for usage in usages]
        # The first rounds fill the watch history and the database's write-ahead log.
        ratio = values[-1] / values[2]
        shown = "".join(f"{each:<9}" for each in values)
        row(metric, f"{shown}last to middle {ratio:.2f}   {verdict(ratio <= 1.02)}")
