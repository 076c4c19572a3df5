//! The options of `api`, and the Kubernetes version that it and `node` may ask for.

use std::fmt;

use serde_json::Value;

use super::{Definition, Spec};
use crate::options::coerce::{self, Coerced};
use crate::options::table::{Type, opt};

#[rustfmt::skip]
pub const DEFINITION: Definition = Definition {
    name: "api",
    summary: "Wait until the API server reports itself ready",
    options: &[
        opt("version", Type::Str, "The version that the API server must have, such as 1.34 or v1.34.3+k3s1. Parts that are left out match anything."),
    ],
    positionals: &[],
    shorthand: None,
    examples: &[
        "api --kubeconfig /etc/rancher/k3s/k3s.yaml",
        "api --version 1.34",
    ],
    read: |fields| fields.get("version", Version::read).map(Spec::Api),
};

/// A version such as `1.34` or `v1.34.3+k3s1`. The parts that it leaves out match anything.
#[derive(Clone, Debug, PartialEq)]
pub struct Version(String);

impl Version {
    pub fn read(value: &Value) -> Coerced<Self> {
        const EXPECTED: &str = "a version such as 1.34, v1.34.3 or v1.34.3+k3s1";
        let mut text = coerce::text(value).map_err(|_| EXPECTED)?.trim().to_owned();
        // YAML reads an unquoted 1.30 as the number 1.3, and no supported version has a one-digit minor.
        if value.is_f64() && text.len() == "1.3".len() {
            text.push('0');
        }
        let [numbers, ..] = parts(&text);
        let is_number = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
        let is_valid = numbers.split('.').all(is_number)
            && numbers.split('.').count() <= 3
            && text.chars().all(|c| c.is_ascii_alphanumeric() || ".-+".contains(c));
        is_valid.then_some(Self(text)).ok_or(EXPECTED)
    }

    pub fn matches(&self, actual: &str) -> bool {
        parts(&self.0).into_iter().zip(parts(actual)).all(|(wanted, actual)| {
            let rest = actual.strip_prefix(wanted);
            wanted.is_empty() || rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '-']))
        })
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// The numbers, the pre-release after `-`, and the build after `+`.
fn parts(version: &str) -> [&str; 3] {
    let version = version.strip_prefix('v').unwrap_or(version);
    let (version, build) = version.split_once('+').unwrap_or((version, ""));
    let (numbers, pre_release) = version.split_once('-').unwrap_or((version, ""));
    [numbers, pre_release, build]
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn parts_that_are_left_out_match_anything() {
        let matches = |wanted: &str, actual| Version::read(&wanted.into()).unwrap().matches(actual);
        for wanted in ["1", "1.34", "v1.34.3", "1.34.3+k3s1", " v1.34.3+k3s1\n"] {
            assert!(matches(wanted, "v1.34.3+k3s1"), "{wanted}");
        }
        for wanted in ["1.3", "1.34.30", "1.35", "1.34.3+k3s2", "1.34.3+k3s", "1.34.3-rc.1"] {
            assert!(!matches(wanted, "v1.34.3+k3s1"), "{wanted}");
        }
        assert!(matches("1.34.3", "v1.34.3-eks-3abbec1") && matches("1.34.3-eks", "v1.34.3-eks-3abbec1"));
        assert!(!matches("1.34.3+k3s1", "v1.34.3") && !matches("1.34", ""));
    }

    #[test]
    fn a_yaml_number_keeps_its_trailing_zero() {
        assert!(Version::read(&json!(1.30)).unwrap().matches("v1.30.2"));
        assert!(Version::read(&json!(1.34)).unwrap().matches("v1.34.2"));
    }

    #[test]
    fn ranges_and_words_are_refused() {
        for bad in ["", "v", "latest", ">=1.34", "1.34.x", "1..3", "1.34.3.1", "1.34+a b"] {
            assert!(Version::read(&bad.into()).is_err(), "{bad}");
        }
    }
}
