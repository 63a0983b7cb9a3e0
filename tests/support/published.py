"""The published manifests of the conformance data."""

import csv
import os
from pathlib import Path

import pytest


def published_manifests():
    """Returns each manifest's path and its row of SOURCES.tsv."""
    if "DVPNODE_CONFORMANCE_DIR" not in os.environ:
        pytest.skip("DVPNODE_CONFORMANCE_DIR is not set")
    directory = Path(os.environ["DVPNODE_CONFORMANCE_DIR"], "manifests")
    rows = list(csv.DictReader((directory / "SOURCES.tsv").open(), delimiter="\t"))
    assert rows
    return [(directory / row["file"], row) for row in rows]
