//! A difference that matters, as a check keeps and words it.

use std::rc::Rc;

use serde_json::Value;

use super::diff::{Deviation, Difference};
use super::spelling::{is_quantity, is_user_map, thousandths};
use text::excerpt;
use text::secret::is_credential;

/// What a difference says about whether the manifest was applied, strongest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Indication {
    /// The applier's own record or ownership shows another manifest.
    NotApplied,
    /// Not applied, unless admission makes this of the manifest.
    Differs,
    /// The same image from another registry, as an edit or a policy would leave it.
    MovedImage,
    /// A field that was removed from the manifest, or else a default of which nothing is known here.
    PerhapsDefault,
    /// Someone else has written the field, which hides what was applied.
    Overwritten,
    /// An undeclared field that applying the manifest would not have removed.
    LeftBehind,
    /// The manifest was applied, and someone else has written the field since.
    ChangedSince,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Discrepancy {
    pub indication: Indication,
    pub field: String,
    pub message: String,
    /// The declared and the live image, if it is about one.
    pub images: Option<(String, Option<String>)>,
    /// The manager that has changed the field in a way worth a warning even if the manifest was applied.
    pub changed_by: Option<String>,
    /// The JSON Patch operation that ends it, which may hold a secret.
    pub patch: Rc<Value>,
    /// What the cluster has, if that may be a default.
    pub stored: Option<Value>,
    pub fingerprint: u64,
}

impl Discrepancy {
    pub fn new(difference: &Difference, indication: Indication, changed_by: Option<&str>) -> Self {
        let &Difference { change, parent, key, declared, live, .. } = difference;
        let field = excerpt(&difference.field(), 200);
        let is_container = |list: &str| list == "containers" || list == "initContainers";
        let image = match key {
            "image" if is_container(parent) => declared.as_str(),
            _ if is_container(key) => declared["image"].as_str(),
            _ => None,
        };
        // Any text may be a password, in whatever kind it stands.
        let is_shown = |value: &Value| match value {
            Value::String(_) => image.is_some() || is_quantity(parent, key) && thousandths(value).is_some(),
            _ => value.is_number() || value.is_boolean(),
        };
        let may_be_secret = is_user_map(parent) || is_credential(key) && !declared.is_boolean();
        let shown =
            |value: &Value| excerpt(&value.as_str().map_or_else(|| value.to_string(), str::to_owned), 200);
        let message = match (change, image) {
            (Deviation::Missing, Some(image)) => {
                format!("the manifest declares {field} with the image {image}, but the cluster lacks it")
            }
            (Deviation::Missing, None) => format!("the manifest declares {field}, but the cluster lacks it"),
            (Deviation::Extra, _) => {
                format!("the cluster still has {field}, which the manifest does not declare")
            }
            (Deviation::Reordered, _) => {
                format!("the cluster has {field} in another order than the manifest")
            }
            _ if is_shown(declared) && is_shown(live) && !may_be_secret => {
                format!(
                    "the manifest sets {field} to {}, but the cluster has {}",
                    shown(declared),
                    shown(live)
                )
            }
            _ => format!("the cluster has another value for {field} than the manifest"),
        };
        Self {
            indication,
            field,
            message,
            images: image.map(|image| (image.to_owned(), live.as_str().map(str::to_owned))),
            changed_by: changed_by.map(|manager| excerpt(manager, 100)),
            patch: difference.patch(),
            stored: (indication == Indication::PerhapsDefault).then(|| live.clone()),
            fingerprint: difference.fingerprint(),
        }
    }

    /// What is left to say once the manifest is known to have been applied.
    pub fn once_applied(self) -> Option<Self> {
        self.changed_by.is_some().then_some(Self { indication: Indication::ChangedSince, ..self })
    }
}
