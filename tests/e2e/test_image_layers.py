"""Which file of a container image or an OCI artifact becomes the disk."""

import gzip

import pytest

from support.imports import DIRECTORY, check_outcomes, hard_link, symlink, tar
from support.mock_registry import MockRegistry, container, on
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


def test_disk_is_the_one_that_the_layers_leave(registry, check_pulls):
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


def test_layer_is_judged_by_its_content(registry, check_pulls, tmp_path):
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
    twins = [image(each, **same) for each in (layers[0], registry.blob(tar(("disk/os", DISK))))]
    docker = on("linux/amd64", image(layers[0], media_type=f"{DOCKER}.v2+json"))
    cases = {
        "nested": (index(index(arm), index(attestation, index(amd))), DISK),
        "exact": (index(bad, on("linux/amd64/v3", bad), amd), DISK),
        "by-config": (index(image(layers[1], architecture="arm64"), notes, good), DISK),
        "mirrored": (index({**good, "digest": "sha256:" + "0" * 64}, amd), DISK),
        "twins": (index(*(on("linux/amd64", each) for each in twins)), DISK),
        "docker": (index(arm, docker, media_type=f"{DOCKER}.list.v2+json"), DISK),
        "two": (index(amd, on("linux/amd64", bad)), f"{good['digest']}.*{bad['digest']}"),
        "none": (index(index(arm), on("windows/amd64", bad)), "linux/arm64/v8.*windows/amd64"),
    }
    check_pulls(cases)


def test_failure_in_a_lower_layer_does_not_repeat_the_disk(registry, check_pulls):
    base, disk = registry.layer(("etc/motd", b"text")), registry.layer(("disk/os", DISK))
    failures = [503]

    def answer(request):
        if request.path.endswith(base["digest"]) and failures:
            return send(request, b"", failures.pop())
        registry.answer(request)

    paths = check_pulls({"os": (registry.image(base, disk), DISK)}, answer)
    assert not failures and sum(path.endswith(disk["digest"]) for path in paths) == 1
