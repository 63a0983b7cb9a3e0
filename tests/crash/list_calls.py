"""list_calls.py LIBRARY HEADER OPTIONS: lists the libvirt calls that may change state.

The calls are read from the compiled code. A call is listed unless its name marks it as read-only.
"""

import re
import subprocess
import sys
from pathlib import Path

READ_ONLY = re.compile(
    r"Get|List|Lookup|Is[A-Z]|Has[A-Z]|Free$|Event|Callback|Addresses|HypervisorCPU|"
    r"^vir(Initialize|SetErrorFunc|TypedParams|Connect(Open|Close|SetKeepAlive))"
)


def main(library: str, header: str, options: str) -> None:
    undefined = subprocess.check_output(["nm", "--undefined-only", library], text=True)
    names = set(re.findall(r" U (vir[A-Z]\w+)", undefined))
    calls = sorted(name for name in names if not READ_ONLY.search(name)) + ["sysfs_write"]
    Path(header).write_text("".join(f"OUR_CALL({name})\n" for name in calls))
    Path(options).write_text("".join(f"--wrap={name}\n" for name in calls))


if __name__ == "__main__":
    main(*sys.argv[1:])
