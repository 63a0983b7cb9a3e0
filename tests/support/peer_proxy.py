"""A peer client, and a proxy that intercepts the requests between two agents."""

import contextlib
import http.client
import http.server
import json
import ssl
import threading

from support.command import until
from support.peer_host import PORT

PROXY_PORT = 9468


def ask_as(identity, host, method, path, body=b"{}"):
    """Returns the response's status and body, or None if the connection closes without one.

    `identity` holds the paths of a certificate and its key, or is None.
    """
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.verify_mode = ssl.CERT_NONE
    if identity:
        context.load_cert_chain(*identity)
    connection = http.client.HTTPSConnection(host.address, PORT, timeout=120, context=context)
    with contextlib.closing(connection), contextlib.suppress(ConnectionError, ssl.SSLError):
        connection.request(method, path, body, {"Content-Type": "application/json"})
        response = connection.getresponse()
        return response.status, response.read()


class Gate:
    """Holds one request "before" the target gets it, or its response "after" the target acts."""

    def __init__(self, verb, moment):
        self.verb, self.moment = verb, moment
        self.path = None
        self.opened = threading.Event()
        self.drops = False

    def wait(self):
        """Returns the path of the request, once it is held."""
        return until(lambda: self.path, interval=0.01)

    def release(self):
        self.opened.set()

    def drop(self):
        self.drops = True
        self.opened.set()


class Proxy:
    """A request's verb is "check", or the word after the migration's name in its path."""

    def __init__(self, source, target):
        self.source, self.target = source, target
        self.verbs, self.gates, self.edits = [], [], {}
        self.drops_requests = False
        self.lock = threading.Lock()

    def hold(self, verb, moment="before"):
        self.gates.append(Gate(verb, moment))
        return self.gates[-1]

    def rewrite(self, edit, *verbs):
        """Has `edit` modify, in place, the JSON body of each request with one of these verbs."""
        self.edits.update(dict.fromkeys(verbs, edit))

    def passes(self, verb, moment, path):
        with self.lock:
            free = (g for g in self.gates if (g.verb, g.moment, g.path) == (verb, moment, None))
            gate = next(free, None)
            if gate:
                gate.path = path
        return not gate or (gate.opened.wait() and not gate.drops)

    def relay(self, method, path, body):
        words = path.split("/")
        verb = words[4] if words[2] == "migrations" else words[2]
        self.verbs.append(verb)
        if verb in self.edits:
            message = json.loads(body)
            self.edits[verb](message)
            body = json.dumps(message).encode()
        if not self.passes(verb, "before", path) or self.drops_requests:
            return None
        response = ask_as(self.source.identity(), self.target, method, path, body)
        return response if self.passes(verb, "after", path) else None


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with contextlib.suppress(OSError):
            super().handle()

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        response = self.server.proxy.relay(self.command, self.path, body)
        if not response:
            self.close_connection = True
            return
        self.send_response_only(response[0])
        self.send_header("Content-Length", str(len(response[1])))
        self.end_headers()
        self.wfile.write(response[1])

    do_PUT = do_POST


@contextlib.contextmanager
def intercepted(source, target):
    """Routes the source's requests through a Proxy, which has both hosts' keys.

    The proxy listens on the target's address, since QEMU connects to the host that the Peer names.
    """
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(*target.identity())
    server = http.server.ThreadingHTTPServer((target.address, PROXY_PORT), Handler, False)
    server.socket.close()
    server.socket = context.wrap_socket(
        target.listen(PROXY_PORT), server_side=True, do_handshake_on_connect=False
    )
    server.proxy = proxy = Proxy(source, target)

    def point_at(port):
        spec = {"address": f"{target.address}:{port}"}
        source.space().patch(f"peer/{target.name}", {"spec": spec})

    with server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            point_at(PROXY_PORT)
            yield proxy
            point_at(PORT)
        finally:
            for gate in proxy.gates:
                gate.drop()
            server.shutdown()
