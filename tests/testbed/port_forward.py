"""The kubelet's side of a port-forward over WebSocket, protocol v4.channel.k8s.io."""

import base64
import hashlib
import itertools
import socket
import struct

from .tcp import Request, readable

_DATA, _ERROR = b"\x00", b"\x01"
_BINARY, _CLOSE, _PING, _PONG = 2, 8, 9, 10
_ACCEPT_SALT = b"258EAFA5-E914-47DA-95CA-C5AB0DC85B11"


def forward(client: socket.socket, request: Request, address: str, port: int) -> None:
    accept = base64.b64encode(
        hashlib.sha1(request.headers["Sec-WebSocket-Key"].encode() + _ACCEPT_SALT).digest()
    )
    client.sendall(
        b"HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
        b"Sec-WebSocket-Protocol: v4.channel.k8s.io\r\nSec-WebSocket-Accept: " + accept + b"\r\n\r\n"
    )
    for channel in (_DATA, _ERROR):
        _send(client, _BINARY, channel + struct.pack("<H", port))
    try:
        backend = socket.create_connection((address, port))
    except ConnectionRefusedError:
        cause = f"dial tcp4 127.0.0.1:{port}: connect: connection refused"
        _send(client, _BINARY, _ERROR + f"error forwarding port {port} to pod: {cause}".encode())
    else:
        with backend:
            _relay(client, backend)
    _send(client, _CLOSE, struct.pack(">H", 1000))


def _relay(client: socket.socket, backend: socket.socket) -> None:
    while True:
        if readable(client, backend) is client:
            opcode, payload = _receive(client)
            if opcode == _CLOSE:
                return
            if opcode == _PING:
                _send(client, _PONG, payload)
            elif payload[:1] == _DATA:
                backend.sendall(payload[1:])
        elif data := backend.recv(32768):
            _send(client, _BINARY, _DATA + data)
        else:
            return


def _send(client: socket.socket, opcode: int, payload: bytes) -> None:
    size = bytes([len(payload)]) if len(payload) < 126 else struct.pack(">BH", 126, len(payload))
    client.sendall(bytes([0x80 | opcode]) + size + payload)


def _receive(client: socket.socket) -> tuple[int, bytes]:
    first, second = _exactly(client, 2)
    size = second & 0x7F
    if size >= 126:
        size = int.from_bytes(_exactly(client, 2 if size == 126 else 8))
    mask = itertools.cycle(_exactly(client, 4))
    return first & 0x0F, bytes(byte ^ next(mask) for byte in _exactly(client, size))


def _exactly(client: socket.socket, size: int) -> bytes:
    data = b""
    while len(data) < size:
        if not (more := client.recv(size - len(data))):
            raise ConnectionResetError
        data += more
    return data
