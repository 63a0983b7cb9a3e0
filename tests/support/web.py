"""A web server on loopback whose responses the test writes."""

import contextlib
import http.server
import socket
import ssl
import threading

from support.command import run

TLS_HANDSHAKE = b"\x16"


def send(request, body, status=200, **headers):
    request.send_response(status)
    for name, value in headers.items():
        request.send_header(name.replace("_", "-"), value)
    request.end_headers()
    request.wfile.write(body)


def make_certificate(directory):
    key, certificate = directory / "key.pem", directory / "certificate.pem"
    run(
        "openssl",
        "req",
        "-x509",
        "-newkey",
        "rsa:2048",
        "-nodes",
        "-keyout",
        key,
        "-out",
        certificate,
        "-subj",
        "/CN=test",
        "-addext",
        "subjectAltName=IP:127.0.0.1",
    )
    return certificate, key


@contextlib.contextmanager
def serving(answer, certificate=None, address=("127.0.0.1", 0)):
    """Yields the server's URL and the list of requested paths."""
    paths = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def handle(self):
            # Without this, a TLS handshake would be read as a request line that may never end.
            if not certificate and self.request.recv(1, socket.MSG_PEEK) == TLS_HANDSHAKE:
                return self.request.sendall(b"HTTP/1.0 400 Bad Request\r\n\r\n")
            super().handle()

        def do_GET(self):
            paths.append(self.path)
            with contextlib.suppress(ConnectionError):
                answer(self)

    with http.server.ThreadingHTTPServer(address, Handler) as server:
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*certificate)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http{'s' if certificate else ''}://{address[0]}:{server.server_port}", paths
        finally:
            server.shutdown()
