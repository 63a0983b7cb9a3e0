"""Migrates VMs between the hosts of a pair, and checks the state afterwards."""

import itertools

from support import objects
from support.command import until
from support.loaded_guest import USER_DATA, LoadedGuest

MIGRATED_KINDS = "instance", "vm", "vd", "vmbda", "secret"
numbers = itertools.count()


class MigrationOperation:
    """A migration operation. `seen` holds every status that has been read from it."""

    def __init__(self, space, name="node", operation_type="Migrate", **spec):
        self.space, self.seen = space, []
        operation = objects.operation(f"move-{next(numbers)}", name, operation_type, **spec)
        answer = space.call("POST", "vmop", operation)
        assert answer.status == 201, answer.body
        self.label = f"vmop/{operation['metadata']['name']}"

    def status(self):
        self.seen.append(self.space.get(self.label).get("status", {}))
        return self.seen[-1]

    def has_ended(self):
        return self.status().get("phase") in ("Completed", "Failed")

    def wait_until(self, condition):
        """Waits for a condition that must come true before the operation ends."""

        def is_reached():
            assert not self.has_ended(), self.seen[-1]
            return condition()

        return until(is_reached, timeout=300, interval=0.1)

    def stat_values(self, name):
        return [each["migration"][name] for each in self.seen if name in each.get("migration", {})]

    def end(self):
        until(self.has_ended, timeout=300, interval=0.1)
        return self.seen[-1]

    def complete(self):
        assert self.end()["phase"] == "Completed", self.seen[-1]
        return self.seen[-1]

    def fail(self, state):
        status = self.end()
        assert (status["phase"], status["summary"]["state"]) == ("Failed", state), status
        return status


def dry_run(space, name="node", operation_type="Migrate", **spec):
    """Returns the status that the operation would have."""
    operation = objects.operation("dry", name, operation_type, **spec)
    answer = space.call("POST", "vmop?dryRun=All", operation)
    assert answer.status == 201, answer.body
    return answer.body["status"]


def blockers(status):
    """Returns the messages of the blockers that are not transient, by reason."""
    found = {}
    for each in status["obstacles"]:
        if not each.get("transient"):
            found[each["reason"]] = found.get(each["reason"], "") + each["message"] + "\n"
    return found


def steps(host):
    return [each["status"]["step"] for each in host.space().get("migration")["items"]]


def wait_until_settled(*hosts):
    until(lambda: not any(steps(host) for host in hosts), timeout=180)


def has_job_stat(space, stat, name="node"):
    """Whether a statistic of libvirt's job, such as "disk_remaining", is above zero."""
    info = space.host.virsh("domjobinfo", "--rawstats", space.domain(name), status=None)
    return any(line.startswith(f"{stat}: ") and line[-2:] != " 0" for line in info.splitlines())


def wait_for_allocated(host, cores):
    until(lambda: host.space().status(f"host/{host.name}")["allocated"]["cpu"] == str(cores))


def uids(space):
    return {
        f"{kind}/{each['metadata']['name']}": each["metadata"]["uid"]
        for kind in MIGRATED_KINDS
        for each in space.get(kind)["items"]
    }


def stray_files(host):
    """Returns the host's files that belong to none of its VMs and disks."""
    owners = [
        each["metadata"]["uid"]
        for plural in ("virtualmachines", "virtualdisks")
        for each in host.call("GET", f"/apis/{objects.DVP}/{plural}").body["items"]
    ]
    return [path for path in host.files() if not any(uid in path for uid in owners)]


def remains(space):
    """Returns the namespace's objects and domains on its host, and the host's stray files."""
    host = space.host
    domains = [
        name for name in (*host.domains(), *host.qemus()) if name.startswith(space.domain(""))
    ]
    return [*uids(space), *domains, *stray_files(host)]


def move(here, there, name="node", **spec):
    """Migrates the only VM of a namespace, and checks that nothing remains on the source."""
    before = uids(here)
    operation = MigrationOperation(here, name, **spec)
    operation.complete()
    assert remains(here) == []
    assert uids(there) == before
    wait_until_settled(here.host, there.host)
    return operation


class Node:
    """An instance with a LoadedGuest. `here` is its namespace on its current host."""

    def __init__(self, here, there, root_class=None, **machine):
        self.here, self.there = here, there
        claim = {"storageClassName": root_class} if root_class else {}
        node_class = objects.instance_class(here.name, **{"memory": "128Mi", **machine})
        if root_class:
            node_class["spec"]["rootDisk"]["storageClass"] = root_class
        here.apply(
            node_class,
            objects.instance("node", here.name, cloudInit={"userData": USER_DATA}),
            objects.disk("data", **claim),
            objects.attachment("data", "node", "data"),
        )
        here.wait("vmbda/data")
        self.guest = LoadedGuest(here)
        self.wait_for_disks()

    def wait_for_disks(self):
        until(lambda: len(self.guest.report()["disk"]) == 2)
        self.guest.facts = self.guest.report()

    def swap_hosts(self):
        self.here, self.there = self.there, self.here

    def move(self, **spec):
        operation = move(self.here, self.there, **spec)
        self.swap_hosts()
        return operation

    def set_policy(self, policy):
        for space in self.here, self.there:
            if space.name in space.names("class"):
                space.edit_class(liveMigrationPolicy=policy)
        until(lambda: self.here.get("vm/node")["spec"]["liveMigrationPolicy"] == policy)

    def check_unharmed(self):
        """Checks that the guest has kept its boot ID, connection, report and all written data."""
        self.guest.checksum()
        assert self.guest.report() == self.guest.facts

    def check_stayed(self):
        wait_until_settled(self.here.host, self.there.host)
        assert remains(self.there) == []
        until(lambda: self.here.status("vm/node")["phase"] == "Running")
        self.check_unharmed()
