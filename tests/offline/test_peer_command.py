import contextlib
import hashlib
import os
import socketserver
import ssl
import threading
from types import SimpleNamespace

import pytest

from support.command import run
from support.mock_agent import MockAgent, read_until

OWN_FINGERPRINT = "sha256:" + "0a" * 32


@pytest.fixture
def agent(tmp_path):
    with MockAgent(tmp_path / "socket") as mock:
        mock.host["status"]["peering"] = {"address": "0.0.0.0:9467", "fingerprint": OWN_FINGERPRINT}
        yield mock


@pytest.fixture
def other_host(tmp_path):
    """Starts a TLS server with a new certificate."""
    servers = []

    def start(name="there", days=1):
        key, request, pem = (tmp_path / part for part in ("key", "request", "pem"))
        run(
            *"openssl req -new -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes".split(),
            "-subj",
            f"/CN={name}",
            "-keyout",
            key,
            "-out",
            request,
        )
        run("openssl", "x509", "-req", "-in", request, "-key", key, "-days", days, "-out", pem)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(pem, key)

        def handshake(connection, *_):
            with contextlib.suppress(OSError), context.wrap_socket(connection, True) as secured:
                secured.recv(1)

        servers.append(socketserver.TCPServer(("127.0.0.1", 0), handshake))
        threading.Thread(target=servers[-1].serve_forever, args=(0.01,)).start()
        digest = hashlib.sha256(ssl.PEM_cert_to_DER_cert(pem.read_text())).hexdigest()
        address = "%s:%d" % servers[-1].server_address
        return SimpleNamespace(address=address, fingerprint=f"sha256:{digest}")

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


def add(agent, other, **options):
    return agent.run("peer", "add", other.address, "--fingerprint", other.fingerprint, **options)


def test_add_stores_the_certificate_and_prints_the_command_for_the_peer(agent, other_host):
    other = other_host()
    with_colons = bytes.fromhex(other.fingerprint[7:]).hex(":").upper()
    output = agent.run("peer", "add", other.address, "--fingerprint", with_colons).stdout
    assert output.startswith("peer/there added\n")
    assert f"dvpnode peer add 127.0.0.1:9467 --fingerprint {OWN_FINGERPRINT}\n" in output
    spec = agent.find("Peer", "there")[0]["spec"]
    digest = hashlib.sha256(ssl.PEM_cert_to_DER_cert(spec["certificate"])).hexdigest()
    assert (spec["address"], f"sha256:{digest}") == (other.address, other.fingerprint)
    assert "peer/there unchanged" in add(agent, other).stdout
    assert other.address in agent.run("peer", "list").stdout
    assert agent.run("peer", "remove", "there").stdout == "peer/there deleted\n"


@pytest.mark.parametrize("flags", [(), ("--fingerprint", OWN_FINGERPRINT)])
def test_add_requires_a_matching_fingerprint(agent, other_host, flags):
    other = other_host()
    assert other.fingerprint in agent.run("peer", "add", other.address, *flags, status=1).stderr
    assert not agent.find("Peer")


@pytest.mark.parametrize(
    "name, days, cause",
    [("here", 1, "different host names"), ("there", -1, "expired"), ("a\x1b[2Jb", 1, "agent's")],
)
def test_add_refuses_a_certificate_that_is_not_valid_for_a_peer(
    agent, other_host, name, days, cause
):
    output = add(agent, other_host(name, days), status=1).stderr
    assert cause in output and "\x1b" not in output and not agent.find("Peer")


def test_add_refuses_this_host_and_needs_migration_enabled(agent, other_host):
    other = other_host()
    agent.host["status"]["peering"]["fingerprint"] = other.fingerprint
    assert "this host itself" in add(agent, other, status=1).stderr
    del agent.host["status"]["peering"]
    assert "[migration] listen" in add(agent, other, status=1).stderr


@pytest.mark.parametrize("answer, status", [(b"y\n", 0), (b"\n", 1)])
def test_add_asks_on_a_terminal(agent, other_host, answer, status):
    other = other_host()
    master, slave = os.openpty()
    with agent.start("peer", "add", other.address, stdin=slave, stderr=slave) as process:
        shown = read_until(master, "[y/N]")
        assert OWN_FINGERPRINT in shown and other.fingerprint in shown
        os.write(master, answer)
        assert process.wait(60) == status
    os.close(master)
    os.close(slave)
    assert len(agent.find("Peer")) == 1 - status


def test_fence_persists_until_there_is_a_new_certificate_and_no_migration(agent, other_host):
    old, new = other_host(), other_host()
    add(agent, old)
    spec = agent.find("Peer")[0]["spec"]
    assert "--yes" in agent.run("peer", "fence", "there", status=1).stderr
    assert "fenced" not in spec
    agent.run("peer", "fence", "there", "--yes")
    assert "stays fenced" in add(agent, old).stderr and spec["fenced"]

    migration = agent.add("Migration", "m", spec={"peer": "there"})
    assert "migration/m" in add(agent, new, status=1).stderr and spec["fenced"]
    agent.objects.remove(migration)
    assert "new certificate" in add(agent, new).stdout and "fenced" not in spec
