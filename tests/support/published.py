"""The published manifests of the conformance data."""

import csv
import os
from pathlib import Path

import pytest


def published_manifests():
    """Each one's path, and its row of SOURCES.tsv."""
    if "DVPNODE_CONFORMANCE_DIR" not in os.environ:
        pytest.skip("DVPNODE_CONFORMANCE_DIR is not set")
    folder = Path(os.environ["DVPNODE_CONFORMANCE_DIR"], "manifests")
    rows = list(csv.DictReader((folder / "SOURCES.tsv").open(), delimiter="\t"))
    assert rows
    return [(folder / row["file"], row) for row in rows]
