"""The Debian package and `meson install`, without systemd as PID 1."""

import re
from pathlib import Path

import pytest

from support.command import BUILD, REPO, dvpnode, run

UNITS = ["dvpnode-cluster.service", "dvpnode-guests.service", "dvpnode.service", "dvpnode.socket"]
CONFIGURATION = REPO / "systemd/dvpnode.conf"

# The real dpkg runs on copies of this host's directories, with a systemctl that only logs calls.
DPKG_HOST = r"""
cd "$1"
mkdir -p memory notes
mount -t tmpfs tmpfs memory
for folder in /usr /var/lib; do
    mkdir -p "memory$folder"/{upper,work}
    mount -t overlay overlay "$folder" \
        -o "lowerdir=$folder,upperdir=$1/memory$folder/upper,workdir=$1/memory$folder/work"
done
cp -a /etc memory/etc
mount --bind memory/etc /etc
mount -t tmpfs tmpfs /run
mkdir -p /run/systemd/system
rm -f /usr/sbin/policy-rc.d /usr/bin/systemctl
cat >/usr/bin/systemctl <<'END'
#!/bin/sh
echo "$*" >>"$NOTES.systemctl"
case $* in *is-enabled*) echo enabled ;; esac
END
chmod +x /usr/bin/systemctl

step() {
    export NOTES=$PWD/notes/$1
    dpkg --force-depends --force-confold --no-triggers "${@:2}" >"$NOTES.said"
    find /etc/dvpnode /var/lib/dvpnode /usr/bin/dvpnode -type f >"$NOTES.files" || true
    cat /etc/dvpnode/dvpnode.conf >"$NOTES.conf" || true
}

step install --install "$2"
getent group dvpnode dvpnode-view >notes/groups
stat -c '%a %U' /var/lib/dvpnode >notes/state
/usr/bin/dvpnode --version >notes/version
mkdir /var/lib/dvpnode/disks
echo data >/var/lib/dvpnode/disks/one.qcow2
echo '# mine' >>/etc/dvpnode/dvpnode.conf
step upgrade --install "$2"
step remove --remove dvpnode
step purge --purge dvpnode
cp /var/lib/dvpnode/disks/one.qcow2 notes/disk
step second --install "$2"
printf '[storage-folders]\nfast=/srv/fast\n' >/etc/dvpnode/dvpnode.conf
step second-purge --purge dvpnode
step third --install "$2"
"""


def meson_install(root):
    # The log of a real install, which `ninja uninstall` reads, must not be replaced.
    script = 'mount -t tmpfs tmpfs "$0/meson-logs"; meson install -C "$0" --no-rebuild'
    run("env", f"DESTDIR={root}", "unshare", "--mount", "sh", "-ec", script, BUILD)
    return root / "usr/local"


def commands():
    names = re.findall(r"^  (\w+) ", dvpnode("--help").stdout, re.M)
    assert "apply" in names
    return names


def read_page(prefix, name):
    shown = run(
        "env", "MANWIDTH=900", "LC_ALL=C", "man", "--warnings", "-M", prefix / "share/man", name
    )
    assert shown.stderr == ""
    return " ".join(shown.stdout.split())


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    return meson_install(tmp_path_factory.mktemp("root"))


@pytest.fixture(scope="module")
def deb():
    return Path(run(REPO / "scripts/package", timeout=1800).stdout.rstrip("\n"))


@pytest.fixture(scope="module")
def results(deb, tmp_path_factory):
    directory = tmp_path_factory.mktemp("dpkg")
    run("unshare", "--mount", "bash", "-ec", DPKG_HOST, "bash", directory, deb)
    return {path.name: path.read_text() for path in (directory / "notes").iterdir()}


def unit_changes(results, step):
    pattern = r"\b(start|stop|restart|try-restart|reload) (?:-- )?(dvpnode\S*)"
    return sorted(re.findall(pattern, results[f"{step}.systemctl"]))


def test_meson_installs_the_service_and_its_supporting_files(prefix):
    root, units = prefix.parents[1], prefix / "lib/systemd/system"
    assert sorted(path.name for path in units.iterdir()) == UNITS
    assert "\nExecStart=/usr/local/bin/dvpnode serve\n" in (units / "dvpnode.service").read_text()
    run(prefix / "bin/dvpnode", "serve", "--check", "--config", root / "etc/dvpnode/dvpnode.conf")
    run("systemd-sysusers", "--root", root)
    assert re.findall(r"^dvpnode[^:]*", (root / "etc/group").read_text(), re.M) == [
        "dvpnode",
        "dvpnode-view",
    ]
    assert (prefix / "lib/tmpfiles.d/dvpnode.conf").exists()
    assert (prefix / "share/bash-completion/completions/dvpnode").exists()
    assert (prefix / "share/zsh/site-functions/_dvpnode").exists()
    assert (prefix / "share/doc/dvpnode/monitoring/alerts.yaml").exists()


def test_meson_install_keeps_the_hosts_configuration(tmp_path):
    own = tmp_path / "etc/dvpnode/dvpnode.conf"
    own.parent.mkdir(parents=True)
    own.write_text("# mine\n")
    meson_install(tmp_path)
    assert own.read_text() == "# mine\n"


def test_man_page_of_each_command_matches_its_help(prefix):
    overview = read_page(prefix, "dvpnode")
    for command in commands():
        assert f"dvpnode-{command}(1)" in overview
        page = read_page(prefix, f"dvpnode-{command}")
        lines = dvpnode(command, "--help").stdout.replace("`", "").splitlines()
        for line in lines[2:]:
            if not line.endswith(":") and "--help" not in line:
                assert " ".join(line.split()) in page


def test_configuration_man_page_has_every_setting_with_its_comment(prefix):
    page = read_page(prefix, "dvpnode.conf")
    settings = re.findall(r"((?:^# .*\n)+)#(\w+=.*)", CONFIGURATION.read_text(), re.M)
    assert len(settings) > 20
    for comment, setting in settings:
        assert " ".join([setting, *re.sub(r"(?m)^#|`", "", comment).split()]) in page


def test_man_pages_referenced_by_the_units_exist(prefix):
    units = "".join((prefix / "lib/systemd/system" / unit).read_text() for unit in UNITS)
    pages = re.findall(r"man:(\S+)\((\d)\)", units)
    assert pages
    for name, section in pages:
        assert (prefix / f"share/man/man{section}/{name}.{section}").exists()


@pytest.mark.slow
def test_lintian_finds_nothing(deb):
    (changes,) = deb.parent.glob("*.changes")
    found = run("lintian", "--display-info", "--pedantic", changes)
    assert found.stdout == ""


@pytest.mark.slow
def test_package_contains_every_file_that_meson_installs(deb, prefix):
    listed = run("dpkg-deb", "--contents", deb).stdout
    names = {Path(line.split()[5]).name.removesuffix(".gz") for line in listed.splitlines()}
    assert {path.name for path in prefix.rglob("*") if path.is_file()} <= names
    assert " ./usr/share/zsh/vendor-completions/_dvpnode\n" in listed


@pytest.mark.slow
def test_package_is_built_once(deb):
    again = run(REPO / "scripts/package")
    assert (again.stdout, again.stderr) == (f"{deb}\n", "")


@pytest.mark.slow
def test_install_creates_the_groups_and_starts_the_units(deb, results):
    assert unit_changes(results, "install") == [("start", unit) for unit in UNITS]
    assert len(results["groups"].splitlines()) == 2 and results["state"] == "711 root\n"
    assert results["install.conf"] == CONFIGURATION.read_text()
    assert results["version"] == "dvpnode " + run("dpkg-deb", "--field", deb, "Version").stdout


@pytest.mark.slow
def test_upgrade_restarts_only_the_agent_and_node_controller_and_keeps_the_config(results):
    changes = [change for change in unit_changes(results, "upgrade") if change[0] != "start"]
    assert changes == [("restart", "dvpnode-cluster.service"), ("restart", "dvpnode.service")]
    assert results["upgrade.conf"].endswith("# mine\n")


@pytest.mark.slow
def test_remove_and_purge_keep_the_disks(results):
    disk = "/var/lib/dvpnode/disks/one.qcow2"
    assert unit_changes(results, "remove") == [("stop", unit) for unit in UNITS]
    assert results["remove.files"].split() == ["/etc/dvpnode/dvpnode.conf", disk]
    assert results["purge.files"].split() == [disk] and results["disk"] == "data\n"
    assert "no disk was deleted" in results["purge.said"]


@pytest.mark.slow
def test_install_after_a_purge_has_the_settings_that_the_disks_need(results):
    assert results["second.conf"] == CONFIGURATION.read_text()
    assert results["second-purge.conf"] == ""
    assert results["third.conf"].endswith("fast=/srv/fast\n")
