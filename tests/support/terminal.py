"""Runs dvpnode in the background, on its own terminal or with its output in files."""

import fcntl
import os
import re
import struct
import subprocess
import tempfile
import termios

from support.command import until

ESCAPE_SEQUENCE = r"\x1b(\[[0-?]*[@-~]|[78])"


class Running:
    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def expect(self, part, count=1):
        def seen():
            ended = self.process.poll() is not None
            shown = self.shown()
            assert shown.count(part) >= count or not ended, shown
            return shown.count(part) >= count

        until(seen, timeout=180)

    def end(self):
        until(lambda: self.shown() is not None and self.process.poll() is not None)
        return self.process.returncode


class Background(Running):
    def __init__(self, space, *words, **options):
        self.files = [tempfile.TemporaryFile("ab+") for _ in range(2)]
        self.process = subprocess.Popen(
            ["dvpnode", *words, "-n", space.name],
            stdout=self.files[0],
            stderr=self.files[1],
            **{"stdin": subprocess.DEVNULL, **options},
        )

    def read(self, index):
        fd = self.files[index].fileno()
        return os.pread(fd, os.fstat(fd).st_size, 0).decode(errors="replace")

    def output(self):
        return self.read(0)

    def shown(self):
        return self.read(0) + self.read(1)


class Terminal(Running):
    def __init__(self, space, *words, columns=80, stdin=None, wrapper=(), **variables):
        self.master, self.slave = os.openpty()
        os.set_blocking(self.master, False)
        fcntl.ioctl(self.slave, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
        self.initial_modes = termios.tcgetattr(self.slave)
        self.received = b""
        self.process = subprocess.Popen(
            [*wrapper, "dvpnode", *words, "-n", space.name],
            stdin=self.slave if stdin is None else stdin,
            stdout=self.slave,
            stderr=self.slave,
            env={**os.environ, "TERM": "xterm", "NO_COLOR": "", **variables},
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(1, termios.TIOCSCTTY, 0),
        )

    def __exit__(self, *_):
        super().__exit__()
        os.close(self.master)
        os.close(self.slave)

    def type(self, keys):
        os.write(self.master, keys.encode())

    def shown(self):
        try:
            while True:
                self.received += os.read(self.master, 65536)
        except BlockingIOError:
            return self.received.decode(errors="replace")

    def lines(self):
        return re.sub(ESCAPE_SEQUENCE, "", self.shown()).splitlines()

    def is_restored(self):
        return termios.tcgetattr(self.slave) == self.initial_modes
