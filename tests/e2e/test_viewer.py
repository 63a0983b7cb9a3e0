"""The group dvpnode-view sees no user data and no credentials, by any route."""

import base64
import contextlib
import json
import re

import pytest

from support import groups, objects
from support.api import KINDS, Connection, Watch
from support.command import until
from support.users import acting_as

SECRET = "s3cr3t"
USER_DATA = f"#!/bin/sh\njoin {SECRET}\n"
ENCODED = base64.b64encode(USER_DATA.encode()).decode()
TABLE = "application/json;as=Table;v=v1;g=meta.k8s.io"


def view(path, accept="application/json"):
    with contextlib.closing(Connection()) as connection, acting_as("dvpnode-view"):
        connection.request("GET", path, headers={"Accept": accept})
        response = connection.getresponse()
        return response.status, response.read().decode()


def as_kubectl_applies(document):
    copy = {"kubectl.kubernetes.io/last-applied-configuration": json.dumps(document)}
    return objects.with_metadata(document, annotations={**copy, "note": "plain"})


@pytest.fixture
def secrets(space):
    """Creates objects with a secret in each field that can hold one."""
    documents = [
        objects.instance_class(space.name, **groups.OFF),
        objects.instance("text", space.name, cloudInit={"userData": USER_DATA}),
        objects.instance("encoded", space.name, cloudInit={"userDataBase64": ENCODED}),
        groups.manifest("pool", space.name, template={"cloudInit": {"userData": USER_DATA}}),
        objects.image("query", f"file:///absent/a.img?signature={SECRET}"),
        objects.image("fragment", f"http://127.0.0.1:9/a.img#{SECRET};"),
        objects.image("semicolon", f"file:///absent/a.img;token={SECRET}"),
        objects.image("ampersand", f"file:///absent/a.img&token={SECRET}"),
        *objects.blank_machine("node", provisioning={"type": "UserData", "userData": USER_DATA}),
    ]
    space.apply(*map(as_kubectl_applies, documents))
    space.wait("vm/node", "Running")
    until(lambda: "pool-0" in space.names("vm"))


def test_no_route_shows_a_viewer_a_secret(space, secrets):
    seen = []
    for kind in KINDS.keys() - {"secret"}:
        seen += [view(space.path(kind)), view(space.path(f"{kind}?includeObject=Object"), TABLE)]
        seen += [view(space.path(kind), TABLE)]
        seen += [view(space.path(f"{kind}/{name}")) for name in space.names(kind)]
    assert {status for status, _ in seen} == {200}
    with acting_as("dvpnode-view"):
        watch = Watch(space.path("instance?watch=1&fieldSelector=metadata.name=text"))
    with watch:
        space.run("delete", "instance/text")
        while (event := next(watch))["type"] != "DELETED":
            seen.append((200, json.dumps(event)))
    text = json.dumps(event) + "".join(body for _, body in seen)
    assert SECRET not in text and ENCODED not in text
    assert "plain" in text and "http://127.0.0.1:9/a.img#(hidden)" in text

    template = space.get("instance/pool-0")["metadata"]["annotations"]["dvpnode.io/template"]
    status = space.status("vm/node")
    digests = [template, status["run"]["settings"]["provisioning"]]
    digests += re.findall(r'[dD]igest": "(\w+)"', json.dumps(status))
    assert [digest for digest in digests if digest in text] == []
    assert space.get("vm/node")["spec"]["provisioning"]["userData"] == USER_DATA

    assert view(space.path("vm/node/log"))[0] == 403
    for label in "instance/encoded", "group/pool", "vm/node", "vi/query":
        copy = json.loads(view(space.path(label))[1])
        del copy["metadata"]["resourceVersion"]
        assert space.call("PUT", label, copy).status == 422, label
