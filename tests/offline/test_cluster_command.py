"""`dvpnode cluster` without a cluster: its flags, and how it reads a kubeconfig."""

import json
import os

import pytest
import yaml

from support.command import dvpnode

SERVER = "https://127.0.0.1:1"
REACHED = f"no answer from the cluster at {SERVER}: Connection refused"


def config(cluster=(), user=(), **fields):
    return {
        "current-context": "1",
        "contexts": [{"name": "1", "context": {"cluster": "a", "user": "no"}}],
        "clusters": [{"name": "a", "cluster": {"server": SERVER + "/", **dict(cluster)}}],
        "users": [{"name": "no", "user": {"token": "SECRET", **dict(user)}}],
        **fields,
    }


def error_for(tmp_path, text):
    path = tmp_path / "kubeconfig"
    path.write_bytes(text.encode())
    error = dvpnode("cluster", "fence", "a", "--kubeconfig", path, status=1).stderr
    assert "SECRET" not in error
    return error


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(config(), indent="\t"),
        "\ufeff" + yaml.safe_dump(config()).replace("\n", "\r\n"),
        f"# mine\n---\n---\n{yaml.safe_dump(config())}---\n".replace("'", ""),
        yaml.safe_dump(config({"certificate-authority": None}, {"exec": None})),
    ],
)
def test_a_kubeconfig_is_read_however_it_was_saved(tmp_path, text):
    assert REACHED in error_for(tmp_path, text)


@pytest.mark.parametrize(
    "document, words",
    [
        (None, "current-context: is required"),
        ([1], "current-context: is required"),
        (config(users="none"), 'users: there is none named "no"'),
        (config(**{"current-context": "2"}), 'contexts: there is none named "2"'),
        (config({"server": "http://127.0.0.1:1"}), "cluster.server: must be a URL"),
        (config({"server": ["a"]}), "cluster.server: must be a URL"),
        (config({"tls-server-name": "a"}), "cluster.tls-server-name"),
        (config({"certificate-authority": "ca.crt"}), "certificate-authority: cannot read"),
        (config(user={"exec": {"command": "a"}}), "user.exec: dvpnode does not support this"),
        (config(user={"client-key-data": "SECRET"}), "client-key-data: is not PEM"),
    ],
)
def test_invalid_kubeconfig_is_reported_with_the_field(tmp_path, document, words):
    assert f"kubeconfig: {words}" in error_for(tmp_path, yaml.safe_dump(document))


@pytest.mark.parametrize(
    "line, words",
    [
        ("cluster", "it takes: manifests"),
        ("cluster join", "needs --kubeconfig"),
        ("cluster join --heartbeat 0", "from 1 to 30"),
        ("cluster join --yes", "is for fence"),
        ("cluster fence a/b", "the name of a host"),
        ("cluster fence a --no-lead", "are for join"),
        ("cluster manifests --secrets-in A", "--secrets-in"),
        ("cluster manifests --deckhouse-crds=maybe", "true or false"),
        ("drain --kubeconfig a --to b", "cannot be combined with"),
    ],
)
def test_usage_error_exits_with_2_and_advice(line, words):
    assert words in dvpnode(*line.split(), status=2).stderr


def test_manifests_need_no_cluster_and_grant_no_access_to_secrets(tmp_path):
    environment = {**os.environ, "HOME": str(tmp_path), "KUBECONFIG": ""}
    result = dvpnode("cluster", "manifests", env=environment)
    assert "give --kubeconfig" in result.stderr
    roles = {
        each["roleRef"]["name"] for each in yaml.safe_load_all(result.stdout) if "roleRef" in each
    }
    assert roles == {"dvpnode-host", "dvpnode-leader"}
