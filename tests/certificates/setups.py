"""What a webhook serves and what its caBundle holds, and short ways to say so."""

import ssl
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from testbed import Identity

from .forge import Certificate, alt_names, basic_constraints, certify, der, integer, oid, pem, sequence

NAMESPACE = "trust"


@dataclass(frozen=True)
class Server(Identity):
    """An identity, and the limits of the server that presents it."""

    version: str | None = None
    ciphers: str = "DEFAULT"
    curve: str | None = None
    # The alert for a client that asks for no server name.
    nameless: str | None = None

    def server_context(self, client_authority: Identity | None = None) -> ssl.SSLContext:
        context = super().server_context(client_authority)
        context.set_ciphers(f"{self.ciphers}:@SECLEVEL=0")
        if self.version:
            context.minimum_version = context.maximum_version = ssl.TLSVersion[self.version]
        if self.curve:
            context.set_ecdh_curve(self.curve)
        if self.nameless:
            alert = ssl.AlertDescription[f"ALERT_DESCRIPTION_{self.nameless}"]
            context.sni_callback = lambda _socket, name, _context: None if name else alert
        return context


@dataclass(frozen=True)
class Setup:
    server: Server
    bundle: bytes

    def speaking(self, **limits: Any) -> "Setup":
        return replace(self, server=replace(self.server, **limits))


# Is given the name that the API server will ask for.
Build = Callable[[str], Setup]


def serve(chain: Sequence[Certificate], *bundle: Certificate | bytes) -> Setup:
    server = Server(b"".join(each.pem for each in chain), chain[0].key_pem)
    return Setup(server, b"".join(each if isinstance(each, bytes) else each.pem for each in bundle))


def ca(
    subject: str | bytes, *extensions: bytes, path_length: int | None = None, **options: Any
) -> Certificate:
    return certify(subject, basic_constraints(True, path_length), *extensions, **options)


def leaf(host: str, *extensions: bytes, **options: Any) -> Certificate:
    return certify("leaf", alt_names(host), *extensions, **options)


def issued(*extensions: bytes, root: Callable[[], Certificate] = lambda: ca("root"), **options: Any) -> Build:
    """A leaf with these extensions and options, straight under a trusted root."""
    return lambda host: serve([leaf(host, *extensions, by=(top := root()), **options)], top)


def under(*extensions: bytes, **options: Any) -> Build:
    """A plain leaf, straight under a trusted root with these extensions and options."""
    return issued(root=lambda: ca("root", *extensions, **options))


def signed(key: str, **options: Any) -> Build:
    """A leaf whose root has this kind of key, and signs with these options."""
    return issued(root=lambda: ca("root", key=key), **options)


def named(*names: str | bytes, root: Sequence[bytes] = (), critical: bool = False) -> Build:
    """A leaf with these alternative names, in which HOST stands for the right one."""

    def build(host: str) -> Setup:
        spelled = [each.replace("HOST", host) if isinstance(each, str) else each for each in names]
        top = ca("root", *root)
        return serve([certify("leaf", alt_names(*spelled, critical=critical), by=top)], top)

    return build


def chained(
    served: str = "leaf middle",
    trusted: str = "root",
    root: Callable[[], Certificate] = lambda: ca("root"),
    middle: Callable[[Certificate], Certificate] = lambda by: ca("middle", by=by),
    extensions: Sequence[bytes] = (),
) -> Build:
    """Root, middle and leaf, with the words of `served` and `trusted` saying which goes where."""

    def build(host: str) -> Setup:
        top = root()
        between = middle(top)
        cast = {
            "root": top,
            "middle": between,
            "leaf": leaf(host, *extensions, by=between),
            "stranger": ca("stranger"),
            "expired-root": ca(top.subject, key=top.key, valid=(-9, -1)),
            "expired-middle": ca(between.subject, key=between.key, by=top, valid=(-9, -1)),
            "rekeyed-root": ca(top.subject),
            "other-root": (other := ca("other root")),
            "root-by-other": ca(top.subject, key=top.key, by=other),
            "root-by-middle": ca(top.subject, key=top.key, by=between),
            "negative-serial": ca("negative", serial=-5),
        }
        return serve([cast[word] for word in served.split()], *(cast[word] for word in trusted.split()))

    return build


def via(*extensions: bytes, leaf_has: Sequence[bytes] = (), **options: Any) -> Build:
    """A whole chain whose intermediate has these extensions and options."""
    return chained(middle=lambda by: ca("middle", *extensions, by=by, **options), extensions=leaf_has)


def bundled(write: Callable[[Certificate], bytes]) -> Build:
    """A healthy leaf, with its root written into the caBundle in this way."""
    return lambda host: serve([leaf(host, by=(top := ca("root")))], write(top))


def speaking(key: str = "p256", **limits: str) -> Build:
    return lambda host: issued(key=key)(host).speaking(**limits)


def over_tls12(build: Build) -> Build:
    """Under TLS 1.3 OpenSSL withholds a certificate whose signature algorithm the client does not list."""
    return lambda host: build(host).speaking(version="TLSv1_2")


def pinned(make: Callable[[str], Certificate]) -> Build:
    """One certificate that is both served and trusted."""
    return lambda host: serve([only := make(host)], only)


def wrong_key(version: str) -> Build:
    """OpenSSL compares only the public half of a key file with the certificate."""

    def build(host: str) -> Setup:
        key = ec.generate_private_key(ec.SECP256R1())
        point = key.public_key().public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)
        curve, public = der(0xA0, oid("1.2.840.10045.3.1.7")), der(0xA1, der(0x03, b"\0", point))
        other = pem("EC PRIVATE KEY", sequence(integer(1), der(0x04, bytes(range(32))), curve, public))
        return issued(key=key)(host).speaking(key=other, version=version)

    return build


def compressed_point(host: str) -> Setup:
    key = ec.generate_private_key(ec.SECP256R1())
    point = key.public_key().public_bytes(Encoding.X962, PublicFormat.CompressedPoint)
    algorithm = sequence(oid("1.2.840.10045.2.1"), oid("1.2.840.10045.3.1.7"))
    return under(key=key, key_info=sequence(algorithm, der(0x03, b"\0", point)))(host)
