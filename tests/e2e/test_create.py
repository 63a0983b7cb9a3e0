import base64
import gzip
import json

import pytest
import yaml

from support import objects
from support.command import run


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    directory = tmp_path_factory.mktemp("keys")
    for kind in "ed25519", "ecdsa", "rsa":
        size = ("-b", "1024") if kind == "rsa" else ()
        comment = 'é: "a" #b \\ {{c}}'
        run("ssh-keygen", "-q", "-t", kind, *size, "-N", "", "-C", comment, "-f", directory / kind)
    return directory


@pytest.fixture
def create(space):
    space.apply(objects.instance_class(space.name, runPolicy="AlwaysOff"))
    return lambda *flags, **options: space.run(
        "create", "instance", "node", "--class", space.name, *flags, **options
    )


def cloud_init(create, *flags, **options):
    return json.loads(create(*flags, "--dry-run", "-ojson", **options).stdout)["spec"]["cloudInit"]


@pytest.mark.slow
def test_created_instance_is_waited_for_and_its_guest_gets_the_key(space, keys):
    space.apply(objects.instance_class(space.name))
    flags = "--class", space.name, "--ssh-key", keys / "ed25519.pub", "--user", "me"
    output = space.run("create", "instance", "node", *flags).stdout
    assert f"ssh me@{space.status('instance/node')['ipAddress']}\n" in output
    assert f"dvpnode console node -n {space.name}\n" in output
    assert yaml.safe_load(space.shell("cat /seed/user-data")) == {
        "user": {"name": "me"},
        "ssh_authorized_keys": [(keys / "ed25519.pub").read_text().strip()],
    }


def test_instance_that_stays_off_is_not_waited_for_or_created_twice(space, create):
    manifest = create("--dry-run", "-oyaml").stdout
    assert space.names("instance") == []
    assert "AlwaysOff" in create().stdout
    assert "already exists" in create(status=1).stderr
    assert space.get("instance/node")["spec"].items() >= yaml.safe_load(manifest)["spec"].items()
    space.run("apply", "-f", "-", input=manifest)


def test_wait_that_times_out_reports_why_and_keeps_the_instance(space):
    space.apply(objects.instance_class(space.name, image="absent"))
    words = "create", "instance", "node", "--class", space.name
    output = space.run(*words, "--timeout=1s", status=1).stderr
    assert "timed out" in output and "dvpnode inspect dvpinstance/node" in output
    assert space.names("instance") == ["node"]


def test_keys_are_read_despite_bom_crlf_comments_options_and_duplicates(create, keys, tmp_path):
    first, second, third = (path.read_text().strip() for path in sorted(keys.glob("*.pub")))
    limited = f'from="10.0.0.0/8",command="echo \\"a b\\"" {second}'
    file = tmp_path / "authorized_keys"
    file.write_bytes(f"\ufeff# ours\r\n\r\n  {first}\r\n{limited}\r\n{first}".encode())
    data = cloud_init(create, "--ssh-key", file, "--ssh-key", "-", input=third)["userData"]
    assert data.startswith("#cloud-config\n")
    assert yaml.safe_load(data) == {"ssh_authorized_keys": [first, limited, third]}


def test_invalid_public_key_is_refused_and_never_printed(space, create, keys, tmp_path):
    public, private = (keys / "rsa.pub").read_text(), (keys / "rsa").read_text()
    for text, cause in (
        (private, "holds a private key"),
        (public + private, "holds a private key"),
        (run("ssh-keygen", "-e", "-f", keys / "rsa.pub").stdout, "ssh-keygen -i"),
        (public + public[:100], "key:2: this is a damaged key"),
        ("hunter2\n", "key:1: this is not an SSH public key"),
        ("# none\n", "holds no key"),
    ):
        (tmp_path / "key").write_text(text)
        output = create("--ssh-key", tmp_path / "key", status=1).stderr
        assert cause in output and "hunter2" not in output and private.split("\n")[2] not in output
    for argument, cause in (
        (tmp_path / "absent", "No such file"),
        ("/dev/zero", "larger than 64 KiB"),
        (public.strip(), "takes a file's name"),
    ):
        assert cause in create("--ssh-key", argument, status=1).stderr
    assert space.names("instance") == []


def test_custom_user_data_is_kept_and_merged_with_the_keys(create, keys, tmp_path):
    own, file = '#cloud-config\r\nruncmd: ["echo é\\t😀"]\r\n', tmp_path / "own"
    with_key = "--user-data", file, "--ssh-key", keys / "ed25519.pub"
    file.write_bytes(f"\ufeff{own}".encode())
    assert cloud_init(create, "--user-data", file) == {"userData": own}
    joined = cloud_init(create, *with_key)["userData"]
    first, second = (part["content"] for part in yaml.safe_load(joined))
    assert joined.startswith("#cloud-config-archive\n") and first == own
    assert yaml.safe_load(second).keys() == {"ssh_authorized_keys", "merge_how"}

    file.write_bytes(gzip.compress(own.encode()))
    packed = cloud_init(create, "--user-data", file)["userDataBase64"]
    assert base64.b64decode(packed) == file.read_bytes()
    assert "cannot be joined" in create(*with_key, status=1).stderr


def test_misspelt_class_is_refused(space, create):
    output = space.run("create", "instance", "node", "--class", f"{space.name}x", status=1).stderr
    assert f"did you mean {space.name}?" in output and space.names("instance") == []


def test_root_may_log_in_if_it_is_the_user(create, keys):
    text = cloud_init(create, "--ssh-key", keys / "ed25519.pub", "--user", "root")["userData"]
    assert yaml.safe_load(text)["disable_root"] is False
