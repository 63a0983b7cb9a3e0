"""An instance group, and the history of its instances."""

import bisect
import datetime
import zoneinfo

from support import objects
from support.api import Connection, Watch
from support.command import until
from support.daemons import restart_agent

GROUP, INDEX = "dvpnode.io/group", "dvpnode.io/index"
REMOVAL, PAUSED, UNHEALTHY = "dvpnode.io/removal", "dvpnode.io/paused", "dvpnode.io/unhealthy"
APPROVED = "dvpnode.io/disruption-approved"
DRAIN_REQUESTED, DRAINED = "dvpnode.io/drain-requested", "dvpnode.io/drained"

# Class fields. An instance with OFF is never started, and one with BLANK boots nothing.
OFF = {"runPolicy": "AlwaysOff"}
BLANK = {"image": "blank", "image_kind": "VirtualDisk"}

BOOT_TIMEOUT_S = 180


def manifest(name, class_name, replicas=1, policy="InPlace", template=None, **spec):
    """`template` has further fields of the template's spec."""
    each = {"instanceClassName": class_name, "updatePolicy": policy, **(template or {})}
    spec = {"replicas": replicas, "template": {"spec": each}, **spec}
    return objects.make("dvpnode.io/v1alpha1", "DVPInstanceGroup", name, spec=spec)


def holds(obj, name):
    conditions = obj.get("status", {}).get("conditions", [])
    return any(each["type"] == name and each["status"] == "True" for each in conditions)


def is_ready(instance):
    return holds(instance, "Ready") and "deletionTimestamp" not in instance["metadata"]


def counts(status):
    """Returns the wanted, existing, ready, updated and waiting replica counts."""
    names = "wantedReplicas", "replicas", "readyReplicas", "updatedReplicas", "waitingReplicas"
    return tuple(status[name] for name in names)


def entry(status, name):
    """Returns the entry for one instance in a group's status."""
    return next((each for each in status.get("instances", []) if each["name"] == name), {})


def now():
    return datetime.datetime.now(datetime.timezone.utc)


def moment(text):
    return datetime.datetime.fromisoformat(text.replace("Z", "+00:00"))


def window(hours_from_now):
    """Returns a three-hour window and its start time. Its zone is far from UTC and has no DST."""
    zone = "Asia/Kathmandu"
    opens = now().astimezone(zoneinfo.ZoneInfo(zone)).replace(second=0, microsecond=0)
    opens += datetime.timedelta(hours=hours_from_now)
    closes = opens + datetime.timedelta(hours=3)
    times = {"from": f"{opens:%H:%M}", "to": f"{closes:%H:%M}"}
    return {"days": [f"{opens:%a}"], **times, "timeZone": zone}, opens


def open_window():
    return window(-1)[0]


class Group:
    """An instance group whose class is named after the namespace."""

    def __init__(self, space, name="pool"):
        self.space, self.name, self.label = space, name, f"group/{name}"

    def apply_class(self, **fields):
        if fields.get("image") == BLANK["image"]:
            self.space.apply(objects.disk(BLANK["image"]))
        self.space.apply(objects.instance_class(self.space.name, **{"memory": "128Mi", **fields}))

    def create(self, *arguments, **spec):
        self.space.apply(manifest(self.name, self.space.name, *arguments, **spec))

    def start_blank(self, replicas, *arguments, **spec):
        """Starts instances that never become ready and stop immediately. Returns the QEMU pids."""
        self.apply_class(**BLANK)
        self.create(replicas, *arguments, **spec)
        for name in self.wait_names(*range(replicas)):
            self.space.wait(f"instance/{name}", "Running")
            self.space.edit(name, terminationGracePeriodSeconds=0)
        return self.qemus()

    def edit(self, **spec):
        self.space.patch(self.label, {"spec": spec})

    def edit_template(self, **spec):
        self.edit(template={"spec": spec})

    def annotate(self, name, key, value="true"):
        self.space.patch(f"instance/{name}", {"metadata": {"annotations": {key: value}}})

    def annotations(self, name):
        return self.space.get(f"instance/{name}")["metadata"].get("annotations", {})

    def selection(self):
        return f"instance?labelSelector={GROUP}%3D{self.name}"

    def names(self):
        return self.space.names(self.selection())

    def qemus(self):
        return {name: self.space.qemu_pid(name) for name in self.names()}

    def uids(self, kind):
        found = [each["metadata"] for each in self.space.get(kind)["items"]]
        return {each["name"]: each["uid"] for each in found}

    def current_status(self):
        """Returns None until the status reflects the latest edits of the group and its class."""
        group = self.space.get(self.label)
        status = group.get("status", {})
        class_name = group["spec"]["template"]["spec"]["instanceClassName"]
        wanted = self.space.call("GET", f"class/{class_name}").body.get("metadata", {})
        if status.get("observedGeneration") != group["metadata"]["generation"]:
            return None
        if "generation" in wanted and status.get("classGeneration") != wanted["generation"]:
            return None
        return status

    def wait_for(self, condition, boots=0):
        """Returns the first status that meets the condition, allowing for `boots` guest boots."""

        def met():
            status = self.current_status()
            return status and condition(status) and status

        try:
            return until(met, timeout=90 + boots * BOOT_TIMEOUT_S, interval=0.1)
        except AssertionError:
            print(self.space.status(self.label))
            raise

    def wait_state(self, state, part="", boots=0):
        """Waits for this summary state, with a message that contains `part`."""

        def met(status):
            return status["summary"]["state"] == state and part in status["summary"]["message"]

        return self.wait_for(met, boots)

    def wait_names(self, *indexes):
        """Waits until the group has exactly these instances, and all others are fully deleted."""
        names = sorted(f"{self.name}-{index}" for index in indexes)
        self.wait_for(lambda status: status["replicas"] == len(names) and self.names() == names)
        return names

    def wait_ready(self, boots=0):
        def met(status):
            wanted = status["wantedReplicas"]
            return status["phase"] == "Ready" and counts(status) == (wanted,) * 4 + (0,)

        return self.wait_for(lambda s: met(s) and len(self.names()) == s["replicas"], boots)

    def dry_run_effects(self, label, patch):
        """Returns the effects on VMs that a dry run of the patch reports, by instance name."""
        effects = self.space.patch(f"{label}?dryRun=All", patch)["status"].get("forecast", [])
        effects = [each for each in effects if each["kind"] == "VirtualMachine"]
        assert len({each["name"] for each in effects}) == len(effects), effects
        return {each["name"]: each for each in effects}


class History:
    """Records every combined state of a group's instances from now on."""

    def __init__(self, group):
        self.space, self.selection = group.space, group.selection()
        listed = self.space.get(self.selection)
        self.version = int(listed["metadata"]["resourceVersion"])
        self.states = [{each["metadata"]["name"]: each for each in listed["items"]}]

    def path(self, version):
        return self.space.path(f"{self.selection}&watch=1&resourceVersion={version}")

    def catch_up(self):
        listed = [each["metadata"] for each in self.space.get(self.selection)["items"]]
        names = {each["name"] for each in listed}
        latest = max((int(each["resourceVersion"]) for each in listed), default=0)
        with Watch(self.path(self.version)) as watch:
            while self.version < latest or self.states[-1].keys() != names:
                event = next(watch)
                metadata = event["object"]["metadata"]
                state = {**self.states[-1], metadata["name"]: event["object"]}
                if event["type"] == "DELETED":
                    del state[metadata["name"]]
                self.states.append(state)
                self.version = int(metadata["resourceVersion"])
        return self.states

    def can_resume(self, version):
        connection = Connection()
        try:
            connection.request("GET", self.path(version))
            return connection.getresponse().status == 200
        finally:
            connection.close()

    def kill_agent(self):
        """Resumes recording at the new agent's first change. No deletion may be in progress."""
        self.catch_up()
        restart_agent()
        latest = int(self.space.get(self.selection)["metadata"]["resourceVersion"])
        self.version = bisect.bisect_left(range(latest), True, self.version, key=self.can_resume)

    def max_instances(self):
        return max(map(len, self.catch_up()))

    def min_ready(self):
        return min(sum(map(is_ready, state.values())) for state in self.catch_up())

    def outages(self):
        """Returns an instance's name for each time that it stopped being ready."""
        ready = [{name for name in state if is_ready(state[name])} for state in self.catch_up()]
        return [name for was, then in zip(ready, ready[1:]) for name in was - then]
