//! `kind` and `name`, either of which may be kubectl's `KIND/NAME`.

use serde_json::Value;

use super::{distinct, one_or_more};
use crate::options::coerce::{self, Coerced};
use crate::options::fields::Fields;
use crate::options::{Invalid, names};
use health::object::kinds::Spelling;

const MIXED: &str = "KIND/NAME takes objects of one kind, and no name without its kind; \
    give each kind a check of its own";

pub fn read(fields: &Fields) -> Result<(Vec<Spelling>, Vec<String>), Invalid> {
    let api_version = fields.name("api_version", names::api_version)?;
    let spelling = |kind: &str| Spelling::new(kind, api_version.as_deref());
    let as_pair = |text: &str| -> Coerced<_> {
        let Some((kind, name)) = text.split_once('/') else { return Ok(None) };
        names::kind(kind)
            .and(names::object(&spelling(kind), name))
            .map_err(|_| "KIND/NAME, such as deploy/web")?;
        Ok(Some((spelling(kind), name.to_owned())))
    };

    let given_kinds = fields.get("kind", |value| {
        let lists = texts(value)?;
        let kinds = distinct(lists.iter().flat_map(|list| list.split(',')).map(str::trim));
        let parts = kinds.iter().map(|kind| match as_pair(kind)? {
            Some((kind, name)) => Ok((kind, Some(name))),
            None => names::kind(kind).map(|()| (spelling(kind), None)),
        });
        parts.collect::<Coerced<Vec<_>>>()
    })?;
    // To the linter the kind may be unknown.
    let (kinds, names_in_kind): (Vec<_>, Vec<_>) = given_kinds.into_iter().flatten().unzip();
    let unknown = [spelling("")];
    let given_names = fields.get("name", |value| {
        let parts = texts(value)?.into_iter().map(|name| match as_pair(&name)? {
            Some((kind, name)) => Ok((Some(kind), name)),
            None => {
                let candidates = if kinds.is_empty() { &unknown } else { &kinds[..] };
                let of_any_kind = candidates.iter().map(|kind| names::object(kind, &name)).reduce(Result::or);
                of_any_kind.transpose().map(|_| (None, name))
            }
        });
        parts.collect::<Coerced<Vec<_>>>()
    })?;
    let is_name_unknown = fields.may_have("name") && given_names.is_none();
    let (kinds_in_name, names): (Vec<_>, Vec<_>) = given_names.into_iter().flatten().unzip();

    let names = distinct(names_in_kind.iter().flatten().chain(&names).map(String::as_str));
    let has_pair_in_kind = names_in_kind.iter().any(Option::is_some);
    let mut all_kinds = kinds.iter().chain(kinds_in_name.iter().flatten());
    if !has_pair_in_kind && kinds_in_name.iter().all(Option::is_none) {
        if !is_name_unknown {
            fields.require_one_of(&["kind"])?;
        }
        return Ok((if kinds.is_empty() { unknown.into() } else { kinds }, names));
    }
    let has_bare_name = kinds_in_name.contains(&None) && (has_pair_in_kind || !fields.may_have("kind"));
    let has_bare_kind = has_pair_in_kind && names_in_kind.contains(&None);
    match all_kinds.next() {
        Some(first) if !has_bare_name && !has_bare_kind && all_kinds.all(|other| is_same(first, other)) => {
            Ok((vec![first.clone()], names))
        }
        _ => Err(fields.invalid(if has_pair_in_kind { "kind" } else { "name" }, MIXED)),
    }
}

fn texts(value: &Value) -> Coerced<Vec<String>> {
    one_or_more(&coerce::structure(value), coerce::text)
}

/// As far as can be told without a cluster.
fn is_same(one: &Spelling, other: &Spelling) -> bool {
    one.kind.eq_ignore_ascii_case(&other.kind)
        || one.built_in().is_some_and(|kind| Some(kind) == other.built_in())
}
