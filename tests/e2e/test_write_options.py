"""An option of a write request is honoured or refused, and never ignored."""

import pytest

from support import objects
from support.api import MERGE_PATCH
from support.groups import manifest


@pytest.fixture
def owned(space):
    """Creates secret/owner, and secret/dependent with an owner reference to it."""
    owner = space.call("POST", "secret", objects.secret("owner")).body
    reference = {"apiVersion": "v1", "kind": "Secret", "name": "owner"}
    references = [{**reference, "uid": owner["metadata"]["uid"]}]
    space.apply(objects.with_metadata(objects.secret("dependent"), ownerReferences=references))


REFUSED_DELETIONS = [
    ("?dryRun=", None, "write All"),
    ("?dryRun", None, "write All"),
    ("?dryRun=all", None, "write All"),
    ("?dryrun=All", None, "did you mean dryRun?"),
    ("?dry-run=All", None, "did you mean dryRun?"),
    ("?dryRun=All&dryRun=", None, "given twice"),
    ("?pretty=1;dryRun=All", None, "true or false"),
    ("?pretty=true?dryRun=All", None, "true or false"),
    ("?timeout=5s;dryRun=All", None, "a duration"),
    ("?cascade=orphan", None, "it takes dryRun, propagationPolicy"),
    ("?propagationPolicy=orphan", None, "Orphan"),
    ("?propagationPolicy=Orphan&propagationPolicy=Background", None, "given twice"),
    ("?orphanDependents=yes", None, "true or false"),
    ("?orphanDependents=true&propagationPolicy=Foreground", None, "asks for both"),
    ("?propagationPolicy=Background", {"propagationPolicy": "Orphan"}, "asks for both"),
    ("?uid=a", {"preconditions": {"uid": "b"}}, "asks for both"),
    ("", {"propagation_policy": "Orphan"}, "did you mean propagationPolicy?"),
    ("", {"propagationPolicy": ["Orphan"]}, "must be a string"),
    ("", {"orphanDependents": "true"}, "must be true or false"),
    ("", {"dryRun": "All"}, "must be a list"),
    ("", {"dryRun": [""]}, "use one of All"),
    ("", {"preconditions": {"UID": "a"}}, "did you mean uid?"),
    ("", {"preconditions": "a"}, "must be a map"),
    ("", {"metadata": {"uid": "a"}}, "unknown field"),
    ("", [{"dryRun": ["All"]}], "DeleteOptions object"),
]


def test_deletion_with_invalid_options_is_refused(space, owned):
    for query, body, cause in REFUSED_DELETIONS:
        answer = space.call("DELETE", f"secret/owner{query}", body)
        assert answer.status == 400 and cause in answer.body["message"], (query, body)
    for query in "?uid=other", "?resourceVersion=1":
        assert space.call("DELETE", f"secret/owner{query}").status == 409
    for query, body in ("?dryRun=All&dryRun=All", None), ("?dryRun=All", {"dryRun": []}):
        assert space.call("DELETE", f"secret/owner{query}", body).status == 200
    assert space.names("secret") == ["dependent", "owner"]


@pytest.mark.parametrize(
    "query, body",
    [
        ("?orphanDependents=True&gracePeriodSeconds=0&pretty=true", None),
        ("?orphanDependents=1&timeout=1m0s", {"kind": "DeleteOptions", "apiVersion": "v1"}),
        ("?propagationPolicy=Orphan", {"orphanDependents": True, "dryRun": None}),
    ],
)
def test_request_to_orphan_dependents_is_honoured(space, owned, query, body):
    assert space.call("DELETE", f"secret/owner{query}", body).status == 200
    assert space.names("secret") == ["dependent"]
    assert space.get("secret/dependent")["metadata"].keys().isdisjoint(
        {"ownerReferences", "deletionTimestamp"}
    )


def test_other_writes_refuse_invalid_options(space):
    space.apply(objects.secret("a"), manifest("pool", "absent", 2))
    before = space.get("secret/a")
    writes = [
        ("POST", "secret", objects.secret("b"), "application/json"),
        ("PUT", "secret/a", objects.secret("a", key="b"), "application/json"),
        ("PATCH", "secret/a", {"immutable": True}, MERGE_PATCH),
        ("PUT", "group/pool/scale", {"spec": {"replicas": 0}}, "application/json"),
        ("PATCH", "group/pool/scale", {"spec": {"replicas": 0}}, MERGE_PATCH),
        ("PUT", "vi/absent/upload", "", "application/octet-stream"),
    ]
    for method, label, *body in writes:
        for query in "dryRun=", "dryrun=All", "dryRun=true", "fieldValidation=no", "force=true":
            assert space.call(method, f"{label}?{query}", *body).status == 400, (label, query)
        for query in "fieldManager=a;dryRun=All", "pretty=1?dryRun=All":
            assert space.call(method, f"{label}?{query}", *body).status == 400, (label, query)
    usual = "dryRun=All&fieldManager=kubectl&fieldValidation=Strict&timeout=32s&pretty=true"
    for method, label, *body in writes[:-1]:
        assert space.call(method, f"{label}?{usual}", *body).status in (200, 201)
    assert space.get("secret")["items"] == [before]
    assert space.get("group/pool")["spec"]["replicas"] == 2


def test_missing_replicas_never_mean_zero(space):
    space.apply(manifest("pool", "absent", 2))
    for method, body, content_type in [
        ("PATCH", {"spec": {"replicas": None}}, MERGE_PATCH),
        ("PATCH", {"spec": None}, MERGE_PATCH),
        ("PATCH", {"replicas": 3}, MERGE_PATCH),
        ("PATCH", [{"op": "remove", "path": "/spec/replicas"}], "application/json-patch+json"),
        ("PUT", {**space.get("group/pool/scale"), "spec": {"replicas": None}}, "application/json"),
        ("PUT", {"spec": {}}, "application/json"),
        ("PUT", {"spec": {"Replicas": 3}, "status": {"replicas": 2}}, "application/json"),
        ("PUT", {"metadata": {"UID": "a"}, "spec": {"replicas": 0}}, "application/json"),
    ]:
        assert space.call(method, "group/pool/scale", body, content_type).status == 400, body
    assert space.patch("group/pool", {"spec": {"replicas": None}})["spec"]["replicas"] == 2
    space.apply(manifest("pool", "absent", None))
    assert space.get("group/pool")["spec"]["replicas"] == 2
