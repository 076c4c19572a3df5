//! What qualifies a pass. Evidence that something does not work is never a caveat: it holds the check.

use std::collections::{BTreeSet, HashSet};

use super::Verdict;

const MOST_WARNINGS: usize = 20;

#[derive(Clone, Debug, PartialEq)]
pub enum Caveat {
    /// A state that the user chose or accepts: scaled to zero, cordoned, paused.
    Warning(String),
    /// There was no route or right to look, or nothing to see. `what` is its word in `details.unverified`.
    Unverified { what: &'static str, warning: String },
}

impl Caveat {
    pub fn unverified(what: &'static str, warning: impl Into<String>) -> Self {
        Self::Unverified { what, warning: warning.into() }
    }

    pub fn warning(&self) -> &str {
        let (Self::Warning(warning) | Self::Unverified { warning, .. }) = self;
        warning
    }

    /// The same, naming the object that it is about.
    #[must_use]
    pub fn about(&self, target: &str) -> Self {
        let warning = format!("{target}: {}", self.warning());
        match self {
            Self::Warning(_) => Self::Warning(warning),
            Self::Unverified { what, .. } => Self::Unverified { what, warning },
        }
    }
}

impl Verdict {
    #[must_use]
    pub fn with_caveats(mut self, caveats: impl IntoIterator<Item = Caveat>) -> Self {
        self.caveats.extend(caveats);
        self
    }

    #[must_use]
    pub fn warning(self, warning: impl Into<String>) -> Self {
        self.with_caveats([Caveat::Warning(warning.into())])
    }

    #[must_use]
    pub fn unverified(self, what: &'static str, warning: impl Into<String>) -> Self {
        self.with_caveats([Caveat::unverified(what, warning)])
    }

    /// The text of each caveat, once.
    pub fn warnings(&self) -> Vec<String> {
        let mut seen = HashSet::new();
        let mut distinct = self.caveats.iter().map(Caveat::warning).filter(|warning| seen.insert(*warning));
        let mut warnings: Vec<_> = distinct.by_ref().take(MOST_WARNINGS).map(str::to_owned).collect();
        if let more @ 1.. = distinct.count() {
            warnings.push(format!("and {more} more warnings"));
        }
        warnings
    }

    pub fn unverified_links(&self) -> BTreeSet<&'static str> {
        let link = |caveat: &Caveat| match caveat {
            Caveat::Unverified { what, .. } => Some(*what),
            Caveat::Warning(_) => None,
        };
        self.caveats.iter().filter_map(link).collect()
    }
}
