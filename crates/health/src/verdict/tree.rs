//! The parts of a verdict that have a shape: a chain of links, the problems of many things, a container.

use serde::Serialize;

use super::Verdict;

/// One step on the way to a server, with the steps behind it.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Link {
    pub name: String,
    /// None if it could not be verified.
    pub ok: Option<bool>,
    pub note: String,
    pub behind: Vec<Link>,
}

/// The verdict on one of the many things that a check covers.
#[derive(Clone, Debug, PartialEq)]
pub struct Part {
    pub target: String,
    pub verdict: Verdict,
}

/// The parts that are not ready.
#[derive(Clone, Debug, PartialEq)]
pub struct Problems {
    /// The first of them, worst first.
    pub listed: Vec<Part>,
    pub total: usize,
}

/// The container at fault.
#[derive(Clone, Debug, PartialEq)]
pub struct Culprit {
    pub namespace: String,
    pub pod: String,
    pub container: String,
    /// Whether the run that went wrong is the one before the present.
    pub is_previous: bool,
    /// Its last lines, or why they could not be read. None unless the user asked.
    pub log: Option<Result<Vec<String>, String>>,
}
