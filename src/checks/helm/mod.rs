//! `helm`: a release's newest revision is deployed, and everything that it declares has converged.

mod hiding;
mod release;
mod status;
mod storage;
mod survey;

use std::cell::RefCell;
use std::rc::Rc;

use async_trait::async_trait;

use self::release::Release;
pub use self::storage::Storage;
use self::storage::{Revision, SECRET};
pub use self::survey::survey;
use super::Check;
use super::manifest::Manifest;
use crate::causes::patiently;
use crate::cluster::{Fault, Look};
use crate::options::checks::helm;
use health::verdict::{Problems, Status, Verdict, reason};
use text::nearest;

pub struct Helm {
    wanted: helm::Helm,
    namespace: String,
    storage: Storage,
    /// The check of the latest release's objects. A new one reads them anew, and so never its predecessor's.
    objects: RefCell<Option<(Rc<Release>, Rc<Manifest>)>>,
}

impl Helm {
    pub fn new(wanted: &helm::Helm, namespace: &str) -> Self {
        Self {
            wanted: wanted.clone(),
            namespace: namespace.to_owned(),
            storage: Storage::default(),
            objects: RefCell::default(),
        }
    }

    fn objects_of(&self, release: &Rc<Release>) -> Rc<Manifest> {
        let mut kept = self.objects.borrow_mut();
        kept.take_if(|(earlier, _)| !Rc::ptr_eq(earlier, release));
        let made = || (Rc::clone(release), Rc::new(Manifest::applied(&release.objects, &self.namespace)));
        Rc::clone(&kept.get_or_insert_with(made).1)
    }

    async fn not_found(&self, cx: &Look<'_>) -> Verdict {
        let mut verdict = Verdict::pending(reason::NOT_FOUND, "there is no such release")
            .hint("Check the name and the release's namespace: helm list --all-namespaces.");
        let others = storage::newest_in(cx, &SECRET, Some(&self.namespace), None).await.unwrap_or_default();
        let others = others.iter().map(|other| other.release.name.as_str());
        if let Some(near) = nearest(&self.wanted.name, others).filter(|near| *near != self.wanted.name) {
            verdict.append(&format!("did you mean {near}?"));
        }
        verdict
    }

    async fn judge(
        &self,
        cx: &Look<'_>,
        revision: &Revision,
        release: &Rc<Release>,
    ) -> Result<Verdict, Fault> {
        // The predecessor's failure does not fail an upgrade.
        if let Some(wanted) = self.wanted.chart_version.as_ref().filter(|it| !release.chart.has_version(it)) {
            return Ok(status::other_version(revision, release, wanted));
        }
        let objects = self.objects_of(release);
        if let Some(failed) = status::undeployed(revision, Some(release)) {
            let explained = async { with_culprit(failed.clone(), objects.look(cx).await.ok()) };
            return patiently(cx, &failed, Box::pin(explained)).await;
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
        format!("{}/{}", self.namespace, self.wanted.name)
    }

    async fn look(&self, cx: &Look) -> Result<Verdict, Fault> {
        let Some(revision) = storage::newest(cx, &self.namespace, &self.wanted.name).await? else {
            return Ok(self.not_found(cx).await);
        };
        let verdict = match status::undeployed(&revision, None) {
            Some(pending) if pending.status == Status::Pending => pending,
            _ => match self.storage.unpack(cx, &revision).await? {
                None => return Ok(self.not_found(cx).await),
                Some(Err(cause)) => status::unreadable(&revision, &cause),
                Some(Ok(release)) => self
                    .judge(cx, &revision, &release)
                    .await?
                    .detail("chart", &*release.chart.name)
                    .detail("chart_version", &*release.chart.version)
                    .detail("app_version", release.chart.app_version.as_deref()),
            },
        };
        Ok(verdict.detail("revision", revision.number).detail("release_status", revision.status))
    }
}
