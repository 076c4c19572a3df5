"""Minimal CRDs in cert-manager's groups. No controller runs: a test writes what cert-manager would."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from cryptography import x509

from .api import Api, Json
from .objects import crd
from .pki import Identity, authority

API = "cert-manager.io/v1"
ACME_API = "acme.cert-manager.io/v1"
ISSUER = "letsencrypt"

_KINDS = {
    "Certificate": (API, ["cert", "certs"]),
    "CertificateRequest": (API, ["cr", "crs"]),
    "Issuer": (API, []),
    "ClusterIssuer": (API, []),
    "Order": (ACME_API, []),
    "Challenge": (ACME_API, []),
}


def ago(seconds: float) -> str:
    return _stamp(datetime.now(UTC) - timedelta(seconds=seconds))


def _stamp(time: datetime) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ")


class CertManager:
    """Acts in the namespace of `api`."""

    def __init__(self, api: Api) -> None:
        self.api = api
        self.ca = authority(ISSUER)

    def install(self) -> "CertManager":
        """Creates the CRDs and the ClusterIssuer named by `ISSUER`."""
        for kind, (api_version, short_names) in _KINDS.items():
            self.api.apply(crd(api_version.split("/")[0], kind, status=True, short_names=short_names))
        self.issuer(ISSUER)
        return self

    def issuer(self, name: str, kind: str = "ClusterIssuer", trouble: str = "") -> None:
        self.api.apply({"apiVersion": API, "kind": kind, "metadata": {"name": name}, "spec": {"acme": {}}})
        status, reason = ("False", "ErrRegisterACMEAccount") if trouble else ("True", "ACMEAccountRegistered")
        ready = {"type": "Ready", "status": status, "reason": reason, "message": trouble}
        self.api.set_status(kind, name, {"conditions": [ready]})

    def ingress(self, name: str, tls: dict[str, list[str]], annotations: Json | None = None) -> Json:
        """An Ingress with the hosts of each Secret, which by default asks for `ISSUER`."""
        annotations = {"cert-manager.io/cluster-issuer": ISSUER} if annotations is None else annotations
        spec = {
            "tls": [{"secretName": secret, "hosts": hosts} for secret, hosts in tls.items()],
            "rules": [{"host": host} for hosts in tls.values() for host in hosts],
        }
        metadata = {"name": name, "annotations": annotations}
        return self.api.apply(
            {"apiVersion": "networking.k8s.io/v1", "kind": "Ingress", "metadata": metadata, "spec": spec}
        )

    def certificate(self, name: str, *hosts: str, issuer: str = ISSUER, **spec: object) -> Json:
        """A Certificate with no status. For an Ingress, cert-manager names it after the Secret."""
        reference = {"name": issuer, "kind": "ClusterIssuer", "group": "cert-manager.io"}
        spec = {"secretName": name, "dnsNames": hosts, "issuerRef": reference} | spec
        return self.api.apply(
            {"apiVersion": API, "kind": "Certificate", "metadata": {"name": name}, "spec": spec}
        )

    def issuing(self, name: str, since: float = 0) -> None:
        """Reports that issuance began `since` seconds ago."""
        why = ("DoesNotExist", "Issuing certificate as Secret does not exist")
        self._report(name, [("Ready", "False", *why), ("Issuing", "True", *why)], since, {})

    def fail(self, name: str, message: str, attempts: int = 1) -> None:
        message = f"The certificate request has failed to complete and will be retried: {message}"
        conditions = [
            ("Ready", "False", "DoesNotExist", "Issuing certificate as Secret does not exist"),
            ("Issuing", "False", "Failed", message),
        ]
        self._report(name, conditions, 0, {"failedIssuanceAttempts": attempts, "lastFailureTime": ago(0)})

    def issue(self, name: str, not_after: datetime | None = None) -> Identity:
        """Stores a new certificate, reports it as Ready, and returns it for a server to present."""
        certificate = self.api.get("Certificate", name)
        identity = self.ca.issue(*certificate["spec"]["dnsNames"], not_after=not_after)
        secret = {
            "apiVersion": "v1",
            "kind": "Secret",
            "metadata": {"name": certificate["spec"]["secretName"]},
        }
        self.api.apply(secret | {"stringData": {"tls.crt": identity.cert.decode()}})
        leaf = x509.load_pem_x509_certificate(identity.cert)
        status = {
            "notBefore": _stamp(leaf.not_valid_before_utc),
            "notAfter": _stamp(leaf.not_valid_after_utc),
            "revision": certificate.get("status", {}).get("revision", 0) + 1,
            "failedIssuanceAttempts": None,
            "lastFailureTime": None,
        }
        self._report(
            name, [("Ready", "True", "Ready", "Certificate is up to date and has not expired")], 0, status
        )
        return identity

    def child(self, owner: Json, kind: str, status: Json, **spec: object) -> Json:
        """The CertificateRequest of a Certificate, the Order of that, or a Challenge of that."""
        api_version, name = _KINDS[kind][0], f"{owner['metadata']['name']}-1"
        reference = {"apiVersion": owner["apiVersion"], "kind": owner["kind"], "controller": True}
        reference |= {key: owner["metadata"][key] for key in ("name", "uid")}
        metadata = {"name": name, "ownerReferences": [reference]}
        self.api.apply({"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec})
        return self.api.set_status(kind, name, status)

    def _report(self, name: str, conditions: Sequence[Sequence[str]], since: float, status: Json) -> None:
        generation = self.api.get("Certificate", name)["metadata"]["generation"]
        common = {"observedGeneration": generation, "lastTransitionTime": ago(since)}
        written = [
            dict(zip(("type", "status", "reason", "message"), each, strict=True)) | common
            for each in conditions
        ]
        self.api.set_status("Certificate", name, status | {"conditions": written})
