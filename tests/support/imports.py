"""Archives for import tests, and checks on many imports at once."""

import io
import re
import tarfile

from support.command import until
from support.storage import guest_view, import_bytes


def symlink(target):
    return {"type": tarfile.SYMTYPE, "linkname": target}


def hard_link(target):
    return {"type": tarfile.LNKTYPE, "linkname": target}


DIRECTORY = {"type": tarfile.DIRTYPE}


def tar(*entries):
    """Each entry pairs a name with bytes, a link or DIRECTORY. Names may repeat."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w", format=tarfile.GNU_FORMAT) as archive:
        for name, value in entries:
            entry, is_file = tarfile.TarInfo(name), isinstance(value, bytes)
            for field, setting in ({"size": len(value)} if is_file else value).items():
                setattr(entry, field, setting)
            archive.addfile(entry, io.BytesIO(value) if is_file else None)
    return buffer.getvalue()


def check_outcomes(space, directory, expected):
    """`expected` maps each image name to the disk's bytes, or to a pattern for its error."""
    wrong = {}
    for name, outcome in expected.items():
        label = f"vi/{name}"
        until(lambda: space.status(label).get("phase") in ("Ready", "Failed"))
        status = space.status(label)
        phase, message = status["phase"], status["summary"]["message"]
        if isinstance(outcome, bytes):
            is_expected = phase == "Ready" and guest_view(space, label, directory) == outcome
        else:
            is_expected = phase == "Failed" and re.search(outcome, message)
        if not is_expected:
            wrong[name] = f"{phase}: {message}"
    assert not wrong, "\n".join(f"{name}: {found}" for name, found in wrong.items())


def check_files(space, imports, directory, cases):
    """`cases` maps each image name to the bytes to import and the expected outcome."""
    for name, (data, _) in cases.items():
        import_bytes(space, imports, data, name)
    check_outcomes(space, directory, {name: outcome for name, (_, outcome) in cases.items()})
