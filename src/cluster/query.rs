//! Which objects a check wants, and the URLs that ask for them.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::Key;
use health::object::kinds::Kind;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

#[derive(Clone, Debug)]
pub struct Query {
    pub kind: Kind,
    /// None is every namespace.
    pub namespace: Option<String>,
    pub name: Option<String>,
    pub labels: Option<String>,
    pub fields: Option<String>,
}

impl Query {
    /// Every object of a kind, in the whole cluster.
    pub fn all(kind: &Kind) -> Self {
        Self { kind: kind.clone(), namespace: None, name: None, labels: None, fields: None }
    }

    /// Every object of a kind in one namespace, which a cluster-scoped kind ignores.
    pub fn within(kind: &Kind, namespace: &str) -> Self {
        Self { namespace: Some(namespace.to_owned()), ..Self::all(kind) }
    }

    #[must_use]
    pub fn named(self, name: &str) -> Self {
        Self { name: Some(name.to_owned()), ..self }
    }

    #[must_use]
    pub fn labelled(self, selector: impl Into<String>) -> Self {
        Self { labels: Some(selector.into()), ..self }
    }

    /// The least that the API server can be asked for. One name is worth no selector besides.
    pub(super) fn scope(&self, metadata_only: bool) -> Scope {
        Scope {
            kind: self.kind.clone(),
            namespace: self.namespace.clone().filter(|_| self.kind.namespaced),
            name: self.name.clone(),
            labels: self.labels.clone().filter(|labels| self.name.is_none() && !labels.is_empty()),
            fields: self.fields.clone(),
            metadata_only,
        }
    }
}

/// What one list or watch covers.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Scope {
    pub kind: Kind,
    pub namespace: Option<String>,
    pub name: Option<String>,
    pub labels: Option<String>,
    /// Only the API server can match these, so no wider scope leaves them out.
    pub fields: Option<String>,
    pub metadata_only: bool,
}

impl Scope {
    pub fn whole_namespace(&self) -> Self {
        Self { name: None, labels: None, ..self.clone() }
    }

    pub fn whole_cluster(&self) -> Self {
        Self { namespace: None, ..self.whole_namespace() }
    }

    pub fn is_part_of(&self, whole: &Self) -> bool {
        (&self.kind, &self.fields, self.metadata_only) == (&whole.kind, &whole.fields, whole.metadata_only)
            && (whole.namespace.is_none() || whole.namespace == self.namespace)
    }

    pub fn has_room_for(&self, key: &Key) -> bool {
        self.name.as_ref().is_none_or(|name| *name == key.name)
            && self.namespace.as_ref().is_none_or(|namespace| *namespace == key.namespace)
    }

    /// Whether one of its objects may be a megabyte.
    pub fn is_heavy(&self) -> bool {
        !self.metadata_only && matches!(&*self.kind.name, "CustomResourceDefinition" | "Secret" | "ConfigMap")
    }

    /// The path of its one object, if the right to `get` that is enough.
    pub fn object_path(&self) -> Option<String> {
        let is_addressable = (self.namespace.is_some() || !self.kind.namespaced) && self.fields.is_none();
        let name = self.name.as_deref().filter(|_| is_addressable)?;
        Some(object_path(&self.kind, self.namespace.as_deref(), Some(name)))
    }

    /// The URL that lists it, ending in `?` or `&`.
    pub fn url(&self) -> String {
        let by_name = self.name.as_ref().map(|name| {
            format!("metadata.name={}", name.replace('\\', r"\\").replace(',', r"\,").replace('=', r"\="))
        });
        let fields = by_name.into_iter().chain(self.fields.clone()).collect::<Vec<_>>().join(",");
        let mut url = object_path(&self.kind, self.namespace.as_deref(), None) + "?";
        for (key, value) in [
            ("fieldSelector", fields.as_str()),
            ("labelSelector", self.labels.as_deref().unwrap_or_default()),
        ] {
            if !value.is_empty() {
                url += &format!("{key}={}&", escape(value));
            }
        }
        url
    }
}

pub fn escape(text: &str) -> impl std::fmt::Display {
    utf8_percent_encode(text, ESCAPED)
}

pub fn version_path(api_version: &str) -> String {
    match api_version.split_once('/') {
        Some((group, version)) => format!("/apis/{}/{}", escape(group), escape(version)),
        None => format!("/api/{}", escape(api_version)),
    }
}

/// The path of an object or, with no name, of its collection.
pub fn object_path(kind: &Kind, namespace: Option<&str>, name: Option<&str>) -> String {
    let namespace = namespace.filter(|_| kind.namespaced).into_iter().flat_map(|name| ["namespaces", name]);
    let segments = namespace.chain([&*kind.plural]).chain(name);
    segments.fold(version_path(&kind.api_version), |path, segment| format!("{path}/{}", escape(segment)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use health::object::kinds::{DEPLOYMENT, NODE};

    #[test]
    fn what_users_write_cannot_change_the_request() {
        let named = Query::within(&DEPLOYMENT, "a/b").named("x,y=z").scope(false);
        let url = Scope { labels: Some("a=b&watch=1".into()), ..named }.url();
        let expected = "/apis/apps/v1/namespaces/a%2Fb/deployments?\
            fieldSelector=metadata.name%3Dx%5C%2Cy%5C%3Dz&labelSelector=a%3Db%26watch%3D1&";
        assert_eq!(url, expected);
    }

    #[test]
    fn a_cluster_scoped_kind_has_no_namespace() {
        assert_eq!(object_path(&NODE, Some("shop"), Some("a?b")), "/api/v1/nodes/a%3Fb");
    }
}
