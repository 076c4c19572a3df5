//! What a check concludes from one look at the cluster.

use serde::Serialize;
use serde_json::{Map, Value};

/// Whether a check is met, ordered from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Ready,
    /// Waiting may help.
    Pending,
    /// The cluster could not be observed, which never counts as absent or ready.
    Unknown,
    /// Waiting will not help.
    Failed,
}

impl Status {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Ready => "ready",
            Self::Pending => "pending",
            Self::Unknown => "unknown",
            Self::Failed => "failed",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Verdict {
    pub status: Status,
    /// One CamelCase word that playbooks may branch on.
    pub reason: String,
    /// The evidence, as a clause that reads well after `check target: Reason: `.
    pub message: String,
    /// What to do next.
    pub hint: String,
    pub details: Map<String, Value>,
    /// What could not be verified.
    #[serde(skip)]
    pub warnings: Vec<String>,
}

impl Verdict {
    pub fn new(status: Status, reason: impl Into<String>, message: impl Into<String>) -> Self {
        Self {
            status,
            reason: reason.into(),
            message: message.into(),
            hint: String::new(),
            details: Map::new(),
            warnings: Vec::new(),
        }
    }

    pub fn ready(reason: impl Into<String>, message: impl Into<String>) -> Self {
        Self::new(Status::Ready, reason, message)
    }

    pub fn pending(reason: impl Into<String>, message: impl Into<String>) -> Self {
        Self::new(Status::Pending, reason, message)
    }

    pub fn unknown(reason: impl Into<String>, message: impl Into<String>) -> Self {
        Self::new(Status::Unknown, reason, message)
    }

    pub fn failed(reason: impl Into<String>, message: impl Into<String>) -> Self {
        Self::new(Status::Failed, reason, message)
    }

    #[must_use]
    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = hint.into();
        self
    }

    #[must_use]
    pub fn detail(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.details.insert(key.to_owned(), value.into());
        self
    }

    #[must_use]
    pub fn warning(mut self, warning: impl Into<String>) -> Self {
        self.warnings.push(warning.into());
        self
    }

    pub fn is_ready(&self) -> bool {
        self.status == Status::Ready
    }
}
