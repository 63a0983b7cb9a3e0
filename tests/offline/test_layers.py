"""The source directories form layers, so that none depends on itself through another."""

import re
from collections import Counter
from pathlib import Path

from support.command import BUILD, REPO, run

# From the top down. A directory may use only those that come after it.
LAYERS = """
    cli cli/commands cli/inspect cli/common cli/manifest cli/output
    cluster cluster/node cluster/leader cluster/runtime cluster/objects
    agent agent/apiserver agent/metrics agent/recovery
    agent/migration agent/migration/target agent/migration/source agent/migration/protocol
    agent/controllers/group agent/controllers/instance
    agent/controllers/vm agent/controllers/vm/devices
    agent/controllers/storage agent/controllers/network agent/controllers/classes
    agent/host agent/http agent/runtime agent/store agent/config
    vm/migration vm/libvirt vm/xml vm
    gpu
    disks/image disks/archive disks
    net cloudinit group
    client model api base
""".split()
# Within each set, no directory tree may use another.
SIBLINGS = [{"cluster", "agent"}, {"vm", "gpu", "disks", "net", "cloudinit", "group"}]
LIBRARIES = {
    "yaml.h": {"cli/manifest", "cli/output"},
    "microhttpd.h": {"agent/http", "agent/apiserver", "agent/metrics", "agent/migration/target"},
    "sqlite3.h": {"agent/store"},
    "libvirt": {"base", "net", "vm/libvirt", "vm/migration"},
}
MAX_FILES_PER_DIRECTORY = 50

SOURCES = sorted(
    path.relative_to(REPO)
    for meson_file in REPO.glob("*/meson.build")
    if meson_file.parent.name != "tests"
    for path in meson_file.parent.rglob("*.[ch]")
)


def includes(opening):
    found = [
        (path, Path(name))
        for path in SOURCES
        for name in re.findall(
            rf'^\s*#\s*include {opening}(.*)[">]', (REPO / path).read_text(), re.M
        )
    ]
    assert found
    return found


def may_use(user, used):
    trees = {user.parts[0], used.parts[0]}
    if len(trees) == 2 and any(trees <= siblings for siblings in SIBLINGS):
        return False
    return LAYERS.index(str(user.parent)) <= LAYERS.index(str(used.parent))


def library_symbols(option):
    """Each global symbol of the compiled code, with the source file whose object lists it."""
    sources = {str(path).replace("/", "_") + ".o": path for path in SOURCES}
    listing = run("nm", "--print-file-name", "--extern-only", option, BUILD / "libcore.a").stdout
    rows = re.findall(r"([^/:\n]+\.o):.* (\w+)$", listing, re.M)
    return [(symbol, sources[member]) for member, symbol in rows if member in sources]


def test_every_source_directory_has_a_layer():
    assert sorted({str(path.parent) for path in SOURCES}) == sorted(LAYERS)


def test_includes_point_down():
    assert [
        f"{path} includes {header}" for path, header in includes('"') if not may_use(path, header)
    ] == []


def test_calls_point_down():
    """A header in a lower layer could declare a function that a higher one defines."""
    defined = dict(library_symbols("--defined-only"))
    calls = [(path, name) for name, path in library_symbols("--undefined-only") if name in defined]
    assert len(calls) > len(SOURCES)
    assert [
        f"{path} uses {name} of {defined[name]}"
        for path, name in calls
        if not may_use(path, defined[name])
    ] == []


def test_libraries_stay_in_their_layer():
    assert [
        f"{path} includes {header}"
        for path, header in includes("<")
        if header.parts[0] in LIBRARIES and str(path.parent) not in LIBRARIES[header.parts[0]]
    ] == []


def test_controllers_reach_libvirt_only_through_the_driver():
    """The fake driver of the unit tests would not see any other call."""
    callers = "agent/controllers/", "agent/host/", "agent/metrics/", "agent/runtime/"
    harmless = "virConnectClose domain_info_clear guest_support_free usage_find".split()
    harmless += "cpu_model_blocker", "cpu_features_blocker"
    defined = dict(library_symbols("--defined-only"))

    def is_libvirt(name):
        return re.match("vir[A-Z]", name) or re.match(
            "vm/(libvirt|migration)/|net/(network|reservation)", str(defined.get(name))
        )

    assert {
        str(path)
        for name, path in library_symbols("--undefined-only")
        if str(path).startswith(callers) and is_libvirt(name) and name not in harmless
    } == {"agent/host/driver.c"}


def test_no_directory_has_too_many_files():
    counts = Counter(str(path.parent) for path in SOURCES)
    assert {name: count for name, count in counts.items() if count > MAX_FILES_PER_DIRECTORY} == {}


def test_each_header_opens_with_a_comment():
    headers = [path for path in SOURCES if path.suffix == ".h"]
    assert [str(path) for path in headers if not (REPO / path).read_text().startswith("/* ")] == []
