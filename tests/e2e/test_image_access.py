"""Authentication challenges, redirects and TLS trust: which server receives which credentials."""

import base64
import json
import urllib.parse

import pytest

from support import objects
from support.imports import check_outcomes
from support.mock_registry import MockRegistry, container
from support.storage import content, failure_of
from support.web import make_certificate, send, serving

DISK = content()
LOGIN = "Basic " + base64.b64encode(b"user:secret").decode()


@pytest.fixture
def registry():
    mock = MockRegistry()
    mock.tag("latest", mock.image(mock.layer(("disk/os", DISK))))
    return mock


def pull(space, url, **keys):
    space.apply(
        objects.secret("login", **(keys or {"username": "user", "password": "secret"})),
        container("os", f"{url.split('//')[1]}/team/os", imagePullSecret={"name": "login"}),
    )


def challenge(request, *headers):
    request.send_response(401)
    for header in headers:
        request.send_header("WWW-Authenticate", header)
    request.end_headers()


def test_each_request_may_be_challenged_with_its_own_scope(space, tmp_path, registry):
    grants, valid = [], set()

    def answer(request):
        auth = request.headers["Authorization"]
        if request.path.startswith("/token"):
            grants.append((auth, urllib.parse.parse_qs(request.path.split("?")[1])["scope"]))
            valid.add(f"Bearer t{len(grants)}")
            return send(request, json.dumps({"access_token": f"t{len(grants)}"}).encode())
        if auth not in valid:
            bearer = f'Basic realm="a", bearer scope="x:{request.path.split("/")[4]} y&z"'
            return challenge(request, "Negotiate", f'{bearer},realm="{url}/token"')
        # A token expires with its first use.
        valid.remove(auth)
        registry.answer(request)

    with serving(answer) as (url, _):
        pull(space, url)
        check_outcomes(space, tmp_path, {"os": DISK})
    assert grants == [(LOGIN, ["x:manifests", "y&z"]), (LOGIN, ["x:blobs", "y&z"])]


def test_login_with_the_longest_matching_path_is_used(space, tmp_path, registry):
    def answer(request):
        if "/blobs/" in request.path and request.headers["Authorization"] != LOGIN:
            return challenge(request, 'Basic realm="r"')
        registry.answer(request)

    with serving(answer) as (url, _):
        paths = {"": "wrong", "/team": "secret", "/team/o": "wrong"}
        auths = {url + path: {"username": "user", "password": paths[path]} for path in paths}
        pull(space, url, **{".dockerconfigjson": json.dumps({"auths": auths})})
        check_outcomes(space, tmp_path, {"os": DISK})


@pytest.mark.parametrize("keys", [{}, {"token": "secret"}], ids=["password", "token"])
@pytest.mark.parametrize("scheme", ["Bearer", "Basic"])
def test_target_of_a_redirect_never_gets_the_login(space, tmp_path, registry, keys, scheme):
    seen = set()

    def origin(request):
        if request.path.startswith("/token"):
            seen.add(request.headers["Authorization"])
            return send(request, b'{"token": "anonymous"}')
        if request.headers["Authorization"] not in (LOGIN, "Bearer secret"):
            return challenge(request, 'Basic realm="r"')
        send(request, b"moved", 307, Location=elsewhere + request.path)

    def store(request):
        seen.add(request.headers["Authorization"])
        if request.headers["Authorization"] != "Bearer anonymous":
            return challenge(request, f'{scheme} realm="{url}/token"')
        registry.answer(request)

    with serving(store) as (elsewhere, _), serving(origin) as (url, _):
        pull(space, url, **keys)
        error = f"redirects to {elsewhere}, which does not get its login"
        check_outcomes(space, tmp_path, {"os": DISK if scheme == "Bearer" else error})
    assert seen <= {None, "Bearer anonymous"}


def test_redirect_from_a_token_service_does_not_forward_the_login(space):
    seen = []

    def other(request):
        seen.append(request.headers["Authorization"])
        challenge(request, 'Basic realm="r"')

    def answer(request):
        if request.path.startswith("/token"):
            return send(request, b"", 302, Location=elsewhere)
        challenge(request, f'Bearer realm="{url}/token"')

    with serving(other) as (elsewhere, _), serving(answer) as (url, _):
        pull(space, url)
        assert "401" in failure_of(space)
    assert seen == [None]


def test_login_for_a_url_is_sent_only_to_its_origin(space, tmp_path):
    seen = {}

    def answer(request):
        seen[request.path] = request.headers["Authorization"]
        hops = {"/a/1": "../b c?s=%2f+", "/b%20c?s=%2f+": f"{url}/3", "/3": elsewhere[5:] + "/4"}
        if request.path in hops:
            return send(request, b"", 302, Location=hops[request.path])
        send(request, DISK)

    with serving(answer) as (elsewhere, _), serving(answer) as (url, _):
        space.apply(
            objects.secret("login", username="user", password="secret"),
            objects.image("os", f"{url}/a/1", secretRef={"name": "login"}),
        )
        check_outcomes(space, tmp_path, {"os": DISK})
    assert list(seen.values()) == [LOGIN, LOGIN, LOGIN, None]


def test_redirect_from_https_to_http_is_refused(space, tmp_path):
    certificate = make_certificate(tmp_path)
    with serving(lambda request: send(request, b"", 302, Location=secure)) as (url, paths):
        with serving(lambda r: send(r, b"", 302, Location=url), certificate) as (secure, _):
            bundle = base64.b64encode(certificate[0].read_bytes()).decode()
            space.apply(objects.image("os", url, caBundle=bundle))
            assert "from https to http" in failure_of(space)
    assert len(paths) == 1


def test_ca_bundle_adds_to_the_hosts_trusted_cas(storage_host, tmp_path):
    for name in "public", "private":
        (tmp_path / name).mkdir()
    public, private = make_certificate(tmp_path / "public"), make_certificate(tmp_path / "private")
    trust = f'mount --bind {public[0]} /etc/ssl/certs/ca-certificates.crt && exec "$@"'
    with serving(lambda r: send(r, DISK, Content_Length=len(DISK)), public) as (store, _):
        with serving(lambda r: send(r, b"", 302, Location=store), private) as (url, _):
            with storage_host(wrapper=("unshare", "--mount", "sh", "-c", trust, "sh")) as space:
                bundle = base64.b64encode(private[0].read_bytes()).decode()
                space.apply(objects.image("os", url, caBundle=bundle))
                check_outcomes(space, tmp_path, {"os": DISK})


def test_insecure_registry_may_be_on_port_80(space, tmp_path, registry):
    with serving(registry.answer, address=("127.0.0.80", 80)):
        space.apply(container("bare", "127.0.0.80/os"), container("port", "127.0.0.80:80/os"))
        check_outcomes(space, tmp_path, {"bare": DISK, "port": DISK})


@pytest.mark.parametrize("validator", ["ETag", "Last_Modified"])
def test_download_resumes_from_a_206_without_a_validator(space, tmp_path, validator):
    def answer(request):
        if not request.headers["If-Range"]:
            return send(request, DISK[:1000], Content_Length=len(DISK), **{validator: '"v"'})
        send(request, DISK[1000:], 206, Content_Range=f"bytes 1000-{len(DISK) - 1}/*")

    with serving(answer) as (url, paths):
        space.apply(objects.image("os", url))
        check_outcomes(space, tmp_path, {"os": DISK})
    assert len(paths) == 2
