//! `helm`: a release's newest revision is deployed, and everything that it declares has converged.

mod chart;
mod chart_spec;
mod hiding;
mod release;
mod status;
mod storage;
mod survey;
mod uninstalled;

use std::cell::RefCell;
use std::rc::Rc;

use async_trait::async_trait;

pub use self::chart::Charts;
use self::release::Release;
use self::storage::Revision;
pub use self::storage::Storage;
pub use self::survey::survey;
pub use self::uninstalled::Uninstalled;
use super::Check;
use super::manifest::Manifest;
use crate::causes::until_explained;
use crate::cluster::{Fault, Key, Look};
use crate::options::checks::helm;
use health::object::kinds::SECRET;
use health::verdict::{Problems, Status, Verdict, reason};
use text::nearest;

/// The annotations by which Helm marks the objects of a release.
pub const RELEASE_NAME: &str = "meta.helm.sh/release-name";
pub const RELEASE_NAMESPACE: &str = "meta.helm.sh/release-namespace";

#[derive(Default)]
pub struct Helm {
    release: Key,
    chart_version: Option<String>,
    revision: Option<u64>,
    /// How many k3s HelmCharts have led to it.
    depth: u8,
    storage: Storage,
    /// The check of the latest release's objects. A new one reads them anew, and so never its predecessor's.
    objects: RefCell<Option<(Rc<Release>, Rc<Manifest>)>>,
}

impl Helm {
    pub fn new(wanted: &helm::Helm, namespace: &str) -> Self {
        Self {
            release: Key { name: wanted.name.clone(), namespace: namespace.to_owned() },
            chart_version: wanted.chart_version.clone(),
            revision: wanted.revision,
            ..Self::default()
        }
    }

    fn objects_of(&self, release: &Rc<Release>) -> Rc<Manifest> {
        let mut kept = self.objects.borrow_mut();
        kept.take_if(|(earlier, _)| !Rc::ptr_eq(earlier, release));
        let made = || Manifest::applied(&release.objects, &self.release.namespace, self.depth);
        Rc::clone(&kept.get_or_insert_with(|| (Rc::clone(release), Rc::new(made()))).1)
    }

    async fn not_found(&self, cx: &Look<'_>) -> Verdict {
        let Key { name, namespace } = &self.release;
        let mut verdict = Verdict::pending(reason::NOT_FOUND, "there is no such release")
            .hint("Check the name and the release's namespace: helm list --all-namespaces.");
        let others = storage::newest_in(cx, &SECRET, Some(namespace), None).await.unwrap_or_default();
        let others = others.iter().map(|other| other.release.name.as_str());
        if let Some(near) = nearest(name, others).filter(|near| near != name) {
            verdict.append(&format!("did you mean {near}?"));
        }
        verdict
    }

    /// The verdict on the newest revision, with its details.
    async fn judge(&self, cx: &Look<'_>, revision: &Revision) -> Result<Verdict, Fault> {
        let other_revision = self.revision.filter(|wanted| *wanted != revision.number);
        let verdict = match (other_revision, status::undeployed(revision, None)) {
            (Some(wanted), _) if revision.status != "uninstalled" => status::other_revision(revision, wanted),
            (_, Some(pending)) if pending.status == Status::Pending => pending,
            _ => match self.storage.unpack(cx, revision).await? {
                None => return Ok(self.not_found(cx).await),
                Some(Err(cause)) => status::unreadable(revision, &cause),
                Some(Ok(release)) => self
                    .judge_unpacked(cx, revision, &release)
                    .await?
                    .detail("chart", &*release.chart.name)
                    .detail("chart_version", &*release.chart.version)
                    .detail("app_version", release.chart.app_version.as_deref()),
            },
        };
        let verdict = verdict.with_caveats(status::rollback(cx, &self.storage, revision).await?);
        Ok(verdict.detail("revision", revision.number).detail("release_status", &*revision.status))
    }

    async fn judge_unpacked(
        &self,
        cx: &Look<'_>,
        revision: &Revision,
        release: &Rc<Release>,
    ) -> Result<Verdict, Fault> {
        // The predecessor's failure does not fail an upgrade.
        if let Some(wanted) = self.chart_version.as_ref().filter(|it| !release.chart.has_version(it)) {
            return Ok(status::other_version(revision, release, wanted));
        }
        let objects = self.objects_of(release);
        if let Some(failed) = status::undeployed(revision, Some(release)) {
            let failed = chart::unless_tried_again(cx, revision, failed).await?;
            let explained = async { with_culprit(failed.clone(), objects.look(cx).await.ok()) };
            return until_explained(cx, &failed, Box::pin(explained)).await;
        }
        let mut verdict = objects.look(cx).await?;
        if verdict.reason == reason::NOT_FOUND {
            "Helm has applied it, so it was deleted since: upgrade the release to create it again."
                .clone_into(&mut verdict.hint);
        } else if verdict.is_ready() {
            let (number, chart) = (revision.number, &release.chart);
            verdict.message = format!(
                "revision {number} ({} {}) is deployed: {}",
                chart.name, chart.version, verdict.message
            );
        }
        Ok(verdict)
    }
}

/// Helm often says no more than that it gave up waiting, while an object knows why.
fn with_culprit(mut failed: Verdict, objects: Option<Verdict>) -> Verdict {
    let mut listed =
        objects.and_then(|objects| objects.problems).map(|problems| problems.listed).unwrap_or_default();
    // A failed revision need not have created its objects.
    listed.retain(|part| {
        part.verdict.status != Status::Unknown
            && part.verdict.reason.is_telling()
            && ![reason::NOT_FOUND, reason::KIND_NOT_SERVED].contains(&part.verdict.reason)
    });
    if let Some(worst) = listed.first() {
        failed.append(&format!("{}: {}: {}", worst.target, worst.verdict.reason, worst.verdict.message));
        failed.problems = Some(Box::new(Problems { total: listed.len(), listed }));
    }
    failed
}

#[async_trait(?Send)]
impl Check for Helm {
    fn target(&self) -> String {
        self.release.to_string()
    }

    async fn look(&self, cx: &Look) -> Result<Verdict, Fault> {
        match storage::newest(cx, &self.release.namespace, &self.release.name).await? {
            Some(revision) => self.judge(cx, &revision).await,
            None => Ok(self.not_found(cx).await),
        }
    }
}
