//! The module through its own API. `tests/cluster/test_trust.py` compares it with the real API server.

use std::io;
use std::sync::Arc;

use jiff::Timestamp;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair, date_time_ymd};
use rsa::pkcs8::{EncodePrivateKey, LineEnding};
use rustls::server::WebPkiClientVerifier;
use rustls::{RootCertStore, ServerConfig, SupportedProtocolVersion};
use tokio::io::{AsyncWriteExt, DuplexStream, duplex};
use tokio_rustls::TlsAcceptor;

use super::*;

const HOST: &str = "hook.shop.svc";

type Authority = CertifiedIssuer<'static, KeyPair>;

fn authority(name: &str) -> Authority {
    let mut params = CertificateParams::default();
    params.distinguished_name.push(DnType::CommonName, name);
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap()
}

fn issue(ca: &Authority, key: &KeyPair) -> rcgen::Certificate {
    let mut params = CertificateParams::new([HOST.to_owned(), "fd00::1".to_owned()]).unwrap();
    params.distinguished_name.push(DnType::CommonName, "hook\x1b[2J");
    params.not_before = date_time_ymd(2020, 1, 1);
    params.not_after = date_time_ymd(2200, 1, 1);
    params.signed_by(key, ca).unwrap()
}

fn chain(ca: &Authority) -> Chain {
    Chain::new(issue(ca, &KeyPair::generate().unwrap()).der(), &[])
}

fn roots(ca: &Authority) -> Roots {
    Roots::from_pem(ca.pem().as_bytes())
}

fn at(time: &str) -> Timestamp {
    time.parse().unwrap()
}

#[test]
fn validity_includes_both_of_its_ends() {
    let ca = authority("root");
    let verify = |time| chain(&ca).verify(&roots(&ca), HOST, at(time));
    assert_eq!(verify("2020-01-01T00:00:00Z"), Ok(()));
    assert_eq!(verify("2200-01-01T00:00:00Z"), Ok(()));
    let expired = |text: &str| Err(TrustError::Expired(text.into()));
    assert_eq!(
        verify("2019-12-31T23:59:59Z"),
        expired("the certificate is not valid until 2020-01-01T00:00:00Z")
    );
    assert_eq!(verify("2200-01-01T00:00:01Z"), expired("the certificate expired at 2200-01-01T00:00:00Z"));
}

#[test]
fn refusals_name_both_sides() {
    let ca = authority("old");
    let refusal = |roots, name| chain(&ca).verify(&roots, name, Timestamp::now()).unwrap_err().to_string();
    assert_eq!(
        refusal(roots(&ca), "other"),
        "the certificate is valid for hook.shop.svc, fd00::1, not other"
    );
    assert_eq!(
        refusal(roots(&authority("new")), HOST),
        r#"the certificate is signed by "CN=old", but the CA bundle holds only "CN=new""#
    );
}

#[test]
fn a_summary_is_safe_to_print() {
    let ca = authority("root");
    let summary = chain(&ca).leaf().unwrap();
    assert_eq!((summary.subject.as_str(), summary.issuer.as_str()), (r"CN=hook\u{1b}[2J", "CN=root"));
    assert!(!summary.self_signed);
    assert!(Chain::new(ca.der(), &[]).leaf().unwrap().self_signed);
}

#[test]
fn a_damaged_certificate_is_never_trusted_and_never_panics() {
    let ca = authority("root");
    let (roots, sound) = (roots(&ca), issue(&ca, &KeyPair::generate().unwrap()).der().to_vec());
    for (index, flip) in (0..sound.len()).flat_map(|index| [(index, 0x01), (index, 0x20), (index, 0x80)]) {
        let mut damaged = sound.clone();
        damaged[index] ^= flip;
        let verdict = Chain::new(&damaged.into(), &[]).verify(&roots, HOST, Timestamp::now());
        assert!(verdict.is_err(), "byte {index} ^ {flip:#x}");
    }
}

/// A server on the other end of a pipe. With `clients`, it insists on a certificate from that CA.
fn serve(
    ca: &Authority,
    version: &'static SupportedProtocolVersion,
    clients: Option<&Authority>,
) -> (DuplexStream, tokio::task::JoinHandle<bool>) {
    let provider = client_config(Trust::Insecure, None).unwrap().crypto_provider().clone();
    let verifier = clients.map_or_else(WebPkiClientVerifier::no_client_auth, |clients| {
        let mut store = RootCertStore::empty();
        store.add(clients.der().clone()).unwrap();
        WebPkiClientVerifier::builder_with_provider(store.into(), provider.clone()).build().unwrap()
    });
    let key = KeyPair::generate().unwrap();
    let config = ServerConfig::builder_with_provider(provider)
        .with_protocol_versions(&[version])
        .unwrap()
        .with_client_cert_verifier(verifier)
        .with_single_cert(vec![issue(ca, &key).der().clone()], key.serialize_der().try_into().unwrap())
        .unwrap();
    let (ours, theirs) = duplex(65536);
    (ours, tokio::spawn(async { TlsAcceptor::from(Arc::new(config)).accept(theirs).await.is_ok() }))
}

async fn shake_hands(
    stream: DuplexStream,
    trust: Trust,
    identity: Option<Identity>,
) -> io::Result<impl Sized> {
    connect(&client_config(trust, identity).unwrap(), HOST, stream).await
}

#[tokio::test]
async fn a_wrong_ca_is_found_inside_other_errors() {
    let ca = authority("cluster");
    let stream = || serve(&ca, &rustls::version::TLS13, None).0;
    assert!(shake_hands(stream(), Trust::Roots(roots(&ca)), None).await.is_ok());
    assert!(shake_hands(stream(), Trust::Insecure, None).await.is_ok());
    let error = shake_hands(stream(), Trust::Roots(roots(&authority("other"))), None).await.err().unwrap();
    assert!(trust_error_in(&io::Error::other(error)).unwrap().to_string().contains("CN=cluster"));
    assert_eq!(trust_error_in(&io::Error::other("reset")), None);
}

#[tokio::test]
async fn a_server_that_wants_a_client_certificate_is_not_broken() {
    let ca = authority("root");
    for version in rustls::ALL_VERSIONS {
        let seen = inspect(serve(&ca, version, Some(&ca)).0, HOST).await;
        assert!(seen.wants_client_certificate);
        assert!(seen.chain.unwrap().covers(HOST));
        assert!(matches!(seen.outcome, Ok(_) | Err(HandshakeError::Unsupported(_))));
    }
}

#[tokio::test]
async fn plain_http_is_not_tls() {
    let (ours, mut theirs) = duplex(65536);
    theirs.write_all(b"HTTP/1.1 400 Bad Request\r\n\r\n").await.unwrap();
    assert_eq!(inspect(ours, HOST).await.outcome.err(), Some(HandshakeError::NotTls));
}

#[tokio::test]
async fn a_client_key_needs_no_public_half() {
    let ca = authority("root");
    let secret = p256::SecretKey::from_slice(&[7; 32]).unwrap();
    let certificate = issue(&ca, &KeyPair::from_pem(&secret.to_pkcs8_pem(LineEnding::LF).unwrap()).unwrap());
    let bare = "-----BEGIN EC PARAMETERS-----\nBggqhkjOPQMBBw==\n-----END EC PARAMETERS-----\n".to_owned()
        + &sec1_without_public_half(&[7; 32]);
    let identity = Identity::from_pem(certificate.pem().as_bytes(), bare.as_bytes()).unwrap();
    let (stream, accepted) = serve(&ca, &rustls::version::TLS13, Some(&ca));
    let _open = shake_hands(stream, Trust::Roots(roots(&ca)), Some(identity)).await.unwrap();
    assert!(accepted.await.unwrap());
}

fn sec1_without_public_half(secret: &[u8; 32]) -> String {
    use base64::prelude::{BASE64_STANDARD, Engine};
    let p256 = b"\xa0\x0a\x06\x08\x2a\x86\x48\xce\x3d\x03\x01\x07";
    let data = BASE64_STANDARD.encode([b"\x30\x31\x02\x01\x01\x04\x20", &secret[..], p256].concat());
    format!("-----BEGIN EC PRIVATE KEY-----\n{data}\n-----END EC PRIVATE KEY-----\n")
}

#[test]
fn an_unusable_client_key_is_explained() {
    let certificate = issue(&authority("root"), &KeyPair::generate().unwrap()).pem();
    let block =
        |label, headers| format!("-----BEGIN {label}-----\n{headers}c2VjcmV0\n-----END {label}-----\n");
    for (key, cause) in [
        (KeyPair::generate().unwrap().serialize_pem(), "does not match"),
        (block("ENCRYPTED PRIVATE KEY", ""), "is encrypted"),
        (block("RSA PRIVATE KEY", "Proc-Type: 4,ENCRYPTED\n\n"), "is encrypted"),
        (block("PRIVATE KEY", ""), "is damaged"),
        (certificate.clone(), "no PEM block PRIVATE KEY"),
    ] {
        let error = Identity::from_pem(certificate.as_bytes(), key.as_bytes()).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
}
