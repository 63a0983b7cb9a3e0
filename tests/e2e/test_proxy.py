"""`dvpnode proxy` admits only clients that have its kubeconfig, and changes no other file."""

import json
import os
import random
import signal
import socket
import ssl
import stat
import tempfile

import pytest

from support import objects
from support.command import dvpnode, run, until
from support.daemons import restart_agent
from support.proxy import proxying

NOBODY = 65534


@pytest.fixture
def proxy(tmp_path):
    with proxying(tmp_path / "kube/config", umask=0) as running:
        yield running


def exchange(proxy, request):
    """Sends a raw request on a new connection, and returns everything that the proxy sends back."""
    connection = proxy.connect()
    connection.connect()
    with connection.sock as tls:
        tls.sendall(request.encode())
        return tls.makefile("rb").read().decode()


def test_proxy_listens_on_loopback_and_its_kubeconfig_is_private(proxy):
    listening = run("ss", "-Hltn", f"sport = :{proxy.url.port}").stdout.splitlines()
    assert [line.split()[3] for line in listening] == [f"127.0.0.1:{proxy.url.port}"]
    assert stat.S_IMODE(proxy.kubeconfig.stat().st_mode) == 0o600
    assert stat.S_IMODE(proxy.kubeconfig.parent.stat().st_mode) == 0o700


def test_request_without_the_token_or_as_another_user_changes_nothing(proxy, space):
    body = json.dumps(objects.secret("a", key="x" * 500_000))
    token = proxy.token
    for given in "", "Bearer ", f"Bearer {token[:-1]}", f"Bearer {token}0", f"Basic {token}":
        response = proxy.request("POST", space.path("secret"), body, Authorization=given)
        assert (response.status, json.load(response)["reason"]) == (401, "Unauthorized")
    assert exchange(proxy, "GET /version HTTP/1.1\r\n\r\n").startswith("HTTP/1.1 401 ")
    as_another = {"Impersonate-User": "nobody"}
    assert proxy.request("POST", space.path("secret"), body, **as_another).status == 403
    assert space.names("secret") == []
    assert proxy.request("POST", space.path("secret"), body).status == 201


def test_token_authenticates_only_the_request_that_carries_it(proxy, space):
    space.apply(objects.secret("a"))
    answer = exchange(
        proxy,
        "GET /version HTTP/1.1\r\nHost: a\r\nConnection: keep-alive\r\n"
        f"authorization: bearer {proxy.token}\r\n\r\n"
        f"DELETE {space.path('secret/a')} HTTP/1.1\r\nHost: a\r\n\r\n",
    )
    assert answer.count("HTTP/1.1 ") == 1 and "gitVersion" in answer
    assert space.names("secret") == ["a"]


def test_bad_clients_do_not_block_others(proxy):
    address = proxy.url.hostname, proxy.url.port
    with socket.create_connection(address), socket.create_connection(address) as plain:
        plain.sendall(b"GET /version HTTP/1.1\r\n\r\n")
        plain.settimeout(60)
        try:
            assert b"gitVersion" not in plain.recv(4096)
        except ConnectionResetError:
            pass
        assert proxy.request("GET", "/version", Padding="x" * 40_000).status == 431
        assert exchange(proxy, "\r\n\r\n") == ""
        assert proxy.request("GET", "/version").status == 200


def test_upload_passes_through(proxy, space):
    content = random.Random(1).randbytes(8 << 20)
    spec = {"dataSource": {"type": "Upload"}}
    space.apply(objects.make(objects.DVP, "VirtualImage", "a", spec=spec))
    until(lambda: space.status("vi/a")["phase"] == "WaitForUserUpload")
    assert proxy.request("PUT", space.path("vi/a/upload"), content).status == 202
    space.wait("vi/a")
    (source := proxy.kubeconfig.parent / "source").write_bytes(content)
    run("qemu-img", "compare", source, space.file("vi/a"))


def test_console_passes_through(proxy, space):
    space.start_blank()
    response = proxy.request(
        "GET", space.path("vm/node/console"), Connection="Upgrade", Upgrade="dvpnode-console"
    )
    with response:
        assert response.status == 101 and response.fp.read(3) == b"a\0\0"


def test_proxy_survives_an_agent_restart_and_exits_with_a_watch_open(proxy, space):
    restart_agent()
    watch = proxy.request("GET", space.path("secret?watch=1"))
    space.apply(objects.secret("a"))
    assert json.loads(watch.readline())["type"] == "ADDED"
    proxy.process.send_signal(signal.SIGINT)
    assert proxy.process.wait(60) == 0
    assert list(proxy.kubeconfig.parent.iterdir()) == []


def test_error_names_the_socket_of_an_unreachable_agent(tmp_path):
    link = tmp_path / "agent.sock"
    arguments = "proxy", "--kubeconfig", tmp_path / "config", "--socket", link
    assert str(link) in dvpnode(*arguments, status=1).stderr
    assert list(tmp_path.iterdir()) == []
    link.symlink_to(os.environ["DVPNODE_SOCKET"])
    with proxying(tmp_path / "config", "--socket", link) as proxy:
        link.unlink()
        response = proxy.request("GET", "/version")
        assert response.status == 503 and str(link) in json.load(response)["message"]


def test_proxy_has_the_permissions_of_its_user(space):
    with tempfile.TemporaryDirectory() as home:
        os.chown(home, NOBODY, NOBODY)
        viewer = {"user": NOBODY, "group": "dvpnode-view", "extra_groups": [], "cwd": home}
        with proxying(f"{home}/config", **viewer) as proxy:
            assert proxy.request("GET", space.path("vm")).status == 200
            assert proxy.request("GET", space.path("secret")).status == 403
            assert proxy.request("POST", space.path("vd"), "{}").status == 403


def test_killed_proxy_is_replaced_with_new_credentials(tmp_path):
    with proxying(tmp_path / "config", status=-signal.SIGKILL) as old:
        old.process.kill()
        old.process.wait()
    old.kubeconfig.chmod(0o644)
    with proxying(old.kubeconfig, "--port", str(old.url.port)) as new:
        assert stat.S_IMODE(new.kubeconfig.stat().st_mode) == 0o600
        assert new.request("GET", "/api", Authorization=f"Bearer {old.token}").status == 401
        with pytest.raises(ssl.SSLCertVerificationError):
            old.request("GET", "/api")


def test_file_or_port_that_is_taken_is_left_alone(proxy, tmp_path):
    def startup_error(path, *flags):
        return dvpnode("proxy", "--kubeconfig", path, *flags, status=1).stderr

    assert "a proxy that is running" in startup_error(proxy.kubeconfig)
    assert "another --port" in startup_error(tmp_path / "other", "--port", proxy.url.port)
    theirs, link = tmp_path / "theirs", tmp_path / "link"
    text = proxy.kubeconfig.read_text().replace("dvpnode-proxy", "production")
    theirs.write_text(text)
    link.symlink_to(theirs)
    for path in theirs, link, tmp_path:
        assert "name another file" in startup_error(path)
    assert theirs.read_text() == text and not (tmp_path / "other").exists()
    assert "--port" in dvpnode("proxy", "--port", "65536", status=2).stderr


def test_kubeconfig_edited_with_kubectl_is_removed_unless_it_has_other_clusters(tmp_path):
    with proxying(tmp_path / "config", "-n", "123") as proxy:
        assert "in 123 namespace" in proxy.kubectl("get", "vm").stderr
        proxy.kubectl("config", "set-context", "--current", "--namespace=other")
    assert not proxy.kubeconfig.exists()
    with proxying(tmp_path / "config") as proxy:
        proxy.kubectl("config", "set-cluster", "mine")
    assert "name: mine" in proxy.kubeconfig.read_text()
