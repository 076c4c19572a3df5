//! From a k3s HelmChart or HelmChartConfig to its release, and on to the release's objects.
//!
//! The chart's Job proves little: it installs without `--wait`, and can exit with 0 after a failed install.

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::time::Duration;

use futures::future::try_join_all;
use jiff::SignedDuration;

use super::Helm;
use super::chart_spec::{ChartSpec, Configuration, InstallJob};
use super::storage::{self, Revision};
use crate::causes::Assessment;
use crate::cluster::{Fault, FaultClass, Key, Look, Projection, Query, clock};
use health::dependency::Dependency;
use health::object::kinds::{HELM_CHART, HELM_CHART_CONFIG, JOB, Kind};
use health::verdict::{Caveat, Status, Verdict, reason};

/// How long k3s gets to replace the Job after an edit. One that changes nothing for Helm leaves the Job.
const REPLACING_A_JOB: SignedDuration = SignedDuration::from_secs(5);
/// A release may hold further HelmCharts, even its own.
const DEEPEST: u8 = 3;
const HINT: &str = "Allow more time. If this lasts, read the log of the chart's Job and that of k3s.";

/// The checks of the releases, which remember their downloads and probes between looks.
#[derive(Default)]
pub struct Charts {
    releases: RefCell<HashMap<Key, Rc<Helm>>>,
    /// How many HelmCharts have led to the objects among which these charts are.
    depth: u8,
}

impl Charts {
    pub fn at_depth(depth: u8) -> Self {
        Self { depth, ..Self::default() }
    }

    /// Then the objects are dependencies, which the user need not have the right to read.
    pub fn is_nested(&self) -> bool {
        self.depth > 0
    }

    /// Completes those of the confirmed assessments that depend on a release.
    pub async fn follow(&self, cx: &Look<'_>, confirmed: &mut [Cow<'_, Assessment>]) -> Result<(), Fault> {
        let charts = confirmed.iter_mut().filter(|each| each.depends_on(&Dependency::HelmRelease));
        let followed = charts.map(async |each| {
            // The status of a chart that is being deleted speaks of the Job that uninstalls it.
            if let Some(subject) =
                each.subject.as_ref().filter(|_| each.verdict.reason != reason::TERMINATING)
            {
                let chart = Key { name: subject.name.clone(), namespace: subject.namespace.clone() };
                let verdict = Box::pin(self.judge(cx, &chart, each.verdict.clone())).await?;
                each.to_mut().verdict = verdict;
            }
            Ok(())
        });
        try_join_all(followed).await.map(drop)
    }

    /// `own` is the verdict on the chart and its Job.
    async fn judge(&self, cx: &Look<'_>, key: &Key, own: Verdict) -> Result<Verdict, Fault> {
        if self.depth == DEEPEST {
            return Ok(own.unverified("release", "its Helm release is nested too deeply to be checked"));
        }
        let (configuration, caveats) = configuration(cx, key).await?;
        let own = own.with_caveats(caveats);
        let Some(configuration) = configuration.filter(|it| !it.chart.job_name.is_empty()) else {
            return Ok(own);
        };
        let query = Query::within(&JOB, &key.namespace).named(&configuration.chart.job_name);
        // The verdict already says if the Job may not be read.
        let job = cx.view_if_allowed("job", &query, &Projection::new(InstallJob::of)).await?;
        let job = job.as_ref().ok().and_then(|view| view.first());
        let edited = configuration.edited();
        if own.status == Status::Failed
            && job.is_some_and(|job| edited > job.created || job.failed.is_some_and(|at| edited >= Some(at)))
        {
            let message = format!("it was changed since its Job failed: {}", own.message);
            return Ok(Verdict::pending(reason::STALE_STATUS, message).hint(HINT));
        }

        let verdict = match self.release(cx, key, &configuration, job, own.is_ready()).await {
            Err(fault) if fault.is_forbidden() => {
                own.unverified("release", format!("its Helm release could not be checked: {}", fault.message))
            }
            release => match release? {
                Some(release) => with_release(own, release, &key.name),
                None => own,
            },
        };
        Ok(unless_just_edited(cx, verdict, &configuration, job))
    }

    /// None while the Job is at work, unless a failed release tells why that takes long.
    async fn release(
        &self,
        cx: &Look<'_>,
        chart: &Key,
        configuration: &Configuration,
        job: Option<&InstallJob>,
        is_job_done: bool,
    ) -> Result<Option<Verdict>, Fault> {
        let release =
            Key { name: chart.name.clone(), namespace: configuration.chart.target_namespace.clone() };
        let newest = storage::newest(cx, &release.namespace, &release.name).await?;
        if !is_job_done && newest.as_ref().is_none_or(|revision| revision.status != "failed") {
            return Ok(None);
        }
        let Some(revision) = newest else {
            let message = format!("it does not exist in the namespace {}", release.namespace);
            return Ok(Some(Verdict::pending(reason::NOT_FOUND, message).hint(HINT)));
        };
        let made = || Rc::new(Helm { release: release.clone(), depth: self.depth + 1, ..Helm::default() });
        let helm = Rc::clone(self.releases.borrow_mut().entry(release.clone()).or_insert_with(made));

        let is_from_job = job.and_then(|job| job.has_made(&revision));
        let is_job_current = job.is_some_and(|job| job.created > configuration.edited());
        let difference = match is_from_job {
            _ if revision.status != "deployed" => None,
            Some(false) => Some("was made for another configuration".to_owned()),
            Some(true) if is_job_current => None,
            _ => {
                let unpacked = helm.storage.unpack(cx, &revision).await?.and_then(Result::ok);
                unpacked.and_then(|unpacked| configuration.difference(&unpacked))
            }
        };
        Ok(Some(match difference {
            Some(difference) => Verdict::pending(
                reason::NOT_APPLIED_YET,
                format!("revision {} {difference}", revision.number),
            )
            .hint(HINT),
            None => helm.judge(cx, &revision).await?,
        }))
    }
}

/// None if there is no such HelmChart, or it may not be read.
async fn configuration(cx: &Look<'_>, chart: &Key) -> Result<(Option<Configuration>, Vec<Caveat>), Fault> {
    let read = async |kind: Kind, what| {
        let query = Query::within(&kind, &chart.namespace).named(&chart.name);
        match cx.view_if_allowed(what, &query, &Projection::new(ChartSpec::of)).await {
            Ok(Ok(view)) => Ok((view.first().cloned(), None)),
            Ok(Err(caveat)) => Ok((None, Some(caveat))),
            Err(fault) if fault.class == FaultClass::NotServed => Ok((None, None)),
            Err(fault) => Err(fault),
        }
    };
    let ((chart, unread_chart), (config, unread_config)) =
        futures::try_join!(read(HELM_CHART, "helmchart"), read(HELM_CHART_CONFIG, "helmchartconfig"))?;
    Ok((
        chart.map(|chart| Configuration { chart, config }),
        unread_chart.into_iter().chain(unread_config).collect(),
    ))
}

fn with_release(mut own: Verdict, release: Verdict, name: &str) -> Verdict {
    let target = format!("release {name}");
    let caveats = release.caveats.iter().map(|caveat| caveat.about(&target));
    let caveats = own.caveats.drain(..).chain(caveats).collect();
    let clause = format!("{target}: {}", release.message);
    if own.is_ready() && !release.is_ready() {
        let culprit = release.problems.as_ref().and_then(|all| all.listed.first()?.verdict.culprit.clone());
        return Verdict { message: clause, caveats, problems: None, culprit, ..release };
    }
    own.append(&clause);
    if release.reason == reason::RELEASE_FAILED && own.status != Status::Failed {
        (own.status, own.reason, own.hint) = (release.status, release.reason, release.hint);
    }
    Verdict { caveats, ..own }
}

/// Until k3s has replaced the Job, the old Job and release say nothing of the edit.
fn unless_just_edited(
    cx: &Look,
    verdict: Verdict,
    configuration: &Configuration,
    job: Option<&InstallJob>,
) -> Verdict {
    let edited = configuration.edited().filter(|edited| job.is_some_and(|job| job.created < Some(*edited)));
    let left = edited
        .and_then(|edited| Duration::try_from(REPLACING_A_JOB - clock::now().duration_since(edited)).ok());
    let message = "it was changed a moment ago, and k3s has not replaced its Job";
    match left.filter(|_| verdict.status != Status::Pending) {
        None => verdict,
        Some(left) if verdict.is_ready() && left >= cx.time_left() => verdict.unverified("release", message),
        Some(left) => {
            cx.again_in(left);
            Verdict::pending(reason::JUST_CHANGED, message).hint("Allow a few more seconds.")
        }
    }
}

/// A failed release is only pending if a HelmChart manages it, since k3s then installs it again.
pub async fn unless_tried_again(
    cx: &Look<'_>,
    revision: &Revision,
    verdict: Verdict,
) -> Result<Verdict, Fault> {
    let release = &revision.release;
    if verdict.reason != reason::RELEASE_FAILED {
        return Ok(verdict);
    }
    let query = Query::all(&HELM_CHART).named(&release.name);
    let charts = match cx.view(&query, &Projection::new(ChartSpec::of)).await {
        Err(fault) if fault.is_forbidden() && revision.config_hash.is_some() => {
            return Ok(tried_again(verdict, "its HelmChart"));
        }
        Err(fault) if fault.is_forbidden() || fault.class == FaultClass::NotServed => return Ok(verdict),
        charts => charts?,
    };
    let Some((chart, _)) = charts.iter().find(|(_, chart)| chart.target_namespace == release.namespace)
    else {
        return Ok(verdict);
    };
    let Key { name, namespace } = release;
    Ok(match configuration(cx, chart).await?.0.is_some_and(|it| it.gives_up_on_failure()) {
        true => verdict.hint(format!(
            "With failurePolicy: abort, k3s does not try again. Fix the cause in HelmChart {chart}, \
             then roll back or uninstall the release: helm history {name} -n {namespace}."
        )),
        false => tried_again(verdict, &format!("HelmChart {chart}")),
    })
}

fn tried_again(failed: Verdict, chart: &str) -> Verdict {
    Verdict { status: Status::Pending, ..failed }
        .hint(format!("k3s tries it again. Fix the cause in {chart} or its HelmChartConfig."))
}
