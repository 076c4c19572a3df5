use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::json;

use super::*;

#[test]
fn the_cause_stays() {
    for cause in [
        "dial tcp: lookup db-0.db.shop.svc: no such host",
        "secret \"db-secret\" not found",
        "couldn't find key password in Secret shop/db-secret",
        "missing required key: DATABASE_URL",
        "missing secret: db-secret",
        "failed to get secret: db-creds",
        "error reading token: /var/run/secrets/token",
        "DB_PASSWORD: unbound variable",
        "credentials: NoCredentialProviders: no valid providers in chain",
        "TOKEN_TTL=3600 SECRET_NAME=login TLS_KEY=/etc/tls/tls.key PASSWORD_MIN_LENGTH=12",
        r#"{"contact":"ops@example.com"}"#,
        "Deployment shop/auth: 0 of 1 replicas are available",
        "dial tcp auth:8080: i/o timeout",
        "cannot pull example.com/auth:v1@sha256:9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08",
        "pod web-6d4f8b7c9d-x2x4z, volume pvc-3f2a9c1b-7d4e-4a1b-9c2d-0e1f2a3b4c5d, node ip-10-0-12-34.ec2.internal",
        "Get \"https://0123456789ABCDEF0123456789ABCDEF.gr7.eu-west-1.eks.amazonaws.com/api\": EOF",
        "org.springframework.security.oauth2.OAuth2AuthorizationRequestResolver S3V4AuthErrorRetryStrategy",
        "HTTPSConnectionPool(host='db', port=443) AWS_S3_BUCKET_NAME_2 ClusterIssuerNotConfigured X509CertImpl",
        "Error loading SSO Token: Token for corp does not exist",
        "cannot get token: connection refused by https://login.example.test/oauth2/token",
        "getting credentials: exec: executable aws not found",
        "password authentication failed for user \"shop\"",
        "Access denied for user 'shop'@'10.0.0.1' (using password: YES)",
        "open /home/me/.config/gcloud/credentials.db: no such file or directory",
        "spec.ports[0].nodePort: Invalid value: 30080: provided port is already allocated",
        "signature: does not match; docker run --user 1000:1000; redis-cli -u redis://cache:6379",
        "cannot clone ssh://git@example.com/shop or https://example.com/shop@v2",
        "untolerated taint {key=dedicated}; --token is required; mail ops@example.com",
    ] {
        assert_eq!(hide(cause), cause);
    }
}

#[test]
fn what_follows_a_label_is_hidden() {
    for text in [
        "Server=db;User Id=sa;Pwd=VALUE;",
        "Pwd=VALUE;Database=shop",
        "DB_PASS=VALUE rejected",
        "password: VALUE was rejected",
        "invalid token: VALUE",
        "SECRET_KEY_BASE=VALUE rejected",
        "DB_PASSWORD_PROD=VALUE",
        "missing host; password: VALUE",
        "{ClientSecret:VALUE User:me}",
        "map[user:me token:VALUE]",
        "<password>VALUE</password>",
        "Authorization: ApiKey VALUE",
        r#"{"dsn":"me:VALUE@tcp(db:3306)/shop"}"#,
        "> Authorization: Bearer VALUE",
        "Authorization: Basic VALUE",
        "Authorization: Token VALUE",
        "using bearer VALUE",
        r#"{"refresh_token":"VALUE","a":1}"#,
        r#"body "{\"clientSecret\": \"VALUE\"}""#,
        "{'password': 'VALUE'}",
        "map[password:VALUE user:me]",
        "GET /x?api_key=VALUE&b=1",
        "login --password VALUE --verbose",
        "password \"VALUE\" is too short",
        "password = VALUE",
        "spec.password == 'VALUE'",
        "spec.adminPassword: Invalid value: \"VALUE\": too short",
        "+ curl -sku me:VALUE https://example.com",
        "curl --user=me:VALUE",
        "GET https://store.test/a?sv=2024&sig=VALUE&se=1",
        "GET /a?X-Amz-Signature=VALUE",
        "via http://me:VALUE@proxy",
        "redis://:VALUE@cache:6379",
        "shop:VALUE@tcp(db:3306)/shop",
    ] {
        for value in ["swordfish", "12/a;b,9"] {
            assert_eq!(hide(&text.replace("VALUE", value)), text.replace("VALUE", HIDDEN));
        }
    }
    assert_eq!(hide("token=\"a \\\" b\" c"), "token=\"[hidden]\" c");
}

#[test]
fn keys_and_tokens_are_hidden_by_their_shape() {
    for token in [
        "eyJhbGciOiJSUzI1NiJ9.e30.c2ln",
        "abcdef.0123456789abcdef",
        "AKIAIOSFODNN7EXAMPLE",
        "x8Qa7Lm2Zr9Tb4/Kp+a",
        "9f86d081884c7d659a2feaa0c55ad015",
        "-----BEGIN EC PRIVATE KEY-----\nabc\n-----END EC PRIVATE KEY-----",
    ] {
        assert_eq!(hide(&format!("got {token}. Failed")), "got [hidden]. Failed");
    }
    assert_eq!(hide("https://hooks.test/T01/x8Qa7Lm2Zr9Tb4"), "https://hooks.test/T01/[hidden]");
    assert_eq!(hide("cannot clone https://swordfish@git.test/a"), "cannot clone https://[hidden]@git.test/a");
}

#[test]
fn known_values_are_hidden_in_any_spelling() {
    let secrets = Secrets::of(&json!([
        {"kind": "Secret", "data": {"a": "c3dvcmRmaXNo"}, "stringData": {"b": "x\"y\nz", "c": 123456}},
        {"env": [{"name": "DB_PASSWORD", "value": "fail"}, {"name": "URL", "value": "pg://me:p4ss@db"}]},
        {"args": ["--client-secret", "correct horse", "--token=a&b c", "--level", "error"]},
        {"auth": {"password": "hunter2", "existingSecret": "login", "database": "shop"}, "logLevel": "error"},
    ]));
    let hidden = r#"swordfish x\"y\nz 123456 fail p4ss correct horse a\u0026b c a%26b%20c aHVudGVyMg=="#;
    assert_eq!(secrets.hide(hidden), [HIDDEN; 9].join(" "));
    let more = Secrets::of(&json!([
        {"env": [{"name": "DB_SECRET", "value": "db-secret"}, {"name": "TLS_KEY", "value": "/etc/tls/key"}]},
        {"secretKeyBase": "tulip", "passwords": ["daisy"]},
    ]));
    let cause = "secret \"db-secret\" not found; open /etc/tls/key";
    assert_eq!(more.hide(&format!("tulip daisy {cause}")), format!("{HIDDEN} {HIDDEN} {cause}"));
    let shown = "error: login to shop failed at db";
    assert_eq!(secrets.hide(shown), shown);
}

#[test]
fn last_words_hold_the_cause() {
    let said = |output: &str| Secrets::default().last_words(output);
    let stack = "main.main()\n\t/app/main.go:12 +0x1d\n".repeat(5);
    assert_eq!(
        said(&format!("up\npanic: no such table\n\ngoroutine 1 [running]:\n{stack}")),
        "panic: no such table"
    );
    assert_eq!(
        said("Exception in thread \"main\" A: a\n\tat b\nCaused by: C: c\n\tat d"),
        "Exception in thread \"main\" A: a Caused by: C: c"
    );
    assert_eq!(said("1\n2\n3\n4\n\n5\n6"), "2 3 4 5 6");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(4), failure_persistence: None, cases: 2000, ..ProptestConfig::default() })]

    #[test]
    fn a_known_value_never_shows(secret in "[!-~é]{8,30}", before in "[ -~]{0,20}", after in "[ -~\n]{0,20}") {
        let secrets = Secrets::of(&json!({"name": "DB_PASSWORD", "value": secret}));
        let shown = secrets.hide(&format!("{before}{secret}{after}"));
        prop_assert!(!shown.contains(&secret));
    }

    #[test]
    fn any_text_can_be_hidden(text in "(password|token|--pw|Bearer|://|-----BEGIN|[ =:@\"'\\\\;&/.éa1\n]){0,20}") {
        prop_assert!(hide(&text).len() <= text.len() * HIDDEN.len());
    }
}
