//! No input may make a parser panic, hang or exhaust memory. Some targets assert more.

use base64::prelude::*;
use health::predicate::{JsonPath, Predicate};
use playbook::jinja::{self, Expr, Value};
use playbook::lint::filter;
use playbook::{Call, Playbook, migrate, shell};
use serde_json::json;
use text::{secret, yaml};
use tls::{Chain, Roots};

pub fn named(name: &str) -> fn(&[u8]) {
    match name {
        "der" => der,
        "pem" => pem,
        "yaml" => yaml,
        "jsonpath" => |data| json_path(&String::from_utf8_lossy(data)),
        "jinja" => |data| jinja(&String::from_utf8_lossy(data)),
        "shell" => |data| shell(&String::from_utf8_lossy(data)),
        _ => panic!("FUZZ_TARGET is not one of der, pem, yaml, jsonpath, jinja and shell"),
    }
}

/// The certificate is its own CA, so that its constraints are applied too.
fn der(data: &[u8]) {
    let pem = format!("-----BEGIN CERTIFICATE-----\n{}\n-----END CERTIFICATE-----\n", BASE64_STANDARD.encode(data));
    let chain = Chain::new(&data.into(), &[]);
    let _ = chain.verify(&Roots::from_pem(pem.as_bytes()), "a.shop.example", jiff::Timestamp::now());
    chain.leaf();
}

fn pem(data: &[u8]) {
    let twice = [data, b"\n", data].concat();
    assert!(Roots::from_pem(data).is_empty() || !Roots::from_pem(&twice).is_empty(), "a bundle lost a block");
}

fn yaml(data: &[u8]) {
    let Ok(text) = yaml::decode(data) else { return };
    let documents = yaml::documents(&text);
    if let Ok(json @ serde_json::Value::Object(_)) = serde_json::from_str(&text)
        // A whole float is read as an integer.
        && !json.to_string().contains(['.', '+'])
    {
        assert_eq!(documents.as_ref().map(|all| &all[0].value), Ok(&json));
    }
    assert_eq!(yaml::objects_into(&text, &|_, items| items.count()).is_ok(), documents.is_ok());
    if let Ok(roots) = yaml::parse(&text, yaml::Dialect::Ansible) {
        assert!(yaml::comments(&text).is_ok() && Playbook::parse(&text).is_ok());
        let rewritten = migrate::rewrite_text(&text);
        assert_eq!(migrate::rewrite_text(&rewritten), rewritten, "a second migration changed it");
        // An alias has the text of another place, and the reader drops byte order marks.
        if !text.contains(['*', '\u{feff}']) {
            roots.iter().flat_map(yaml::Node::descendants).for_each(|node| stands_in_its_place(node, &text));
        }
    }
}

fn stands_in_its_place(node: &yaml::Node, text: &str) {
    let Some(first) = node.text().and_then(|text| text.chars().next()) else { return };
    let found =
        yaml::lines(text).nth(node.start.line - 1).and_then(|line| line.chars().nth(node.start.column - 1));
    assert!(found.is_some_and(|c| c == first || "'\"|>!&".contains(c)), "{node:?} is at {found:?}");
}

fn json_path(text: &str) {
    let object = json!({"a": [{"a": 1, "b": "x"}, {"a": [true, null, 2.5]}], "b": {"a": {"b": ""}}});
    if let Ok(path) = JsonPath::parse(text) {
        Predicate::JsonPath { path, values: Vec::new() }.judge(&object);
    }
}

fn jinja(text: &str) {
    jinja::mask(text);
    let result = Value::record([
        ("rc", Value::Number(1.0)),
        ("stdout", Value::Text("é Ready\n".into())),
        ("stderr", Value::Text(String::new())),
        ("resources", Value::List(Vec::new())),
    ]);
    let _ = Expr::parse(text).evaluate("r", &result);
}

fn shell(text: &str) {
    secret::conceal(text);
    secret::hide(text);
    for has_jinja in [false, true] {
        let words = shell::split(text, has_jinja);
        for script in [shell::Script::from_shell(text, has_jinja), shell::Script::from_words(words)] {
            script.sets_pipefail();
            script.steps();
            for command in script.commands() {
                Call::recognise(command).map(|call| call.name().is_some());
                for input in ["", "No resources found"] {
                    let _ = filter::run(command, Some(input));
                }
            }
        }
    }
}
