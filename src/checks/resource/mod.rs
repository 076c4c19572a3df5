//! `resource`: the objects that match are in the state asked for, and there are enough.

mod goal;
mod returned;
mod tally;

use std::cell::OnceCell;

use async_trait::async_trait;
use futures::future::{join_all, try_join_all};
use serde_json::Value;

use self::goal::Judged;
use self::tally::{Match, Tally};
use super::helm::Charts;
use super::{Check, parts};
use crate::causes::{Assessment, confirm_all, confirm_named, until_explained, with_cause, with_suggestion};
use crate::cluster::{Fault, Look, Lookup, Projection, Query, Served, clock};
use crate::options::checks::resource::{self as options, State};
use health::Facts;
use health::object::kinds::Kind;
use health::verdict::{Caveat, Status, Verdict, reason};
use text::secret::Secrets;
use text::some_of;

pub struct Resource {
    wanted: options::Resource,
    namespace: String,
    /// What each spelling turned out to mean, for the target.
    kinds: Vec<OnceCell<Kind>>,
    charts: Charts,
}

impl Resource {
    pub fn new(wanted: &options::Resource, namespace: &str) -> Self {
        let kinds = vec![OnceCell::new(); wanted.kinds.len()];
        Self { wanted: wanted.clone(), namespace: namespace.to_owned(), kinds, charts: Charts::default() }
    }

    /// One for each name, so that the right to get those objects is enough.
    fn queries(&self, kind: &Kind) -> impl Iterator<Item = Query> {
        let names = self.wanted.names.iter().cloned().map(Some);
        names.chain(self.wanted.names.is_empty().then_some(None)).map(|name| Query {
            kind: kind.clone(),
            namespace: (!self.wanted.all_namespaces).then(|| self.namespace.clone()),
            name,
            labels: self.wanted.labels.clone(),
            fields: self.wanted.fields.clone(),
        })
    }

    fn projection(&self, cx: &Look, served: &Served) -> Projection<Judged> {
        let key = (self.wanted.goal.clone(), cx.judge().clone(), served.custom_with_status);
        Projection::keyed(key, |&(ref goal, ref judge, custom_with_status), object| {
            Some(Judged::of(object, goal, judge, Facts { custom_with_status, now: clock::now() }))
        })
        .kept_after_deletion(|judged| judged.outlasts_deletion)
    }

    /// The kinds that are served, each once, and the verdicts on the others.
    async fn served(&self, cx: &Look<'_>) -> Result<(Vec<Served>, Vec<Verdict>), Fault> {
        let (mut served, mut unserved) = (Vec::<Served>::new(), Vec::new());
        for (spelling, known) in self.wanted.kinds.iter().zip(&self.kinds) {
            let lookup = match self.wanted.goal.state {
                State::Absent => cx.kind_for_certain(spelling).await?,
                _ => cx.kind(spelling).await?,
            };
            match lookup {
                Lookup::Unserved(lookup) => {
                    // A kind that was served a moment ago is spelt right.
                    let may_pass = self.wanted.goal.state == State::Absent && known.get().is_none();
                    unserved
                        .push(lookup.misspelling().filter(|_| may_pass).unwrap_or_else(|| lookup.verdict()));
                }
                Lookup::Served(found) => {
                    let kind = known.get_or_init(|| found.kind.clone());
                    if !served
                        .iter()
                        .any(|other| other.kind.name == kind.name && other.kind.group() == kind.group())
                    {
                        served.push(found);
                    }
                }
            }
        }
        Ok((served, unserved))
    }

    async fn look_at(&self, cx: &Look<'_>, served: &[Served]) -> Result<Verdict, Fault> {
        let views = served.iter().flat_map(|served| {
            self.queries(&served.kind).map(async |query| {
                let view = cx.view(&query, &self.projection(cx, served)).await?;
                Ok::<_, Fault>((query, view))
            })
        });
        let views = try_join_all(views).await?;
        let rows = || views.iter().flat_map(|(query, view)| view.iter().map(move |row| (&query.kind, row)));
        let assessments = rows().map(|(_, (_, judged))| &judged.assessment);
        let mut confirmed = match self.wanted.names.is_empty() {
            true => confirm_all(cx, assessments).await?,
            false => confirm_named(cx, assessments).await?,
        };
        self.charts.follow(cx, &mut confirmed).await?;
        let matches = Vec::from_iter(rows().zip(&confirmed).map(|((kind, (key, judged)), assessment)| {
            Match { kind, key, assessment, replaceable: &judged.replaceable }
        }));
        let is_in_namespace =
            !self.wanted.all_namespaces && served.iter().any(|served| served.kind.namespaced);
        let tally = Tally::of(&matches, &self.wanted, is_in_namespace);
        let mut verdict = self.judge(cx, &matches, &tally).await?;

        let found_nothing = |query: &&Query| match (&query.name, tally.missing.first()) {
            (Some(name), Some(missing)) => name == missing,
            _ => matches.is_empty(),
        };
        let unanswered = views.iter().map(|(query, _)| query).find(found_nothing);
        if let Some(query) = unanswered.filter(|_| !verdict.is_ready()) {
            verdict =
                until_explained(cx, &verdict, Box::pin(with_suggestion(cx, verdict.clone(), query))).await?;
        }
        let objects = rows().filter_map(|(_, (_, judged))| judged.object.as_deref().cloned());
        Ok(self.with_matches(verdict, matches.len(), objects))
    }

    async fn judge(&self, cx: &Look<'_>, matches: &[Match<'_>], tally: &Tally<'_>) -> Result<Verdict, Fault> {
        let wanted = &self.wanted;
        let means_one_object = wanted.most_matches() == Some(1);
        match matches {
            [] if wanted.goal.state == State::Absent => Ok(Verdict::ready(reason::ABSENT, "nothing matches")),
            [] if means_one_object => Ok(tally.not_found("it does not exist")),
            [only] if means_one_object => explained(cx, &[only.assessment], |all| all[0].clone()).await,
            _ => {
                let obstacles = Vec::from_iter(tally.obstacles().map(|each| each.assessment));
                explained(cx, &obstacles, |causes| tally.verdict(causes)).await
            }
        }
    }

    fn with_matches(
        &self,
        verdict: Verdict,
        matched: usize,
        objects: impl Iterator<Item = Value>,
    ) -> Verdict {
        let verdict = verdict.detail("matched", matched);
        if self.wanted.goal.returned.is_none() {
            return verdict;
        }
        let mut objects = Vec::from_iter(objects);
        // Ansible prints the whole result of a task that fails.
        if !verdict.is_ready() {
            objects.iter_mut().for_each(|object| Secrets::of(object).hide_values_in(object));
        }
        verdict.detail("resources", objects).detail("api_found", true)
    }
}

/// What `conclude` makes of the verdicts with their causes.
async fn explained(
    cx: &Look<'_>,
    assessments: &[&Assessment],
    conclude: impl Fn(&[Verdict]) -> Verdict,
) -> Result<Verdict, Fault> {
    let bare = conclude(&Vec::from_iter(assessments.iter().map(|each| each.verdict.clone())));
    let causes =
        assessments.iter().map(async |Assessment { verdict, subject, .. }| match subject.as_deref() {
            None => verdict.clone(),
            Some(subject) if assessments.len() == 1 => with_cause(cx, verdict.clone(), subject).await,
            Some(subject) => with_cause(cx, verdict.clone(), &parts::sharing_pods(subject.clone())).await,
        });
    match bare.is_ready() {
        true => Ok(bare),
        false => until_explained(cx, &bare, Box::pin(async { conclude(&join_all(causes).await) })).await,
    }
}

#[async_trait(?Send)]
impl Check for Resource {
    fn target(&self) -> String {
        let wanted = &self.wanted;
        let known =
            || wanted.kinds.iter().zip(&self.kinds).map(|(own, found)| (own, own.built_in().or(found.get())));
        let kind =
            Vec::from_iter(known().map(|(own, kind)| kind.map_or(&*own.kind, |kind| &kind.name))).join(",");
        let is_within =
            !wanted.all_namespaces && known().any(|(_, kind)| kind.is_none_or(|kind| kind.namespaced));
        let names = some_of(&wanted.names, 5);
        let mut target = match (wanted.names.is_empty(), is_within) {
            (false, true) => format!("{kind} {}/{names}", self.namespace),
            (false, false) => format!("{kind} {names}"),
            (true, true) => format!("{kind} in {}", self.namespace),
            (true, false) => kind,
        };
        let selectors: Vec<&str> = wanted.labels.iter().chain(&wanted.fields).map(String::as_str).collect();
        if !selectors.is_empty() {
            target += &format!(" with {}", selectors.join(","));
        }
        target
    }

    async fn look(&self, cx: &Look) -> Result<Verdict, Fault> {
        let (served, mut unserved) = self.served(cx).await?;
        let wants_absence = self.wanted.goal.state == State::Absent;
        let without_matches = |verdict| {
            let mut verdict = self.with_matches(verdict, 0, std::iter::empty());
            verdict.details.entry("api_found").and_modify(|found| *found = false.into());
            verdict
        };
        if !wants_absence && !unserved.is_empty() {
            return Ok(without_matches(unserved.remove(0)));
        }
        let mut verdict = match served.is_empty() {
            true => without_matches(Verdict::ready(reason::ABSENT, "its kind is not served")),
            false => self.look_at(cx, &served).await?,
        };
        let misspelling = unserved.iter().find(|verdict| verdict.status == Status::Failed);
        if let Some(misspelling) = misspelling.filter(|_| verdict.is_ready()) {
            return Ok(without_matches(misspelling.clone()));
        }
        verdict.caveats.extend(unserved.into_iter().map(|verdict| Caveat::Warning(verdict.message)));
        Ok(verdict)
    }
}
