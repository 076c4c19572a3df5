//! The module through its own API. `tests/cluster/test_trust.py` compares it with the real API server.

use std::io;
use std::sync::Arc;

use jiff::Timestamp;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair, date_time_ymd};
use rsa::pkcs8::{EncodePrivateKey, LineEnding};
use rustls::server::WebPkiClientVerifier;
use rustls::{
    ClientConfig, ClientConnection, Connection, RootCertStore, ServerConfig, ServerConnection,
    SupportedProtocolVersion,
};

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
    let (roots, intact) = (roots(&ca), issue(&ca, &KeyPair::generate().unwrap()).der().to_vec());
    for (index, flip) in (0..intact.len()).flat_map(|index| [(index, 0x01), (index, 0x20), (index, 0x80)]) {
        let mut damaged = intact.clone();
        damaged[index] ^= flip;
        let verdict = Chain::new(&damaged.into(), &[]).verify(&roots, HOST, Timestamp::now());
        assert!(verdict.is_err(), "byte {index} ^ {flip:#x}");
    }
}

/// With `clients`, it insists on a certificate from that CA.
fn serve(
    ca: &Authority,
    version: &'static SupportedProtocolVersion,
    clients: Option<&Authority>,
) -> Connection {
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
    ServerConnection::new(Arc::new(config)).unwrap().into()
}

fn client(config: Arc<ClientConfig>) -> Connection {
    ClientConnection::new(config, server_name(HOST).unwrap()).unwrap().into()
}

/// Hands over what `from` has to send. The error is the receiver's.
fn deliver(from: &mut Connection, to: &mut Connection) -> io::Result<()> {
    let mut bytes = Vec::new();
    while from.wants_write() {
        from.write_tls(&mut bytes)?;
    }
    receive(to, &bytes)
}

fn receive(connection: &mut Connection, mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        connection.read_tls(&mut bytes)?;
        connection.process_new_packets().map_err(io::Error::other)?;
    }
    Ok(())
}

/// The client's outcome. A server's refusal reaches it as an alert.
fn shake_hands(config: Arc<ClientConfig>, server: &mut Connection) -> io::Result<()> {
    let mut client = client(config);
    while client.wants_write() {
        let _ = deliver(&mut client, server);
        deliver(server, &mut client)?;
    }
    assert!(!client.is_handshaking());
    Ok(())
}

#[test]
fn a_wrong_ca_is_found_inside_other_errors() {
    let ca = authority("cluster");
    let with = |trust| {
        shake_hands(client_config(trust, None).unwrap(), &mut serve(&ca, &rustls::version::TLS13, None))
    };
    assert!(with(Trust::Roots(roots(&ca))).is_ok());
    assert!(with(Trust::Insecure).is_ok());
    let error = with(Trust::Roots(roots(&authority("other")))).unwrap_err();
    assert!(trust_error_in(&io::Error::other(error)).unwrap().to_string().contains("CN=cluster"));
    assert_eq!(trust_error_in(&io::Error::other("reset")), None);
}

#[test]
fn a_server_that_wants_a_client_certificate_is_not_broken() {
    let ca = authority("root");
    for version in rustls::ALL_VERSIONS {
        let observer = Arc::new(Observer::default());
        let outcome = shake_hands(observer.settings(HOST).unwrap().0, &mut serve(&ca, version, Some(&ca)));
        assert!(observer.wants_client_certificate());
        assert!(observer.chain().unwrap().covers(HOST));
        assert!(matches!(observer.classify(&outcome.unwrap_err()), HandshakeError::Unsupported(_)));
    }
}

#[test]
fn plain_http_is_not_tls() {
    let observer = Arc::new(Observer::default());
    let mut client = client(observer.settings(HOST).unwrap().0);
    let error = receive(&mut client, b"HTTP/1.1 400 Bad Request\r\n\r\n").unwrap_err();
    assert_eq!(observer.classify(&error), HandshakeError::NotTls);
}

#[test]
fn a_client_key_needs_no_public_half() {
    let ca = authority("root");
    let secret = p256::SecretKey::from_slice(&[7; 32]).unwrap();
    let certificate = issue(&ca, &KeyPair::from_pem(&secret.to_pkcs8_pem(LineEnding::LF).unwrap()).unwrap());
    let bare = "-----BEGIN EC PARAMETERS-----\nBggqhkjOPQMBBw==\n-----END EC PARAMETERS-----\n".to_owned()
        + &sec1_without_public_half(&[7; 32]);
    let identity = Identity::from_pem(certificate.pem().as_bytes(), bare.as_bytes()).unwrap();
    let mut server = serve(&ca, &rustls::version::TLS13, Some(&ca));
    shake_hands(client_config(Trust::Roots(roots(&ca)), Some(identity)).unwrap(), &mut server).unwrap();
    assert!(server.peer_certificates().is_some());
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
