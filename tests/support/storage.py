"""Disk files, and small file systems to keep them on."""

import contextlib
import json
import random

from support import objects
from support.command import dvpnode, run

MIB = 1 << 20


def content(seed=0):
    """A raw disk of 4 MiB: data at both ends, and zeros between."""
    data = random.Random(seed).randbytes(MIB)
    return data[: MIB // 2] + bytes(3 * MIB) + data[MIB // 2 :]


def convert(directory, driver, *options, data=None):
    raw, converted = directory / "original", directory / "converted"
    raw.write_bytes(data or content())
    run("qemu-img", "convert", "-f", "raw", "-O", driver, *options, raw, converted)
    return converted.read_bytes()


def parse_blkdeviotune(output):
    """Returns the rate limits in the output of `virsh blkdeviotune`, by name."""
    values = dict(line.split(":") for line in output.replace(" ", "").split())
    return {name: int(value) for name, value in values.items() if name.endswith("_sec")}


def guest_view(space, label, directory):
    """The bytes that a guest would read."""
    status, flat = space.status(label), directory / "flat"
    driver = status.get("cache", status)["format"]
    run("qemu-img", "convert", "-f", driver, "-O", "raw", space.file(label), flat)
    return flat.read_bytes()


def write_as_guest(space, label, pattern, offset=0):
    """Fills 64 KiB with one byte."""
    command = f"write -P {pattern} {offset} 64k"
    run("qemu-io", "-f", space.status(label)["format"], "-c", command, space.file(label))


def used_bytes(path):
    return path.stat().st_blocks * 512


def import_bytes(space, imports, data, name="os"):
    """Imports the data from a file whose name does not reveal its format."""
    path = imports / f"{space.name}-{name}.img"
    path.write_bytes(data)
    space.apply(objects.image(name, path.as_uri()))


def failure_of(space, name="os"):
    status = space.wait_state(f"vi/{name}", "ImportFailed")
    assert status["phase"] == "Failed" and "cache" not in status
    assert not space.work_dir(f"vi/{name}").exists()
    return status["summary"]["message"]


def inspect_storage(*flags):
    return json.loads(dvpnode("inspect", "storage", "-o", "json", *flags).stdout)


def make_file_system(image, size_mib, kind="ext4"):
    with image.open("wb") as file:
        file.truncate(size_mib * MIB)
    run(f"mkfs.{kind}", "-q", *(["-m", "0", "-b", "4096"] if kind == "ext4" else []), image)
    return image


@contextlib.contextmanager
def mounted(image, directory):
    directory.mkdir(parents=True, exist_ok=True)
    run("mount", "-o", "loop", image, directory)
    try:
        yield directory
    finally:
        run("umount", "--lazy", directory)


def fill(directory):
    """Fills the file system, and returns the filler file."""
    for block in "64k", "1k":
        words = f"of={directory}/filler", f"bs={block}", "oflag=append", "conv=notrunc,fsync"
        run("dd", "if=/dev/zero", *words, status=1)
    return directory / "filler"
