"""A registry that serves whatever a test adds, including content that a real one would reject."""

import gzip
import json

from support import objects
from support.imports import tar
from support.registry import OCI, digest
from support.web import send


def container(name, image, **fields):
    source = {"type": "ContainerImage", "containerImage": {"image": image, **fields}}
    return objects.make(objects.DVP, "VirtualImage", name, spec={"dataSource": source})


class MockRegistry:
    def __init__(self):
        self.served = {}

    def answer(self, request):
        body = self.served.get(request.path.rsplit("/", 1)[1])
        send(request, body or b"", 404 if body is None else 200, Content_Length=len(body or b""))

    def blob(self, data, media_type=f"{OCI}.layer.v1.tar", title=None):
        self.served[digest(data)] = data
        annotations = {"annotations": {"org.opencontainers.image.title": title}} if title else {}
        return {"mediaType": media_type, "digest": digest(data), "size": len(data), **annotations}

    def layer(self, *entries):
        return self.blob(gzip.compress(tar(*entries), 1), f"{OCI}.layer.v1.tar+gzip")

    def document(self, media_type, **fields):
        body = json.dumps({"schemaVersion": 2, "mediaType": media_type, **fields})
        return self.blob(body.encode(), media_type)

    def image(self, *layers, media_type=f"{OCI}.manifest.v1+json", **config):
        descriptor = self.blob(json.dumps(config).encode(), f"{OCI}.config.v1+json")
        return self.document(media_type, config=descriptor, layers=layers)

    def index(self, *entries, media_type=f"{OCI}.index.v1+json"):
        return self.document(media_type, manifests=entries)

    def tag(self, name, descriptor):
        self.served[name] = self.served[descriptor["digest"]]


def on(platform, descriptor):
    fields = zip(("os", "architecture", "variant"), platform.split("/"))
    return {**descriptor, "platform": dict(fields)}
