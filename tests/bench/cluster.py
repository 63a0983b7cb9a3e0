"""Compares instances with bare Pods, on a real control plane with real node controllers."""

import contextlib
import json
import re
import resource
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor

from bench import subject
from bench.results import heading, median, row, take_turns
from support import objects
from support.command import until
from support.control_plane import SYSTEM, lone_control_plane

HOSTS, FEW_HOSTS, PER_HOST = 200, 20, 10
INSTANCES = HOSTS * PER_HOST
WRITERS, IDLE_S = 4, 60
COUNTS = re.compile(r"so far: (\d+) requests and (\d+) events for this host, (\d+) and (\d+)")


class NodeControllers(contextlib.ExitStack):
    def __init__(self, plane):
        super().__init__()
        self.plane, self.processes = plane, []
        self.kubeconfig = plane.kubeconfig_with_certificate(plane.directory / "host", "host")

    def log(self, number):
        return self.plane.directory / f"host-{number}.log"

    def grow_to(self, count):
        for number in range(len(self.processes), count):
            words = ["dvpnode", "cluster", "join", "--kubeconfig", self.kubeconfig]
            words += "--socket", self.plane.directory / f"host-{number}.sock"
            with self.log(number).open("w") as log:
                self.processes.append(self.enter_context(subprocess.Popen(words, stderr=log)))
            self.callback(self.processes[-1].terminate)

        def are_ready():
            nodes = self.plane.items("node").values()
            return sum(len(node["spec"]["taints"]) == 1 for node in nodes) == count

        until(are_ready, timeout=600, interval=1)

    def counts(self):
        """Returns each controller's request and event counts, first as a host, then as leader."""
        numbers = range(len(self.processes))

        def logged(number):
            return COUNTS.findall(self.log(number).read_text())

        before = [len(logged(number)) for number in numbers]
        for process in self.processes:
            process.send_signal(signal.SIGUSR1)
        return [list(map(int, until(lambda: logged(each)[before[each] :])[0])) for each in numbers]

    def leader(self):
        counts = self.counts()
        return max(range(len(counts)), key=lambda number: counts[number][3])

    @contextlib.contextmanager
    def load(self, label):
        """Prints the request and event rates of the node controllers during the block."""
        before, started = self.counts(), time.monotonic()
        yield
        spent, after, leader = time.monotonic() - started, self.counts(), self.leader()
        deltas = [[new - old for old, new in zip(*each)] for each in zip(before, after)]
        leading = deltas.pop(leader)
        requests = [(each[0] + each[2]) / spent for each in deltas]
        events = [each[1] / spent for each in deltas]
        cells = (f"{median(each):.2f} (most {max(each):.2f})" for each in (requests, events))
        row(label, *cells, f"{leading[2] / spent:.2f} and {leading[3] / spent:.2f}")
        requests, events = (median(each) * spent for each in (requests, events))
        print(f"  In {spent:.1f} s: {requests:.0f} requests and {events:.0f} events per controller")


def resident_mib(process):
    return int(subject.resident_mib(pid=process.pid))


def cpu_seconds(process):
    return subject.cpu_seconds(process.pid)


def create_all(plane, path, template, count):
    def write(first):
        headers = {"Authorization": "Bearer admin", "Content-Type": "application/json"}
        with contextlib.closing(plane.connect()) as connection:
            for number in range(first, count, WRITERS):
                body = json.dumps(objects.with_metadata(template, name=f"node-{number}"))
                connection.request("POST", path, body, headers)
                response = connection.getresponse()
                assert response.read() and response.status == 201

    with ThreadPoolExecutor(WRITERS) as threads:
        list(threads.map(write, range(WRITERS)))


def time_until_all(plane, path, template, *stages, count=INSTANCES):
    """Returns, for each stage, the seconds from the first POST until all objects reach it."""
    reached, times = [set() for _ in stages], []
    with contextlib.closing(plane.connect()) as connection, ThreadPoolExecutor(1) as thread:
        connection.request(
            "GET", f"{path}?watch=true&resourceVersion=0", headers={"Authorization": "Bearer admin"}
        )
        events, started = connection.getresponse(), time.monotonic()
        writing = thread.submit(create_all, plane, path, template, count)
        while len(times) < len(stages):
            seen = json.loads(events.readline())["object"]
            assert seen["kind"] != "Status", seen
            for names, stage in zip(reached, stages):
                if stage(seen):
                    names.add(seen["metadata"]["name"])
            while len(times) < len(stages) and len(reached[len(times)]) == count:
                times.append(time.monotonic() - started)
        writing.result()
    return times


def delete_all(plane, kind):
    def is_empty(kind, namespace):
        return not plane.find(f"{kind}?limit=1", namespace)["items"]

    # A single call can time out before it has deleted all objects.
    until(lambda: plane.call("DELETE", kind).status == 200, timeout=900)
    until(lambda: is_empty(kind, "default") and is_empty("pod", SYSTEM), timeout=900, interval=1)


def bare_pod_like_a_placement_pod(plane):
    plane.kubectl("create", documents=[objects.instance("sample", "node")])
    [pod] = until(lambda: plane.items("pod", SYSTEM)).values()
    delete_all(plane, "instance")
    pod["spec"].pop("nodeName", None)
    return objects.make("v1", "Pod", "", spec=pod["spec"])


def describe_seconds(samples):
    return f"{median(samples):.1f} s ({min(samples):.1f}-{max(samples):.1f})"


def measure_idle(plane, controllers, label):
    servers = plane.servers["kube-apiserver"], plane.servers["etcd"]
    with controllers.load(label):
        before = sum(map(cpu_seconds, servers))
        time.sleep(IDLE_S)
        share = (sum(map(cpu_seconds, servers)) - before) / IDLE_S
    leader = controllers.processes[controllers.leader()]
    others = median(resident_mib(each) for each in controllers.processes if each is not leader)
    print(
        f"  MiB: a node controller {others}, the leader {resident_mib(leader)}, kube-apiserver "
        f"{resident_mib(servers[0])}; kube-apiserver and etcd use {share:.1%} of a core"
    )


@contextlib.contextmanager
def profile(plane, controllers, label):
    """Prints the processor time that each program has taken during the block."""
    leader = controllers.processes[controllers.leader()]
    programs = {name: [server] for name, server in plane.servers.items()}
    programs["the leader"] = [leader]
    programs["the followers"] = [each for each in controllers.processes if each is not leader]
    before = {name: sum(map(cpu_seconds, each)) for name, each in programs.items()}
    yield
    spent = {name: sum(map(cpu_seconds, each)) - before[name] for name, each in programs.items()}
    print(f"  CPU seconds for {label}:", ", ".join(f"{name} {s:.1f}" for name, s in spent.items()))


def place(plane, controllers):
    hosts = len(controllers.processes)
    with controllers.load(f"While placing, {hosts} hosts"):
        with profile(plane, controllers, f"{hosts * PER_HOST} instances"):
            return time_until_all(
                plane,
                plane.path("instance"),
                objects.instance("", "node"),
                lambda each: "host" in each.get("status", {}),
                lambda each: each.get("status", {}).get("phase") == "Running",
                count=hosts * PER_HOST,
            )


def measure(plane, controllers, rounds):
    heading(f"{INSTANCES} instances on {HOSTS} simulated hosts, {rounds} rounds")
    row("Per second and node controller", "requests", "events", "the leader's")
    plane.kubectl("apply", documents=[objects.instance_class("node", cores=2, memory="4Gi")])
    controllers.grow_to(FEW_HOSTS)
    pod = bare_pod_like_a_placement_pod(plane)
    measure_idle(plane, controllers, f"At rest, {FEW_HOSTS} hosts")
    place(plane, controllers)
    delete_all(plane, "instance")
    controllers.grow_to(HOSTS)
    measure_idle(plane, controllers, f"At rest, {HOSTS} hosts")

    def pods():
        with profile(plane, controllers, "bare Pods"):
            [bound] = time_until_all(
                plane, plane.path("pod"), pod, lambda each: "nodeName" in each["spec"]
            )
        delete_all(plane, "pod")
        return bound

    idle_labels = [f"At rest, with {INSTANCES} instances"]

    def instances():
        times = place(plane, controllers)
        if idle_labels:
            measure_idle(plane, controllers, idle_labels.pop())
        delete_all(plane, "instance")
        return times

    samples = take_turns(rounds, pods=pods, instances=instances)
    print()
    row("Bare Pods, until all are bound", describe_seconds(samples["pods"]))
    for label, times in zip(("have a host", "run"), zip(*samples["instances"])):
        ratio = median(times) / median(samples["pods"])
        row(f"Instances, until all {label}", describe_seconds(times), f"{ratio:.2f}")


def cluster(rounds):
    _, max_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max_files, max_files))
    with tempfile.TemporaryDirectory() as directory, lone_control_plane(directory) as plane:
        # The scheduler's default limit of 50 calls a second would hide all other costs.
        plane.flags["kube-scheduler"] = "--kube-api-qps=2000", "--kube-api-burst=2000"
        plane.install()
        plane.start_controllers(grace_period_s=50)
        words = sys.executable, "-B", "-m", "bench.simulated_hosts", directory, str(HOSTS)
        with subprocess.Popen(words, stdout=subprocess.PIPE) as agents:
            try:
                agents.stdout.readline()
                with NodeControllers(plane) as controllers:
                    measure(plane, controllers, rounds)
            finally:
                agents.terminate()
