"""The agent's API follows Kubernetes' conventions."""

import json
import re

import pytest

from support import objects
from support.api import KINDS, MERGE_PATCH, Connection, call
from support.daemons import restart_agent

JSON_PATCH = "application/json-patch+json"


def test_create_get_update_and_delete(space):
    created = space.call("POST", "secret", objects.secret("a", key="one"))
    assert created.status == 201 and created.body["data"] == {"key": "b25l"}
    assert space.get("secret/a") == created.body
    assert space.call("POST", "secret", objects.secret("a")).body["reason"] == "AlreadyExists"

    updated = space.call("PUT", "secret/a", {**created.body, "stringData": {"key": "two"}}).body
    assert int(updated["metadata"]["resourceVersion"]) > int(
        created.body["metadata"]["resourceVersion"]
    )
    assert updated["metadata"]["uid"] == created.body["metadata"]["uid"]
    stale = space.call("PUT", "secret/a", created.body)
    assert (stale.status, stale.body["reason"]) == (409, "Conflict")
    assert space.call("PUT", "secret/a", updated).body == updated

    assert space.call("DELETE", "secret/a", {"preconditions": {"uid": "other"}}).status == 409
    assert space.call("DELETE", "secret/a").status == 200
    missing = space.call("GET", "secret/a")
    assert (missing.status, missing.body["kind"], missing.body["reason"]) == (
        404,
        "Status",
        "NotFound",
    )


def test_acknowledged_write_survives_a_kill(space):
    created = space.call("POST", "secret", objects.secret("a", key="one")).body
    restart_agent()
    assert space.get("secret/a") == created


def test_agent_sets_defaults_generation_and_status(space):
    sent = objects.instance_class(space.name)
    del sent["spec"]["virtualMachine"]["bootloader"]
    created = space.call("POST", "class", {**sent, "status": {"phase": "Forged"}}).body
    assert created["status"]["phase"] != "Forged"
    vm = created["spec"]["virtualMachine"]
    assert [
        vm["bootloader"],
        vm["runPolicy"],
        vm["liveMigrationPolicy"],
        vm["cpu"]["coreFraction"],
    ] == ["EFI", "AlwaysOnUnlessStoppedManually", "PreferForced", "100%"]

    label = f"class/{space.name}"
    assert space.patch(label, {"metadata": {"labels": {"a": "b"}}})["metadata"]["generation"] == 1
    assert (
        space.patch(label, {"spec": {"rootDisk": {"size": "1Gi"}}})["metadata"]["generation"] == 2
    )
    assert space.wait(label)["status"]["observedGeneration"] == 2
    # An empty list changes the digest of the class, so its groups must be woken.
    assert space.patch(label, {"spec": {"additionalDisks": []}})["metadata"]["generation"] == 3


def test_unchanged_status_is_not_written(space):
    space.launch(runPolicy="AlwaysOff", wait=None)
    space.wait_state("instance/node", "Stopped")
    before = [space.get(kind)["items"] for kind in ("instance", "vm", "vd", "event")]
    restart_agent()
    space.apply(objects.storage_class(space.name))
    space.wait(f"sc/{space.name}")
    assert [space.get(kind)["items"] for kind in ("instance", "vm", "vd", "event")] == before


def test_all_validation_errors_are_reported_at_once_with_their_fields(space):
    invalid = objects.instance_class(space.name, root="0", cores=0, memory="4GB", bootloder="EFI")
    answer = space.call("POST", "class", invalid)
    assert (answer.status, answer.body["reason"]) == (422, "Invalid")
    assert {cause["field"] for cause in answer.body["details"]["causes"]} == {
        "spec.rootDisk.size",
        "spec.virtualMachine.cpu.cores",
        "spec.virtualMachine.memory.size",
        "spec.virtualMachine.bootloder",
    }


def test_field_with_no_effect_gets_a_warning_header(space):
    vm = objects.machine("a", "b", topologySpreadConstraints=[{"maxSkew": 1}])
    answer = space.call("POST", "vm", vm)
    assert answer.status == 201
    assert re.match(r'299 - "spec.topologySpreadConstraints: has no effect', answer.warnings[0])


def test_merge_patch_and_json_patch(space):
    space.apply(objects.secret("a", one="1", two="2"))
    assert set(space.patch("secret/a", {"data": {"one": None}})["data"]) == {"two"}
    steps = [{"op": "move", "from": "/data/two", "path": "/data/three"}]
    assert set(space.call("PATCH", "secret/a", steps, JSON_PATCH).body["data"]) == {"three"}
    assert space.call("PATCH", "secret/a", steps, JSON_PATCH).status == 422
    assert (
        space.call("PATCH", "secret/a", {"metadata": {"resourceVersion": "1"}}, MERGE_PATCH).status
        == 409
    )
    assert space.call("PATCH", "secret/a", {"metadata": {"name": "b"}}, MERGE_PATCH).status == 400
    assert space.call("PATCH", "secret/a", {"type": "other"}, MERGE_PATCH).status == 422
    assert space.call("PATCH", "secret/a", {}, "application/apply-patch+yaml").status == 415
    space.patch("secret/a", {"immutable": True})
    assert space.call("PATCH", "secret/a", {"data": None}, MERGE_PATCH).status == 422


def test_dry_run_changes_nothing(space):
    space.apply(objects.secret("a"))
    before = space.get("secret")["items"]
    assert space.call("POST", "secret?dryRun=All", objects.secret("b")).status == 201
    assert space.call("PATCH", "secret/a?dryRun=All", {"immutable": True}, MERGE_PATCH).body[
        "immutable"
    ]
    assert space.call("DELETE", "secret/a?dryRun=All").status == 200
    assert space.call("DELETE", "secret/a", {"dryRun": ["All"]}).status == 200
    assert space.call("DELETE", "secret/a?dryRun=true").status == 400
    assert space.get("secret")["items"] == before


def test_generated_names_and_selectors(space):
    names = [
        space.call(
            "POST", "secret", {"metadata": {"generateName": "s-", "labels": {"n": number}}}
        ).body["metadata"]["name"]
        for number in "12"
    ]
    assert names[0] != names[1] and re.fullmatch(r"s-\w{5}", names[0])
    assert space.names("secret?labelSelector=n+in+(2,3)") == names[1:]
    assert space.names(f"secret?fieldSelector=metadata.name%3D{names[0]}") == names[:1]
    assert space.call("GET", "secret?labelSelector=n%3D%3D%3D").status == 400
    everywhere = call("GET", "/api/v1/secrets").body
    assert everywhere["kind"] == "SecretList" and len(everywhere["items"]) == 2


def test_vm_class_is_served_in_both_versions():
    path = "/apis/virtualization.deckhouse.io/v1alpha3/virtualmachineclasses/generic"
    generic = call("GET", path).body
    assert generic["apiVersion"].endswith("v1alpha3")
    assert call("PUT", path, generic).body == generic


@pytest.mark.parametrize(
    "body, status",
    [
        ("", 400),
        ("[]", 400),
        ('{"metadata": 1}', 400),
        ('{"kind": "Pod"}', 400),
        ("{}", 422),
        ('{"metadata": {"name": "a", "name": "b"}}', 400),
        (b'{"metadata": {"name": "\xff"}}', 400),
        ('{"metadata": {"name": "a", "namespace": "elsewhere"}}', 400),
        ('{"metadata": {"name": "../a"}}', 422),
        ('{"metadata": {"name": "a\\u0000"}}', 400),
        ('{"metadata": {"generateName": ""}}', 422),
        pytest.param('{"a":' * 65 + "1" + "}" * 65, 400, id="deep"),
        pytest.param(" " * (3 << 20) + "{}", 413, id="large"),
    ],
)
def test_bad_body_gets_a_status(space, body, status):
    answer = space.call("POST", "secret", body)
    assert (answer.status, answer.body["kind"]) == (status, "Status")
    assert space.names("secret") == []


def test_size_limit_counts_chunks_and_is_reported_before_the_body_is_sent(space):
    assert space.call("POST", "secret", iter([b" " * (1 << 20)] * 3 + [b"{}"])).status == 413
    assert (
        space.call("POST", "secret", json.dumps(objects.secret("a")).ljust(3 << 20)).status == 201
    )
    connection = Connection()
    connection.request(
        "POST", space.path("secret"), headers={"Content-Length": 1 << 40, "Expect": "100-continue"}
    )
    assert connection.getresponse().status == 413


def get_as(accept, path):
    connection = Connection()
    connection.request("GET", path, headers={"Accept": accept})
    return json.load(connection.getresponse())


def test_table_is_sent_when_the_accept_header_prefers_it(space):
    table = "application/json;as=Table;v=v1;g=meta.k8s.io"
    stored = space.call("POST", "secret", {**objects.secret("a"), "type": "x\x1b[2J"}).body
    for accept, kind in (
        (f"{table},application/json", "Table"),
        (f"application/vnd.kubernetes.protobuf, {table}", "Table"),
        (f"application/json,{table}", "SecretList"),
        ("application/json;as=Table;v=v1beta1;g=meta.k8s.io,application/json", "SecretList"),
    ):
        assert get_as(accept, space.path("secret"))["kind"] == kind

    def row(query):
        return get_as(table, space.path(f"secret/a?{query}"))["rows"][0]

    assert row("")["cells"][0] == "a" and row("")["cells"][1].isprintable()
    assert row("")["object"]["metadata"] == stored["metadata"] and "type" not in row("")["object"]
    assert row("includeObject=Object")["object"] == stored
    assert "object" not in row("includeObject=None")
    assert get_as(table, space.path("secret?includeObject=All"))["code"] == 400


def test_discovery_and_openapi_describe_the_same_kinds():
    groups = call("GET", "/apis/").body["groups"]
    served = [f"apis/{each['groupVersion']}" for group in groups for each in group["versions"]]
    index = call("GET", "/openapi/v3").body["paths"]
    assert sorted(index) == sorted(["api/v1", *served])
    for prefix, entry in index.items():
        document = call("GET", entry["serverRelativeURL"]).body
        schemas = document["components"]["schemas"]
        references = re.findall(r'"\$ref": "(?:#/components/schemas/)?(.*?)"', json.dumps(document))
        assert set(references) == set(schemas)
        for resource in call("GET", f"/{prefix}").body["resources"]:
            if "/" in resource["name"]:
                assert (resource["name"], resource["kind"]) == ("dvpinstancegroups/scale", "Scale")
                continue
            assert "metadata" in schemas[resource["kind"]]["properties"]
            path = f"/{prefix}/{resource['name']}"
            assert "get" in document["paths"][path]
            assert call("GET", path).body["kind"] == f"{resource['kind']}List"
    for path in "/apis/apps", "/apis/apps/v1", "/apis/v1", "/api/v2", "/openapi/v3/x", "/api/%ff":
        assert call("GET", path).status == 404, path


def assert_described(schema, value, path):
    types = {"object": dict, "array": list, "string": str, "integer": int, "boolean": bool}
    assert type(value) is types[schema["type"]], path
    for each in value if schema["type"] == "array" else ():
        assert_described(schema["items"], each, path)
    for key, each in value.items() if schema["type"] == "object" else ():
        field = schema.get("properties", {}).get(key, schema.get("additionalProperties"))
        assert field or schema.get("x-kubernetes-preserve-unknown-fields"), f"{path}.{key}"
        if field:
            assert_described(field, each, f"{path}.{key}")


def test_objects_have_the_types_that_openapi_gives(space):
    space.launch()
    seen = set()
    for kind, (prefix, _, _) in KINDS.items():
        schemas = call("GET", f"/openapi/v3/{prefix}").body["components"]["schemas"]
        for item in space.get(kind)["items"]:
            assert_described(schemas[item["kind"]], item, kind)
            seen.add(kind)
    assert {"class", "instance", "vm", "vd", "cvi", "host", "event"} <= seen


def test_malformed_paths_reach_no_object(space):
    space.apply(objects.secret("a"))
    for path in (
        "/",
        "/apis",
        "/api/v1/secrets/a",
        "/api/v1/namespaces//secrets",
        "/%ff%fe",
        "/api/v1/" + "x/" * 50,
        space.path("secret/a%00b"),
        space.path("secret/a/log"),
        space.path("secret/a/"),
        "/api/v1/namespaces/%ff/secrets/a",
        "/apis/dvpnode.io/v1alpha1/dvpinstancesets",
    ):
        assert call("DELETE", path).status == 404, path
    assert space.call("DELETE", "secret").status == 405
    assert space.names("secret") == ["a"]
