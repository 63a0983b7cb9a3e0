"""Interactive shells on a terminal, with dvpnode's completion loaded."""

import contextlib
import os
import pty
import re
import select
import subprocess

from support.command import REPO

# Each binds Ctrl-T to print the line that is being edited, and to clear it.
STARTUP = {
    "bash": r"""
        . /usr/share/bash-completion/bash_completion
        show() { printf '<<%s>>' "$READLINE_LINE"; READLINE_LINE=; }
        bind -x '"\C-t": show'
    """,
    "zsh": r"""
        fpath=(~/completions $fpath)
        autoload compinit && compinit -u -D
        show() { printf '<<%s>>' "$BUFFER"; BUFFER=; }
        zle -N show && bindkey -e && bindkey '^T' show
    """,
}
PROMPT = "ready: "


class Shell:
    def __init__(self, terminal):
        self.terminal = terminal
        self.screen = ""

    def read_until(self, pattern):
        self.screen = ""
        while not (found := re.search(pattern, self.screen)):
            assert select.select([self.terminal], [], [], 90)[0], self.screen
            self.screen += os.read(self.terminal, 65536).decode(errors="replace")
        return found

    def type(self, keys):
        """Types the keys and returns the resulting command line. `screen` then holds the output."""
        os.write(self.terminal, keys.encode() + b"\x14")
        return self.read_until(r"<<(.*)>>")[1]


@contextlib.contextmanager
def interactive(name, home):
    (home / "completions").mkdir()
    (home / "completions/dvpnode").symlink_to(REPO / "completion/dvpnode.bash")
    (home / "completions/_dvpnode").symlink_to(REPO / "completion/dvpnode.zsh")
    (home / f".{name}rc").write_text(f"{STARTUP[name]}\nPS1='{PROMPT}'\n")
    settings = {"HOME": home, "ZDOTDIR": home, "BASH_COMPLETION_USER_DIR": home, "TERM": "xterm"}
    terminal, inside = pty.openpty()
    with subprocess.Popen(
        ["setsid", "--ctty", name, "-i"],
        stdin=inside,
        stdout=inside,
        stderr=inside,
        cwd=home,
        env={**os.environ, **settings},
    ) as process:
        os.close(inside)
        try:
            shell = Shell(terminal)
            shell.read_until(PROMPT)
            yield shell
        finally:
            process.kill()
            os.close(terminal)
