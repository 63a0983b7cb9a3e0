"""Compares an import with the equivalent tools, and times root disks from three image sizes."""

import contextlib
import http.server
import json
import os
import statistics
import subprocess
import sys
import threading
import time

from bench import subject
from bench.results import describe, take_turns, verdict
from support.api import Connection
from support.command import REPO, dvpnode, run

API = "/apis/virtualization.deckhouse.io/v1alpha2"
IMAGES, DISKS = f"{API}/clustervirtualimages", f"{API}/namespaces/default/virtualdisks"
MEMORY_TARGET_MIB = 64
DISK_ROUNDS = 30
# Each decompresses with -dc. xz gets the dictionary size of its default level, but a faster search.
COMPRESSORS = {
    "gzip": "gzip",
    "xz": "xz -T0 --lzma2=preset=1,dict=8MiB",
    "zstd": "zstd -T0",
    "bzip2": "bzip2",
}


class QuietHandler(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


def shell(script):
    subprocess.run(["bash", "-ec", script], check=True, stdout=subprocess.DEVNULL)


@contextlib.contextmanager
def serving():
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), QuietHandler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def time_creation(collection, name, source):
    """Returns the seconds from sending the object until a watch reports it as Ready."""
    watcher, client = Connection(), Connection()
    watcher.timeout = None
    watcher.request("GET", f"{collection}?watch=1&fieldSelector=metadata.name={name}")
    events = watcher.getresponse()
    body = {"metadata": {"name": name}, "spec": {"dataSource": source}}
    start = time.perf_counter()
    client.request("POST", collection, json.dumps(body))
    if client.getresponse().status != 201:
        sys.exit(f"the agent refused {name}")
    while (status := json.loads(events.readline())["object"]["status"])["phase"] != "Ready":
        if "tip" in status["summary"]:
            sys.exit(status["summary"]["message"])
    return time.perf_counter() - start


def import_image(name, url, sha256):
    """Returns the import time in seconds and the agent's peak resident memory in MiB."""
    (subject.process() / "clear_refs").write_text("5")
    os.sync()
    source = {"type": "HTTP", "http": {"url": url, "checksum": {"sha256": sha256}}}
    seconds = time_creation(IMAGES, name, source)
    return seconds, subject.resident_mib("VmHWM")


def time_tools(program, url):
    os.sync()
    start = time.perf_counter()
    shell(
        f"curl -fsS --noproxy '*' -o fetched {url}; sha256sum fetched; "
        f"{program} -dc <fetched >unpacked; qemu-img convert -f raw -O qcow2 unpacked converted"
    )
    seconds = time.perf_counter() - start
    shell("rm fetched unpacked converted")
    return seconds


def sha256_of(path):
    return subprocess.check_output(["sha256sum", path], text=True).split()[0]


def compare_imports(server, program, rounds):
    shell(f"{COMPRESSORS[program]} <disk.raw >{program}")
    url, sha256 = f"{server}/{program}", sha256_of(program)

    def time_agent():
        result = import_image("timed", url, sha256)
        dvpnode("delete", "cvi/timed")
        return result

    agent, tools = take_turns(
        rounds, own=time_agent, tools=lambda: time_tools(program, url)
    ).values()
    seconds, peak_mib = [each[0] for each in agent], max(each[1] for each in agent)
    ratio = statistics.median(seconds) / statistics.median(tools)
    print(
        f"{program:<7}{describe(seconds):<26}{describe(tools):<26}{ratio:<7.2f}"
        f"{peak_mib:.1f} MiB   {verdict(ratio <= 1 and peak_mib < MEMORY_TARGET_MIB)}",
        flush=True,
    )


def compare_memory(server):
    shell("for _ in {1..10}; do cat zstd; done >tenfold")
    _, once = import_image("large", f"{server}/zstd", sha256_of("zstd"))
    _, tenfold = import_image("huge", f"{server}/tenfold", sha256_of("tenfold"))
    print(f"\nPeak memory for 1 GiB: {once:.1f} MiB; for 10 GiB: {tenfold:.1f} MiB", end="")
    print(f"; ratio {tenfold / once:.2f}", flush=True)


def compare_root_disks():
    sizes = {"tiny": "32 MiB", "large": "1 GiB", "huge": "10 GiB"}
    samples = {image: [] for image in sizes}
    os.sync()
    for _ in range(DISK_ROUNDS):
        for image in sizes:
            reference = {"kind": "ClusterVirtualImage", "name": image}
            source = {"type": "ObjectRef", "objectRef": reference}
            samples[image].append(time_creation(DISKS, "timed", source))
            dvpnode("delete", "vd/timed")
    print(f"\nA root disk from a cached image: median (range) of {DISK_ROUNDS} rounds\n")
    for image, size in sizes.items():
        ratio = statistics.median(samples[image]) / statistics.median(samples["tiny"])
        print(f"{size:<8}{describe(samples[image]):<22}{ratio:.2f}")


def storage(rounds):
    debian = run(REPO / "scripts/images", "debian").stdout.strip()
    os.chdir(os.environ["DVPNODE_IMPORT_DIR"])
    subprocess.run(["qemu-img", "convert", "-O", "raw", debian, "disk.raw"], check=True)
    print(
        f"Importing a compressed raw image of 1 GiB: median (range) of {rounds} rounds; "
        f"targets 1.00 and {MEMORY_TARGET_MIB} MiB\n\n"
        f"{'':<7}{'dvpnode':<26}{'four tools in turn':<26}{'ratio':<7}agent's peak"
    )
    with serving() as server:
        for program in COMPRESSORS:
            compare_imports(server, program, rounds)
        compare_memory(server)
    compare_root_disks()
