//! The syntax of names and selectors, so that a typo fails at once and not at the deadline.
//!
//! Each function's error says what was expected.

use health::object::kinds::{self, Spelling};
use health::object::selector::Selector;
use text::is_word;

type Checked = Result<(), &'static str>;

fn require(holds: bool, expected: &'static str) -> Checked {
    if holds { Ok(()) } else { Err(expected) }
}

fn is_lower(name: &str) -> bool {
    !name.contains(char::is_uppercase)
}

pub fn label(name: &str) -> Checked {
    require(
        name.len() <= 63 && is_word(name, "-") && is_lower(name),
        "a name of at most 63 lower-case letters, digits and inner dashes",
    )
}

pub fn subdomain(name: &str) -> Checked {
    require(
        name.len() <= 253 && name.split('.').all(|part| is_word(part, "-")) && is_lower(name),
        "a name of at most 253 lower-case letters, digits, inner dashes and dots",
    )
}

pub fn host(name: &str) -> Checked {
    subdomain(name.strip_prefix("*.").unwrap_or(name)).map_err(|_| "a host name, such as shop.example.com")
}

/// What the API server asks of every name. Most built-in kinds ask for more.
pub fn object(kind: &Spelling, name: &str) -> Checked {
    match kind.built_in() {
        Some(kind) if [kinds::NAMESPACE, kinds::SERVICE].contains(kind) => label(name),
        Some(kind) if matches!(kind.group(), "" | "apps" | "batch") && *kind != kinds::EVENT => {
            subdomain(name)
        }
        _ => require(
            !matches!(name, "" | "." | "..")
                && name.len() <= 1024
                && name.trim() == name
                && !name.contains(|c: char| "/%".contains(c) || c.is_control()),
            "an object's name, with no / or %",
        ),
    }
}

pub fn kind(kind: &str) -> Checked {
    require(
        kind.len() <= 320 && is_word(kind.trim_end_matches('.'), "-."),
        "one kind, such as Deployment, deploy or certificates.cert-manager.io",
    )
}

pub fn api_version(api_version: &str) -> Checked {
    let (group, version) = api_version.split_once('/').unwrap_or(("core", api_version));
    let is_core_version = || version.starts_with('v');
    require(
        subdomain(group).and(label(version)).is_ok() && (api_version.contains('/') || is_core_version()),
        "an API version, such as v1 or apps/v1",
    )
}

pub fn label_selector(selector: &str) -> Checked {
    require(
        Selector::parse(selector).is_some(),
        "label selectors, such as app=web, tier!=db, !canary or env in (a,b)",
    )
}

pub fn field_selector(selector: &str) -> Checked {
    let is_term = |term: &str| {
        term.split_once('=').is_some_and(|(field, _)| is_word(field.trim_end_matches('!').trim(), "-_."))
    };
    require(
        selector.replace("\\,", "").split(',').all(is_term),
        "field selectors, such as status.phase=Running",
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn how_strict_a_name_is_depends_on_its_kind() {
        let check = |kind, name| object(&Spelling::new(kind, None), name).is_ok();
        assert!(check("clusterrole", "system:Node"));
        assert!(check("apiservice", "v1."));
        assert!(!check("deploy", "Web"));
        assert!(!check("widget", "../secrets"));
        assert!(!check("widget", ""));
    }
}
