//! Label selectors, as the API server reads and matches them.

use serde_json::Value;

use super::{items, string, strings};

/// The default selects everything.
#[derive(Clone, Debug, Default)]
pub struct Selector(Vec<(String, Test)>);

#[derive(Clone, Debug)]
enum Test {
    In(Vec<String>),
    NotIn(Vec<String>),
    Exists(bool),
    Compares(std::cmp::Ordering, i64),
}

impl Selector {
    pub fn parse(text: &str) -> Option<Self> {
        let mut in_set = false;
        let requirements = text.split(|c| {
            in_set = c == '(' || (in_set && c != ')');
            c == ',' && !in_set
        });
        requirements.map(|text| requirement(text.trim())).collect::<Option<_>>().map(Self)
    }

    pub fn matches(&self, labels: &Value) -> bool {
        self.0.iter().all(|(key, test)| {
            let value = labels[key].as_str();
            let is_among = |values: &[String]| values.iter().any(|other| Some(other.as_str()) == value);
            match test {
                Test::In(values) => is_among(values),
                Test::NotIn(values) => !is_among(values),
                Test::Exists(wanted) => value.is_some() == *wanted,
                Test::Compares(order, bound) => {
                    value.and_then(|value| value.parse::<i64>().ok()).is_some_and(|n| n.cmp(bound) == *order)
                }
            }
        })
    }
}

/// A `LabelSelector` in the syntax of a query.
pub fn written(selector: &Value) -> String {
    let labels = selector["matchLabels"].as_object().into_iter().flatten();
    let expressions = items(&selector["matchExpressions"]).iter().map(|expression| {
        let key = string(&expression["key"]);
        let values = strings(&expression["values"]).collect::<Vec<_>>().join(",");
        match string(&expression["operator"]) {
            "In" => format!("{key} in ({values})"),
            "NotIn" => format!("{key} notin ({values})"),
            "DoesNotExist" => format!("!{key}"),
            _ => key.to_owned(),
        }
    });
    labels
        .map(|(key, value)| format!("{key}={}", string(value)))
        .chain(expressions)
        .collect::<Vec<_>>()
        .join(",")
}

/// Whether two keys or values differ only by case, punctuation or one edit.
/// `v1` and `v2`, or `db-ro` and `db-rw`, are two names.
pub fn is_typo(a: &str, b: &str) -> bool {
    let words = |text: &str| {
        let words = text.split(|c: char| !c.is_alphabetic()).filter(|word| word.len() > 2);
        String::from_iter(words).to_lowercase()
    };
    let letters_and_digits = |text: &str| text.replace(['-', '_', '.'], "").to_lowercase();
    let differs_in_a_word = words(a) != words(b) && a.len().max(b.len()) >= 3;
    a != b
        && (letters_and_digits(a) == letters_and_digits(b)
            || differs_in_a_word && strsim::osa_distance(a, b) == 1)
}

fn requirement(text: &str) -> Option<(String, Test)> {
    let (key, test) = if let Some((head, set)) = text.strip_suffix(')').and_then(|text| text.split_once('('))
    {
        let values = set.split(',').map(value).collect::<Option<_>>()?;
        match head.split_whitespace().collect::<Vec<_>>()[..] {
            [key, "in"] => (key, Test::In(values)),
            [key, "notin"] => (key, Test::NotIn(values)),
            _ => return None,
        }
    } else if let Some((key, operand)) = text.split_once("!=") {
        (key, Test::NotIn(vec![value(operand)?]))
    } else if let Some((key, operand)) = text.split_once("==").or_else(|| text.split_once('=')) {
        (key, Test::In(vec![value(operand)?]))
    } else if let Some((key, bound)) = text.split_once(['<', '>']) {
        let order = if text.contains('<') { std::cmp::Ordering::Less } else { std::cmp::Ordering::Greater };
        (key, Test::Compares(order, bound.trim().parse().ok()?))
    } else {
        text.strip_prefix('!').map_or((text, Test::Exists(true)), |key| (key, Test::Exists(false)))
    };
    let key = key.trim();
    let (prefix, name) = key.split_once('/').unwrap_or(("none", key));
    (prefix.split('.').all(is_name) && is_name(name)).then(|| (key.to_owned(), test))
}

fn value(text: &str) -> Option<String> {
    let text = text.trim();
    (text.is_empty() || is_name(text)).then(|| text.to_owned())
}

fn is_name(name: &str) -> bool {
    name.len() <= 63 && text::is_word(name, "-_.")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_operator_matches_as_on_the_server() {
        let labels = serde_json::json!({"a.io/b": "c", "env": "x", "n": "4", "empty": ""});
        let matches = |text| Selector::parse(text).unwrap().matches(&labels);
        for text in ["a.io/b == c,d!=", "!a", "env", "env in (y, x),z notin(c)", "n>3", "empty="] {
            assert!(matches(text), "{text}");
        }
        for text in ["a.io/b=d", "env!=x", "!env", "a", "env notin (x)", "n<4", "env>1", "a=", "env,a"] {
            assert!(!matches(text), "{text}");
        }
    }

    #[test]
    fn what_the_server_would_refuse_is_refused() {
        for text in ["", "a=b,", "app: web", "a=b c", "a in b", "a in (b", "a=b&watch=1", "=b", "n>x"] {
            assert!(Selector::parse(text).is_none(), "{text}");
        }
    }

    #[test]
    fn a_typing_mistake_is_told_from_another_name() {
        for (a, b) in
            [("web", "wbe"), ("web", "webb"), ("frontend", "frontnd"), ("web", "Web"), ("my-app", "my_app")]
        {
            assert!(is_typo(a, b), "{a} {b}");
        }
        for (a, b) in [
            ("v1", "v2"),
            ("db-0", "db-1"),
            ("slot-a", "slot-b"),
            ("ro", "rw"),
            ("blue", "green"),
            ("web", "web2"),
        ] {
            assert!(!is_typo(a, b), "{a} {b}");
        }
    }
}
