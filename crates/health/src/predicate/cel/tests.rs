use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;

fn widget() -> Value {
    json!({
        "kind": "Widget",
        "metadata": {"name": "w", "labels": {"app.kubernetes.io/name": "shop"}, "generation": 2},
        "spec": {"replicas": 3, "ratio": 0.5, "zones": ["a", "b"], "none": [], "nothing": null},
        "status": {
            "readyReplicas": 1,
            "since": "2026-03-01T12:00:00Z",
            "members": [{"name": "x", "up": true}, {"name": "y", "up": false}],
            "conditions": [
                {"type": "Synced", "status": "True"},
                {"type": "Ready", "status": "False", "reason": "NoDisk", "message": "it is full"},
            ],
        },
        "numbers": Vec::from_iter(0..2000),
        "text": "a".repeat(100_000),
    })
}

fn parsed(text: &str) -> Expression {
    Expression::parse(text).unwrap_or_else(|error| panic!("{text}: {error}"))
}

fn outcome(text: &str) -> Evaluation {
    parsed(text).evaluate(&widget(), EmptyLists::AllowedInExists)
}

#[test]
fn it_has_the_language_and_the_functions_of_flux() {
    for text in [
        "status.readyReplicas < spec.replicas && spec.ratio < 1 && spec.replicas == 3.0",
        "status.conditions.filter(e, e.type == 'Ready').all(e, e.status == 'False')",
        "status.members.exists_one(m, m.up) && status.members.map(m, m.up, m.name) == ['x']",
        "has(status.since) && !has(status.until) && spec.nothing == null && kind == 'Widget'",
        "status.?failed.orValue(0) == 0 && spec.?replicas.optMap(n, n + 1).value() == 4",
        "metadata.labels['app.kubernetes.io/name'] == 'shop' && metadata.labels.`app.kubernetes.io/name` != ''",
        "['a', 'b'] == spec.zones && 'a' in spec.zones && 'name' in metadata && type(spec.replicas) == int",
        "status.absent == 1 || !!true && --1 == 1",
        "kind.lowerAscii().upperAscii().trim().replace('W', 'M').substring(0, 3) == 'MID'",
        "'a-b'.split('-').last().value() == 'b' && spec.zones.join('+') == 'a+b' && kind.indexOf('d') == 2",
        "'%d of %d'.format([1, 3]) == '1 of 3' && strings.quote('a') == '\"a\"' && kind.charAt(0) == 'W'",
        r"'v1.34.3'.matches('^v1\\.3[0-9]\\.\\d+$') && !matches(kind, '(?i)^gadget') && text.matches('^a+$')",
        "sets.contains(spec.zones, ['a']) && sets.equivalent(spec.zones, ['b', 'a']) && !sets.intersects(spec.zones, ['c'])",
        "string(base64.decode('aGk=')) == 'hi' && optional.unwrap([status.?x, spec.?replicas]) == [3]",
        "timestamp(status.since) + duration('1h30m') == timestamp('2026-03-01T14:30:00+01:00')",
        "timestamp(status.since) - timestamp(0) > duration('0') && duration('90s').getMinutes() == 1",
        "timestamp(status.since).getMonth() == 2 && string(timestamp(status.since)) == status.since",
        "numbers.filter(n, n % 2 == 0).map(n, n * 2).all(n, n < 4000) // a comment",
    ] {
        assert_eq!(outcome(text), Evaluation::True, "{text}");
    }
}

#[test]
fn a_syntax_error_has_its_position() {
    for (text, expected) in [
        ("status.phase = 'Up'", "line 1, column 14: unexpected `=`; to compare, write `==`"),
        ("a &&\n  b ||", "line 2, column 7: it ends too early"),
        ("a == 'hunter2", "line 1, column 6: the string is not closed, or has an unknown escape"),
        (r"a == 'hunter2\ud800'", "line 1, column 6: invalid string literal"),
        (r"a == b'hunter2\u1234'", "line 1, column 6: invalid bytes literal"),
        ("a and b", "line 1, column 3: unexpected `a`"),
        ("a ? b", "line 1, column 6: it ends too early"),
        ("has(a)", "line 1, column 5: invalid argument to has() macro"),
        ("'é' == a.startswith('x')", "line 1, column 20: there is no function `startswith` of this form"),
        ("Widget{}", "line 1, column 7: there are no message types"),
        (" ", "it is empty"),
    ] {
        assert_eq!(Expression::parse(text).unwrap_err(), expected, "{text}");
    }
}

#[test]
fn length_and_nesting_are_limited() {
    let test = || {
        let refusal = |text: String| Expression::parse(&text).unwrap_err();
        assert_eq!(refusal("1".repeat(4097)), "it has 4097 characters; the limit is 4096");
        for (before, after) in [("(", ")"), ("[", "]"), ("size(", ")"), ("", "+1"), ("", ".b"), ("a?1:", "")]
        {
            let nested = |levels| format!("{}a{}", before.repeat(levels), after.repeat(levels));
            assert!(refusal(nested(600)).contains("nested too deeply"), "{before}{after}");
            assert_ne!(outcome(&nested(30)), Evaluation::True);
        }
        assert_eq!(outcome(&format!("{}true{}", "[1].all(x,".repeat(30), ")".repeat(30))), Evaluation::True);
        assert_eq!(outcome(&["true"; 500].join("&&")), Evaluation::True);
    };
    // As large as the main thread's. Without optimization the parser takes over 100 KB for each level.
    std::thread::Builder::new().stack_size(8 << 20).spawn(test).unwrap().join().unwrap();
}

#[test]
fn a_missing_field_is_named() {
    for (text, field, near) in [
        ("status.nodes > 1", "status.nodes", None),
        ("status.readyReplica > 1", "status.readyReplica", Some("readyReplicas")),
        ("spec[kind] == 1", "the key \"Widget\"", None),
        ("data.key == 'x'", "data.key", None),
        ("has(status.ceph.health)", "status.ceph", None),
        ("spec.none[0].ip != ''", "spec.none[0]", None),
        ("spec.nothing.all(x, x)", "spec.nothing", None),
        ("metadata.labels['a/b'] == ''", "metadata.labels[\"a/b\"]", None),
        ("status.members.filter(m, m.up).all(n, n.role == 'a')", "status.members[*].role", None),
    ] {
        let expected = Missing { field: field.to_owned(), near: near.map(str::to_owned) };
        assert_eq!(outcome(text), Evaluation::Missing(expected), "{text}");
    }
}

#[test]
fn a_secrets_value_that_lacks_its_quotes_is_not_named() {
    let secret = json!({"apiVersion": "v1", "kind": "Secret", "data": {"token": "aHVudGVy"}});
    let missing = |field: &str| Evaluation::Missing(Missing { field: field.to_owned(), near: None });
    let unknown = "an unknown variable (a string without quotes?)";
    let unquoted = parsed("data.token == aHVudGVy");
    assert_eq!(unquoted.evaluate(&secret, EmptyLists::AllowedInExists), missing(unknown));
    assert_eq!(
        unquoted.evidence(&secret),
        format!("a Secret's values are not shown (data.token, {unknown})")
    );
    assert_eq!(
        parsed("data.other != ''").evaluate(&secret, EmptyLists::AllowedInExists),
        missing("data.other")
    );
}

#[test]
fn an_error_or_another_type_is_no_answer() {
    for text in ["status.readyReplicas", "'true'", "spec.?x", "1 / 0 == 1", "kind > 1", "!kind.matches('(')"]
    {
        assert!(matches!(outcome(text), Evaluation::Error(_)), "{text}");
    }
}

#[test]
fn the_evidence_is_what_it_names() {
    for (text, expected) in [
        ("status.readyReplicas == spec.replicas", "status.readyReplicas is 1, spec.replicas is 3"),
        ("has(status.until)", "status.until is not set"),
        ("status.members.all(m, m.up)", "status.members[*].up is [true, false]"),
        ("spec.none.exists(x, x.up)", "spec.none is []"),
        (
            "status.conditions.exists(c, c.type == 'Up')",
            r#"status.conditions[*].type is ["Synced", "Ready"]"#,
        ),
        (
            "status.conditions.exists(c, c.type == 'Ready' && c.status == 'True')",
            "Ready is False (NoDisk): it is full",
        ),
    ] {
        assert_eq!(parsed(text).evidence(&widget()), expected);
    }
}

#[test]
fn truth_that_rests_on_an_empty_list_is_told_apart() {
    for (text, expected) in [
        ("status.conditions.filter(e, e.type == 'Up').all(e, e.status == 'True')", Evaluation::VacuouslyTrue),
        ("spec.none.filter(x, x.up).size() == size(spec.none)", Evaluation::VacuouslyTrue),
        ("spec.zones.filter(x, x != '').size() == size(spec.zones)", Evaluation::True),
        ("!spec.none.exists(x, x.broken)", Evaluation::True),
        ("!spec.none.filter(x, x.up).exists(x, x.broken)", Evaluation::True),
        ("spec.none.filter(x, x.broken).size() == 0", Evaluation::VacuouslyTrue),
        ("!('False' in spec.none.map(x, x.status))", Evaluation::VacuouslyTrue),
        ("spec.none.all(x, x.up) || spec.replicas == 3", Evaluation::True),
        ("size(spec.none) == 0", Evaluation::True),
        ("status.conditions.filter(e, e.type == 'Stalled').size() == 0", Evaluation::True),
        ("spec.none.exists(x, x.up)", Evaluation::False),
    ] {
        assert_eq!(outcome(text), expected, "{text}");
    }
}

#[test]
fn the_cost_is_limited() {
    for text in [
        "numbers.all(a, numbers.all(b, numbers.all(c, a + b + c >= 0))) || true".to_owned(),
        format!("[kind]{}.size() > 0", ".map(s, s + s + s + s)".repeat(20)),
        format!("[kind]{}.size() > 0", ".map(s, [s, s, s, s])".repeat(20)),
        "text.replace('a', text) != ''".to_owned(),
        "numbers.map(n, 'x').join(text) != ''".to_owned(),
        "text.indexOf(text.substring(50000) + 'b') == 0".to_owned(),
        "text.matches('(a?){300}b')".to_owned(),
        "sets.equivalent(numbers, numbers)".to_owned(),
    ] {
        assert_eq!(outcome(&text), Evaluation::TooCostly, "{text}");
    }
    assert!(matches!(outcome("kind.matches('((a{1000}){1000}){1000}')"), Evaluation::Error(_)));
}

#[test]
fn after_the_deadline_only_a_short_evaluation_ends() {
    stop_at(Instant::now());
    assert_eq!(outcome("spec.replicas == 3"), Evaluation::True);
    assert_eq!(outcome("numbers.all(n, n >= 0)"), Evaluation::OutOfTime);
}

#[test]
fn an_expression_that_has_taken_half_of_the_run_is_stopped() {
    stop_at(Instant::now() + Duration::from_secs(100));
    let expression = parsed("spec.replicas == 3");
    for (seconds, expected) in [(40, Evaluation::True), (60, Evaluation::OutOfTime)] {
        expression.0.time_spent.set(Duration::from_secs(seconds));
        assert_eq!(expression.evaluate(&widget(), EmptyLists::Allowed), expected);
    }
}

#[test]
fn a_panic_is_caught() {
    assert_eq!(without_panic(|| panic!()), None::<()>);
}

fn any_of(words: &'static str) -> impl Strategy<Value = &'static str> {
    prop::sample::select(Vec::from_iter(words.split(' ')))
}

const ATOMS: &str = "x x status.members spec.zones spec.none spec.nothing status.since metadata kind absent 0 1 -1 2u \
    0.5 1e308 9223372036854775807 -9223372036854775808 18446744073709551615u '' 'é' '%.99f%s' '1h' b'\\xff' true \
    false null [] {} int optional.none() timestamp(253402200000) duration('-2562047788015215h')";
const METHODS: &str = "size contains matches charAt indexOf lastIndexOf replace split substring join format \
    reverse first value orValue or unwrapOpt getHours getDayOfYear";
const FUNCTIONS: &str = "int uint double string bytes bool type dyn size timestamp duration optional.of \
    base64.decode sets.contains strings.quote - !";

fn expressions() -> impl Strategy<Value = String> {
    any_of(ATOMS).prop_map(str::to_owned).prop_recursive(4, 24, 3, |inner| {
        let some = prop::collection::vec(inner.clone(), 0..3).prop_map(|all| all.join(", "));
        let (a, b) = (inner.clone(), inner);
        prop_oneof![
            (a.clone(), any_of("+ - * / % == != < >= in && ||"), b.clone())
                .prop_map(|(a, op, b)| format!("({a} {op} {b})")),
            (a.clone(), any_of(METHODS), some.clone()).prop_map(|(a, f, args)| format!("({a}).{f}({args})")),
            (any_of(FUNCTIONS), a.clone()).prop_map(|(f, a)| format!("{f}({a})")),
            (a.clone(), any_of("all exists exists_one map filter optMap optFlatMap"), b.clone())
                .prop_map(|(a, fold, b)| format!("({a}).{fold}(x, {b})")),
            (a.clone(), any_of(".name .?name .up [0] [?1] [-1]"))
                .prop_map(|(a, step)| format!("({a}){step}")),
            (a.clone(), b.clone()).prop_map(|(a, b)| format!("({a})[{b}]")),
            (a.clone(), b.clone()).prop_map(|(a, b)| format!("{{{a}: {b}}}")),
            (a, b).prop_map(|(a, b)| format!("({a} ? {b} : {a})")),
            some.prop_map(|items| format!("[{items}]")),
        ]
    })
}

proptest! {
    #[test]
    fn metering_changes_no_value(text in expressions()) {
        let tree = syntax::parse(&text).map_err(TestCaseError::fail)?;
        let object = json!({"x": [1], "kind": "W", "metadata": {"name": "w"}, "spec": widget()["spec"]});
        let mut context = library::context();
        for (name, value) in object.as_object().unwrap() {
            context.add_variable_as_val(name, library::from_json(value));
        }
        let evaluate = |tree: &IdedExpr| {
            let value = || cel::Value::resolve_val(tree, &context).ok().map(|value| format!("{value:?}").len());
            meter::measure(EmptyLists::Allowed, value).0
        };
        prop_assert_eq!(evaluate(&meter::metered(tree.clone())), evaluate(&tree));
        let expression = parsed(&text);
        expression.evaluate(&object, EmptyLists::AllowedInExists);
        prop_assert!(expression.evidence(&object).len() < 4096);
    }

    #[test]
    fn any_text_is_parsed_or_refused(words in prop::collection::vec(any_of(
        r#"a . ? ( ) [ ] { } , : ! - + && in has all 1 0x 1e 1u ' " ''' r b \ \u \x ` é // null"#
    ), 1..12)) {
        let refusal = Expression::parse(&words.concat()).err().unwrap_or_default();
        prop_assert!(refusal.is_empty() || refusal.starts_with("line 1, column "), "{}", refusal);
    }
}
