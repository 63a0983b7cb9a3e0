import re

from support.command import REPO

SIBLINGS = {"vm", "gpu", "disks", "cloudinit", "group"}
LAYERS = [{"base"}, {"api"}, SIBLINGS, {"agent", "cluster"}, {"cli"}]
LIBRARIES = {
    "yaml.h": {"cli"},
    "microhttpd.h": {"agent"},
    "sqlite3.h": {"agent"},
    "libvirt": {"vm"},
}


def includes(opening):
    found = [
        (path.relative_to(REPO), name.split("/")[0])
        for path in [*REPO.glob("*/*.[ch]"), *REPO.glob("agent/*/*.[ch]")]
        for name in re.findall(rf'^\s*#\s*include {opening}(.*)[">]', path.read_text(), re.M)
    ]
    assert found
    return found


def layer_of(folder):
    return next(index for index, layer in enumerate(LAYERS) if folder in layer)


def test_includes_point_one_way():
    assert [
        (str(path), target)
        for path, target in includes('"')
        if target != path.parts[0] and layer_of(target) >= layer_of(path.parts[0])
    ] == []


def test_libraries_stay_in_their_layer():
    assert [
        (str(path), name)
        for path, name in includes("<")
        if name in LIBRARIES and path.parts[0] not in LIBRARIES[name]
    ] == []
