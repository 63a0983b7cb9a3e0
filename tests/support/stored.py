"""Edits stored objects into forms that an earlier release allowed and the API now rejects."""

import contextlib
import json
import sqlite3


@contextlib.contextmanager
def editing_stored(directory, key):
    """Yields a stored object of a stopped private agent to edit. `key` is KIND/NAMESPACE/NAME."""
    with contextlib.closing(sqlite3.connect(directory / "state/dvpnode.db")) as database, database:
        (body,) = database.execute("SELECT body FROM objects WHERE key = ?", (key,)).fetchone()
        stored = json.loads(body)
        yield stored
        database.execute("UPDATE objects SET body = ? WHERE key = ?", (json.dumps(stored), key))
