import base64
import json

from support import objects
from support.mock_registry import container
from support.registry import PASSWORD, USER, layer, running_registry
from support.storage import content, convert, failure_of, guest_view


def pull_secret(host, password):
    auth = base64.b64encode(f"{USER}:{password}".encode()).decode()
    config = json.dumps({"auths": {f"https://{host}/v1/": {"auth": auth}}})
    return objects.secret("login", **{".dockerconfigjson": config})


def test_container_disk_is_pulled_with_a_token(space, tmp_path, agent_log):
    with running_registry(tmp_path) as registry:
        layers = [
            layer({"disk/os.qcow2": content(1)}),
            layer({"./disk/os.qcow2": convert(tmp_path, "qcow2")}),
            layer({"boot/initrd.img": content(2)}),
        ]
        registry.push_index(
            "12",
            arm64=registry.push("arm", layer({"disk/os": content(3)})),
            amd64=registry.push("amd", *layers),
        )
        image, trust = f"{registry.image}:12", {"caBundle": registry.ca_bundle}

        space.apply(container("untrusted", image), container("anonymous", image, **trust))
        assert "caBundle" in failure_of(space, "untrusted")
        assert "401" in failure_of(space, "anonymous")

        space.apply(container("os", image, imagePullSecret={"name": "login"}, **trust))
        space.wait_state("vi/os", "SecretNotFound")
        space.apply(pull_secret("other.example", PASSWORD))
        assert f"no login for {registry.host}" in failure_of(space)
        space.apply(pull_secret(registry.host, "wrong"))
        space.wait_message("vi/os", "401")
        space.apply(pull_secret(registry.host, PASSWORD))
        space.wait("vi/os")
    assert guest_view(space, "vi/os", tmp_path) == content()
    shown = agent_log() + str(space.get("event")) + str(space.get("vi"))
    assert PASSWORD not in shown and registry.token not in shown


def test_pull_from_an_http_registry_on_loopback_works_and_reports_errors(space, tmp_path):
    with running_registry(tmp_path, secure=False) as registry:
        pinned = registry.push("latest", layer({"disk/os": content()}))["digest"]
        registry.push("app", layer({"bin/app": b"program"}), layer({}))
        registry.push_index("arm", arm64=registry.push("other", layer({"disk/os": content(3)})))
        swapped = layer({"disk/os": content(1)}, bytes)
        registry.push("swapped", swapped)
        registry.blob_file(swapped).write_bytes(layer({"disk/os": content(2)}, bytes))

        for name, version in ("latest", ""), ("pinned", f":app@{pinned}"):
            space.apply(container(name, registry.image + version))
            space.wait(f"vi/{name}")
            assert guest_view(space, f"vi/{name}", tmp_path) == content()
        for tag, cause in {
            "app": "not a containerDisk",
            "arm": "linux/amd64",
            "swapped": "sha256",
            "missing": "404",
        }.items():
            space.apply(container(tag, f"{registry.image}:{tag}"))
            assert cause in failure_of(space, tag)
