"""Writes and reads known data on the disks of a host pair's VMs, without a guest."""

import random

from support import objects


def write_data(space, label, data, offset=0):
    """Writes to a disk, which no running VM may be using."""
    host = space.host
    (host.scratch / "data").write_bytes(data)
    command = f"write -s {host.home}/data {offset} {len(data)}"
    host.run("qemu-io", "-f", space.status(label)["format"], "-c", command, space.own_path(label))


def read_data(space, label, length):
    """Returns the first bytes of a disk as a guest would read them, even while its VM runs."""
    host, words = space.host, ("-U", "-f", space.status(label)["format"], "-O", "raw")
    host.run("qemu-img", "convert", *words, space.own_path(label), f"{host.home}/data")
    with (host.scratch / "data").open("rb") as file:
        return file.read(length)


def start_with_data(space, data, disk=None, is_live=True, **spec):
    """Creates the VM `node`, which boots nothing and whose disk begins with `data`."""
    space.apply(disk or objects.disk("node"))
    space.wait("vd/node")
    write_data(space, "vd/node", data)
    policy = "AlwaysOnUnlessStoppedManually" if is_live else "Manual"
    spec = {"runPolicy": policy, "terminationGracePeriodSeconds": 0, **spec}
    space.apply(objects.machine("node", "node", **spec))
    if is_live:
        space.wait("vm/node", "Running")
    else:
        space.wait_state("vm/node", "Stopped")


def noise(mib, seed=0):
    """Returns random data whose first sector is zeroed, so that BIOS does not boot it."""
    return bytes(512) + random.Random(seed).randbytes((mib << 20) - 512)
