use std::path::Path;

use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{Value, json};

use super::*;

fn values(text: &str) -> Vec<Value> {
    let documents = documents(text).unwrap_or_else(|error| panic!("{text:?}: {error}"));
    documents.into_iter().map(|d| d.value).collect()
}

fn lines(text: &str) -> Vec<usize> {
    documents(text).unwrap().iter().map(|d| d.line).collect()
}

fn error(text: &str) -> String {
    documents(text).unwrap_err().to_string()
}

#[test]
fn scalars_mean_what_they_mean_to_kubectl() {
    for (text, expected) in [
        ("yes", json!(true)),
        ("Off", json!(false)),
        ("n", json!(false)),
        ("'yes'", json!("yes")),
        ("!!str 12", json!("12")),
        ("!!int '12'", json!(12)),
        ("0644", json!(420)),
        ("0o17", json!(15)),
        ("-0x1f", json!(-31)),
        ("1_000", json!(1000)),
        ("1e3", json!(1000)),
        ("1.5", json!(1.5)),
        ("1.2.3", json!("1.2.3")),
        ("-inf", json!("-inf")),
        ("12:30", json!("12:30")),
        ("2024-01-02T03:04:05Z", json!("2024-01-02T03:04:05Z")),
        ("~", json!(null)),
        ("", json!(null)),
        ("{80: a, on: b}", json!({"80": "a", "true": "b"})),
    ] {
        assert_eq!(values(&format!("k: {text}")), [json!({"k": expected})]);
    }
}

/// `tests/ansible/test_lint_assumptions.py` puts the same table to Ansible.
#[test]
fn scalars_mean_what_they_mean_to_ansible() {
    let table = read(concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/lint/scalars.json").as_ref()).unwrap();
    for (text, expected) in &serde_json::from_str::<serde_json::Map<_, _>>(&table).unwrap() {
        let roots = parse(&format!("k: {text}"), Dialect::Ansible).unwrap();
        assert_eq!(roots[0].to_json()["k"], *expected, "{text}");
    }
}

#[test]
fn merges_and_duplicates() {
    let text = "- &a {x: 1, z: 1}\n- &b {x: 2, w: 2}\n- {z: 0, <<: [*a, *b], w: 3, w: 4}";
    assert_eq!(values(text)[0][2], json!({"x": 1, "z": 1, "w": 4}));
    let ansible = parse(text, Dialect::Ansible).unwrap()[0].to_json();
    assert_eq!(ansible[2], json!({"x": 1, "z": 0, "w": 4}));
    assert_eq!(values("'<<': 1\n---\n{\"<<\": 1}"), values("{\"<<\": 1} {\"<<\": 2, \"<<\": 1}"));
}

#[test]
fn streams_as_people_save_them() {
    let expected = [json!({"a": "x\n"}), json!({"b": 2})];
    for text in [
        "---\n# nothing\n---\na: |\n  x\n---\n---\nb: 2\n...\n",
        "\u{feff}a: |\r\n  x\r\n\u{feff}---\r\nb: 2",
        "a: |\n  x\n---\n\u{feff}b: 2\n",
        "{\n\t\"a\": \"x\\n\"\n}\u{feff}{\"b\":2}",
        "{\n\t\"a\": \"x\\n\"\n}\n---\n{\n\t\"b\":\t2\n}\n",
        "{\"a\": \"x\\n\"} {\"b\": 2.0}",
        "{a: \"x\\n\"}\n---\n{b: 2}",
    ] {
        assert_eq!(values(text), expected, "{text:?}");
    }
    assert_eq!(lines("# c\na: 1\n---\n\nb: 2"), [2, 5]);
    assert_eq!(lines("\n{\n}\n{}"), [2, 4]);
    assert!(values(" \n# only a comment").is_empty());
}

#[test]
fn errors_give_the_place_but_not_the_content() {
    for (text, place, cause) in [
        ("a:\n\tb: s3cret", "line 2,", "tab"),
        ("a:\n  - b: s3cret\n\tc: d", "line ", "YAML allows only spaces"),
        ("// s3cret\n{\n\"a\": 1\n}", "line 3,", "no comment"),
        ("a: 1\nb: s3cret: x", "line 2, column 10", "colon"),
        ("a: 1\nb: \"s3cret", "line 2, column 4", "never closed"),
        ("```yaml\na: s3cret", "line 1,", "Markdown"),
        ("a: 1\nb:\u{a0}s3cret\nc: 2", "line ", "non-breaking"),
        ("a: *s3cret", "line 1, column 4", "unknown anchor"),
        ("a: &s3cret [*s3cret]", "line 1,", "holds it"),
        ("a: {{ s3cret }}", "line 1,", "template"),
        ("a: 1\n\0s3cret", "line 2, column 1", "NUL"),
        ("{}\n{\"a\":\n\"s3cret\" 1}", "line 3, column 10", "JSON"),
    ] {
        let message = error(text);
        assert!(message.starts_with(place), "{message}");
        assert!(message.contains(cause), "{message}");
        assert!(!message.contains("s3cret"), "{message}");
    }
}

#[test]
fn limits_are_refusals() {
    let nested = |depth| format!("{}{}", "[".repeat(depth), "]".repeat(depth));
    assert_eq!(values(&nested(127)), values(&format!("--- {}", nested(127))));
    for deep in [nested(128), nested(100_000), "- ".repeat(100_000)] {
        assert!(error(&deep).contains("limit is 127 levels"));
    }
    let chain = |width: usize, length: usize| {
        let link = |i| format!("- &a{} [{}]\n", i + 1, format!("*a{i},").repeat(width));
        format!("- &a0 x\n{}", (0..length).map(link).collect::<String>())
    };
    assert!(error(&chain(9, 30)).contains("aliases expand"));
    assert!(error(&chain(1, 500)).contains("nested too deeply"));
    let long = format!("- &a {}\n{}", "x".repeat(100_000), "- *a\n".repeat(1000));
    assert!(error(&long).contains("aliases expand"));
}

#[test]
fn encodings() {
    let units = || "\u{feff}a: é".encode_utf16();
    let little: Vec<u8> = units().flat_map(u16::to_le_bytes).collect();
    let big: Vec<u8> = units().flat_map(u16::to_be_bytes).collect();
    for bytes in [&little, &big, "\u{feff}a: é".as_bytes()] {
        assert_eq!(decode(bytes).unwrap(), "a: é");
    }
    let refusal = |bytes| decode(bytes).unwrap_err().in_file("f");
    assert!(refusal(b"a: 1\nb: \xe9").starts_with("f:2:4: not valid UTF-8"));
    assert!(refusal(b"\x7fELF\x02\0\0").contains("binary"));
    assert!(refusal(&little[..5]).contains("not valid UTF-16"));
    assert!(refusal(&little[2..]).ends_with("save it as UTF-8"));
}

#[test]
fn files_that_cannot_be_read() {
    let dir = tempfile::tempdir().unwrap();
    let refusal = |path: &Path| read(path).unwrap_err().to_string();
    assert!(refusal(dir.path()).contains("directory"));
    let path = dir.path().join("big");
    assert!(refusal(&path).contains("no such file"));
    let file = std::fs::File::create(&path).unwrap();
    file.set_len(MAX_BYTES as u64 + 1).unwrap();
    assert_eq!(refusal(&path), "larger than the limit of 64 MiB");
}

#[test]
fn quotes_and_brackets_may_go_on_at_any_indentation() {
    let text = "a:\n  - k: \"one\n  two\"\n    s: |\n      x: \"\n      y\n    l: [ # it's\n  'p''\nq', it's,\n]\n    m: {\n    b: 1\n    }\n";
    let item = json!({"k": "one two", "s": "x: \"\ny\n", "l": ["p' q", "it's"], "m": {"b": 1}});
    assert_eq!(values(text), [json!({"a": [item]})]);
    assert_eq!(values("- [-f, -]\n- 'a'#b"), [json!([["-f", "-"], "a"])]);
    assert!(error(&format!("{text}b: c: d")).starts_with("line 14, column 5"));
}

#[test]
fn what_helm_takes_is_read_as_helm_reads_it() {
    for (text, expected) in [
        (r#"a: "it\'s \\'""#, json!("it's \\'")),
        ("a: |#c\n  x: |#d\n", json!("x: |#d\n")),
        ("a: >-#c\n  x\n  y", json!("x y")),
        ("a:\n|\n  x\n", json!("x\n")),
        ("a:\n  b: # c\n  # d\n  |-\n   x\n  e: 1", json!({"b": "x", "e": 1})),
        ("a:\n- b:\n  |-#c\n    x", json!([{"b": "x"}])),
        ("a: !!binary aGk=", json!("hi")),
        ("a: !!binary |\n  aGnw\n  nw==\n", json!("hi\u{fffd}\u{fffd}")),
    ] {
        assert_eq!(values(text), [json!({"a": expected})], "{text}");
    }
    assert!(documents("a: b\n|\n  x").is_err());
    assert!(error("a: !!binary '?'").contains("needs base64"));
}

#[test]
fn places_are_those_of_the_text_before_repair() {
    let text = "- {é: [-, -, one], two: -}\r\n- k: [\r\nthree, -, four\r\n ]\r- 'five'#six";
    let root = &parse(text, Dialect::Ansible).unwrap()[0];
    let scalars = root.descendants().filter(|node| node.text().is_some());
    let places: Vec<_> = scalars.map(|node| (node.start.line, node.start.column)).collect();
    assert_eq!(places, [(1, 8), (1, 11), (1, 14), (1, 25), (3, 1), (3, 8), (3, 11), (5, 3)]);
    assert_eq!(root.items().unwrap()[0].entry("two").unwrap().start.column, 20);
    assert!(error("- [-, *a, -, -]").starts_with("line 1, column 7:"));
    assert!(error("- [-, {[a]: b}]").starts_with("line 1, column 8:"));
}

#[test]
fn a_hash_inside_a_value_is_no_comment() {
    let text = "#1\na: | #2\n  x # no\n  # no\n#3\nb: !unsafe &b 'x # no\n  # no' #4 #5\nc: é#no #6\nd: [-, \"#\"]#7\ne: #8";
    let found: Vec<_> =
        comments(text).unwrap().into_iter().map(|(line, text)| format!("{line}:{text}")).collect();
    assert_eq!(found, ["1:1", "2:2", "5:3", "7:4 #5", "8:6", "9:7", "10:8"]);
}

fn objects(text: &str) -> Result<Vec<(Value, Vec<Value>)>, Error> {
    objects_into(text, &|document, items| (document.value, items.collect()))
}

#[test]
fn a_list_comes_item_by_item() {
    let (list, items) = (json!({"kind": "PodList", "items": []}), vec![json!({"a": [1.5]}); 2]);
    for text in [
        "items:\n- &a {a: [1.5]}\n- <<: *a\nkind: PodList",
        "kind: PodList\nitems: [{}]\nitems: &all [{a: [1.5]}, {a: [1.5]}]",
        r#"{"items": [{"a": [1.5]}, {"a": [1.5]}], "kind": "PodList"}"#,
    ] {
        assert_eq!(objects(text).unwrap(), [(list.clone(), items.clone())], "{text}");
    }
    assert_eq!(objects("- a: [1.5]\n- a: [1.5]").unwrap(), [(json!([]), items)]);
    let menu = json!({"kind": "Menu", "items": [{"a": 1}]});
    assert_eq!(objects(&menu.to_string()).unwrap(), [(menu, Vec::new())]);
}

#[test]
fn the_limit_on_values_is_for_one_object_and_not_for_a_list() {
    let item = format!("[{}0]", "0,".repeat(MAX_OBJECT_VALUES / 2));
    let count = |kind| {
        let text = format!(r#"{{"items": [{item}, {item}], "kind": "{kind}"}}"#);
        json::parse_into(&text, Mode::PackItems, &|mut root| root.take_items().len()).unwrap()
    };
    assert_eq!(count("List"), Ok(vec![2]));
    assert_eq!(
        count("Menu").unwrap_err().cause(),
        "one object has more than the limit of 1000000 keys and values"
    );
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(4), failure_persistence: None, cases: 3000, ..ProptestConfig::default() })]

    #[test]
    fn any_text_is_read_or_refused_with_a_place(text in "(- |a: |[-:?&*!|>'\"#%{}\\[\\],a0é\u{feff}\\\\ \t\r\n]|\n |<<: |---\n){0,24}") {
        match documents(&text) {
            Ok(documents) => prop_assert!(documents.iter().all(|d| d.line > 0 && !d.value.is_null())),
            Err(error) => prop_assert!(error.position().is_some()),
        }
    }

    #[test]
    fn any_bytes_are_decoded_or_refused(bytes in prop::collection::vec(prop::sample::select(&b"\0a\xff\xfe\xd8\xc3\n"[..]), 0..12)) {
        prop_assert!(decode(&bytes).ok().is_none_or(|text| !text.contains('\0')));
    }
}
