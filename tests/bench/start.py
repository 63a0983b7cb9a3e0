"""Times until domains run: a single one, twenty at once, and one whose QEMU was killed."""

import os
import signal
import time

import libvirt

from bench import peers, subject
from bench.results import compare, describe, heading, median, row, take_turns, verdict
from bench.subject import space

BOOTLOADERS = "EFI", "BIOS"
BURST = 20
CONCURRENCIES = 1, 2, 4, 8, 20


def time_agent(names, class_name="timed"):
    seconds = subject.launch(names, class_name)
    subject.remove(names)
    return seconds


def start(rounds):
    connection = libvirt.open()
    heading(f"Request to running domain, image cached: median (range) of {rounds} rounds")
    for bootloader in BOOTLOADERS:
        subject.apply_class("timed", bootloader=bootloader)
        [xml] = peers.take_models(connection, ["model"], "timed")
        tools = peers.Tools(connection, xml)
        samples = take_turns(
            rounds,
            own=lambda: time_agent(["timed"]),
            bare=lambda: peers.time_bare(connection, [xml]),
            script=tools.time_script,
            installer=tools.time_virt_install,
        )
        row(bootloader, "dvpnode", "the peer", "ratio")
        compare("  define and create (1.10)", samples["own"], samples["bare"], 1.10)
        compare("  qemu-img and virsh (1.00)", samples["own"], samples["script"], 1)
        compare("  virt-install (0.40)", samples["own"], samples["installer"], 1 / 2.5)
        subject.remove(["model"])


def burst(rounds):
    connection, rounds = libvirt.open(), max(rounds // 4, 1)
    count = BURST if rounds > 1 else 2
    heading(f"{count} instances at once: median (range) of {rounds} rounds; target 1.10")
    subject.add_blank_image()
    subject.apply_class("timed", image="blank")
    models, names = subject.numbered("model", count), subject.numbered("timed", count)
    xmls = list(peers.take_models(connection, models, "timed"))
    bare = {
        str(at_once): lambda at_once=at_once: peers.time_bare(connection, xmls, at_once)
        for at_once in CONCURRENCIES
        if at_once <= count
    }
    samples = take_turns(rounds, own=lambda: time_agent(names), **bare)
    for at_once in bare:
        row(f"libvirt, {at_once} at a time", describe(samples[at_once]))
    ratio = median(samples["own"]) / min(median(samples[each]) for each in bare)
    row("dvpnode, to the best", describe(samples["own"]), f"{ratio:.2f}   {verdict(ratio <= 1.1)}")
    subject.remove(models)


def time_comeback():
    # Use a new VM each time: a second early crash counts as a crash loop, which delays the restart.
    subject.launch(["timed"], "timed")
    with subject.watch("instance") as events:
        phases = (each["object"]["status"]["phase"] for each in events)
        began = time.perf_counter()
        os.kill(space.qemu_pid("timed"), signal.SIGKILL)
        next(phase for phase in phases if phase != "Running")
        next(phase for phase in phases if phase == "Running")
        seconds = time.perf_counter() - began
    subject.remove(["timed"])
    return seconds


def comeback(rounds):
    connection = libvirt.open()
    heading(f"QEMU's death to running again: median (range) of {rounds} rounds; target 1.50")
    row("", "dvpnode", "create", "ratio")
    for bootloader in BOOTLOADERS:
        subject.apply_class("timed", bootloader=bootloader)
        xmls = list(peers.take_models(connection, ["model"], "timed"))
        samples = take_turns(
            rounds,
            own=time_comeback,
            bare=lambda: peers.time_bare(connection, xmls, with_define=False),
        )
        compare(bootloader, samples["own"], samples["bare"], 1.5)
        subject.remove(["model"])
