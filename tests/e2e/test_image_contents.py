"""The error for a non-disk file names its type, and an intact disk is never reported as corrupt."""

import gzip
import lzma
import struct

from support.command import run
from support.imports import check_files
from support.storage import MIB, content, convert

DISK = content()


def starting_with(magic, offset=0):
    return bytes(offset) + magic + DISK[offset + len(magic) :]


def test_non_disk_file_is_identified_even_if_it_fills_whole_sectors(space, imports, tmp_path):
    run("qemu-img", "create", "-f", "parallels", tmp_path / "parallels", "4M")
    cases = {
        "squashfs": (starting_with(b"hsqs"), "squashfs"),
        "kernel": (starting_with(b"\x55\xaa\xeb\x66HdrS", 510), "Linux kernel"),
        "efi": (starting_with(b"MZ".ljust(60, b"\0") + b"\x40\0\0\0PE\0\0"), "EFI or Windows"),
        "initrd": (gzip.compress(starting_with(b"070701"), 1), "cpio"),
        "luks": (starting_with(b"LUKS\xba\xbe"), "encrypted with LUKS"),
        "lz4": (starting_with(b"\2\x21\x4c\x18"), "lz4"),
        "lzma": (lzma.compress(DISK[:4096], lzma.FORMAT_ALONE), "lzma"),
        "utf16": ("sum \n".encode("utf-16").ljust(1024, b" "), "is text"),
        "signature": (DISK[:512], "signature"),
        "qcow1": (convert(tmp_path, "qcow"), "version 1"),
        "parallels": ((tmp_path / "parallels").read_bytes(), "Parallels"),
    }
    check_files(space, imports, tmp_path, cases)


def partitioned(directory, sector_bytes, commands, file_system_at=None):
    path = directory / "partitioned"
    path.write_bytes(bytes(16 * MIB))
    run("fdisk", "-b", str(sector_bytes), path, input=commands + "w\n")
    if file_system_at:
        run("mkfs.ext2", "-qF", "-E", f"offset={file_system_at}", path, "1M")
    return path.read_bytes()


def test_image_for_4096_byte_sectors_is_refused_in_any_format(space, imports, tmp_path):
    cases = {}
    for size in 512, 4096:
        disks = {
            "gpt": partitioned(tmp_path, size, "g\nn\n\n\n\n"),
            "mbr": partitioned(tmp_path, size, "o\nn\n\n\n2048\n+1M\n", 2048 * size),
        }
        for table, disk in disks.items():
            outcome = disk if size == 512 else "4096-byte sectors"
            for driver in "raw", "qcow2", "vmdk":
                cases[f"{table}-{size}-{driver}"] = convert(tmp_path, driver, data=disk), outcome

    # qemu-img writes the logical and the physical sector size side by side.
    vhdx = convert(tmp_path, "vhdx", "-o", "block_size=1M")
    sizes = struct.pack("<II", 512, 512)
    cases["vhdx"] = vhdx.replace(sizes, struct.pack("<II", 4096, 4096)), "4096-byte sectors"
    check_files(space, imports, tmp_path, cases)


def test_truncated_file_system_without_partitions_is_refused(space, imports, tmp_path):
    run("mkfs.ext4", "-q", tmp_path / "ext4", "4M")
    whole = (tmp_path / "ext4").read_bytes()
    cases = {"whole": (whole, whole), "cut": (whole[: 2 * MIB], "cut short")}
    check_files(space, imports, tmp_path, cases)


def test_truncated_fat_file_system_is_refused(space, imports, tmp_path):
    cases = {}
    for name, label_at, label in ("fat16", 54, b"FAT16"), ("fat32", 82, b"FAT32"):
        disk = bytearray(4 * MIB)
        struct.pack_into("<3s8xH", disk, 0, b"\xeb\x3c\x90", 512)
        struct.pack_into("<I", disk, 19 if name == "fat16" else 32, len(disk) // 512)
        disk[label_at : label_at + 5], disk[510:512] = label, b"\x55\xaa"
        cases[name], cases[f"{name}-cut"] = (disk, bytes(disk)), (disk[:MIB], "cut short")
    check_files(space, imports, tmp_path, cases)


def test_non_disk_content_is_identified_inside_a_disk_format(space, imports, tmp_path):
    contents = {
        "luks": (starting_with(b"LUKS\xba\xbe"), "inside.*LUKS"),
        "html": (b"<html>Not found</html>", "inside.*HTML"),
        "twice": (convert(tmp_path, "qcow2"), "inside.*qcow2"),
        "blank": (bytes(1024), bytes(1024)),
        "pattern": (b"a" * MIB, b"a" * MIB),
    }
    cases = {
        f"{name}-{driver}": (convert(tmp_path, driver, data=data), outcome)
        for name, (data, outcome) in contents.items()
        for driver in ("qcow2", "vmdk")
    }
    check_files(space, imports, tmp_path, cases)


def from_virtualbox(vhd):
    """Writes a VirtualBox footer, whose geometry is rounded down and covers less than the disk."""
    footer = bytearray(vhd[-512:])
    footer[28:32], footer[56:60], footer[64:68] = b"vbox", struct.pack(">HBB", 120, 4, 17), bytes(4)
    footer[64:68] = struct.pack(">I", ~sum(footer) & 0xFFFFFFFF)
    return vhd[:-512] + footer


def test_intact_disk_is_imported_completely_or_reported_as_unsupported(space, imports, tmp_path):
    fixed = convert(tmp_path, "vpc", "-o", "subformat=fixed,force_size=on")
    future = bytearray(convert(tmp_path, "qcow2"))
    future[72] = 0x40

    dirty = tmp_path / "dirty"
    run("qemu-img", "create", "-f", "qcow2", "-o", "lazy_refcounts=on", dirty, "4M")
    commands = "-c", "write -P 7 0 1M", "-c", "flush", "-c", "sigraise 9"
    run("qemu-io", "-f", "qcow2", *commands, dirty, status=-9)
    cases = {
        "virtualbox": (from_virtualbox(fixed), DISK),
        "future": (future, "^this host's QEMU cannot read"),
        "dirty": (dirty.read_bytes(), b"\7" * MIB + bytes(3 * MIB)),
        "dirty-cut": (dirty.read_bytes()[:MIB], "cut short"),
        "dirty-no-table": (dirty.read_bytes()[: 256 * 1024], "cut short"),
    }
    check_files(space, imports, tmp_path, cases)
