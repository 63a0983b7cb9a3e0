"""python3 -m bench.simulated_hosts DIRECTORY COUNT: serves the sockets of simulated agents.

Each stores objects as an agent does but runs no VMs. It immediately reports that a class fits and
that an instance is running.
"""

import asyncio
import itertools
import json
import sys
import uuid
from collections import defaultdict
from urllib.parse import urlsplit

from support import objects
from support.mock_agent import merge

CAPACITY = {"cpu": "64", "memory": "256Gi"}


def status_of(phase, **fields):
    conditions = [{"type": "Ready", "status": "True", "reason": phase, "message": ""}]
    summary = {"state": phase, "message": ""}
    return {"phase": phase, "summary": summary, "conditions": conditions, **fields}


class Agent:
    def __init__(self, name):
        self.stored, self.watchers = defaultdict(dict), defaultdict(list)
        self.history, self.versions = defaultdict(list), itertools.count(1)
        self.version = 0
        host = objects.make("dvpnode.io/v1alpha1", "Host", name)
        host["metadata"]["labels"] = {"kubernetes.io/hostname": name}
        self.create("hosts", host, capacity=CAPACITY, allocatable=CAPACITY)
        self.create("storageclasses", objects.storage_class("local"), capacity="4Ti", device=1)
        self.create("virtualmachineclasses", objects.machine_class("generic"))
        image = objects.image("tiny", "file:///tiny", kind="ClusterVirtualImage")
        self.create("clustervirtualimages", image)

    def publish(self, plural, change, stored):
        self.version = next(self.versions)
        stored["metadata"]["resourceVersion"] = str(self.version)
        line = json.dumps({"type": change, "object": stored}).encode() + b"\n"
        self.history[plural] = [*self.history[plural][-50:], (self.version, line)]
        for writer in self.watchers[plural]:
            writer.write(line)

    def create(self, plural, stored, **status):
        stored["metadata"].update(uid=str(uuid.uuid4()), generation=1)
        stored["status"] = status_of("Ready", observedGeneration=1, availableInstances=9, **status)
        if plural == "dvpinstances":
            stored["status"] = {"phase": "Pending", "summary": {"state": "Paused"}}
        self.stored[plural][stored["metadata"]["name"]] = stored
        self.publish(plural, "ADDED", stored)
        return stored

    def start(self, instance):
        spec = self.stored["dvpinstanceclasses"][instance["spec"]["instanceClassName"]]["spec"]
        instance["status"] = status_of("Running", observedGeneration=1, classSnapshot=spec)
        self.publish("dvpinstances", "MODIFIED", instance)

    def answer(self, method, plural, name, body):
        found = self.stored[plural].get(name)
        if method == "POST":
            return 201, self.create(plural, body)
        if not name:
            items = list(self.stored[plural].values())
            return 200, {"metadata": {"resourceVersion": str(self.version)}, "items": items}
        if not found:
            return 404, {"reason": "NotFound", "message": f"{name} not found"}
        if method == "DELETE":
            self.publish(plural, "DELETED", self.stored[plural].pop(name))
        if method == "PATCH":
            merge(found, body)
            self.publish(plural, "MODIFIED", found)
            if plural == "dvpinstances":
                asyncio.get_running_loop().call_soon(self.start, found)
        return 200, found

    async def watch(self, plural, since, reader, writer):
        writer.write(b"HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n")
        writer.writelines(line for version, line in self.history[plural] if version > since)
        self.watchers[plural].append(writer)
        await reader.read()
        self.watchers[plural].remove(writer)

    async def serve(self, reader, writer):
        while line := await reader.readline():
            method, target, _ = line.decode().split()
            head = (await reader.readuntil(b"\r\n\r\n")).decode().lower()
            length = int(head.partition("content-length:")[2].partition("\r")[0] or 0)
            body = json.loads(await reader.readexactly(length) or "{}")
            url = urlsplit(target)
            segments = url.path.split("/")[3 if url.path.startswith("/api/") else 4 :]
            plural, *name = segments[2:] if segments[0] == "namespaces" else segments
            if "watch=true" in url.query:
                since = int(url.query.partition("resourceVersion=")[2].partition("&")[0])
                await self.watch(plural, since, reader, writer)
                break
            status, answer = self.answer(method, plural, "".join(name), body)
            text = json.dumps(answer).encode()
            writer.write(
                b"HTTP/1.1 %d -\r\nContent-Length: %d\r\n\r\n" % (status, len(text)) + text
            )
        writer.close()


async def main(directory, count):
    names = [f"host-{number}" for number in range(int(count))]
    for name in names:
        await asyncio.start_unix_server(Agent(name).serve, f"{directory}/{name}.sock")
    print("ready", flush=True)
    await asyncio.Event().wait()


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
