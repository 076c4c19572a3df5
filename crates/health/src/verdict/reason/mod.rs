//! The one word of a verdict that playbooks may branch on.

mod table;

use std::fmt;

pub use table::*;

#[derive(Clone, Debug)]
pub enum Reason {
    /// One of the constants in the table.
    Own(&'static str),
    /// A word of Kubernetes or of an operator.
    Quoted(Box<str>),
}

/// What a reason says about waiting. `fail_after` counts only faults.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Ready,
    /// Work is under way, however slowly.
    Progress,
    /// Something is wrong, though it may heal.
    Fault,
}

/// Words that only say "not yet", which a more telling one replaces.
const NOT_YET: [&str; 9] = [
    "ConditionNotMet",
    "ContainerCreating",
    "ContainersNotInitialized",
    "ContainersNotReady",
    "PodInitializing",
    "RolloutInProgress",
    "StaleStatus",
    "Terminating",
    "Unhealthy",
];

/// An operator's reason with one of these in it tells of a fault.
const TROUBLE: &str = "fail err invalid backoff denied forbidden unauthorized rejected refused missing notfound \
    degraded exceeded insufficient conflict unreachable unsupported timeout timedout stalled lost crash cannot unable";

impl Reason {
    /// None for a sentence, which some controllers write where a CamelCase word belongs.
    pub fn quoted(text: &str) -> Option<Self> {
        let is_word = text.len() <= 64
            && text.starts_with(|c: char| c.is_ascii_uppercase())
            && text.chars().all(|c| c.is_ascii_alphanumeric());
        is_word.then(|| Self::Quoted(text.into()))
    }

    pub fn as_str(&self) -> &str {
        match self {
            Self::Own(word) => word,
            Self::Quoted(word) => word,
        }
    }

    pub fn class(&self) -> Class {
        if let Some((_, class)) = KNOWN.iter().find(|(word, _)| *word == self.as_str()) {
            return *class;
        }
        let lower = self.as_str().to_ascii_lowercase();
        // Only at the start of a word: `Deferred` holds no error.
        let mut words = self.as_str().match_indices(char::is_uppercase).map(|(at, _)| &lower[at..]);
        let is_trouble = words.any(|rest| TROUBLE.split(' ').any(|trouble| rest.starts_with(trouble)));
        if is_trouble { Class::Fault } else { Class::Progress }
    }

    pub fn is_fault(&self) -> bool {
        self.class() == Class::Fault
    }

    /// Whether it says more than "not yet".
    pub fn is_telling(&self) -> bool {
        !NOT_YET.contains(&self.as_str())
    }
}

/// A word is the same whoever said it.
impl PartialEq for Reason {
    fn eq(&self, other: &Self) -> bool {
        self.as_str() == other.as_str()
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

impl serde::Serialize for Reason {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_operators_reason_is_progress_unless_it_names_trouble() {
        let is_fault = |word| Reason::quoted(word).unwrap().is_fault();
        assert!(["ReconcileError", "UpgradeFailed", "IssuerNotFound", "Evicted"].into_iter().all(is_fault));
        assert!(!["Provisioning", "Deferred", "Transferring", "ContainerCreating"].into_iter().any(is_fault));
    }
}
