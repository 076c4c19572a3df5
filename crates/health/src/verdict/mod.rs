//! What a check concludes from one look at the cluster.

mod caveat;
pub mod reason;
mod tree;

use serde::Serialize;
use serde_json::{Map, Value};

pub use self::caveat::Caveat;
pub use self::reason::Reason;
pub use self::tree::{Culprit, Link, Part, Problems};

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

#[derive(Clone, Debug, PartialEq)]
pub struct Verdict {
    pub status: Status,
    pub reason: Reason,
    /// The evidence, as a clause that reads well after `check target: Reason: `.
    pub message: String,
    /// What to do next.
    pub hint: String,
    pub details: Map<String, Value>,
    pub caveats: Vec<Caveat>,
    /// It waits with no evidence of trouble or progress, as a claim does for its first pod.
    /// `resource` waits for it, while a check of many objects passes it with a caveat.
    pub lacks_indicator: bool,
    /// It holds only a check that asks for this object by name: such objects are often idle by design.
    pub holds_only_by_name: bool,
    /// It only waits for another object, which `doctor` reports in its place.
    pub is_consequence: bool,
    /// Faults behind it that its own reason may not name. `fail_after` and `fail_on` count them.
    pub faults: Vec<Part>,
    pub chain: Option<Box<Link>>,
    pub problems: Option<Box<Problems>>,
    pub culprit: Option<Box<Culprit>>,
}

impl Verdict {
    pub fn new(status: Status, reason: Reason, message: impl Into<String>) -> Self {
        Self {
            status,
            reason,
            message: message.into(),
            hint: String::new(),
            details: Map::new(),
            caveats: Vec::new(),
            lacks_indicator: false,
            holds_only_by_name: false,
            is_consequence: false,
            faults: Vec::new(),
            chain: None,
            problems: None,
            culprit: None,
        }
    }

    pub fn ready(reason: Reason, message: impl Into<String>) -> Self {
        Self::new(Status::Ready, reason, message)
    }

    pub fn pending(reason: Reason, message: impl Into<String>) -> Self {
        Self::new(Status::Pending, reason, message)
    }

    pub fn unknown(reason: Reason, message: impl Into<String>) -> Self {
        Self::new(Status::Unknown, reason, message)
    }

    pub fn failed(reason: Reason, message: impl Into<String>) -> Self {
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
    pub fn chain(self, chain: Link) -> Self {
        Self { chain: Some(Box::new(chain)), ..self }
    }

    #[must_use]
    pub fn for_lack_of_indicator(self) -> Self {
        Self { lacks_indicator: true, ..self }
    }

    #[must_use]
    pub fn only_by_name(self) -> Self {
        Self { holds_only_by_name: true, ..self }
    }

    #[must_use]
    pub fn consequence(self) -> Self {
        Self { is_consequence: true, ..self }
    }

    /// Records the verdict on something behind it. One of each reason is enough.
    pub fn add_fault(&mut self, target: impl Into<String>, cause: &Self) {
        let behind = cause.faults.iter().map(|part| (part.target.clone(), &part.verdict));
        for (target, verdict) in [(target.into(), cause)].into_iter().chain(behind) {
            let reason = &verdict.reason;
            if reason.is_fault() && self.faults.iter().all(|known| known.verdict.reason != *reason) {
                self.faults.push(Part { target, verdict: Self { faults: Vec::new(), ..verdict.clone() } });
            }
        }
    }

    /// The verdict on an object that is one of many: in a manifest, a selection or a whole cluster.
    #[must_use]
    pub fn among_others(self) -> Self {
        if self.is_ready() || !self.holds_only_by_name {
            return self;
        }
        Self::ready(reason::READY, &self.message).with_caveats(self.caveats).warning(self.message)
    }

    /// Adds a clause to the message. Controllers end their own text with a full stop.
    pub fn append(&mut self, clause: &str) {
        let so_far = self.message.strip_suffix('.').unwrap_or(&self.message);
        self.message = if so_far.is_empty() { clause.to_owned() } else { format!("{so_far}; {clause}") };
    }

    pub fn log(&self) -> Option<&[String]> {
        self.culprit.as_ref()?.log.as_ref()?.as_deref().ok()
    }

    pub fn unread_log(&self) -> Option<String> {
        let Culprit { pod, container, log, .. } = self.culprit.as_deref()?;
        let why = log.as_ref()?.as_ref().err()?;
        Some(format!("the log of container {container} in pod {pod} could not be read: {why}"))
    }

    /// Under `strict`, what would pass with a warning or with something unverified does not.
    #[must_use]
    pub fn strictly(self) -> Self {
        if !self.is_ready() || self.caveats.is_empty() {
            return self;
        }
        let missing = text::some_of(self.warnings(), 3);
        let message = format!("`strict` refuses a pass with a warning: {missing}");
        let hint = "Supply what is missing, or leave out `strict`.".to_owned();
        Self { status: Status::Pending, reason: reason::NOT_VERIFIED, message, hint, ..self }
    }

    pub fn is_ready(&self) -> bool {
        self.status == Status::Ready
    }
}
