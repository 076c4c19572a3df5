"""The shapes, by the verdict that each deserves. A refused one has words that its message must hold."""

from .forge import (
    ANY_POLICY,
    ANY_USAGE,
    CLIENT_AUTH,
    DIGITAL_SIGNATURE,
    KEY_CERT_SIGN,
    KEY_ENCIPHERMENT,
    NULL,
    SERVER_AUTH,
    alt_names,
    basic_constraints,
    certify,
    constraints,
    der,
    extension,
    integer,
    key_usage,
    name,
    oid,
    pem,
    policies,
    sequence,
    usages,
)
from .setups import (
    NAMESPACE,
    Build,
    bundled,
    ca,
    chained,
    compressed_point,
    issued,
    leaf,
    named,
    over_tls12,
    pinned,
    serve,
    signed,
    speaking,
    under,
    via,
    wrong_key,
)

DOMAIN = f"{NAMESPACE}.svc"
LONG_AGO, FAR_AHEAD = ("200101000000Z", "210203040506Z"), ("20900102030405Z", "20910101000000Z")
UNKNOWN_CRITICAL = extension("1.2.3.4", NULL, critical=True)
DIRECTORY = der(0xA4, name("elsewhere"))
REQUIRE_POLICY = extension("2.5.29.36", sequence(integer(0, tag=0x80)), critical=True)
MAP_POLICY = extension("2.5.29.33", sequence(sequence(oid("1.2.3"), oid("1.2.4"))), critical=True)
INHIBIT_ANY_POLICY = extension("2.5.29.54", integer(0), critical=True)
HEADER = b"-----\nComment: root\n\n"

TRUSTED: dict[str, Build] = {
    "plain": issued(),
    "self-signed CA as leaf": pinned(lambda host: ca("self", alt_names(host))),
    "self-signed leaf that is no CA": pinned(lambda host: leaf(host, basic_constraints(False))),
    "self-signed leaf with SHA-1": pinned(lambda host: leaf(host, key="rsa2048", digest="sha1")),
    "leaf that is a CA": issued(basic_constraints(True)),
    "leaf with its root's subject": lambda host: serve(
        [certify("root", alt_names(host), by=(top := ca("root")))], top
    ),
    "leaf with its root's subject and key": lambda host: serve(
        [certify("root", alt_names(host), by=(top := ca("root")), key=top.key)], top
    ),
    "leaf without a subject": lambda host: serve(
        [certify(sequence(), alt_names(host, critical=True), by=(top := ca("root")))], top
    ),
    # Chains
    "leaf alone in the bundle": chained("leaf", "leaf"),
    "intermediate served": chained(),
    "intermediate bundled": chained("leaf", "root middle"),
    "intermediate as the only anchor": chained("leaf", "middle"),
    "root served too": chained("leaf middle root"),
    "served out of order": chained("leaf root stranger middle middle leaf"),
    "cross-signed root": chained("leaf middle root root-by-other", "other-root"),
    "expired root beside its renewal": chained(trusted="expired-root root"),
    "expired root beside a cross-signature": chained("leaf middle root-by-other", "expired-root other-root"),
    "expired intermediate beside its renewal": chained("leaf expired-middle middle"),
    "expired intermediate bundled and renewal served": chained(trusted="expired-middle root"),
    "expired root served": chained("leaf middle expired-root"),
    "rekeyed root beside the right one": chained(trusted="rekeyed-root root"),
    "unreadable root beside the right one": chained(trusted="negative-serial root"),
    "key identifiers that disagree": issued(
        extension("2.5.29.35", sequence(der(0x80, b"a"))),
        root=lambda: ca("root", extension("2.5.29.14", der(0x04, b"b"))),
    ),
    # What makes a CA
    "path length just enough": chained(root=lambda: ca("root", path_length=1)),
    "path length zero above a leaf": via(path_length=0),
    "version 1 root": issued(root=lambda: certify("root", version=1)),
    "root with keyCertSign": under(key_usage(KEY_CERT_SIGN)),
    "root with an empty key usage": under(key_usage(0)),
    "root self-signed with SHA-1": under(key="rsa2048", digest="sha1"),
    "root self-signed with MD5": under(key="rsa2048", digest="md5"),
    "root named in a BMPString": issued(root=lambda: ca(name("röot", 0x1E))),
    "root named with a printable asterisk": issued(root=lambda: ca(name("*&", 0x13))),
    # Usage and extensions
    "serverAuth": issued(usages(CLIENT_AUTH, SERVER_AUTH)),
    "any extended usage": issued(usages(ANY_USAGE)),
    "empty extended usage": issued(usages()),
    "intermediate for serverAuth": via(usages(SERVER_AUTH)),
    "leaf without digitalSignature": issued(key_usage(KEY_ENCIPHERMENT), key="rsa2048"),
    "unknown extension": issued(extension("1.2.3.4", b"not DER")),
    "serial number zero": issued(serial=0),
    "long serial number": issued(serial=2**300),
    "never expires": issued(valid=("500101000000Z", "99991231235959Z")),
    "required policy asserted": via(REQUIRE_POLICY, policies("1.2.3"), leaf_has=[policies("1.2.3")]),
    "required policy under anyPolicy": via(
        REQUIRE_POLICY, policies(ANY_POLICY), leaf_has=[policies("1.2.3")]
    ),
    "required policy mapped": via(
        REQUIRE_POLICY, policies("1.2.3"), MAP_POLICY, leaf_has=[policies("1.2.4")]
    ),
    "policies that differ but are not required": via(policies("1.2.3"), leaf_has=[policies("1.2.4")]),
    "policy required by the root alone": under(REQUIRE_POLICY),
    # Names
    "wildcard": named(f"*.{DOMAIN}"),
    "upper case": named(f"*.{DOMAIN.upper()}"),
    "among other kinds of name": named(DIRECTORY, "ip:10.0.0.1", "email:a@b.c", "uri:spiffe://b.c/d", "HOST"),
    "among malformed names": named("", "a b", "-x..y.", "*.*", "email:nobody", "HOST"),
    "among hundreds of names": named(*(f"n{n}.example.com" for n in range(900)), "HOST"),
    "permitted domain": under(constraints(permit=["other", DOMAIN.upper()])),
    "permitted subdomains": via(constraints(permit=[".svc"])),
    "other domain excluded": under(constraints(exclude=[DOMAIN[1:]])),
    "only addresses constrained": under(constraints(permit=["net:10.0.0.0/8"])),
    "permitted address": named("HOST", "ip:10.1.2.3", root=[constraints(permit=["net:10.0.0.0/15"])]),
    "permitted mailbox and URI": named(
        "HOST", "email:a@b.c", "uri:x://a.b.c:1/d", root=[constraints(permit=["email:b.c", "uri:.b.c"])]
    ),
    "directory constraint that is not critical": under(constraints(permit=[DIRECTORY], critical=False)),
    # Keys and signatures
    **{
        f"{key} leaf": issued(key=key)
        for key in ("rsa1024", "rsa2047", "rsa2048", "rsa4096", "rsa8192", "p384", "p521", "ed25519")
    },
    **{f"{key} root": signed(key) for key in ("rsa3072", "rsa8192", "rsa8676", "ed25519")},
    **{
        f"{key} root with {digest}": signed(key, digest=digest)
        for key in ("rsa1024", "rsa2048", "p256", "p384", "p521")
        for digest in ("sha256", "sha384", "sha512")
    },
    **{
        f"rsa2048 root with PSS and sha{8 * size}": signed("rsa2048", digest=f"sha{8 * size}", salt=size)
        for size in (32, 48, 64)
    },
    "rsa1024 root with PSS": signed("rsa1024", salt=32),
    # Bundles
    "bundle with text around": bundled(lambda root: b"Subject: r\xf6ot\n" + root.pem + b"the end"),
    "bundle with a key first": bundled(lambda root: root.key_pem + root.pem),
    "bundle with a damaged block first": bundled(lambda root: pem("CERTIFICATE", root.der[:99]) + root.pem),
    "bundle with an unclosed block first": bundled(lambda root: root.pem[:99] + b"\n" + root.pem),
    "bundle with CRLF": bundled(lambda root: root.pem.replace(b"\n", b" \r\n")),
    "bundle without a last newline": bundled(lambda root: root.pem.strip()),
    # Protocol
    **{
        f"{alert} without a server name": speaking(nameless=alert)
        for alert in ("UNRECOGNIZED_NAME", "INTERNAL_ERROR")
    },
    **{
        f"TLS 1.2 with {key}": speaking(key, version="TLSv1_2")
        for key in ("rsa1024", "rsa2048", "p256", "p384", "p521", "ed25519")
    },
    **{
        f"{version} on {curve} alone": speaking("rsa2048", version=version, curve=curve)
        for version in ("TLSv1_2", "TLSv1_3")
        for curve in ("secp384r1", "secp521r1")
    },
}

UNTRUSTED: dict[str, tuple[Build, str]] = {
    "another CA": (chained(trusted="stranger"), '"CN=root", but the CA bundle holds only "CN=stranger"'),
    "another CA of the same name": (chained(trusted="rekeyed-root"), "different key"),
    "root served but not bundled": (chained("leaf middle root", "stranger"), "CN=stranger"),
    "intermediate missing": (chained("leaf"), 'signed by "CN=middle"'),
    "CAs that sign each other": (chained("leaf middle root-by-middle", "stranger"), "CN=stranger"),
    "self-signed and not bundled": (lambda host: serve([leaf(host)], ca("root")), "self-signed"),
    "self-signed and made anew": (
        lambda host: serve([ca("self", alt_names(host))], ca("self", alt_names(host))),
        "different key",
    ),
    "self-signed and renewed with the same key": (
        lambda host: serve([old := ca("self", alt_names(host))], ca("self", alt_names(host), key=old.key)),
        "self-signed",
    ),
    "issuer's name encoded differently": (
        bundled(lambda root: ca(name("root", 0x13), key=root.key).pem),
        "encoding",
    ),
    "path length exceeded": (chained(root=lambda: ca("root", path_length=0)), "path length"),
    "root that is no CA": (issued(root=lambda: certify("root", basic_constraints(False))), "not a CA"),
    "root without basic constraints": (
        issued(root=lambda: certify("root", key_usage(KEY_CERT_SIGN))),
        "not a CA",
    ),
    "intermediate that is no CA": (
        chained(middle=lambda by: certify("middle", basic_constraints(False), by=by)),
        "not a CA",
    ),
    "version 1 intermediate": (chained(middle=lambda by: certify("middle", by=by, version=1)), "not a CA"),
    "root without keyCertSign": (under(key_usage(DIGITAL_SIGNATURE)), "keyCertSign"),
    "intermediate without keyCertSign": (via(key_usage(DIGITAL_SIGNATURE)), "keyCertSign"),
    "leaf for clients": (issued(usages(CLIENT_AUTH)), "serverAuth"),
    "pinned leaf for clients": (pinned(lambda host: leaf(host, usages(CLIENT_AUTH))), "serverAuth"),
    "leaf for an unknown purpose": (issued(usages("1.2.3.4")), "serverAuth"),
    "intermediate for clients": (via(usages(CLIENT_AUTH), leaf_has=[usages(SERVER_AUTH)]), '"CN=middle" has'),
    "root for clients": (under(usages(CLIENT_AUTH)), '"CN=root" has'),
    "critical extension in the leaf": (issued(UNKNOWN_CRITICAL), "1.2.3.4"),
    "critical extension in an intermediate": (via(UNKNOWN_CRITICAL), "1.2.3.4"),
    "critical extension in the root": (under(UNKNOWN_CRITICAL), "1.2.3.4"),
    "required policy missing": (via(REQUIRE_POLICY, policies("1.2.3")), "policy"),
    "required policy mapped away": (
        via(REQUIRE_POLICY, policies("1.2.3"), MAP_POLICY, leaf_has=[policies("1.2.3")]),
        "policy",
    ),
    "anyPolicy inhibited": (
        via(REQUIRE_POLICY, policies("1.2.3"), INHIBIT_ANY_POLICY, leaf_has=[policies(ANY_POLICY)]),
        "policy",
    ),
    "domain not permitted": (under(constraints(permit=["example.com"])), "name constraints"),
    "domain excluded": (via(constraints(permit=["svc"], exclude=[DOMAIN])), "name constraints"),
    "another name not permitted": (
        named("HOST", "localhost", root=[constraints(permit=["svc"])]),
        "localhost",
    ),
    "address not permitted": (
        named("HOST", "ip:10.2.0.1", root=[constraints(permit=["net:10.0.0.0/15"])]),
        "10.2.0.1",
    ),
    "mailbox excluded": (named("HOST", "email:a@b.c", root=[constraints(exclude=["email:a@B.c"])]), "a@b.c"),
    "URI without a host under constraints": (
        named("HOST", "uri:urn:a", root=[constraints(exclude=["uri:b.c"])]),
        "urn:a",
    ),
    "intermediate's own name not permitted": (
        chained(
            root=lambda: ca("root", constraints(permit=["svc"])),
            middle=lambda by: ca("middle", alt_names("ca.example"), by=by),
        ),
        "ca.example",
    ),
    "critical directory constraint": (under(constraints(permit=[DIRECTORY])), "critical"),
    "RSA with SHA-1": (signed("rsa2048", digest="sha1"), "SHA-1"),
    "ECDSA with SHA-1": (signed("p256", digest="sha1"), "SHA-1"),
    "intermediate with SHA-1": (via(digest="sha1"), '"CN=middle" is signed with SHA-1'),
    "MD5": (over_tls12(signed("rsa2048", digest="md5")), "MD5"),
    "SHA-224": (over_tls12(signed("p256", digest="sha224")), "SHA-224"),
    "PSS with a short salt": (signed("rsa2048", salt=20), "PSS"),
    "rsa512 root": (signed("rsa512"), "512 bits"),
    "ed448 root": (over_tls12(signed("ed448")), "Ed448"),
    # Go cannot even finish a handshake with these.
    "leaf with a negative serial number": (issued(serial=-5), "negative serial"),
    "needless certificate that is unreadable": (chained("leaf middle negative-serial"), "negative serial"),
    "name that is not ASCII": (named("HOST", "bücher.example"), "malformed"),
    "rsa8676 leaf": (issued(key="rsa8676"), "8676 bits"),
}

UNUSABLE_BUNDLE: dict[str, tuple[Build, str]] = {
    "secp256k1 root": (signed("secp256k1"), "curve"),
    "root with a compressed point": (compressed_point, "compressed"),
    "root with a negative serial number": (under(serial=-5), "negative serial"),
    "root with a critical key identifier": (
        under(extension("2.5.29.14", der(0x04, b"a"), critical=True)),
        "critical",
    ),
    "root with an extension twice": (under(basic_constraints(True)), "twice"),
    "root named with a printable underscore": (
        bundled(lambda _: ca(name("a_b", 0x13)).pem),
        "malformed subject",
    ),
    "bundle of junk": (bundled(lambda _: b"\n"), "well-formed PEM"),
    "bundle in DER": (bundled(lambda root: root.der), "well-formed PEM"),
    "bundle of a key": (bundled(lambda root: root.key_pem), "well-formed PEM"),
    "bundle with another label": (
        bundled(lambda root: pem("TRUSTED CERTIFICATE", root.der)),
        "well-formed PEM",
    ),
    "bundle with a header": (
        bundled(lambda root: root.pem.replace(b"-----\n", HEADER, 1)),
        "well-formed PEM",
    ),
    "bundle with a byte order mark": (bundled(lambda root: b"\xef\xbb\xbf" + root.pem), "well-formed PEM"),
    "bundle indented": (bundled(lambda root: b"  " + root.pem.replace(b"\n", b"\n  ")), "well-formed PEM"),
    "bundle joined without a newline": (bundled(lambda root: root.pem.strip() + root.pem), "well-formed PEM"),
    "bundle with data after the certificate": (
        bundled(lambda root: pem("CERTIFICATE", root.der + NULL)),
        "X.509",
    ),
}

MISNAMED: dict[str, tuple[Build, str]] = {
    "another name": (named("other.example", "ip:10.0.0.1"), "other.example, 10.0.0.1, not "),
    "cluster.local name alone": (named("HOST.cluster.local"), ".svc.cluster.local"),
    "trailing dot": (named("HOST."), ".svc., not "),
    "wildcard too high": (named("*.svc"), "*.svc"),
    "wildcard too low": (named("*.HOST"), "*.shape"),
    "two wildcards": (named("*.*.svc"), "*.*.svc"),
    "partial wildcard": (named(f"s*.{DOMAIN}"), "s*."),
    "name as a URI": (named("uri:https://HOST"), "no DNS or IP"),
    "common name alone": (lambda host: serve([certify(host, by=(top := ca("root")))], top), "common name"),
    "version 1 leaf": (pinned(lambda host: certify(host, version=1)), "common name"),
    "common name beside other names": (
        pinned(lambda host: certify(host, alt_names("other"))),
        "for other, not",
    ),
}

OUT_OF_DATE: dict[str, tuple[Build, str]] = {
    "leaf expired": (issued(valid=LONG_AGO), "expired at 2021-02-03T04:05:06Z"),
    "leaf not yet valid": (issued(valid=FAR_AHEAD), "not valid until 2090-01-02T03:04:05Z"),
    "pinned leaf expired": (pinned(lambda host: leaf(host, valid=LONG_AGO)), "2021-02-03"),
    "two-digit year in the last century": (issued(valid=("500101000000Z", "600101000000Z")), "1960"),
    "intermediate expired": (via(valid=LONG_AGO), '"CN=middle" expired at 2021-02-03'),
    "root expired": (under(valid=LONG_AGO), '"CN=root" expired at 2021-02-03'),
    "root expired and renewal only served": (
        chained("leaf middle root", "expired-root"),
        '"CN=root" expired',
    ),
    "root not yet valid": (under(valid=FAR_AHEAD), '"CN=root" is not valid until 2090'),
}

NO_HANDSHAKE: dict[str, tuple[Build, str]] = {
    "wrong key under TLS 1.3": (wrong_key("TLSv1_3"), ""),
    "wrong key under TLS 1.2": (wrong_key("TLSv1_2"), ""),
    "TLS 1.1": (speaking(version="TLSv1_1"), ""),
    "RSA key exchange alone": (speaking("rsa2048", version="TLSv1_2", ciphers="AES128-GCM-SHA256"), ""),
    "rsa512 leaf": (over_tls12(issued(key="rsa512")), ""),
    **{f"{key} leaf": (issued(key=key), "") for key in ("p224", "secp256k1", "ed448")},
}

# Go trusts these and we cannot tell, so the certificate is unverified.
UNVERIFIED: dict[str, tuple[Build, str]] = {
    "CBC cipher suites alone": (
        speaking(version="TLSv1_2", ciphers="ECDHE-ECDSA-AES128-SHA"),
        "cipher suites",
    ),
    **{
        f"p224 root with {digest}": (signed("p224", digest=digest), "P-224")
        for digest in ("sha256", "sha384", "sha512")
    },
}

# By shape: how to build it, and the reason and words of the webhook check.
REFUSED = {
    shape: (build, reason, words)
    for reason, table in {
        "UntrustedCertificate": UNTRUSTED,
        "CaBundleMissing": UNUSABLE_BUNDLE,
        "CertificateNameMismatch": MISNAMED,
        "CertificateExpired": OUT_OF_DATE,
        "TlsHandshakeFailed": NO_HANDSHAKE,
    }.items()
    for shape, (build, words) in table.items()
}
BUILDS: dict[str, Build] = TRUSTED | {shape: row[0] for shape, row in (UNVERIFIED | REFUSED).items()}

# We follow the Go of Kubernetes 1.34. That of 1.25 gives the opposite answer on these.
CHANGED_IN_GO = {
    "required policy asserted",
    "required policy under anyPolicy",
    "required policy mapped",
    "policy required by the root alone",
    "intermediate's own name not permitted",
    "rsa512 root",
    "rsa512 leaf",
    "rsa8676 leaf",
    "leaf with a negative serial number",
    "root with a negative serial number",
    "root with a critical key identifier",
    "needless certificate that is unreadable",
    "RSA key exchange alone",
}
