//! From the verdict on each match to the verdict on the selection.

use std::cmp::Reverse;
use std::collections::HashSet;

use serde_json::{Value, json};

use crate::causes::Assessment;
use crate::cluster::Key;
use crate::options::checks::resource::{Resource, State};
use health::object::kinds::Kind;
use health::replacement::{Replaceable, Replacements};
use health::verdict::{Status, Verdict, reason};
use text::{count, some_of};

/// How many objects a result lists by name.
const MOST_NAMED: usize = 10;
/// How many workloads are followed to their pods.
const MOST_EXPLAINED: usize = 100;

#[derive(Clone, Copy)]
pub struct Match<'a> {
    pub kind: &'a Kind,
    pub key: &'a Key,
    pub assessment: &'a Assessment,
    pub replaceable: &'a Replaceable,
}

pub struct Tally<'a> {
    wanted: &'a Resource,
    /// Whether a wrong namespace may be why something is not found.
    is_in_namespace: bool,
    met: Vec<Match<'a>>,
    /// The one that explains most comes first.
    unmet: Vec<Match<'a>>,
    replaced: Vec<Match<'a>>,
    /// The names that must exist, and do not.
    pub missing: Vec<&'a str>,
}

impl<'a> Tally<'a> {
    pub fn of(matches: &[Match<'a>], wanted: &'a Resource, is_in_namespace: bool) -> Self {
        let replacements = Replacements::among(matches.iter().map(|each| each.replaceable));
        let (met, rest): (Vec<Match>, Vec<Match>) =
            matches.iter().partition(|each| each.assessment.verdict.is_ready());
        let (replaced, mut unmet): (Vec<Match>, Vec<Match>) = rest
            .into_iter()
            .partition(|each| may_be_excused(each, wanted) && replacements.includes(each.replaceable));
        unmet.sort_by_cached_key(|each| rank(each, &each.assessment.verdict, wanted));
        Self { wanted, is_in_namespace, met, unmet, replaced, missing: missing(matches, wanted) }
    }

    fn has_quorum(&self) -> bool {
        self.wanted.min_ready.is_some_and(|min_ready| self.met.len() >= min_ready)
    }

    /// The matches that stand in the way and are worth explaining. A workload's own status hides its pods' faults.
    pub fn obstacles(&self) -> impl Iterator<Item = &Match<'a>> {
        let has_pods =
            |each: &&Match| each.assessment.subject.as_ref().is_some_and(|it| it.selector.is_some());
        let others = self.unmet.iter().skip(1).filter(has_pods).take(MOST_EXPLAINED);
        self.unmet.first().into_iter().chain(others).filter(|_| !self.has_quorum())
    }

    /// `causes` are the verdicts on the obstacles.
    pub fn verdict(&self, causes: &[Verdict]) -> Verdict {
        let explained = || self.obstacles().zip(causes);
        let verdict = match explained().min_by_key(|(each, cause)| rank(each, cause, self.wanted)) {
            Some((obstacle, cause)) => self.by_obstacle(cause.clone(), obstacle),
            None => self.by_number(),
        };
        let mut verdict = self.with_missing(verdict);
        let unexplained = self.unmet.iter().map(|each| (each, &each.assessment.verdict));
        for (each, cause) in explained().chain(unexplained).filter(|(_, cause)| cause.reason.is_fault()) {
            verdict.add_fault(self.label(each), cause);
        }
        if !self.replaced.is_empty() {
            let left_out = format!(
                "{} left out: {}",
                count(self.replaced.len(), "failed or shut-down pod"),
                self.list(&self.replaced)
            );
            if verdict.reason == reason::NO_MATCHES {
                verdict.append(&left_out);
            }
            verdict = verdict.warning(left_out);
        }
        for each in self.met.iter() {
            verdict
                .caveats
                .extend(each.assessment.verdict.caveats.iter().map(|caveat| caveat.about(&self.label(each))));
        }

        let listed = self.unmet.iter().take(MOST_NAMED).map(|Match { kind, key, assessment, .. }| {
            let reason = &assessment.verdict.reason;
            json!({"kind": kind.name, "name": key.name, "namespace": key.namespace, "reason": reason})
        });
        verdict.detail("unmet", Value::from_iter(listed))
    }

    fn by_obstacle(&self, mut cause: Verdict, obstacle: &Match) -> Verdict {
        let (met, unmet, goal) = (self.met.len(), self.unmet.len(), self.goal());
        let score = match self.wanted.min_ready {
            Some(min_ready) => format!(" ({met} of the {min_ready} wanted {goal})"),
            None if met + unmet > 1 => format!(" ({})", self.shortfall(unmet, met + unmet)),
            None => String::new(),
        };
        cause.message = format!("{}: {}{score}", self.label(obstacle), cause.message);
        if cause.status == Status::Failed
            && (may_be_retried(obstacle, self.wanted) || self.may_reach_quorum())
        {
            cause.status = Status::Pending;
        }
        cause
    }

    /// Unless the names limit them, more matches may come.
    fn may_reach_quorum(&self) -> bool {
        let failed =
            self.unmet.iter().filter(|each| each.assessment.verdict.status == Status::Failed).count();
        let fits = |min_ready| self.wanted.most_matches().is_none_or(|most| failed + min_ready <= most);
        self.wanted.min_ready.is_some_and(fits)
    }

    /// The verdict when no match stands in the way.
    fn by_number(&self) -> Verdict {
        let (met, goal) = (self.met.len(), self.goal());
        let (total, min_count) = (met + self.unmet.len(), self.wanted.min_count);
        let enough = min_count.max(self.wanted.min_ready.unwrap_or(0));
        match &self.met[..] {
            [] => Verdict::pending(reason::NO_MATCHES, "nothing matches").hint(format!(
                "Check the selectors{}, and that the objects were applied.",
                self.and_namespace()
            )),
            _ if total < enough => {
                let option = if total < min_count { "min_count" } else { "min_ready" };
                Verdict::pending(reason::NO_MATCHES, format!("only {total} of the {enough} wanted are there"))
                    .hint(format!("Allow more time, or check the selectors and `{option}`."))
            }
            [only] if total == 1 => Verdict {
                message: format!("{}: {}", self.label(only), only.assessment.verdict.message),
                caveats: Vec::new(),
                ..only.assessment.verdict.clone()
            },
            [first, ..] => {
                let message = if met == total {
                    format!("all {met} matches {goal}")
                } else {
                    format!(
                        "{met} of {total} matches {goal}, which is enough; the others are {}",
                        self.list(&self.unmet)
                    )
                };
                Verdict::ready(first.assessment.verdict.reason.clone(), message)
            }
        }
    }

    fn with_missing(&self, mut verdict: Verdict) -> Verdict {
        if self.missing.is_empty() {
            return verdict;
        }
        let verb = if self.missing.len() == 1 { "does" } else { "do" };
        let clause = format!("{} {verb} not exist", some_of(&self.missing, MOST_NAMED));
        if self.has_quorum() {
            verdict = verdict.warning(clause);
        } else if verdict.status == Status::Failed {
            verdict.append(&clause);
        } else {
            let others = std::mem::replace(&mut verdict, self.not_found(&clause));
            if self.obstacles().next().is_some() {
                verdict.append(&others.message);
            }
        }
        verdict.detail("missing", self.missing.clone())
    }

    pub fn not_found(&self, clause: &str) -> Verdict {
        let is_selected = self.wanted.labels.is_some() || self.wanted.fields.is_some();
        let pronoun = if self.missing.len() == 1 { "it" } else { "them" };
        let or_else =
            if is_selected { format!(", or the selectors exclude {pronoun}") } else { String::new() };
        Verdict::pending(reason::NOT_FOUND, format!("{clause}{or_else}"))
            .hint(format!(
                "Check the name{}, and that whatever creates it has been applied.",
                self.and_namespace()
            ))
            .detail("missing", self.missing.clone())
    }

    fn label(&self, Match { kind, key, .. }: &Match) -> String {
        let name = if self.wanted.all_namespaces { key.to_string() } else { key.name.clone() };
        format!("{} {name}", kind.name)
    }

    fn list(&self, matches: &[Match]) -> String {
        some_of(
            matches.iter().map(|each| format!("{} ({})", self.label(each), each.assessment.verdict.reason)),
            3,
        )
    }

    /// What is asked of the matches, as the end of a sentence.
    fn goal(&self) -> &'static str {
        match self.wanted.goal.state {
            _ if !self.wanted.goal.predicates.is_empty() => "meet the condition",
            State::Ready => "are ready",
            State::Present => "are present",
            State::Absent => "are gone",
        }
    }

    fn shortfall(&self, unmet: usize, total: usize) -> String {
        match self.wanted.goal.state {
            State::Absent => format!("{unmet} objects still exist"),
            _ => format!("{} of {total} {}", total - unmet, self.goal()),
        }
    }

    fn and_namespace(&self) -> &'static str {
        if self.is_in_namespace { " and the namespace" } else { "" }
    }
}

fn missing<'a>(matches: &[Match], wanted: &'a Resource) -> Vec<&'a str> {
    // One name in all namespaces is a selection like any other.
    let is_selection = wanted.names.len() <= usize::from(wanted.all_namespaces);
    if is_selection || wanted.goal.state == State::Absent {
        return Vec::new();
    }
    let found: HashSet<&str> = matches.iter().map(|each| each.key.name.as_str()).collect();
    wanted.names.iter().map(String::as_str).filter(|name| !found.contains(name)).collect()
}

/// A failed pod counts in full if the user has named it, or has said what a failure is.
fn may_be_excused(each: &Match, wanted: &Resource) -> bool {
    wanted.names.is_empty() && each.assessment.verdict.reason != reason::FAIL_CONDITION_MET
}

/// A Job may yet follow a failed pod with another.
fn may_be_retried(each: &Match, wanted: &Resource) -> bool {
    may_be_excused(each, wanted) && each.replaceable.is_failed_try()
}

/// The match that explains most comes first.
fn rank(each: &Match, verdict: &Verdict, wanted: &Resource) -> impl Ord + use<> {
    let status = if may_be_retried(each, wanted) { Status::Pending } else { verdict.status };
    Reverse((status, verdict.reason.is_fault(), verdict.reason.is_telling()))
}
