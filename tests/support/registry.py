"""Debian's docker-registry on loopback, with a token service beside it."""

import base64
import contextlib
import gzip
import hashlib
import io
import json
import socket
import ssl
import subprocess
import tarfile
import time
import urllib.request

import yaml

from support.command import run, until
from support.web import make_certificate, send, serving

OCI = "application/vnd.oci.image"
REPOSITORY = "images/os"
USER, PASSWORD = "puller", "hidden-password"


def layer(files, compress=gzip.compress):
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            tar.addfile(entry, io.BytesIO(content))
    return compress(archive.getvalue())


def digest(content):
    return f"sha256:{hashlib.sha256(content).hexdigest()}"


def encode(content):
    return base64.urlsafe_b64encode(content).rstrip(b"=")


def make_token(certificate, key):
    der = base64.b64encode(ssl.PEM_cert_to_DER_cert(certificate.read_text())).decode()
    claims = {
        "iss": "test",
        "aud": "registry",
        "exp": int(time.time()) + 3600,
        "access": [{"type": "repository", "name": REPOSITORY, "actions": ["pull", "push"]}],
    }
    parts = {"alg": "RS256", "typ": "JWT", "x5c": [der]}, claims
    signed = b".".join(encode(json.dumps(part).encode()) for part in parts)
    signature = run("openssl", "dgst", "-sha256", "-sign", key, input=signed, text=False).stdout
    return (signed + b"." + encode(signature)).decode()


class Registry:
    def __init__(self, directory, port, secure, certificate, token):
        self.directory, self.token = directory, token
        self.host = f"127.0.0.1:{port}"
        self.image = f"{self.host}/{REPOSITORY}"
        self.url = f"http{'s' if secure else ''}://{self.host}/v2/{REPOSITORY}"
        self.ca_bundle = base64.b64encode(certificate.read_bytes()).decode()
        self.context = ssl.create_default_context(cafile=certificate)

    def request(self, method, url, body=b"", content_type="application/octet-stream"):
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": content_type}
        opener = urllib.request.build_opener(
            urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=self.context)
        )
        with opener.open(urllib.request.Request(url, body, headers, method=method)) as answer:
            return answer.headers

    def push_blob(self, content, media_type):
        location = self.request("POST", f"{self.url}/blobs/uploads/")["Location"]
        self.request("PUT", f"{location}&digest={digest(content)}", content)
        return {"mediaType": media_type, "digest": digest(content), "size": len(content)}

    def push_manifest(self, tag, media_type, **fields):
        body = json.dumps({"schemaVersion": 2, "mediaType": media_type, **fields}).encode()
        self.request("PUT", f"{self.url}/manifests/{tag}", body, media_type)
        return {"mediaType": media_type, "digest": digest(body), "size": len(body)}

    def push(self, tag, *layers):
        return self.push_manifest(
            tag,
            f"{OCI}.manifest.v1+json",
            config=self.push_blob(b"{}", f"{OCI}.config.v1+json"),
            layers=[self.push_blob(each, f"{OCI}.layer.v1.tar+gzip") for each in layers],
        )

    def push_index(self, tag, **manifests):
        entries = [
            {**manifest, "platform": {"os": "linux", "architecture": architecture}}
            for architecture, manifest in manifests.items()
        ]
        return self.push_manifest(tag, f"{OCI}.index.v1+json", manifests=entries)

    def blob_file(self, content):
        return next(self.directory.glob(f"**/blobs/sha256/*/{digest(content)[7:]}/data"))


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextlib.contextmanager
def running_registry(directory, secure=True):
    """A secure registry uses TLS and gives tokens only to USER. Otherwise it is anonymous HTTP."""
    certificate, key = make_certificate(directory)
    token = make_token(certificate, key)
    login = "Basic " + base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode()

    def grant(request):
        if request.headers["Authorization"] == login and f"{REPOSITORY}:pull" in request.path:
            body = json.dumps({"token": token}).encode()
            send(request, body, Content_Length=len(body))
        else:
            send(request, b"", 401)

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with serving(grant, (certificate, key)) as (realm, _):
        config = {
            "version": 0.1,
            "log": {"level": "error", "accesslog": {"disabled": True}},
            "storage": {"filesystem": {"rootdirectory": str(directory)}},
            "http": {"addr": f"127.0.0.1:{port}"},
        }
        if secure:
            config["http"]["tls"] = {"certificate": str(certificate), "key": str(key)}
            service = {"realm": f"{realm}/token", "service": "registry", "issuer": "test"}
            config["auth"] = {"token": {**service, "rootcertbundle": str(certificate)}}
        (directory / "registry.yaml").write_text(yaml.safe_dump(config))
        with subprocess.Popen(["docker-registry", "serve", directory / "registry.yaml"]) as server:
            try:
                until(lambda: listens(port))
                yield Registry(directory, port, secure, certificate, token)
            finally:
                server.terminate()
