"""A tiny guest on a pair's bridge, with one TCP connection to it and work that can be checked."""

import socket

from support.command import until

USER_DATA = "#!/bin/sh\nload serve\n"
END = b"end of the answer\n"


class LoadedGuest:
    """Its user data must have run `load serve`. The connection is never made anew."""

    def __init__(self, space, name="node", boot=1):
        self.facts = space.report(name, boot)
        self.connection = until(self.connect)
        self.answers = self.connection.makefile("rb")
        self.is_writing = False

    def connect(self):
        try:
            return socket.create_connection((self.facts["address"][0], 7000), timeout=180)
        except ConnectionRefusedError:
            return None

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
        """What it sees now, in the form of `facts`."""
        facts = {}
        for line in self.shell("report").splitlines():
            key, _, value = line.removeprefix("tiny: ").partition("=")
            facts.setdefault(key, []).append(value)
        return facts

    def write(self):
        """Starts the write load, on every disk. Each must have 36 MiB or more."""
        assert self.shell("load write") == ""
        self.is_writing = True
        self.wait_for_a_write()

    def wait_for_a_write(self):
        count = self.shell("load count")
        until(lambda: self.shell("load count") != count)

    def dirty(self, mib):
        assert self.shell(f"load dirty {mib}") == ""
        until(lambda: self.shell("stat -c %s /run/load/dirty") == str(mib << 20))

    def rest(self):
        assert self.shell("load stop; rm -f /run/load/dirty") == ""
        self.is_writing = False

    def checksum(self):
        """Ends the loads, and makes sure that every disk holds all that was written."""
        if self.is_writing:
            self.wait_for_a_write()
        self.rest()
        written, *disks = self.shell("load sums").splitlines()
        assert disks and set(disks) == {written}, (written, disks)
        return written
