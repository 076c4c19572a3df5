use proptest::{prelude::*, test_runner::RngSeed};

use super::{
    jinja::{Abort, Expr, Piece, Value, mask},
    shell::{self, Script},
    *,
};

/// Pipelines joined by `;`, commands by `|` and words by `,`.
fn outline(script: &str) -> String {
    let command = |command: &shell::Command| {
        let words: Vec<&str> = command.argv().iter().map(|word| word.text.as_str()).collect();
        words.join(",")
    };
    let script = Script::from_shell(script, true);
    let pipelines = script.pipelines.iter().chain(&script.substituted);
    let pipelines = pipelines.map(|p| p.commands.iter().map(command).collect::<Vec<_>>().join("|"));
    pipelines.collect::<Vec<_>>().join(";")
}

fn call(line: &str) -> Option<Call> {
    Script::from_shell(line, true).commands().find_map(Call::recognise)
}

fn on_empty(condition: &str) -> Result<Option<bool>, Abort> {
    let expr = Expr::parse(condition);
    assert_ne!(expr, Expr::Unparsed, "{condition}");
    let result = Value::record([
        ("failed", Value::Bool(false)),
        ("resources", Value::List(Vec::new())),
        ("stdout", Value::Text(String::new())),
    ]);
    Expr::all_hold(&[expr], "r", &result)
}

#[test]
fn jinja_is_masked_before_the_shell_is_split() {
    for (script, expected) in [
        ("a {{ b | c('}} |') }}d | e", "a,{{ b | c('}} |') }}d|e"),
        ("a {% if b %}| c{% endif %}", "a,{% if b %}| c{% endif %}"),
        ("a {# b | c #} {% raw %}'{{ .d }}'{% endraw %}", "a,{{ .d }}"),
        ("a\n{{- b }}", "a{{- b }}"),
        ("a 'b | c' \"d\\\"\" e\\ f # g | h", "a,b | c,d\",e f"),
        ("a |\n b \\\n c && d || e", "a|b,c;d;e"),
        ("a 2>&1 >b <c | d", "a|d"),
        ("a <<EOF | b\nc\nEOF\nd", "a|b;d"),
        ("a \"$(b \"c\" | d)\" `e`", "a,$(...),$(...);b,c|d;e"),
        ("if a; then b; fi", "a;b"),
        ("A=1 sudo -E timeout 5 sh -ec 'a | b'", "a|b"),
    ] {
        assert_eq!(outline(script), expected, "{script}");
    }
}

#[test]
fn kubectl_has_many_spellings() {
    for program in [
        "oc",
        "/snap/bin/microk8s.kubectl",
        "minikube kubectl --",
        "{{ bin }}/k3s kubectl",
        "{{ k3s_binary }} kubectl",
        "{{ paths.kubectl }}",
        "{{ 'oc' if openshift else bin ~ '/kubectl' }}",
        "{{ cli | default('/usr/bin/kubectl') }}",
        "\"${KUBECTL}\"",
        "kubectl {{ flags }}",
    ] {
        let call = call(&format!("{program} -nshop --kubeconfig get get -o name pod/a")).unwrap();
        let parts = (call.verb.as_deref(), call.resource(), call.name());
        assert_eq!(parts, (Some("get"), Some("pod"), Some("a")), "{program}");
        assert_eq!(call.value("namespace"), Some("shop"));
    }
    for other in [
        "helm",
        "ibmcloud oc",
        "{{ kubectl_dir }}/helm",
        "{{ kubectl_plugin }}",
        "{{ doc }}",
        "{{ login[login.find('oc'):] }}",
    ] {
        assert!(call(&format!("{other} get pods")).is_none(), "{other}");
    }
}

/// tests/ansible/test_lint_assumptions.py asks Ansible about the same conditions.
#[test]
fn conditions_on_an_empty_result_go_as_in_ansible() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/lint/conditions.json");
    let table: HashMap<String, Vec<String>> =
        serde_json::from_str(&std::fs::read_to_string(path).unwrap()).unwrap();
    for (outcome, expected) in [("holds", Ok(Some(true))), ("fails", Ok(Some(false))), ("aborts", Err(Abort))]
    {
        for condition in &table[outcome] {
            assert_eq!(on_empty(condition), expected, "{condition}");
        }
    }
}

#[test]
fn what_depends_on_another_variable_is_unknown() {
    for condition in ["other", "other and r.resources[0].a", "r.stdout | custom", "r.stdout == '{{ a }}'"] {
        assert_eq!(on_empty(condition), Ok(None), "{condition}");
    }
    assert_eq!(on_empty("other and r.stdout"), Ok(Some(false)));
}

#[test]
fn deep_nesting_is_given_up_on() {
    for unit in ["(", "[", "not ", "a.", "a|", "a+", "a if b else "] {
        assert_eq!(Expr::parse(&unit.repeat(50_000)), Expr::Unparsed);
    }
    let longest = Expr::parse(&format!("r{}", ".a".repeat(299)));
    assert_eq!(longest.evaluate("r", &Value::Undefined), Ok(Value::Undefined));
    for unit in ["$(", "\"$(", "`$(", "{% if a %}", "{{ "] {
        assert!(Script::from_shell(&unit.repeat(50_000), true).has_control_flow);
    }
}

/// Text made of the marks that the parsers care about.
fn soup(marks: &'static str) -> impl Strategy<Value = String> {
    let marks: Vec<&str> = marks.split(' ').chain([" ", " ", "\n", "é"]).collect();
    prop::collection::vec(prop::sample::select(marks), 0..24).prop_map(|parts| parts.concat())
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(4), failure_persistence: None, cases: 3000, ..ProptestConfig::default() })]

    #[test]
    fn masking_invents_nothing(text in soup("{{ }} {% %} {# #} { } - ' \" \\ if endif raw endraw a")) {
        for piece in mask(&text) {
            let (Piece::Text(part) | Piece::Expression(part) | Piece::Control(part)) = piece;
            prop_assert!(text.contains(part));
        }
    }

    #[test]
    fn any_script_is_split(text in soup("kubectl get - -n -- = / | & ; ( ) $( ` ' \" \\ < << > 2> # ! {{ }} {% %} sudo bash -c a")) {
        for script in [Script::from_shell(&text, true), Script::from_words(shell::split(&text, true))] {
            for call in script.commands().filter_map(Call::recognise) {
                prop_assert!(call.name().is_none() || call.resource().is_some());
            }
        }
    }

    #[test]
    fn quoted_words_come_back(words in prop::collection::vec("[a-z |&;$`\"\\\\#<>()é]{1,8}", 1..5)) {
        let line: String = words.iter().map(|word| format!(" '{word}'")).collect();
        let script = Script::from_shell(&format!("echo{line}"), true);
        prop_assert!(script.pipelines[0].commands[0].arguments().eq(&words));
    }

    #[test]
    fn negation_flips_any_condition(text in soup("r .a [ ] ( ) 0 -1 '' 'a' | length first default is defined not and or in == > , : if else")) {
        let value = Value::record([("a", Value::List(Vec::new()))]);
        let truth = |text: &str| Expr::all_hold(&[Expr::parse(text)], "r", &value);
        if Expr::parse(&text) != Expr::Unparsed {
            prop_assert_eq!(truth(&format!("not ({text})")), truth(&text).map(|t| t.map(|t| !t)));
        }
    }
}
