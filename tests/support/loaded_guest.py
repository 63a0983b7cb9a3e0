"""A tiny guest on a host pair's bridge, with one TCP connection and verifiable workloads."""

import contextlib
import socket

from support.command import until

USER_DATA = "#!/bin/sh\nload serve\n"
STAMP_BLOCK = 10240
SPARE_MIB = 41
END = b"end of the answer\n"


def write_stamps(word, conv="sync"):
    """Returns a guest script that writes a word to every disk."""
    write = f"dd of=$disk bs=4k seek={STAMP_BLOCK} conv={conv} oflag=direct status=none"
    return f"for disk in /dev/sd?; do echo {word} | {write}; done"


def read_stamps():
    read = f"dd if=$disk bs=4k skip={STAMP_BLOCK} count=1 iflag=direct status=none"
    return f"for disk in /dev/sd?; do {read} | tr -d '\\0'; done"


class LoadedGuest:
    """The guest must have USER_DATA. `facts` holds its report from the time of connecting."""

    def __init__(self, space, name="node"):
        self.address = space.report(name)["address"][0]
        self.connect()

    def connect(self):
        """Waits until the guest accepts a connection. Call this again only after a reboot."""

        def attempt():
            with contextlib.suppress(OSError):
                return socket.create_connection((self.address, 7000), timeout=1)

        self.connection = until(attempt, timeout=180)
        self.connection.settimeout(120)
        self.answers = self.connection.makefile("rb")
        self.is_writing = False
        self.facts = self.report()

    def close(self):
        self.answers.close()
        self.connection.close()

    def shell(self, script):
        self.connection.sendall(f"{{ {script}\n}} 2>&1 </dev/null; echo ".encode() + END)
        output = b""
        while not output.endswith(END):
            line = self.answers.readline()
            assert line, "the guest has closed the connection"
            output += line
        return output.removesuffix(END).decode().strip()

    def report(self):
        """Returns the guest's current report, as a list of values for each key."""
        values = {}
        for line in self.shell("report").splitlines():
            key, _, value = line.removeprefix("tiny: ").partition("=")
            values.setdefault(key, []).append(value)
        return values

    def write(self):
        """Starts the write load on every disk. Each disk must have 64 MiB."""
        assert self.shell("load write") == ""
        self.is_writing = True
        self.wait_for_a_write()

    def wait_for_a_write(self):
        count = self.shell("load count")
        until(lambda: self.shell("load count") != count)

    def dirty(self, mib):
        assert self.shell(f"load dirty {mib}") == ""
        until(lambda: self.shell("stat -c %s /run/load/dirty") == str(mib << 20))

    def flood(self):
        """Rewrites the region of `fill` as fast as the guest can."""
        assert self.shell("load flood") == ""

    def rest(self):
        assert self.shell("load stop; rm -f /run/load/dirty") == ""
        self.is_writing = False

    def checksum(self):
        """Stops the loads, and checks that every disk holds all the data that was written."""
        if self.is_writing:
            self.wait_for_a_write()
        self.rest()
        written, *disks = self.shell("load sums").splitlines()
        assert disks and set(disks) == {written}, (written, disks)
        return written

    def stamp(self, word):
        """Writes a word to every disk, outside the region of the write load."""
        assert self.shell(write_stamps(word)) == ""

    def stamps(self):
        return self.shell(read_stamps()).split()

    def fill(self):
        """Writes over 16 MiB to the second disk: QEMU copies that much at once at any bandwidth."""
        data = "cat $(yes /bin/busybox | head -n 20)"
        write = f"dd of=/dev/sdb bs=1M seek={SPARE_MIB} count=22 iflag=fullblock oflag=direct"
        assert "22+0 records out" in self.shell(f"{data} 2>/dev/null | {write}")

    def discard(self):
        """Undoes `fill` or `flood`."""
        assert self.shell(f"blkdiscard -o {SPARE_MIB << 20} /dev/sdb") == ""
