"""Writes X.509 byte by byte, since libraries refuse to make most of the certificates worth testing."""

import base64
import ipaddress
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, ed448, ed25519, padding, rsa
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, PublicFormat

Key = rsa.RSAPrivateKey | ec.EllipticCurvePrivateKey | ed25519.Ed25519PrivateKey | ed448.Ed448PrivateKey

NULL, TRUE = b"\x05\x00", b"\x01\x01\xff"
SERVER_AUTH, CLIENT_AUTH, ANY_USAGE = "1.3.6.1.5.5.7.3.1", "1.3.6.1.5.5.7.3.2", "2.5.29.37.0"
ANY_POLICY = "2.5.29.32.0"
DIGITAL_SIGNATURE, KEY_ENCIPHERMENT, KEY_CERT_SIGN = 0x80, 0x20, 0x04

# The last arcs of each hash's identifier: with RSA, with ECDSA, and alone.
HASHES: dict[str, tuple[hashes.HashAlgorithm, str, str, str]] = {
    "md5": (hashes.MD5(), "4", "", ""),
    "sha1": (hashes.SHA1(), "5", "1", ""),
    "sha224": (hashes.SHA224(), "14", "3.1", "4"),
    "sha256": (hashes.SHA256(), "11", "3.2", "1"),
    "sha384": (hashes.SHA384(), "12", "3.3", "2"),
    "sha512": (hashes.SHA512(), "13", "3.4", "3"),
}
# Known primes, for sizes that are refused or take minutes to generate. Such keys are no secret.
RSA_PRIMES = {
    512: (2**256 - 189, 2**256 - 357),
    8192: (2**4096 - 2549, 2**4096 - 8067),
    8676: (2**4423 - 1, 2**4253 - 1),
}


def der(tag: int, *parts: bytes) -> bytes:
    body = b"".join(parts)
    size = len(body).to_bytes(max(1, (len(body).bit_length() + 7) // 8))
    return bytes([tag]) + (size if len(body) < 128 else bytes([0x80 | len(size)]) + size) + body


def sequence(*parts: bytes) -> bytes:
    return der(0x30, *parts)


def integer(value: int, tag: int = 0x02) -> bytes:
    return der(tag, value.to_bytes(value.bit_length() // 8 + 1, signed=True))


def oid(dotted: str) -> bytes:
    first, second, *rest = map(int, dotted.split("."))
    body = b""
    for arc in (40 * first + second, *rest):
        shifts = range(max(arc.bit_length() - 1, 0) // 7 * 7, -1, -7)
        body += bytes(arc >> shift & 0x7F | (0x80 if shift else 0) for shift in shifts)
    return der(0x06, body)


def pem(label: str, data: bytes) -> bytes:
    return f"-----BEGIN {label}-----\n{base64.encodebytes(data).decode()}-----END {label}-----\n".encode()


def name(common: str, string_tag: int = 0x0C) -> bytes:
    text = common.encode("utf-16-be" if string_tag == 0x1E else "utf-8")
    return sequence(der(0x31, sequence(oid("2.5.4.3"), der(string_tag, text))))


def extension(identifier: str, value: bytes, critical: bool = False) -> bytes:
    return sequence(oid(identifier), TRUE if critical else b"", der(0x04, value))


def general_name(text: str | bytes) -> bytes:
    """A DNS name, or `ip:`, `net:`, `email:` or `uri:` and a value, or ready-made DER."""
    if isinstance(text, bytes):
        return text
    kind, _, value = text.partition(":")
    if kind == "ip":
        return der(0x87, ipaddress.ip_address(value).packed)
    if kind == "net":
        network = ipaddress.ip_network(value)
        return der(0x87, network.network_address.packed, network.netmask.packed)
    return der({"email": 0x81, "uri": 0x86}.get(kind, 0x82), (value or text).encode())


def alt_names(*names: str | bytes, critical: bool = False) -> bytes:
    return extension("2.5.29.17", sequence(*map(general_name, names)), critical)


def basic_constraints(ca: bool, path_length: int | None = None) -> bytes:
    limit = b"" if path_length is None else integer(path_length)
    return extension("2.5.29.19", sequence(TRUE if ca else b"", limit), critical=True)


def key_usage(bits: int) -> bytes:
    return extension("2.5.29.15", der(0x03, bytes([0, bits])), critical=True)


def usages(*purposes: str) -> bytes:
    return extension("2.5.29.37", sequence(*map(oid, purposes)))


def constraints(
    permit: Sequence[str | bytes] = (), exclude: Sequence[str | bytes] = (), critical: bool = True
) -> bytes:
    lists = ((0xA0, permit), (0xA1, exclude))
    trees = (der(tag, *(sequence(general_name(each)) for each in names)) for tag, names in lists if names)
    return extension("2.5.29.30", sequence(*trees), critical)


def policies(*identifiers: str) -> bytes:
    return extension("2.5.29.32", sequence(*(sequence(oid(each)) for each in identifiers)), critical=True)


def new_key(kind: str) -> Key:
    """`p256` and its kin, `secp256k1`, `ed25519`, `ed448`, or `rsa` and a size."""
    if kind.startswith("ed"):
        return (ed448.Ed448PrivateKey if kind == "ed448" else ed25519.Ed25519PrivateKey).generate()
    if not kind.startswith("rsa"):
        curve = getattr(ec, f"SECP{kind[1:]}R1" if kind.startswith("p") else kind.upper())
        return ec.generate_private_key(curve())
    if (bits := int(kind[3:])) not in RSA_PRIMES:
        return rsa.generate_private_key(65537, bits)
    p, q = RSA_PRIMES[bits]
    d = pow(65537, -1, (p - 1) * (q - 1))
    public = rsa.RSAPublicNumbers(65537, p * q)
    numbers = rsa.RSAPrivateNumbers(p, q, d, d % (p - 1), d % (q - 1), pow(q, -1, p), public)
    return numbers.private_key(unsafe_skip_rsa_key_validation=True)


def signature_algorithm(key: Key, digest: str, salt: int | None) -> tuple[bytes, tuple[Any, ...]]:
    """The algorithm's identifier, and what `key.sign` needs after the message."""
    function, with_rsa, with_ecdsa, alone = HASHES[digest]
    if isinstance(key, ec.EllipticCurvePrivateKey):
        return sequence(oid(f"1.2.840.10045.4.{with_ecdsa}")), (ec.ECDSA(function),)
    if not isinstance(key, rsa.RSAPrivateKey):
        return sequence(oid("1.3.101.113" if isinstance(key, ed448.Ed448PrivateKey) else "1.3.101.112")), ()
    if salt is None:
        return sequence(oid(f"1.2.840.113549.1.1.{with_rsa}"), NULL), (padding.PKCS1v15(), function)
    hash_id = sequence(oid(f"2.16.840.1.101.3.4.2.{alone}"), NULL)
    mask = sequence(oid("1.2.840.113549.1.1.8"), hash_id)
    parameters = sequence(der(0xA0, hash_id), der(0xA1, mask), der(0xA2, integer(salt)))
    pss = padding.PSS(padding.MGF1(function), salt)
    return sequence(oid("1.2.840.113549.1.1.10"), parameters), (pss, function)


def moment(when: int | str) -> bytes:
    """Days from now, or a time as a certificate spells it."""
    if isinstance(when, int):
        when = f"{datetime.now(UTC) + timedelta(days=when):%y%m%d%H%M%SZ}"
    return der(0x18 if len(when) == 15 else 0x17, when.encode())


@dataclass(frozen=True)
class Certificate:
    der: bytes
    subject: bytes
    key: Key

    @property
    def pem(self) -> bytes:
        return pem("CERTIFICATE", self.der)

    @property
    def key_pem(self) -> bytes:
        return self.key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())


def certify(
    subject: str | bytes,
    *extensions: bytes,
    by: Certificate | None = None,
    key: str | Key = "p256",
    key_info: bytes | None = None,
    digest: str = "sha256",
    salt: int | None = None,
    valid: tuple[int | str, int | str] = (-1, 30),
    version: int = 3,
    serial: int | None = None,
) -> Certificate:
    """Self-signed unless signed `by` another. A `salt` length asks for RSA-PSS."""
    subject = name(subject) if isinstance(subject, str) else subject
    key = new_key(key) if isinstance(key, str) else key
    signer = by.key if by else key
    algorithm, how = signature_algorithm(signer, digest, salt)
    signed = sequence(
        der(0xA0, integer(version - 1)) if version > 1 else b"",
        integer(secrets.randbits(120) if serial is None else serial),
        algorithm,
        by.subject if by else subject,
        sequence(*map(moment, valid)),
        subject,
        key_info or key.public_key().public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo),
        der(0xA3, sequence(*extensions)) if extensions else b"",
    )
    return Certificate(sequence(signed, algorithm, der(0x03, b"\0", signer.sign(signed, *how))), subject, key)
