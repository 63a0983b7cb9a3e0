"""A running `dvpnode proxy`, and clients of it."""

import base64
import contextlib
import http.client
import os
import queue
import ssl
import subprocess
import threading
from pathlib import Path
from urllib.parse import urlsplit

import yaml

from support.command import run


class Lines:
    """Reads a stream in the background, and yields each line split into words."""

    def __init__(self, stream):
        self.queue = queue.Queue()
        self.reader = threading.Thread(target=lambda: [self.queue.put(line) for line in stream])
        self.reader.start()

    def __next__(self):
        return self.queue.get(timeout=90).split()

    def has_more(self):
        return not self.queue.empty()


class Proxy:
    def __init__(self, process, kubeconfig):
        self.process, self.kubeconfig = process, Path(kubeconfig)
        config = yaml.safe_load(self.kubeconfig.read_text())
        cluster = config["clusters"][0]["cluster"]
        self.url = urlsplit(cluster["server"])
        self.token = config["users"][0]["user"]["token"]
        authority = base64.b64decode(cluster["certificate-authority-data"]).decode()
        self.trust = ssl.create_default_context(cadata=authority)
        home = str(self.kubeconfig.parent)
        self.environment = {**os.environ, "KUBECONFIG": str(kubeconfig), "HOME": home}

    def connect(self):
        return http.client.HTTPSConnection(self.url.netloc, context=self.trust, timeout=60)

    def request(self, method, path, body=None, **headers):
        """Returns the unread response. Sends the proxy's token unless `Authorization` is given."""
        connection = self.connect()
        connection.request(method, path, body, {"Authorization": f"Bearer {self.token}", **headers})
        return connection.getresponse()

    def kubectl(self, *words, documents=None, **options):
        if documents is not None:
            words += ("-f", "-")
            options["input"] = yaml.safe_dump_all(documents)
        return run("kubectl", *words, env=self.environment, **options)

    @contextlib.contextmanager
    def following(self, *words):
        with subprocess.Popen(
            ["kubectl", *words], env=self.environment, stdout=subprocess.PIPE, text=True
        ) as process:
            lines = Lines(process.stdout)
            try:
                yield lines
            finally:
                process.terminate()
                lines.reader.join()


@contextlib.contextmanager
def proxying(kubeconfig, *flags, status=0, **options):
    """Unless the test has ended the proxy, SIGTERM must end it cleanly."""
    words = ["dvpnode", "proxy", "--kubeconfig", kubeconfig, *flags]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True, **options) as process:
        try:
            assert "Serving on https://127.0.0.1:" in process.stdout.readline()
            assert "export KUBECONFIG=" in process.stdout.readline()
            yield Proxy(process, kubeconfig)
        finally:
            process.terminate()
    assert process.returncode == status
