"""How two busy guests share a core."""

import os
import time

import libvirt

from bench import subject
from bench.results import heading
from bench.subject import space

FRACTIONS = {"full": "100%", "quarter": "25%"}


def measure_use(domains, seconds):
    """Returns the fraction of a core that each domain uses."""
    start, before = time.monotonic(), [domain.info()[4] for domain in domains]
    time.sleep(seconds)
    span_ns = (time.monotonic() - start) * 1e9
    return [(domain.info()[4] - used_ns) / span_ns for domain, used_ns in zip(domains, before)]


def sharing(seconds):
    for name, fraction in FRACTIONS.items():
        subject.apply_class(name, cpu={"cores": 1, "coreFraction": fraction})
        subject.launch([name], name, user_data="#!/bin/sh\nyes >/dev/null &\n")
    for name in FRACTIONS:
        space.report(name)
    for name in FRACTIONS:
        for thread in os.listdir(f"/proc/{space.qemu_pid(name)}/task"):
            os.sched_setaffinity(int(thread), {max(os.sched_getaffinity(0))})

    connection = libvirt.open()
    domains = [connection.lookupByName(space.domain(name)) for name in FRACTIONS]
    full, quarter = measure_use(domains, seconds)
    heading(f"Two busy guests on one core, for {seconds} s; target 4:1")
    print(f"together     100%: {full:.0%} of it, 25%: {quarter:.0%}; ratio {full / quarter:.2f}")
    for fraction, alone, other in zip(FRACTIONS.values(), domains, reversed(domains)):
        other.suspend()
        print(f"{fraction + ' alone':<13}{measure_use([alone], seconds)[0]:.0%} of it", flush=True)
        other.resume()
    subject.remove(FRACTIONS)
