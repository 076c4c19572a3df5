//! A pure function that makes the digest of an object. A check wakes only when a digest changes.

use std::any::Any;
use std::marker::PhantomData;
use std::ops::Deref;
use std::rc::Rc;

use serde_json::Value;

/// Equal projections share a table. So the function may capture nothing: all that it depends on is in its key.
pub struct Projection<T>(AnyProjection, PhantomData<T>);

/// Tables and feeds do not know the type of a digest, or the binary would hold them once for each type.
#[derive(Clone)]
pub struct AnyProjection {
    function: Rc<dyn Function>,
    pub(super) metadata_only: bool,
    pub(super) group: Option<Rc<GroupOf>>,
    pub(super) is_kept: Option<Rc<IsKept>>,
}

type GroupOf = dyn Fn(&Row) -> &str;
type IsKept = dyn Fn(&Row) -> bool;

/// The digest of one object.
#[derive(Clone)]
pub struct Row(Rc<dyn Comparable>);

impl<T: PartialEq + 'static> Projection<T> {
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
        let function = Rc::new(Keyed(key, digest));
        Self(AnyProjection { function, metadata_only: false, group: None, is_kept: None }, PhantomData)
    }

    /// Its function needs only `apiVersion`, `kind` and `metadata`, so no more is downloaded.
    #[must_use]
    pub fn metadata_only(mut self) -> Self {
        self.0.metadata_only = true;
        self
    }

    /// For [`super::Look::view_group`]: as events are grouped by the object that they are about.
    #[must_use]
    pub fn grouped_by(mut self, group: fn(&T) -> &str) -> Self {
        self.0.group = Some(Rc::new(move |row| group(row.get())));
        self
    }

    /// A digest that passes this test stays when its object is deleted, until another object takes the name.
    #[must_use]
    pub fn kept_after_deletion(mut self, is_kept: fn(&T) -> bool) -> Self {
        self.0.is_kept = Some(Rc::new(move |row| is_kept(row.get())));
        self
    }
}

impl<T> Clone for Projection<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone(), PhantomData)
    }
}

impl<T> Deref for Projection<T> {
    type Target = AnyProjection;

    fn deref(&self) -> &AnyProjection {
        &self.0
    }
}

impl AnyProjection {
    pub(super) fn digest(&self, object: &Value) -> Option<Row> {
        self.function.digest(object)
    }
}

impl PartialEq for AnyProjection {
    fn eq(&self, other: &Self) -> bool {
        let features = |of: &Self| (of.group.is_some(), of.is_kept.is_some());
        features(self) == features(other) && Comparable::equals(&*self.function, &*other.function)
    }
}

impl Row {
    pub(super) fn get<T: 'static>(&self) -> &T {
        (&*self.0 as &dyn Any).downcast_ref().expect("equal projections make digests of one type")
    }
}

impl PartialEq for Row {
    fn eq(&self, other: &Self) -> bool {
        Comparable::equals(&*self.0, &*other.0)
    }
}

trait Comparable: Any {
    fn equals(&self, other: &dyn Any) -> bool;
}

impl<T: PartialEq + 'static> Comparable for T {
    fn equals(&self, other: &dyn Any) -> bool {
        other.downcast_ref() == Some(self)
    }
}

trait Function: Comparable {
    fn digest(&self, object: &Value) -> Option<Row>;
}

/// Each function has a type of its own, which stands for it in a comparison.
struct Keyed<K, F>(K, F);

impl<K: PartialEq, F> PartialEq for Keyed<K, F> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<T, K, F> Function for Keyed<K, F>
where
    T: PartialEq + 'static,
    K: PartialEq + 'static,
    F: Fn(&K, &Value) -> Option<T> + 'static,
{
    fn digest(&self, object: &Value) -> Option<Row> {
        self.1(&self.0, object).map(|digest| Row(Rc::new(digest)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn projections_are_equal_only_in_function_and_key() {
        let field = |key: &'static str| Projection::keyed(key, |key, object| Some(object[key].clone()));
        assert!(*field("a") == *field("a") && *field("a") != *field("b"));
        assert!(*Projection::new(Value::is_null) == *Projection::new(Value::is_null));
        assert!(*Projection::new(Value::is_null) != *Projection::new(Value::is_array));
    }
}
