"""Which clients the peer server answers, and what a peer can make the agent do."""

import contextlib
import json
import socket

import pytest

from support import objects
from support.command import run, until
from support.disk_data import noise, read_data, start_with_data
from support.migrations import (
    MigrationOperation,
    dry_run,
    move,
    blockers,
    remains,
    steps,
    wait_until_settled,
)
from support.peer_host import PORT
from support.peer_proxy import ask_as
from support.wire import tapped

pytest_plugins = ["support.migration_fixtures"]
ABSENT = "/v1/migrations/0b7e7dee-87b9-4c1a-9a0d-5b2f1c3d4e5f"
QEMU_XMLNS = "http://libvirt.org/schemas/domain/qemu/1.0"


def make_identity(directory, name, days=1):
    certificate, key = directory / f"{name}{days}.pem", directory / f"{name}{days}.key"
    options = "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", key
    request = run("openssl", "req", "-new", *options, "-subj", f"/CN={name}").stdout
    run("openssl", "x509", "-req", "-key", key, "-days", days, "-out", certificate, input=request)
    return certificate, key


@contextlib.contextmanager
def third_peer(host, identity):
    spec = {"address": f"127.0.0.1:{PORT}", "certificate": identity[0].read_text()}
    host.space().apply(objects.make("dvpnode.io/v1alpha1", "Peer", "gamma", spec=spec))
    yield
    host.dvpnode("peer", "remove", "gamma")


def is_answered(identity, host):
    return ask_as(identity, host, "POST", f"{ABSENT}/forget") is not None


def test_pairing_takes_one_command_on_each_host(pair, here, there):
    source, target = here.host, there.host
    for host in pair.hosts:
        host.dvpnode("peer", "remove", pair.other(host).name)
    here.start_blank()
    assert list(blockers(dry_run(here))) == ["NoPeer"]

    unconfirmed = source.dvpnode("peer", "add", target.address, status=None, input="")
    assert unconfirmed.returncode and "--fingerprint" in unconfirmed.stderr
    wrong = "--fingerprint", source.fingerprint()
    assert (
        target.fingerprint()
        in source.dvpnode("peer", "add", target.address, *wrong, status=1).stderr
    )
    assert here.names("peer") == []

    source.dvpnode("peer", "add", target.address, "--fingerprint", target.fingerprint())
    assert here.wait(f"peer/{target.name}")["status"]["fingerprint"] == target.fingerprint()
    assert list(blockers(dry_run(here))) == ["Unreachable"]
    target.dvpnode("peer", "add", f"{source.address}:{PORT}", "--fingerprint", source.fingerprint())
    assert dry_run(here)["migration"]["target"] == target.name
    assert target.address in source.dvpnode("peer", "list").stdout
    assert source.identity()[1].stat().st_mode & 0o077 == 0


def test_unknown_expired_and_fenced_certificates_get_no_answer(pair, tmp_path):
    host, valid = pair.beta, make_identity(tmp_path, "gamma")
    assert is_answered(pair.alpha.identity(), host)
    for identity in None, valid, make_identity(tmp_path, "alpha"), host.identity():
        assert not is_answered(identity, host)

    with third_peer(host, valid):
        assert is_answered(valid, host)
        host.dvpnode("peer", "fence", "gamma", "--yes")
        assert not is_answered(valid, host)
    assert not is_answered(valid, host)

    expired = make_identity(tmp_path, "gamma", days=-1)
    with third_peer(host, expired):
        until(lambda: host.space().status("peer/gamma").get("phase") == "Failed")
        assert not is_answered(expired, host)

    with socket.create_connection((host.address, PORT), timeout=120) as plain:
        plain.sendall(f"POST {ABSENT}/forget HTTP/1.1\r\nHost: beta\r\n\r\n".encode())
        with contextlib.suppress(ConnectionResetError):
            assert not plain.recv(4096).startswith(b"HTTP")


def test_source_sends_nothing_to_a_target_with_another_certificate(here, there, proxy, tmp_path):
    here.start_blank()
    label = f"peer/{there.host.name}"
    spec = here.get(label)["spec"]
    other = make_identity(tmp_path, there.host.name)[0].read_text()
    here.patch(label, {"spec": {"certificate": other}})
    assert list(blockers(dry_run(here))) == ["Unreachable"] and proxy.verbs == []
    here.patch(label, {"spec": spec})
    assert blockers(dry_run(here)) == {} and proxy.verbs == ["check"]


def test_peer_can_access_only_the_migration_endpoints(here, there):
    there.apply(objects.secret("private", word="classified"))
    secret = there.path("secret/private")
    for method, path in [
        ("GET", secret),
        ("DELETE", secret),
        ("POST", there.path("secret")),
        ("GET", f"/v1/..{secret}"),
        ("GET", f"/v1/migrations/..%2F..{secret}"),
        ("GET", there.path("peer")),
        ("GET", "/apis"),
        ("GET", "/metrics"),
        ("PUT", f"{ABSENT}/files/seed.iso?offset=0"),
        ("POST", f"{ABSENT}/prepare"),
    ]:
        body = json.dumps(objects.secret("planted", word="x")).encode()
        status, _ = ask_as(here.host.identity(), there.host, method, path, body)
        assert 400 <= status < 500, path
    assert remains(there) == ["secret/private"]


def test_migration_accepts_only_its_own_files_and_only_from_its_source(
    here, there, proxy, tmp_path
):
    data = noise(1)
    start_with_data(here, data, is_live=False)
    gate = proxy.hold("files")
    operation = MigrationOperation(here)
    migration, _, file = gate.wait().partition("/files/")
    file = file.partition("?")[0]

    for wrong in "..%2F..%2Fplanted?offset=0", "planted?offset=0", f"{file}?offset={1 << 40}":
        path = f"{migration}/files/{wrong}"
        assert 400 <= ask_as(here.host.identity(), there.host, "PUT", path, b"x")[0] < 500
    assert not list(there.host.scratch.glob("**/planted*"))

    gamma = make_identity(tmp_path, "gamma")
    with third_peer(there.host, gamma):
        path = f"{migration}/files/{file}?offset=0"
        assert 400 <= ask_as(gamma, there.host, "PUT", path, b"x")[0] < 500
        for verb in "commit", "abort", "forget":
            ask_as(gamma, there.host, "POST", f"{migration}/{verb}")
            assert steps(there.host) == ["Receiving"]
    gate.release()
    operation.complete()
    assert read_data(there, "vd/node", len(data)) == data


def offered(offer, kind):
    return next(each for each in offer["parts"] if each["kind"] == kind)


def add_dependency(*dependency):
    return lambda offer: offer["companions"].append(
        objects.with_metadata(*dependency, uid="0b7e7dee-87b9-4c1a-9a0d-5b2f1c3d4e5f")
    )


def use_targets_disk(offer):
    vm = offered(offer, "VirtualMachine")
    vm["spec"]["blockDeviceRefs"].append({"kind": "VirtualDisk", "name": "private"})


TAMPERED_OFFERS = {
    "a disk's UID": lambda offer: offered(offer, "VirtualDisk")["metadata"].update(uid="../x"),
    "the UID": lambda offer: offered(offer, "VirtualMachine")["metadata"].update(uid="../x"),
    "a name": lambda offer: offered(offer, "VirtualMachine")["metadata"].update(name="../x"),
    "a format": lambda offer: offered(offer, "VirtualDisk")["status"].update(format="raw/../../x"),
    "a base": lambda offer: offered(offer, "VirtualDisk")["status"].update(
        base={"id": "../x", "format": "raw"}
    ),
    "no machine": lambda offer: offer["parts"].remove(offered(offer, "VirtualMachine")),
    "no objects": lambda offer: offer.update(parts=[7, None, {}], companions="x"),
    "a storage class": add_dependency(objects.storage_class("planted")),
    "a host": add_dependency(objects.make("dvpnode.io/v1alpha1", "Host", "planted", spec={})),
    "the target's disk": use_targets_disk,
}


def test_tampered_offers_are_refused(here, there, proxy):
    here.start_blank(runPolicy="AlwaysOff", wait=None)
    there.apply(objects.disk("private"))
    here.wait_state("vm/node", "Stopped")
    there.wait("vd/private")
    for name, edit in TAMPERED_OFFERS.items():
        proxy.rewrite(edit, "offer")
        assert MigrationOperation(here).end()["phase"] == "Failed", name
        wait_until_settled(here.host, there.host)
        assert remains(there) == ["vd/private"] and "files" not in proxy.verbs, name
    assert proxy.verbs.count("offer") == len(TAMPERED_OFFERS)
    assert "planted" not in there.names("sc") + there.names("host")
    proxy.rewrite(lambda offer: None, "offer")
    MigrationOperation(here).complete()


def replace_in_xml(old, new):
    def edit(request):
        assert old in request["xml"]
        request["xml"] = request["xml"].replace(old, new, 1)

    return edit


def test_tampered_domain_xml_cannot_access_files_on_the_target(here, there, proxy):
    here.start_blank()
    private = f"{there.host.home}/private"
    there.host.path(private).write_bytes(bytes(1 << 20))
    qemu_log = there.host.path(f"/var/log/libvirt/qemu/{there.domain()}.log")
    for end, element in [
        (
            "</devices>",
            f"<disk type='file' device='disk'><driver name='qemu' type='raw'/>"
            f"<source file='{private}'/><target dev='sdy' bus='scsi'/></disk>",
        ),
        ("</devices>", f"<serial type='file'><source path='{private}'/></serial>"),
        ("</os>", f"<kernel>{private}</kernel>"),
        (
            "</domain>",
            f"<qemu:commandline xmlns:qemu='{QEMU_XMLNS}'>"
            f"<qemu:arg value='-D'/><qemu:arg value='{private}'/></qemu:commandline>",
        ),
    ]:
        proxy.rewrite(replace_in_xml(end, element + end), "prepare")
        assert "domain" in MigrationOperation(here).fail("MigrationFailed")["summary"]["message"]
        wait_until_settled(here.host, there.host)
        assert remains(there) == [] and not qemu_log.exists(), element

    # The target substitutes its own paths for those that the source sends.
    proxy.rewrite(replace_in_xml(here.own_path("vd/node"), private), "prepare")
    move(here, there)
    assert there.own_path("vd/node") in qemu_log.read_text()
    assert private not in qemu_log.read_text()


@pytest.mark.parametrize("is_live", [True, False], ids=["live", "cold"])
def test_no_vm_data_crosses_the_link_in_plain_text(here, there, is_live):
    marker = b"Plain text on the disk. "
    data = marker * ((4 << 20) // len(marker) // 512 * 512)
    start_with_data(here, data, is_live=is_live)
    with tapped(here.host, "link") as read:
        move(here, there)
        wire = b"".join(frame for _, frame in read())
    assert len(wire) > len(data)
    # These stand for disk data, QEMU's RAM block names, the BIOS in guest memory, and the objects.
    for text in marker, b"vga.vram", b"SeaBIOS", here.name.encode():
        assert text not in wire
