"""The annotations of dvpnode.io are validated like fields."""

import pytest

from support import groups, objects
from support.command import dvpnode

INSTANCE, DISK = objects.instance("a", "b"), objects.disk("a")
CLASS, VM = objects.instance_class("a"), objects.machine("a", "b")
HOST = objects.make("dvpnode.io/v1alpha1", "Host", "a")


def annotated(document, key, value):
    return objects.with_metadata(document, annotations={key: value})


def class_with(key, value):
    return objects.instance_class("a", additionalAnnotations={key: value})


def group_with(key, value):
    document = groups.manifest("a", "b")
    document["spec"]["template"]["metadata"] = {"annotations": {key: value}}
    return document


INVALID = [
    (annotated(INSTANCE, "dvpnode.io/pause", "true"), "did you mean dvpnode.io/paused?"),
    (annotated(INSTANCE, "dvpnode.io/Removal", "Never"), "did you mean dvpnode.io/removal?"),
    (annotated(DISK, "DVPNode.io/paused", "true"), "did you mean dvpnode.io/paused?"),
    (annotated(DISK, "dvpnode.com/paused", "true"), "did you mean dvpnode.io/paused?"),
    (annotated(DISK, "dpvnode.io/paused", "true"), "did you mean dvpnode.io/paused?"),
    (annotated(DISK, "dvpnode.io.paused", "true"), "did you mean dvpnode.io/paused?"),
    (annotated(DISK, "dvpnode.io/colour", "red"), "a VirtualDisk takes paused, discard"),
    (annotated(INSTANCE, "dvpnode.io/paused", "yes"), "must be true or false"),
    (annotated(INSTANCE, "dvpnode.io/removal", "never"), "did you mean Never?"),
    (annotated(INSTANCE, "dvpnode.io/unhealthy", "no"), "false for a healthy node"),
    (annotated(DISK, "dvpnode.io/retained-until", "2030-02-30T00:00:00Z"), "RFC 3339"),
    (annotated(HOST, "dvpnode.io/shutdown", "true"), "dvpnode shutdown"),
    (annotated(HOST, "dvpnode.io/paused", "true"), "no effect on a Host"),
    (annotated(VM, "dvpnode.io/removal", "Never"), "set it on a DVPInstance"),
    (annotated(CLASS, objects.HUGEPAGES, "2Mi"), "additionalAnnotations"),
    (class_with("dvpnode.io/hugepage", "2Mi"), "did you mean dvpnode.io/hugepages?"),
    (class_with(objects.HUGEPAGES, "2M"), "did you mean 2Mi?"),
    (class_with("dvpnode.io/removal", "Never"), "no effect on a VirtualMachine"),
    (group_with("dvpnode.org/removal", "Never"), "did you mean dvpnode.io/removal?"),
    (objects.with_metadata(DISK, labels={"dvpnode.io/paused": "true"}), "as an annotation"),
    (objects.with_metadata(DISK, labels={"dvpnode.io/pause": "true"}), "annotation dvpnode.io/pau"),
    (objects.with_metadata(DISK, labels={"dvpnode.io/Removal": "Never"}), "no effect as a label"),
]


@pytest.mark.parametrize("document, cause", INVALID, ids=[cause for _, cause in INVALID])
def test_annotation_that_would_do_nothing_is_refused(document, cause):
    assert cause in dvpnode("validate", documents=[document], status=1).stderr


def test_booleans_ignore_case_and_other_prefixes_are_not_checked():
    documents = [
        annotated(INSTANCE, "dvpnode.io/paused", "True"),
        annotated(DISK, "dvpnode.io/discard", "FALSE"),
        annotated(DISK, "dvpnode.io/retained-until", "2030-01-31T12:00:00+02:00"),
        annotated(DISK, "example.com/paused", "maybe"),
        annotated(DISK, "my-dvpnode-tool.example.com/update", "1"),
        annotated(DISK, "dvpnode.example.com/template", "1"),
        class_with(objects.DEDICATED, "TRUE"),
        class_with(objects.HUGEPAGES, "False"),
    ]
    assert dvpnode("validate", documents=documents).stderr == ""


def test_labels_that_dvpnode_sets_are_accepted():
    names = "group", "index", "host", "from-cluster", "namespace"
    document = objects.with_metadata(DISK, labels={f"dvpnode.io/{name}": "1" for name in names})
    assert dvpnode("validate", documents=[document]).stderr == ""


def test_letter_case_does_not_change_the_domain():
    def render(value):
        return dvpnode("render", documents=[class_with(objects.HUGEPAGES, value)]).stdout

    assert render("False") == render("false")
