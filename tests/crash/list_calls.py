"""list_calls.py LIBRARY HEADER OPTIONS: the calls to libvirt that may change something.

They are read from the compiled code, and a call counts unless its name says that it only looks.
"""

import re
import subprocess
import sys
from pathlib import Path

LOOKS = re.compile(
    r"Get|List|Lookup|Is[A-Z]|Has[A-Z]|Free$|Event|Callback|Addresses|HypervisorCPU|"
    r"^vir(Initialize|SetErrorFunc|TypedParams|Connect(Open|Close|SetKeepAlive))"
)


def main(library: str, header: str, options: str) -> None:
    undefined = subprocess.check_output(["nm", "--undefined-only", library], text=True)
    names = set(re.findall(r" U (vir[A-Z]\w+)", undefined))
    calls = sorted(name for name in names if not LOOKS.search(name)) + ["sysfs_write"]
    Path(header).write_text("".join(f"OUR_CALL({name})\n" for name in calls))
    Path(options).write_text("".join(f"--wrap={name}\n" for name in calls))


if __name__ == "__main__":
    main(*sys.argv[1:])
