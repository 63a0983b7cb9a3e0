"""Two real hosts that have joined a real cluster."""

import contextlib
import ctypes
import os
import re
import signal
import subprocess

from support import groups, objects
from support.command import run, until
from support.control_plane import SYSTEM, control_plane
from support.daemons import AGENT_TROUBLE
from support.pair import LINK, two_hosts

PTRACE_DETACH, PTRACE_SEIZE, PTRACE_INTERRUPT = 17, 0x4206, 0x4207


def on(name):
    """Returns the class fields that restrict its instances to this host."""
    return {"nodeSelector": {"kubernetes.io/hostname": name}}


class NodeController:
    """`dvpnode cluster join` on one host."""

    def __init__(self, host, kubeconfig):
        self.host, self.kubeconfig, self.process = host, kubeconfig, None
        self.log_path = host.scratch / "node-controller.log"
        self.log_path.touch()

    def start(self):
        words = "dvpnode", "cluster", "join", "--kubeconfig", self.kubeconfig, "--heartbeat=1"
        with self.log_path.open("a") as log:
            self.process = subprocess.Popen(self.host.command(*words), stderr=log)
        # nsenter forks, and does not forward signals.
        self.pid = int(until(lambda: run("pgrep", "-P", self.process.pid, status=None).stdout))

    def stop(self, how=signal.SIGTERM):
        if self.process:
            os.kill(self.pid, how)
            status, self.process = self.process.wait(60), None
            assert status == 0 or how == signal.SIGKILL, self.log()[-4000:]

    def freeze(self):
        os.kill(self.pid, signal.SIGSTOP)

    def thaw(self):
        # nsenter stops along with its child.
        os.kill(self.pid, signal.SIGCONT)
        os.kill(self.process.pid, signal.SIGCONT)

    @contextlib.contextmanager
    def main_thread_stopped(self):
        """Unlike SIGSTOP, ptrace stops a single thread."""
        ptrace = ctypes.CDLL(None).ptrace
        assert ptrace(PTRACE_SEIZE, self.pid, None, None) == 0
        assert ptrace(PTRACE_INTERRUPT, self.pid, None, None) == 0
        os.waitpid(self.pid, 0)
        try:
            yield
        finally:
            assert ptrace(PTRACE_DETACH, self.pid, None, None) == 0

    def log(self):
        return self.log_path.read_text()

    def trouble(self):
        return re.findall(AGENT_TROUBLE, self.log(), re.M)


class Fleet:
    """A cluster with two hosts. The tests keep their objects in the namespace `default`."""

    def __init__(self, pair, plane):
        self.pair, self.plane = pair, plane
        self.hosts = {host.name: host for host in pair.hosts}
        self.node_controllers = {
            name: NodeController(host, host.scratch / "kubeconfig")
            for name, host in self.hosts.items()
        }

    def set_up_cluster(self):
        self.plane.install("--secrets-in=default")
        self.plane.start_controllers()
        self.plane.kubeconfig_with_certificate(self.node_controllers["alpha"].kubeconfig, "alpha")
        self.plane.kubeconfig_with_token(self.node_controllers["beta"].kubeconfig)

    def start_node_controllers(self):
        for controller in self.node_controllers.values():
            if not controller.process:
                controller.start()
        until(lambda: all(map(self.takes_pods, self.hosts)))

    def stop_node_controllers(self, how=signal.SIGTERM):
        for controller in self.node_controllers.values():
            controller.stop(how)

    def taints(self, name):
        node = self.plane.find(f"node/{name}")
        return node and {taint["key"] for taint in node["spec"].get("taints", [])}

    def takes_pods(self, name):
        return self.taints(name) == {"dvpnode.io/host"}

    def offer(self, name):
        return self.plane.find(f"node/{name}")["status"]["allocatable"]

    def other(self, name):
        return next(each for each in self.hosts if each != name)

    def leader(self):
        lease = self.plane.find("lease/dvpnode-leader", SYSTEM)
        return lease and lease["spec"].get("holderIdentity", "").partition("_")[0]

    def apply(self, *documents):
        return self.plane.kubectl("apply", documents=documents)

    def launch(self, name="node", spec=None, state="Stopped", **class_fields):
        """Creates a class and an instance of the same name. With state Stopped, no guest boots."""
        if state == "Stopped":
            class_fields["runPolicy"] = "AlwaysOff"
        self.apply(
            objects.instance_class(name, **class_fields),
            objects.instance(name, name, **(spec or {})),
        )
        return state and self.wait(name, state)

    def status(self, name="node"):
        return self.plane.find(f"instance/{name}").get("status", {})

    def wait(self, name, state):
        """Waits until `state` is the phase, the summary state or a true condition such as Ready."""

        def is_reached():
            status = self.status(name)
            seen = status.get("phase"), status.get("summary", {}).get("state")
            return (state in seen or groups.holds({"status": status}, state)) and status

        return until(is_reached, timeout=240, interval=0.2)

    def wait_message(self, name, part):
        until(lambda: part in self.status(name).get("summary", {}).get("message", ""), interval=0.2)
        return self.status(name)

    def placements(self):
        """Returns the host of each instance, according to the cluster."""
        instances = self.plane.items("instance")
        return {name: each.get("status", {}).get("host") for name, each in instances.items()}

    def copies(self):
        """Returns sorted (instance, host) pairs, according to the agents."""
        return sorted(
            (name, host.name) for host in self.pair.hosts for name in host.space().names("instance")
        )

    def pods(self):
        """Returns sorted (instance, host) pairs, according to the placement Pods."""
        return sorted(
            (
                pod["metadata"]["annotations"]["dvpnode.io/instance"].partition("/")[2],
                pod["spec"].get("nodeName", ""),
            )
            for pod in self.plane.items("pod", SYSTEM).values()
        )

    def wait_until_agreed(self):
        until(
            lambda: sorted(self.placements().items()) == self.copies() == self.pods(), interval=0.2
        )

    def guests(self):
        """Returns the host and pid of each QEMU process, by instance name."""
        found = [
            (domain.partition("_")[2], (host.name, pid))
            for host in self.pair.hosts
            for domain, pid in host.qemus().items()
        ]
        assert len(found) == len(dict(found)), f"a guest runs twice: {found}"
        return dict(found)

    def clear(self):
        for kind in "group", "instance", "class", "gpuclass", "secret", "cvi", "vmclass", "sc":
            assert self.plane.call("DELETE", kind).status == 200
        until(lambda: not (self.placements() or self.copies() or self.pods()), timeout=180)
        for host in self.pair.hosts:
            host.space().clear()
            until(lambda: not host.space().names("class"))
            assert (host.files(), host.domains()) == ([], [])

    def describe(self):
        logs = [
            f"The node controller of {name}:\n{each.log()[-6000:]}"
            for name, each in self.node_controllers.items()
        ]
        for name, host in self.hosts.items():
            logs.append(f"The agent of {name}:\n{host.log()[-3000:]}")
            for machine in host.dvpnode("get", "vm", "-o", "name", status=None).stdout.split():
                console = host.dvpnode("logs", machine.partition("/")[2], status=None).stdout
                logs.append(f"The console of {machine}:\n{console[-2000:]}")
        table = self.plane.kubectl("get", "dvpinstances,dvpinstancegroups", "-A", status=None)
        return "\n".join([*logs, table.stdout])


@contextlib.contextmanager
def joined_hosts(directory):
    with two_hosts() as pair, control_plane(directory, "pair-link", LINK) as plane:
        pair.introduce()
        fleet = Fleet(pair, plane)
        fleet.set_up_cluster()
        try:
            fleet.start_node_controllers()
            yield fleet
        finally:
            fleet.stop_node_controllers()
        assert [each.trouble() for each in fleet.node_controllers.values()] == [[], []]
