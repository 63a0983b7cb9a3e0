import pytest

from support.command import dvpnode


@pytest.mark.parametrize(
    "line, advice",
    [
        ("console", "name of a virtual machine"),
        ("console a b", "one virtual machine"),
        ("console a --escape q", "control key"),
        ("console a --escape ^M", "control key"),
        ("console a --linger soon", "seconds"),
        ("create vm a --class b", "dvpnode apply"),
        ("create instance a", "--class"),
        ("create instance A_ --class b", "A_"),
        ("create instance a --class b --user a:b", "login name"),
        ("create instance a --class b --ssh-key - --user-data -", "only one of"),
        ("get vm,vd -w", "one kind at a time"),
        ("get vm --timeout 1s", "go with -w"),
        ("get vm --for vm/a", "get events"),
        ("get events --for a", "KIND/NAME"),
        ("get vm a --field-selector status.phase=Running", "cannot be combined with"),
        ("get vm --field-selector a", "--field-selector"),
    ],
)
def test_usage_error_exits_with_2_and_advice(line, advice):
    result = dvpnode(*line.split(), status=2)
    assert advice in result.stderr and result.stdout == ""
