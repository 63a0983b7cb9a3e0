"""An import unpacks as tar and the decompressors do, and never guesses among several disks."""

import bz2
import gzip
import hashlib
import io
import lzma
import os
import random
import zipfile

from support.command import run
from support.imports import check_files, hard_link, symlink, tar
from support.storage import MIB, content, convert, import_bytes, used_bytes

DISK, OTHER = content(), content(1)
SIGNATURE = random.Random(2).randbytes(512)
DIALECTS = {
    "oldgnu": ["tar", "-S", "--format=oldgnu"],
    "gnu": ["tar", "-S", "--format=gnu", "--label=backup"],
    "pax00": ["tar", "--format=pax", "--sparse-version=0.0"],
    "pax01": ["tar", "--format=pax", "--sparse-version=0.1"],
    "pax10": ["tar", "--format=pax", "--sparse-version=1.0"],
    "bsd": ["bsdtar"],
    "v7": ["tar", "--format=v7"],
}


def pack_sparse(directory, command, size, offsets):
    with open(directory / "disk.raw", "wb") as file:
        file.truncate(size)
        for offset in offsets:
            os.pwrite(file.fileno(), DISK[:8192], offset)
    return run(*command, "-cf", "-", "-C", directory, "disk.raw", text=False).stdout


def test_sparse_tar_keeps_every_hole(space, imports, tmp_path):
    layouts = {"tail": [0], "many": range(MIB // 2, 3 * MIB, 65536), "hole": []}
    cases = {}
    for dialect, command in DIALECTS.items():
        for layout, offsets in layouts.items():
            archive = pack_sparse(tmp_path, command, 4 * MIB, offsets)
            cases[f"{dialect}-{layout}"] = archive, (tmp_path / "disk.raw").read_bytes()
    check_files(space, imports, tmp_path, cases)

    for dialect in "oldgnu", "pax10":
        archive = pack_sparse(tmp_path, DIALECTS[dialect], 200 << 30, [0, 100 << 30])
        import_bytes(space, imports, archive, dialect)
        assert space.wait(f"vi/{dialect}")["status"]["size"]["unpackedBytes"] == str(200 << 30)
        assert used_bytes(space.file(f"vi/{dialect}")) < MIB


def test_cache_id_changes_only_where_the_disk_differs_from_version_0_1(space, imports, tmp_path):
    archives = {
        "plain": tar(("README", b"text"), ("disk.raw", DISK)),
        "sparse": pack_sparse(tmp_path, DIALECTS["oldgnu"], 4 * MIB, [0]),
        "replaced": tar(("disk.raw", OTHER), ("disk.raw", DISK)),
    }
    for name, data in archives.items():
        import_bytes(space, imports, data, name)
        cache_id = space.wait(f"vi/{name}")["status"]["cache"]["id"]
        assert (cache_id == hashlib.sha256(data).hexdigest()) == (name == "plain")


def test_only_disk_in_an_archive_is_found_by_its_content(space, imports, tmp_path):
    vmdk = convert(tmp_path, "vmdk", "-o", "subformat=streamOptimized")
    qcow2 = convert(tmp_path, "qcow2")
    archives = {
        "ova": tar(
            ("vm.ovf", b"<Envelope/>"),
            ("vm.mf", b"SHA256(vm.ovf)= 00\n"),
            ("vm.cert", SIGNATURE),
            ("vm.nvram", b"MRVN" + bytes(MIB - 4)),
            ("vm-disk1.vmdk.gz", gzip.compress(vmdk, 1)),
        ),
        "sums": tar(("a.img.sha256", b"00  a.img\n"), ("a.img.sig", SIGNATURE), ("a.img", DISK)),
        "unnamed": tar(("./out/system", qcow2), ("notes.img", b"text")),
        "unnamed-raw": tar(("BZh-system", DISK), ("changelog.gz", gzip.compress(b"text"))),
        "initrd": tar(("early.img", bz2.compress(b"070701" + DISK)), ("\udcff.RAW", DISK)),
        "flat": tar(("a.vmdk", b"# Disk DescriptorFile\n"), ("a-flat.vmdk", DISK)),
        "appended": tar(("disk.raw", OTHER), ("./disk.raw", DISK)),
        "links": tar(("a.img", DISK), ("b.img", hard_link("a.img")), ("c.img", symlink("a.img"))),
        "link-outlives": tar(("a.img", DISK), ("b.img", hard_link("a.img")), ("a.img", b"")),
        "nested": tar(("README", b"text"), ("inner", gzip.compress(tar(("a", qcow2)), 1))),
        "exported": tar(("etc/hostname", b"a"), ("disk/os", qcow2)),
    }
    check_files(space, imports, tmp_path, {name: (data, DISK) for name, data in archives.items()})


def test_archive_without_exactly_one_disk_is_refused_with_a_file_list(space, imports, tmp_path):
    vmdk, both = convert(tmp_path, "vmdk"), 'several.*"first.*"second'
    two = tar(("first.img", DISK), ("second.img", OTHER))
    cases = {
        "raw": (two, both),
        "ova": (tar(("first.vmdk", vmdk), ("second.gz", gzip.compress(vmdk, 1))), both),
        "blank": (tar(("first", bytes(MIB)), ("second.vmdk", vmdk)), both),
        "unreadable": (tar(("first.img.lz4", b"\4\x22\x4d\x18" + DISK), ("second", vmdk)), both),
        "cut-in-second": (two[: 6 * MIB], "cut short"),
        "none": (tar(("vm.ovf", b"<Envelope/>")), r'no disk.*"vm.ovf" \(an OVF descriptor'),
        "rootfs": (tar(("./usr/lib/a.img", DISK), ("./etc/passwd", b"a")), "root file system"),
        "saved": (tar(("a/layer.tar", tar(("a", DISK))), ("manifest.json", b"[]")), "saved cont"),
        "empty": (tar(), "empty tar"),
    }
    (tmp_path / "disk.raw").write_bytes(DISK)
    run("tar", "-cM", "-L3M", "-f", "one", "-f", "two", "disk.raw", cwd=tmp_path)
    cases["volume"] = (tmp_path / "two").read_bytes(), "multi-volume"
    check_files(space, imports, tmp_path, cases)


def zipped(name, data):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, data)
    return buffer.getvalue()


def test_nested_archive_counts_as_a_second_disk_if_it_may_contain_one(space, imports, tmp_path):
    both = 'several.*"first.*"second'
    neighbours = {
        "tar": (gzip.compress(tar(("disk.raw", OTHER)), 1), both),
        "small-tar": (tar(("disk.raw", bytes(65536))), both),
        "zip": (zipped("disk.raw", bytes(8 * MIB)), both),
        "unreadable": (b"7z\xbc\xaf" + SIGNATURE, both),
        "signatures": (gzip.compress(tar(("a.sig", SIGNATURE))), DISK),
        "manual": (zipped("README", b"text"), DISK),
    }
    cases = {
        name: (tar(("first.img", DISK), ("second", data)), outcome)
        for name, (data, outcome) in neighbours.items()
    }
    check_files(space, imports, tmp_path, cases)


def test_disk_is_found_among_the_files_of_an_appliance(space, imports, tmp_path):
    qcow2, settings = convert(tmp_path, "qcow2"), ("vm/etc/hostname", b"a")
    cases = {
        "settings": (tar(settings, ("vm/system", qcow2)), DISK),
        "packaged": (tar(("usr/lib/images/a.qcow2", qcow2)), DISK),
        "state": (tar(("a.qcow2", qcow2), ("a.vmgs", OTHER)), DISK),
        "two": (tar(settings, ("vm/a.qcow2", qcow2), ("vm/b.img", OTHER)), "several.*vm/a.*vm/b"),
    }
    check_files(space, imports, tmp_path, cases)


def test_trailing_data_is_handled_as_each_decompressor_handles_it(space, imports, tmp_path):
    gz, xz = gzip.compress(DISK, 1), lzma.compress(DISK, preset=0)
    cases = {
        "gzip": (gz + SIGNATURE, DISK),
        "bzip2": (bz2.compress(DISK) + b"signed", DISK),
        "xz-padded": (xz + bytes(8) + xz + bytes(4), DISK + DISK),
        "xz": (xz + b"signed", "followed by other data"),
        "broken-member": (gz + b"X" + gzip.compress(DISK * 2, 1)[1:], "more than 1Mi"),
    }
    check_files(space, imports, tmp_path, cases)
