"""Which file of a container image or an OCI artifact becomes the disk."""

import base64
import gzip

import pytest

from support.imports import DIRECTORY, check_outcomes, hard_link, symlink, tar
from support.mock_registry import MockRegistry, container, on
from support.registry import OCI
from support.storage import content, convert
from support.web import send, serving

DISK, OTHER = content(), content(1)
DOCKER = "application/vnd.docker.distribution.manifest"


@pytest.fixture
def registry():
    return MockRegistry()


@pytest.fixture
def check_pulls(space, tmp_path, registry):
    def check(cases, answer=registry.answer):
        with serving(answer) as (url, paths):
            for name, (descriptor, _) in cases.items():
                registry.tag(name, descriptor)
            space.apply(*(container(name, f"{url[7:]}/os:{name}") for name in cases))
            check_outcomes(space, tmp_path, {name: case[1] for name, case in cases.items()})
        return paths

    return check


def test_disk_is_chosen_after_all_layers_are_applied(registry, check_pulls):
    image, layer = registry.image, registry.layer
    old, new = layer(("disk/old", OTHER)), ("./disk/new", DISK)
    both, none = layer(new, ("disk/old", OTHER)), "not a containerDisk"
    cases = {
        "whiteout": (image(both, layer(("disk/.wh.old", b""))), DISK),
        "other-whiteout": (image(both, layer(("disk/.wh.new", b""))), OTHER),
        "opaque": (image(old, layer(new, ("disk/.wh..wh..opq", b""))), DISK),
        "recreated": (image(old, layer((".wh.disk", b"")), layer(new)), DISK),
        "same-layer": (image(layer(("disk/.wh.new", b""), new)), DISK),
        "directory": (image(both, layer(("disk/old", DIRECTORY))), DISK),
        "sums": (image(layer(new), layer(("disk/a.sha256", b"00")), layer()), DISK),
        "hard-link": (image(layer(("a/b", DISK), ("disk/c", hard_link("a/b")))), DISK),
        "symlink": (image(layer(("a/b", DISK)), layer(("disk/c", symlink("../a/b")))), DISK),
        "alias": (image(layer(new, ("disk/latest.img", symlink("new")))), DISK),
        "linked-directory": (image(old, layer(("a/b", DISK), ("disk", symlink("/a")))), DISK),
        "removed": (image(old, layer((".wh.disk", b""))), none),
        "root-opaque": (image(old, layer((".wh..wh..opq", b""))), none),
        "replaced": (image(old, layer(("disk", b"text"))), none),
        "loop": (image(layer(("disk", symlink("disk")))), none),
        "two": (image(both), "several.*disk/new.*disk/old"),
        "two-layers": (image(old, layer(new)), "several.*disk/new.*disk/old"),
        "unreadable": (image(old, registry.blob(b"\4\x22\x4d\x18" + bytes(99))), "lz4"),
    }
    check_pulls(cases)


def test_layer_type_is_detected_from_its_content(registry, check_pulls, tmp_path):
    image, blob, qcow2 = registry.image, registry.blob, convert(tmp_path, "qcow2")
    sums, signature = blob(b"00  os\n", title="SUMS"), blob(OTHER[:512], "application/x-sig")
    cases = {
        "file-as-tar": (image(blob(gzip.compress(qcow2, 1))), DISK),
        "tar-as-file": (image(blob(tar(("disk/os", DISK)), "application/octet-stream")), DISK),
        "archive": (image(blob(tar(("out/os", qcow2)), title="out"), sums), DISK),
        "signed": (image(sums, blob(DISK, title="os"), signature), DISK),
        "two": (image(blob(DISK, title="a"), blob(OTHER, title="b")), 'several.*"b", "a"'),
        "none": (image(sums), r'"SUMS" \(text\)'),
    }
    check_pulls(cases)


def test_index_is_searched_for_this_platform(registry, check_pulls):
    image, index = registry.image, registry.index
    layers = registry.layer(("disk/os", DISK)), registry.layer(("disk/os", OTHER))
    good, bad = map(image, layers)
    amd, arm = on("linux/amd64", good), on("linux/arm64/v8", bad)
    attestation, notes = on("unknown/unknown", bad), image(registry.blob(b"{}", "text/json"))
    same = {"rootfs": {"diff_ids": ["sha256:00"]}}
    variants = [image(each, **same) for each in (layers[0], registry.blob(tar(("disk/os", DISK))))]
    docker = on("linux/amd64", image(layers[0], media_type=f"{DOCKER}.v2+json"))
    cases = {
        "nested": (index(index(arm), index(attestation, index(amd))), DISK),
        "exact": (index(bad, on("linux/amd64/v3", bad), amd), DISK),
        "by-config": (index(image(layers[1], architecture="arm64"), notes, good), DISK),
        "mirrored": (index({**good, "digest": "sha256:" + "0" * 64}, amd), DISK),
        "twins": (index(*(on("linux/amd64", each) for each in variants)), DISK),
        "docker": (index(arm, docker, media_type=f"{DOCKER}.list.v2+json"), DISK),
        "two": (index(amd, on("linux/amd64", bad)), f"{good['digest']}.*{bad['digest']}"),
        "none": (index(index(arm), on("windows/amd64", bad)), "linux/arm64/v8.*windows/amd64"),
    }
    check_pulls(cases)


def test_subdirectories_and_links_are_searched(registry, check_pulls):
    image, layer = registry.image, registry.layer
    seed, deep, link = ("disk/seed", OTHER), ("disk/a/b/os", DISK), ("disk/os", symlink("/opt/a"))
    targets = layer(("opt/a", DISK), ("opt/sums", b"00  os"))
    many = layer(*((f"disk/{i}", symlink(f"/opt/{i}")) for i in range(20)))
    bundle = registry.blob(tar(seed, ("system/os", DISK)), title="bundle")
    cases = {
        "deep": (image(layer(deep)), DISK),
        "deep-second": (image(layer(seed, deep)), "several.*disk/seed.*disk/a/b/os"),
        "deep-removed": (image(layer(seed, deep), layer(("disk/.wh.a", b""))), OTHER),
        "deep-opaque": (image(layer(seed, deep), layer(("disk/a/.wh..wh..opq", b""))), OTHER),
        "link-second": (image(targets, layer(seed, link)), "several.*disk/seed.*opt/a"),
        "link-to-sums": (image(targets, layer(link, ("disk/sums", symlink("/opt/sums")))), DISK),
        "two-routes": (image(targets, layer(link, ("disk/all", symlink("/opt")))), DISK),
        "many-links": (image(many), "more than 8 links"),
        "bundle": (image(bundle), "several.*disk/seed.*system/os"),
    }
    check_pulls(cases)


def test_layer_without_a_disk_does_not_block_the_import(registry, check_pulls):
    image, blob, disk = registry.image, registry.blob, registry.layer(("disk/os", DISK))
    absent = {**disk, "digest": "sha256:" + "1" * 64}
    foreign = {**absent, "mediaType": f"{OCI}.layer.nondistributable.v1.tar"}
    embedded = {**blob(b"notes"), "data": base64.b64encode(b"notes").decode()}
    del registry.served[embedded["digest"]]
    variants = (
        on("linux/amd64", image(disk, *more)) for more in ([], [registry.layer(("a", b"b"))])
    )
    mislabelled = {**on("linux/amd64", image(disk)), "mediaType": "application/octet-stream"}
    cases = {
        "zeros": (image(disk, blob(bytes(512)), blob(gzip.compress(bytes(1 << 20)))), DISK),
        "foreign": (image(foreign, disk), DISK),
        "absent": (image(absent, disk), 'layer "sha256:1111.*404'),
        "embedded": (image(embedded, disk), DISK),
        "forged": (image({**embedded, "data": "AAAA"}, disk), embedded["digest"]),
        "signed": (image(blob(DISK), blob(OTHER[:566])), DISK),
        "may-remove": (image(disk, blob(OTHER[:566])), "unencrypted"),
        "shared": (registry.index(*variants), DISK),
        "mislabelled": (registry.index(on("linux/amd64", blob(b"text", "a/b")), mislabelled), DISK),
    }
    check_pulls(cases)


def test_whole_blob_is_accepted_with_status_206(registry, check_pulls):
    disk = registry.blob(DISK)

    def answer(request):
        if not request.path.endswith(disk["digest"]):
            return registry.answer(request)
        send(request, DISK, 206, Content_Range=f"bytes 0-{len(DISK) - 1}/{len(DISK)}")

    check_pulls({"os": (registry.image(disk), DISK)}, answer)


def test_failure_in_a_lower_layer_does_not_download_the_disk_again(registry, check_pulls):
    base, disk = registry.layer(("etc/motd", b"text")), registry.layer(("disk/os", DISK))
    failures = [503]

    def answer(request):
        if request.path.endswith(base["digest"]) and failures:
            return send(request, b"", failures.pop())
        registry.answer(request)

    paths = check_pulls({"os": (registry.image(base, disk), DISK)}, answer)
    assert not failures and sum(path.endswith(disk["digest"]) for path in paths) == 1
