"""Which image formats and compressions an import accepts, and which files it refuses."""

import bz2
import gzip
import lzma
import os
import re
import struct

import pytest

from support import objects
from support.command import run
from support.registry import layer
from support.storage import MIB, content, convert, failure_of, guest_view, import_bytes, used_bytes


def zstd(data):
    return run("zstd", input=data, text=False).stdout


COMPRESSORS = {
    "plain": bytes,
    "gz": gzip.compress,
    "xz": lambda data: lzma.compress(data, preset=0),
    "zst": zstd,
    "bz2": bz2.compress,
}
FORMATS = {
    "raw": ["raw"],
    "qcow2": ["qcow2"],
    "qcow2-compressed": ["qcow2", "-c"],
    "vmdk": ["vmdk"],
    "vmdk-stream": ["vmdk", "-o", "subformat=streamOptimized"],
    "vdi": ["vdi"],
    "vhd": ["vpc", "-o", "force_size=on"],
    "vhd-fixed": ["vpc", "-o", "subformat=fixed,force_size=on"],
    "vhdx": ["vhdx", "-o", "block_size=1M"],
}


@pytest.mark.parametrize("variant", FORMATS)
def test_format_and_compression_are_detected_from_content(space, imports, tmp_path, variant):
    published = convert(tmp_path, *FORMATS[variant])
    for name, compress in COMPRESSORS.items():
        import_bytes(space, imports, compress(published), name)
    for name in COMPRESSORS:
        status = space.wait(f"vi/{name}")["status"]
        assert status["format"] == variant.split("-")[0]
        assert status["size"]["unpackedBytes"] == str(4 * MIB)
        assert guest_view(space, f"vi/{name}", tmp_path) == content()
        assert used_bytes(space.file(f"vi/{name}")) < 2 * MIB
        assert space.file(f"vi/{name}").stat().st_mode & 0o222 == 0


def test_archives_and_concatenated_streams_are_unpacked(space, imports, tmp_path):
    halves = content()[:MIB], content()[MIB:]
    files = {name: b"".join(map(compress, halves)) for name, compress in COMPRESSORS.items()}
    files["padded"] = gzip.compress(content()) + bytes(1000)
    files["twice"] = gzip.compress(zstd(content()))
    files["tar"] = layer({"README": b"text", "disk.raw": content()}, COMPRESSORS["xz"])
    for name, data in files.items():
        import_bytes(space, imports, data, name)
        space.wait(f"vi/{name}")
        assert guest_view(space, f"vi/{name}", tmp_path) == content()


@pytest.mark.parametrize("name", list(COMPRESSORS)[1:])
def test_damaged_compression_is_refused(space, imports, name):
    whole = COMPRESSORS[name](content())
    flipped = bytearray(whole)
    flipped[len(whole) // 4] ^= 1
    import_bytes(space, imports, whole[:-1], "cut")
    import_bytes(space, imports, flipped, "flipped")
    assert "cut short" in failure_of(space, "cut")
    assert "corrupt" in failure_of(space, "flipped")


@pytest.mark.parametrize("variant", [name for name in FORMATS if name not in ("raw", "vhd-fixed")])
def test_truncated_disk_is_refused(space, imports, tmp_path, variant):
    whole = convert(tmp_path, *FORMATS[variant])
    # Some formats end in padding, which contains no data.
    end = len(whole.rstrip(b"\0"))
    for name, length in ("half", end // 2), ("almost", end - 4096):
        import_bytes(space, imports, whole[:length], name)
        assert "cut short" in failure_of(space, name)


@pytest.mark.parametrize("table", ["dos", "gpt"])
def test_raw_disk_with_truncated_partitions_is_refused(space, imports, tmp_path, table):
    disk = tmp_path / "disk"
    disk.write_bytes(bytes(8 * MIB))
    run("sfdisk", disk, input=f"label: {table}\n,\n")
    import_bytes(space, imports, disk.read_bytes(), "whole")
    import_bytes(space, imports, disk.read_bytes()[: 4 * MIB])
    assert "partitions reach beyond" in failure_of(space)
    space.wait("vi/whole")


def create(path, driver, *options):
    run("qemu-img", "create", "-f", driver, *options, path, "8M")
    return bytearray(path.read_bytes())


def with_backing_file(path, private):
    return create(path, "qcow2", "-b", private, "-F", "raw")


def with_data_file(path, private):
    return create(path, "qcow2", "-o", f"data_file={private}")


def descriptor(private):
    return (
        f"# Disk DescriptorFile\nversion=1\nCID=fffffffe\nparentCID=ffffffff\n"
        f'createType="monolithicFlat"\nRW 2048 FLAT "{private}" 0\n'
    ).encode()


def with_external_extent(_, private):
    return descriptor(private).ljust(512)


def with_hidden_external_extent(path, private):
    """QEMU follows the embedded descriptor of a sparse vmdk whose capacity is zero."""
    image = create(path, "vmdk")
    image[12:20] = bytes(8)
    image[512:1536] = descriptor(private).ljust(1024, b"\0")
    return image


def with_vmdk_parent(path, _):
    create(path.with_name("parent"), "vmdk")
    return create(path, "vmdk", "-b", path.with_name("parent"), "-F", "vmdk")


def one_extent_of_several(path, _):
    create(path, "vmdk", "-o", "subformat=twoGbMaxExtentSparse")
    return next(path.parent.glob("*-s001*")).read_bytes()


def with_vhd_parent(path, _):
    image = create(path, "vpc")
    image[-512 + 63] = 4
    return image


def with_vdi_parent(path, _):
    image = create(path, "vdi")
    image[0x1A8] = 1
    return image


def with_huge_size(path, _):
    header = create(path, "qcow2")
    header[24:32] = struct.pack(">Q", 1 << 62)
    return header


def huge_vhdx(path, _):
    run("qemu-img", "create", "-f", "vhdx", path, "3T")
    return path.read_bytes()


def archive_without_a_disk(*_):
    return layer({"notes.txt": b"text"})


def compressed_five_times(*_):
    data = content()
    for _ in range(5):
        data = gzip.compress(data, 1)
    return data


@pytest.mark.parametrize(
    "make, cause",
    [
        (with_backing_file, "backing file"),
        (with_data_file, "data file"),
        (with_external_extent, "vmdk descriptor"),
        (with_hidden_external_extent, "vmdk extents"),
        (with_vmdk_parent, "parent vmdk"),
        (one_extent_of_several, "vmdk extents"),
        (with_vhd_parent, "parent vhd"),
        (with_vdi_parent, "VDI.*link UUID"),
        (with_huge_size, "claims a size"),
        (huge_vhdx, "claims a size"),
        (archive_without_a_disk, "tar archive"),
        (compressed_five_times, "too many nested"),
        (lambda *_: b"", "empty"),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_unsafe_image_is_refused_even_when_compressed(space, imports, tmp_path, make, cause):
    private = tmp_path / "private"
    private.write_bytes(content())
    data = make(tmp_path / "image", private)
    import_bytes(space, imports, data, "plain")
    import_bytes(space, imports, gzip.compress(data, 1), "packed")
    for name in "plain", "packed":
        assert re.search(cause, failure_of(space, name))


def test_unpacked_size_is_bounded(storage_host, imports):
    with storage_host("[images]\nmax_size=8Mi\n") as space:
        import_bytes(space, imports, zstd(bytes(8 * MIB)), "fits")
        import_bytes(space, imports, zstd(bytes(8 * MIB + 512)))
        assert "more than 8Mi" in failure_of(space)
        space.wait("vi/fits")


def test_iso_is_a_cdrom_and_never_a_root_disk(space, imports, tmp_path):
    (tmp_path / "setup").write_bytes(os.urandom(100_000))
    run("bsdtar", "-c", "--format=iso9660", "-f", tmp_path / "iso", "-C", tmp_path, "setup")
    import_bytes(space, imports, (tmp_path / "iso").read_bytes())
    assert space.wait("vi/os")["status"]["cdrom"] is True

    space.launch(image="os", image_kind="VirtualImage", wait=None)
    space.wait_message("instance/node", "virtualimage/os is an ISO, such as an installer")
    assert space.status("vd/node-boot")["phase"] == "Failed"

    space.start_blank("other")
    space.apply(objects.attachment("cd", "other", "os", "VirtualImage"))
    space.wait("vmbda/cd")
    assert len(space.xml("other").findall("devices/disk[@device='cdrom']")) == 2
    space.run("delete", "vmbda/cd")
