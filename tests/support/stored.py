"""Objects as an earlier release may have stored them, and as the API no longer takes them."""

import contextlib
import json
import sqlite3


@contextlib.contextmanager
def editing_stored(folder, key):
    """For a private agent that is down. `key` is KIND/NAMESPACE/NAME."""
    with contextlib.closing(sqlite3.connect(folder / "state/dvpnode.db")) as database, database:
        (body,) = database.execute("SELECT body FROM objects WHERE key = ?", (key,)).fetchone()
        stored = json.loads(body)
        yield stored
        database.execute("UPDATE objects SET body = ? WHERE key = ?", (json.dumps(stored), key))
