"""A proxy in front of a cluster's API server that can hold one write from a node controller."""

import contextlib
import http.server
import json
import ssl
import threading

import yaml


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def relay(self):
        proxy = self.server
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        write = None
        if self.command != "GET":
            write = {"method": self.command, "path": self.path, "body": json.loads(body)}
            proxy.writes.append(write)
            if proxy.holds(write) and not proxy.has_held.is_set():
                proxy.held = write
                proxy.has_held.set()
                proxy.released.wait()
        headers = {key: self.headers[key] for key in ("Authorization", "Content-Type")}
        with contextlib.closing(proxy.plane.connect()) as server, contextlib.suppress(OSError):
            server.request(self.command, self.path, body, {k: v for k, v in headers.items() if v})
            response = server.getresponse()
            if write:
                write["status"] = response.status
            self.send_response(response.status)
            self.send_header("Transfer-Encoding", "chunked")
            self.send_header("Connection", "close")
            self.end_headers()
            while chunk := response.read1():
                self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))
            self.wfile.write(b"0\r\n\r\n")

    do_GET = do_POST = do_PATCH = do_DELETE = relay

    def log_message(self, *_):
        pass


class ApiProxy(http.server.ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, plane, address):
        super().__init__((address, 0), Handler)
        self.plane, self.writes, self.held = plane, [], None
        self.holds = lambda write: False
        self.has_held, self.released = threading.Event(), threading.Event()
        plane.certify("proxy", "/CN=proxy", "-addext", f"subjectAltName=IP:{address}")
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(plane.directory / "proxy.crt", plane.directory / "proxy.key")
        self.socket = context.wrap_socket(
            self.socket, server_side=True, do_handshake_on_connect=False
        )

    def handle_error(self, *_):
        """Ignores errors: a node controller closes the connection when it abandons a write."""


@contextlib.contextmanager
def api_proxy(node_controller, plane, address):
    """Routes a node controller through a proxy from its next start. It must use token auth."""
    direct = node_controller.kubeconfig.read_text()
    with ApiProxy(plane, address) as proxy:
        config = yaml.safe_load(direct)
        config["clusters"][0]["cluster"]["server"] = f"https://{address}:{proxy.server_port}"
        node_controller.kubeconfig.write_text(yaml.safe_dump(config))
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        try:
            yield proxy
        finally:
            proxy.released.set()
            node_controller.stop()
            proxy.shutdown()
            node_controller.kubeconfig.write_text(direct)
