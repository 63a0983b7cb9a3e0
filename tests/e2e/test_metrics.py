import contextlib
import http.client
import os
import re
import shutil
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from support import hosts, objects
from support.api import Connection, call
from support.command import REPO, dvpnode, run, until
from support.daemons import down, frozen, kill_qemu_and_see_it_restarted, pid_of, private_agent
from support.space import Space

PORT = 9466
LISTENING = f"[network]\nbridge=absent\n[metrics]\nlisten=127.0.0.1:{PORT}\n"
MIB = 1 << 20


class Page:
    def __init__(self, text):
        self.text = text
        self.families = set(re.findall(r"^# TYPE (\w+)", text, re.M))
        lines = re.findall(r"^(\w+)(\{.*\})? (\S+)$", text, re.M)
        assert len({line[:2] for line in lines}) == len(lines), "a series is there twice"
        self.samples = [
            (
                name.removeprefix("dvpnode_"),
                dict(re.findall(r'(\w+)="(.*?)"', labels)),
                float(value),
            )
            for name, labels, value in lines
        ]

    def select(self, family, **wanted):
        return [s[1:] for s in self.samples if s[0] == family and wanted.items() <= s[1].items()]

    def value(self, family, **wanted):
        found = self.select(family, **wanted)
        assert len(found) <= 1
        return found[0][1] if found else None

    def checked(self):
        run("promtool", "check", "metrics", input=self.text)
        return self


def tcp(host="127.0.0.1"):
    return http.client.HTTPConnection(host, PORT, timeout=60)


def ask(connection, method="GET", path="/metrics"):
    with contextlib.closing(connection):
        connection.request(method, path)
        response = connection.getresponse()
        return response.status, response.headers["Content-Type"], response.read().decode()


def scrape(connection=None):
    status, content_type, text = ask(connection or Connection())
    assert (status, content_type) == (200, "text/plain; version=0.0.4; charset=utf-8")
    return Page(text)


def scrape_until(condition):
    return until(lambda: condition(page := scrape()) and page, interval=0.2)


def test_vm_metrics_show_status_and_usage_and_disappear_on_deletion(space):
    own = {"namespace": space.name, "name": "node"}
    space.apply(objects.disk("extra", "16Mi"), objects.attachment("extra", "node", "extra"))
    vm = space.start_blank(cpu={"cores": 2, "coreFraction": "25%"}, memory={"size": "256Mi"})
    space.wait("vmbda/extra", "Attached")
    # The firmware reads the first disk's boot sector.
    page = scrape_until(
        lambda page: page.value("vm_disk_read_bytes_total", disk="node", **own)
        and page.value("vm_disk_written_bytes_total", disk="extra", **own) == 0
    ).checked()
    assert page.value("vm_info", ip=vm["status"]["ipAddress"], uid=vm["metadata"]["uid"], **own)
    assert [labels["phase"] for labels, on in page.select("vm_phase", **own) if on] == ["Running"]
    assert page.value("vm_state", state="WaitingForAddress", **own) == 1
    for family, expected in (
        ("vm_ready", 0),
        ("vm_restart_required", 0),
        ("vm_cpu_cores", 2),
        ("vm_cpu_guaranteed_cores", 0.5),
        ("vm_memory_bytes", 256 * MIB),
        ("vm_network_transmit_bytes_total", 0),
    ):
        assert page.value(family, **own) == expected, family
    age = time.time() - page.value("vm_start_time_seconds", **own)
    assert 0 < page.value("vm_cpu_seconds_total", **own) < (age + 1) * os.cpu_count()
    assert 8 * MIB < page.value("vm_memory_resident_bytes", **own) < 2048 * MIB
    assert page.value("disk_capacity_bytes", namespace=space.name, disk="extra") == 16 * MIB
    assert page.value("host_allocated", resource="cpu") == 0.5
    assert page.value("objects", kind="VirtualMachine", phase="Running") == 1
    assert page.value("network_addresses_held") == 1 and page.value("network_addresses") == 4093
    size = shutil.disk_usage(space.status("sc/local")["path"]).total
    assert 0 < page.value("storage_free_bytes", storage_class="local") < size
    assert page.value("storage_size_bytes", storage_class="local") == size

    kill_qemu_and_see_it_restarted(space)
    space.edit(bootloader="EFI")
    page = scrape_until(lambda page: page.value("vm_restart_required", **own))
    assert page.value("vm_last_stop_time_seconds", reason="Crashed", **own) >= time.time() - 600
    space.run("stop", "node")
    page = scrape()
    assert page.value("vm_phase", phase="Stopped", **own) == 1
    assert page.value("vm_cpu_seconds_total", **own) is None
    space.clear()
    assert space.name not in scrape().text


def test_group_shows_its_counts_and_its_phase(space):
    own = {"namespace": space.name, "name": "pool"}
    spec = {"replicas": 2, "template": {"spec": {"instanceClassName": space.name}}}
    space.apply(
        objects.instance_class(space.name, runPolicy="AlwaysOff"),
        objects.make("dvpnode.io/v1alpha1", "DVPInstanceGroup", "pool", spec=spec),
    )
    space.wait("group/pool", "Complete")
    page = scrape().checked()
    counts = {"": 2, "_wanted": 2, "_updated": 2, "_ready": 0, "_waiting": 0}
    assert {end: page.value(f"group_instances{end}", **own) for end in counts} == counts
    assert [labels["phase"] for labels, on in page.select("group_phase", **own) if on] == ["Ready"]
    assert page.value("group_phase", phase="Halted", **own) == 0
    assert page.value("group_state", state="Ready", **own) == 1
    space.clear()
    assert not scrape().select("group_phase", **own)


def test_requests_are_counted_under_known_methods_only(space):
    before = scrape()
    space.call("DELETE", "vm/absent")
    call("BREW", space.path("vm"))
    space.apply(objects.disk("a"))
    space.wait("vd/a")
    after = scrape()

    def growth(family, **labels):
        return after.value(family, **labels) - (before.value(family, **labels) or 0)

    assert growth("api_requests_total", method="DELETE", code="404") == 1
    assert growth("api_requests_total", method="other", code="405") == 1
    total = sum(value for _, value in after.select("api_requests_total"))
    assert after.value("api_request_duration_seconds_count") == total
    assert growth("reconciles_total") > 0 and growth("jobs_total", result="success") > 0
    scrape_until(lambda page: page.value("jobs_running") == 0)


def test_gpu_metrics_show_claims_and_all_metric_names_are_documented(tmp_path, monkeypatch):
    host, space = hosts.cards(4, node=0, driver="vfio-pci"), Space("gpus")
    gpus = list(hosts.inspect_on(host, tmp_path))
    with private_agent(tmp_path, monkeypatch, LISTENING, hosts.replaying(host, tmp_path)):
        quarantine = {"address": gpus[3], "reason": "fan"}
        space.apply(
            objects.gpu_class("any"),
            objects.make("dvpnode.io/v1alpha1", "GPUQuarantine", "broken", spec=quarantine),
        )
        spec = {"runPolicy": "AlwaysOff", "bootloader": "EFI", "gpus": objects.gpus("any", "any")}
        space.start_blank("first", wait=None, **spec)
        held = [g["address"] for g in until(lambda: space.status("vm/first").get("gpus"))]
        space.start_blank("second", wait=None, **spec)
        space.wait_state("vm/second", "WaitingForGPUs")
        page = scrape(tcp()).checked()

    claims = page.select("gpu_claim", role="gpu")
    assert [(c["address"], c["name"], c["gpu_class"]) for c, _ in claims] == [
        (address, "first", "any") for address in held
    ]
    states = {labels["address"]: labels["state"] for labels, _ in page.select("gpu_state")}
    assert states == {
        **dict.fromkeys(gpus, "Free"),
        **dict.fromkeys(held, "Held"),
        gpus[3]: "SetAside",
    }
    assert page.value("gpu_info", address=gpus[0], numa_node="0", driver="vfio-pci") == 1
    assert page.value("gpu_quarantine", address=gpus[3], quarantine="broken") == 1
    assert page.value("gpu_class_devices") == 4 and page.value("gpu_class_devices_free") == 1
    assert page.value("vm_gpus_requested", name="second") == 2
    assert [value for _, value in page.select("vm_gpus_claimed")] == [2, 0]

    def names_in(path):
        return set(re.findall(r"\b(?:dvpnode|process)_\w+", (REPO / path).read_text()))

    families = page.families | scrape().families
    assert names_in("docs/metrics.md") == families
    assert names_in("monitoring/alerts.yaml") <= families


def test_port_serves_only_metrics_and_survives_many_connections(tmp_path, monkeypatch, capfd):
    with private_agent(tmp_path, monkeypatch, LISTENING) as agent:
        for method, path, status in (
            ("GET", "/api/v1/secrets", 404),
            ("GET", "/metrics/../version", 404),
            ("POST", "/metrics", 405),
        ):
            assert ask(tcp(), method, path)[::2] == (status, "this port serves only GET /metrics\n")
        connections = [socket.create_connection(("127.0.0.1", PORT)) for _ in range(32)]
        until(lambda: run("ss", "-Hltn", f"sport = :{PORT}").stdout.split()[1] == "0")
        assert scrape().value("process_open_fds") > len(connections)
        # The agent sees all the connections close in one iteration of its main loop.
        with frozen(agent.pid):
            for connection in connections:
                connection.close()
        scrape()
        with ThreadPoolExecutor(40) as pool:
            assert all(
                page.value("build_info") for page in pool.map(scrape, (tcp() for _ in range(40)))
            )

    with socket.create_server(("127.0.0.1", PORT)), private_agent(tmp_path, monkeypatch, LISTENING):
        assert scrape().value("build_info") == 1
    assert f"cannot listen on 127.0.0.1:{PORT}: Address already" in capfd.readouterr().err
    with private_agent(tmp_path, monkeypatch, LISTENING.replace("127.0.0.1", "[::1]")):
        assert scrape(tcp("::1")).value("build_info") == 1


@pytest.mark.parametrize(
    "text",
    [
        "9466",
        ":9466",
        "localhost:9466",
        "127.0.0.1",
        "127.0.0.1:0",
        "127.0.0.1:65536",
        "127.1:80",
        "::1:80",
    ],
)
def test_invalid_listen_address_is_refused_with_its_line_number(text, tmp_path):
    config = tmp_path / "dvpnode.conf"
    config.write_text(f"[metrics]\nlisten={text}\n")
    error = dvpnode("serve", "--check", "--config", config, status=1).stderr
    assert f'{config}:2: [metrics] listen: "{text}" is not an IP address and a port' in error


def test_scrape_is_answered_while_libvirtd_hangs_or_is_down():
    def collected(page):
        return page.value("collector_success", collector="domains")

    with frozen(pid_of("DVPNODE_LIBVIRTD_PIDFILE")):
        page = scrape_until(lambda page: not collected(page))
        assert page.value("collector_success", collector="storage") == 1
    scrape_until(collected)
    with down("DVPNODE_LIBVIRTD_PIDFILE"):
        scrape_until(lambda page: not collected(page) and not page.value("libvirt_up"))
    scrape_until(lambda page: collected(page) and page.value("libvirt_up"))
