"""Real unprivileged users, with and without the agent's groups."""

import contextlib
import grp
import os

NOBODY = 65534


@contextlib.contextmanager
def acting_as(*group_names):
    """Acts as `nobody` in these groups. A connection opened in the block keeps that identity."""
    own_groups = os.getgroups()
    os.setgroups([grp.getgrnam(name).gr_gid for name in group_names])
    os.setegid(NOBODY)
    os.seteuid(NOBODY)
    try:
        yield
    finally:
        os.seteuid(0)
        os.setegid(0)
        os.setgroups(own_groups)
