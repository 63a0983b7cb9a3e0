"""A real Kubernetes control plane, with RBAC on, in a network namespace of its own."""

import base64
import contextlib
import http.client
import json
import os
import ssl
import subprocess
from pathlib import Path

import yaml

from support.api import KINDS, MERGE_PATCH, Answer
from support.command import dvpnode, run, until
from support.pair import bridge, ip

PORT = 6443
PATHS = {
    **KINDS,
    "node": ("api/v1", "nodes", False),
    "namespace": ("api/v1", "namespaces", False),
    "pod": ("api/v1", "pods", True),
    "lease": ("apis/coordination.k8s.io/v1", "leases", True),
    "sa": ("api/v1", "serviceaccounts", True),
}
SYSTEM = "dvpnode-system"
CONTROLLERS = (
    "garbage-collector-controller,namespace-controller,node-lifecycle-controller,"
    "pod-garbage-collector-controller,serviceaccount-controller,taint-eviction-controller"
)
TOKENS = "admin,admin,1,system:masters\nscheduler,system:kube-scheduler,2\n"


def encoded(path):
    return base64.b64encode(path.read_bytes()).decode()


class ControlPlane:
    def __init__(self, directory, address):
        self.directory, self.address = directory, address
        self.servers, self.namespace, self.flags = {}, None, {}
        self.certify("authority", "/CN=authority", signed=False)
        self.certify("server", "/CN=server", "-addext", f"subjectAltName=IP:{address}")
        self.trust = ssl.create_default_context(cafile=directory / "authority.crt")
        (directory / "tokens").write_text(TOKENS)
        self.admin = self.kubeconfig(directory / "admin", token="admin")

    # Credentials

    def certify(self, name, subject, *more, signed=True):
        if signed:
            more += "-CA", "authority.crt", "-CAkey", "authority.key"
            more += "-addext", "basicConstraints=CA:FALSE"
        run(
            *("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"),
            *("-nodes", "-subj", subject, "-keyout", f"{name}.key", "-out", f"{name}.crt", *more),
            cwd=self.directory,
        )

    def kubeconfig(self, path, **user):
        cluster = {
            "server": f"https://{self.address}:{PORT}",
            "certificate-authority-data": encoded(self.directory / "authority.crt"),
        }
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "test",
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": user}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        }
        path.write_text(yaml.safe_dump(config))
        return path

    def kubeconfig_with_certificate(self, path, name):
        self.certify(name, f"/O=dvpnode:hosts/CN={name}")
        certificate, key = (encoded(self.directory / f"{name}.{each}") for each in ("crt", "key"))
        return self.kubeconfig(
            path, **{"client-certificate-data": certificate, "client-key-data": key}
        )

    def kubeconfig_with_token(self, path):
        token = self.kubectl("create", "token", "dvpnode-host", "-n", SYSTEM).stdout
        return self.kubeconfig(path, token=token.strip())

    # Servers

    def spawn(self, program, *flags):
        words = "nsenter", f"--net=/proc/{self.namespace.pid}/ns/net", program, *flags
        with (self.directory / f"{program}.log").open("a") as log:
            self.servers[program] = subprocess.Popen(
                [*words, *self.flags.get(program, ())], cwd=self.directory, stdout=log, stderr=log
            )

    def stop(self, *programs, gently=False):
        for program in programs:
            server = self.servers.pop(program)
            server.terminate() if gently else server.kill()
            server.wait()

    def start_api(self):
        if "etcd" not in self.servers:
            self.spawn("etcd", "--data-dir=etcd")
        self.spawn(
            "kube-apiserver",
            "--etcd-servers=http://127.0.0.1:2379",
            f"--advertise-address={self.address}",
            "--authorization-mode=RBAC",
            "--enable-admission-plugins=OwnerReferencesPermissionEnforcement",
            "--token-auth-file=tokens",
            "--client-ca-file=authority.crt",
            "--tls-cert-file=server.crt",
            "--tls-private-key-file=server.key",
            "--service-account-issuer=https://cluster.invalid",
            "--service-account-key-file=server.crt",
            "--service-account-signing-key-file=server.key",
            "--service-cluster-ip-range=192.0.2.0/24",
            "--shutdown-watch-termination-grace-period=2s",
        )
        until(self.is_ready, timeout=180)

    def is_ready(self):
        assert self.servers["kube-apiserver"].poll() is None, self.log("kube-apiserver")[-4000:]
        with contextlib.suppress(OSError):
            return self.request("GET", "/readyz")[0] == 200

    def start_controllers(self, grace_period_s=15):
        """Call this after `install`: the garbage collector discovers new kinds only every 30 s."""
        common = "--leader-elect=false", "--secure-port=0"
        scheduler = self.kubeconfig(self.directory / "scheduler", token="scheduler")
        self.spawn("kube-scheduler", f"--kubeconfig={scheduler}", *common)
        self.spawn(
            "kube-controller-manager",
            f"--kubeconfig={self.admin}",
            f"--controllers={CONTROLLERS}",
            f"--node-monitor-grace-period={grace_period_s}s",
            "--node-monitor-period=1s",
            *common,
        )
        until(lambda: self.find("sa/default", SYSTEM))

    def install(self, *flags):
        manifests = dvpnode("cluster", "manifests", "--kubeconfig", self.admin, *flags).stdout
        self.kubectl("apply", "-f", "-", input=manifests)
        self.kubectl("wait", "--for=condition=Established", "crd", "--all")

    def log(self, program):
        return (self.directory / f"{program}.log").read_text()

    # API calls. A label is "kind" or "kind/NAME", optionally followed by a query.

    def kubectl(self, *words, documents=None, **options):
        if documents is not None:
            words += ("-f", "-")
            options["input"] = yaml.safe_dump_all(documents)
        environment = {**os.environ, "KUBECONFIG": str(self.admin), "HOME": str(self.directory)}
        return run("kubectl", *words, env=environment, **options)

    def connect(self):
        return http.client.HTTPSConnection(self.address, PORT, context=self.trust, timeout=120)

    def request(self, method, path, body=None):
        content_type = MERGE_PATCH if method == "PATCH" else "application/json"
        headers = {"Authorization": "Bearer admin", "Content-Type": content_type}
        with contextlib.closing(self.connect()) as connection:
            connection.request(method, path, body and json.dumps(body), headers)
            response = connection.getresponse()
            return response.status, response.read()

    def path(self, label, namespace="default"):
        kind = label.replace("?", "/").partition("/")[0]
        group, plural, namespaced = PATHS[kind]
        scope = f"/namespaces/{namespace}" if namespaced and namespace else ""
        return f"/{group}{scope}/{plural}{label.removeprefix(kind)}"

    def call(self, method, label, body=None, namespace="default"):
        status, text = self.request(method, self.path(label, namespace), body)
        return Answer(status, json.loads(text), [])

    def find(self, label, namespace="default"):
        answer = self.call("GET", label, namespace=namespace)
        assert answer.status in (200, 404), answer.body
        return answer.body if answer.status == 200 else None

    def items(self, kind, namespace="default"):
        return {each["metadata"]["name"]: each for each in self.find(kind, namespace)["items"]}

    def patch(self, label, patch, namespace="default"):
        answer = self.call("PATCH", label, patch, namespace)
        assert answer.status == 200, answer.body


@contextlib.contextmanager
def control_plane(directory, switch, subnet):
    """Starts a control plane whose API server is on the Linux bridge `switch`, at `subnet`.2."""
    plane = ControlPlane(Path(directory), f"{subnet}.2")
    words = "unshare", "--net", "sh", "-c", "echo; exec cat"
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as plane.namespace:
        plane.namespace.stdout.readline()
        pid = plane.namespace.pid
        ip(f"link add plane up master {switch} type veth peer name outside netns {pid}")
        try:
            commands = f"address add {plane.address}/24 dev outside\n"
            commands += "link set outside up\nlink set lo up"
            run("nsenter", f"--net=/proc/{pid}/ns/net", "ip", "-batch", "-", input=commands)
            ip("neighbour flush all")
            plane.start_api()
            yield plane
        finally:
            plane.stop(*plane.servers)
            ip("link delete plane")


@contextlib.contextmanager
def lone_control_plane(directory):
    with (
        bridge("plane-link", "198.18.0"),
        control_plane(directory, "plane-link", "198.18.0") as plane,
    ):
        yield plane
