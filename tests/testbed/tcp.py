"""A threaded TCP listener that can vanish at any moment, as a crashed process does."""

import contextlib
import http.client
import select
import socket
import ssl
import struct
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from io import BufferedIOBase


@dataclass(frozen=True)
class Request:
    method: str
    target: str
    headers: http.client.HTTPMessage
    body: bytes


def read_request(stream: BufferedIOBase) -> Request | None:
    words = stream.readline().decode("latin-1").split()
    if len(words) != 3 or not words[2].startswith("HTTP/"):
        return None
    headers = http.client.parse_headers(stream)
    if headers.get("Transfer-Encoding") != "chunked":
        return Request(words[0], words[1], headers, stream.read(int(headers.get("Content-Length", 0))))
    body = b""
    while size := int(stream.readline(), 16):
        body += stream.read(size + 2)[:-2]
    stream.readline()
    return Request(words[0], words[1], headers, body)


def response(code: int, body: bytes = b"", content_type: str = "application/json", extra: str = "") -> bytes:
    head = f"HTTP/1.1 {code} {http.client.responses[code]}\r\nContent-Type: {content_type}\r\n"
    return f"{head}Content-Length: {len(body)}\r\n{extra}\r\n".encode() + body


def reset(connection: socket.socket) -> None:
    """Makes the coming close send RST instead of FIN."""
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))


def hang(connection: socket.socket) -> None:
    """Says nothing until the other side gives up."""
    while connection.recv(65536):
        pass


def readable(*connections: socket.socket) -> socket.socket:
    """Waits until one has data or has ended. `select` would refuse descriptors above 1023."""
    for connection in connections:
        if isinstance(connection, ssl.SSLSocket) and connection.pending():
            return connection
    poll = select.poll()
    for connection in connections:
        poll.register(connection, select.POLLIN)
    return {connection.fileno(): connection for connection in connections}[poll.poll()[0][0]]


class Listener:
    """Calls `serve` with each connection, in a thread, after a handshake if `tls` is set."""

    def __init__(self, address: str, port: int, serve: Callable[[socket.socket], None]) -> None:
        self.address, self.port = address, port
        self.tls: ssl.SSLContext | None = None
        self.connections = 0
        self._serve = serve
        self._socket: socket.socket | None = None
        self._open: set[socket.socket] = set()

    def start(self, unbound: socket.socket | None = None) -> None:
        self._socket = unbound or socket.socket()
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self._socket.bind((self.address, self.port))
        self._socket.listen(512)
        threading.Thread(target=self._accept, args=[self._socket], daemon=True).start()

    def stop(self) -> None:
        if self._socket:
            self._socket.shutdown(socket.SHUT_RDWR)
            self._socket.close()
            self._socket = None
        self.drop_connections()

    def drop_connections(self) -> None:
        for connection in list(self._open):
            with contextlib.suppress(OSError):
                reset(connection)
                connection.shutdown(socket.SHUT_RDWR)

    def _accept(self, listening: socket.socket) -> None:
        with contextlib.suppress(OSError):
            while True:
                connection, _ = listening.accept()
                self.connections += 1
                self._open.add(connection)
                threading.Thread(target=self._handle, args=[connection], daemon=True).start()

    def _handle(self, connection: socket.socket) -> None:
        with connection, contextlib.suppress(OSError, http.client.HTTPException):
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            # TLS takes over the socket it is given, and `drop_connections` needs the bare one.
            with self.tls.wrap_socket(connection.dup(), True) if self.tls else connection as stream:
                self._serve(stream)
        self._open.discard(connection)


class Relay(Listener):
    """Passes bytes to another port of its address, and holds each answer back by `delay` seconds."""

    def __init__(self, address: str, port: int, upstream_port: int) -> None:
        super().__init__(address, port, self._relay)
        self.delay = 0.0
        self._upstream = (address, upstream_port)

    def _relay(self, client: socket.socket) -> None:
        with socket.create_connection(self._upstream) as server:
            while True:
                source = readable(client, server)
                time.sleep(self.delay if source is server else 0)
                if not (data := source.recv(1 << 20)):
                    return
                (client if source is server else server).sendall(data)
