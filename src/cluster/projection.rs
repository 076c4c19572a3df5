//! A pure function that makes the digest of an object. A check wakes only when a digest changes.

use std::any::Any;
use std::rc::Rc;

use serde_json::Value;

/// Equal projections share a table. So the function may capture nothing: all that it depends on is in its key.
pub struct Projection<T> {
    digest: Rc<dyn Digest<T>>,
    pub(super) metadata_only: bool,
    pub(super) group: Option<fn(&T) -> &str>,
    pub(super) is_kept: Option<fn(&T) -> bool>,
}

impl<T: 'static> Projection<T> {
    pub fn new<F: Fn(&Value) -> T + 'static>(digest: F) -> Self {
        Self::filtering(move |object| Some(digest(object)))
    }

    /// An object with no digest is left out, and so wakes nobody when it comes or goes.
    pub fn filtering<F: Fn(&Value) -> Option<T> + 'static>(digest: F) -> Self {
        Self::keyed((), move |(), object| digest(object))
    }

    pub fn keyed<K: PartialEq + 'static, F: Fn(&K, &Value) -> Option<T> + 'static>(
        key: K,
        digest: F,
    ) -> Self {
        const { assert!(size_of::<F>() == 0, "a projection may capture nothing: put it into the key") };
        Self { digest: Rc::new(Keyed(key, digest)), metadata_only: false, group: None, is_kept: None }
    }

    /// Its function needs only `apiVersion`, `kind` and `metadata`, so no more is downloaded.
    #[must_use]
    pub fn metadata_only(self) -> Self {
        Self { metadata_only: true, ..self }
    }

    /// For [`super::Look::view_group`]: as events are grouped by the object that they are about.
    #[must_use]
    pub fn grouped_by(self, group: fn(&T) -> &str) -> Self {
        Self { group: Some(group), ..self }
    }

    /// A digest that passes this test stays when its object is deleted, until another object takes the name.
    #[must_use]
    pub fn kept_after_deletion(self, is_kept: fn(&T) -> bool) -> Self {
        Self { is_kept: Some(is_kept), ..self }
    }

    pub(super) fn digest(&self, object: &Value) -> Option<T> {
        self.digest.digest(object)
    }
}

impl<T> Clone for Projection<T> {
    fn clone(&self) -> Self {
        Self { digest: Rc::clone(&self.digest), ..*self }
    }
}

impl<T: 'static> PartialEq for Projection<T> {
    fn eq(&self, other: &Self) -> bool {
        let features = |of: &Self| (of.group.is_some(), of.is_kept.is_some());
        features(self) == features(other) && self.digest.equals(&*other.digest)
    }
}

trait Digest<T>: Any {
    fn digest(&self, object: &Value) -> Option<T>;
    fn equals(&self, other: &dyn Any) -> bool;
}

/// Each function has a type of its own, which stands for it in a comparison.
struct Keyed<K, F>(K, F);

impl<T, K: PartialEq + 'static, F: Fn(&K, &Value) -> Option<T> + 'static> Digest<T> for Keyed<K, F> {
    fn digest(&self, object: &Value) -> Option<T> {
        self.1(&self.0, object)
    }

    fn equals(&self, other: &dyn Any) -> bool {
        other.downcast_ref::<Self>().is_some_and(|other| self.0 == other.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn projections_are_equal_only_in_function_and_key() {
        let field = |key: &'static str| Projection::keyed(key, |key, object| Some(object[key].clone()));
        assert!(field("a") == field("a") && field("a") != field("b"));
        assert!(Projection::new(Value::is_null) == Projection::new(Value::is_null));
        assert!(Projection::new(Value::is_null) != Projection::new(Value::is_array));
    }
}
