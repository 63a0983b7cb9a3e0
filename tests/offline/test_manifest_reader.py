import json
import re

import pytest
import yaml

from support import objects
from support.command import dvpnode

CLASS = objects.instance_class("worker", cores=4, additionalAnnotations={"note": "é😀\\ud83d"})
INSTANCE = objects.instance("node", "worker")
CLEAN = yaml.safe_dump_all([CLASS, INSTANCE], allow_unicode=True)
LIST = {"apiVersion": "v1", "kind": "List", "items": [CLASS, INSTANCE]}
BOM = "\ufeff"


def render(content, **options):
    data = content if isinstance(content, bytes) else content.encode()
    return dvpnode("render", "-f", "-", input=data, text=False, **options)


@pytest.mark.parametrize(
    "content",
    [
        pytest.param(CLEAN.replace("\n", "\r\n"), id="crlf"),
        pytest.param(BOM + CLEAN, id="bom"),
        pytest.param(BOM + CLEAN.replace("---\n", f"---\n{BOM}"), id="joined-with-boms"),
        pytest.param(CLEAN.encode("utf-16"), id="utf-16"),
        pytest.param("# About\n" + CLEAN.replace("\n", "  # why\n"), id="comments"),
        pytest.param("---\n---\n# nothing\n---\n" + CLEAN + "...\n---\n", id="empty-documents"),
        pytest.param(CLEAN.replace("cores: 4", "cores: '4'"), id="quoted-number"),
        pytest.param(CLEAN.replace("cores: 4", "cores: 4.0"), id="number-with-point"),
        pytest.param(CLEAN.rstrip(), id="no-last-newline"),
        pytest.param(yaml.safe_dump(LIST), id="list"),
        pytest.param(json.dumps(LIST, indent="\t"), id="json-with-tabs"),
        pytest.param(
            BOM + json.dumps(LIST, indent=2).replace("\n", "\r\n"), id="json-from-windows"
        ),
        pytest.param(json.dumps(CLASS) + json.dumps(INSTANCE, separators=",:"), id="json-stream"),
    ],
)
def test_file_reads_the_same_however_it_was_saved(content):
    assert render(content).stdout == render(CLEAN).stdout


def test_only_manifests_are_read_from_a_directory(tmp_path):
    (tmp_path / "class.yml").write_text(yaml.safe_dump(CLASS))
    (tmp_path / "instance.json").write_text(json.dumps(INSTANCE))
    (tmp_path / "README.md").write_text("# Not: a: manifest")
    assert (
        dvpnode("validate", "-f", tmp_path).stdout
        == "dvpinstanceclass/worker is valid\ndvpinstance/node is valid\n"
    )


@pytest.mark.parametrize("kind", ["NodeGroup", "GCPInstanceClass"])
def test_foreign_kind_is_skipped_with_a_warning(kind):
    result = render(f"apiVersion: deckhouse.io/v1\nkind: {kind}\n---\n{CLEAN}")
    assert f'<stdin>:2: warning: skipping the kind "{kind}"'.encode() in result.stderr
    assert result.stdout == render(CLEAN).stdout


def billion_laughs():
    return "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))


def deep_by_aliases():
    return "a0: &a0 []\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(100))


@pytest.mark.parametrize(
    "content, cause",
    [
        pytest.param("", "holds no objects", id="empty"),
        pytest.param(
            "kind: A\nspec: 1\nkind: B\n",
            ':3: duplicate key "kind", first on line 1',
            id="duplicate",
        ),
        pytest.param('{"kind": "A",\n"kind": "B"}', ":2: duplicate key", id="duplicate-in-json"),
        pytest.param("a:\n\tb: 1\n", ":2: .*indent with spaces", id="tab"),
        pytest.param(b"a: b\nc: caf\xe9\n", ":2: not UTF-8", id="latin-1"),
        pytest.param(f"```yaml\n{CLEAN}```\n", "Markdown fence", id="fence"),
        pytest.param(CLEAN.replace(": ", ":\xa0", 1), "no-break spaces", id="no-break-space"),
        pytest.param('{\n// Why\n"a": 1, "b": 2}', "must begin with #", id="slashes"),
        pytest.param("kind: list\nitems: []\n", "did you mean List", id="misspelt-list"),
        pytest.param("- kind: Secret\n", "put --- between objects", id="bare-list"),
        pytest.param("metadata: {}\n", "kind: is required", id="no-kind"),
        pytest.param("name: {{ name }}\n", "template", id="template"),
        pytest.param('kind: "Secret\\0"\n', "NUL", id="nul"),
        pytest.param("a: !vault abc\n", "the tag !vault", id="tag"),
        pytest.param("a: &a [*a]\n", "no anchor before it", id="cycle"),
        pytest.param(billion_laughs(), "aliases expand", id="laughs"),
        pytest.param(deep_by_aliases(), "deeper than 64", id="deep-by-aliases"),
        pytest.param("[" * 1_000_000, "deeper than 64", id="deep"),
        pytest.param(CLEAN + "#" * (3 << 20), "larger than 3 MiB", id="large"),
    ],
)
def test_bad_file_is_refused_with_the_cause(content, cause):
    assert re.search(cause, render(content, status=1).stderr.decode())


def test_endless_and_missing_files_are_refused():
    assert "larger than 3 MiB" in dvpnode("validate", "-f", "/dev/zero", status=1).stderr
    assert "No such file" in dvpnode("validate", "-f", "/nonexistent.yaml", status=1).stderr


def test_text_from_a_file_cannot_control_the_terminal():
    hostile = objects.instance_class("a\x1b[2J", **{"\x1b]0;x\x07": 1})
    error = dvpnode("validate", documents=[hostile, {"kind": "\x9b2J"}], status=1).stderr
    assert len(error.splitlines()) == 3 and error.replace("\n", "").isprintable()
