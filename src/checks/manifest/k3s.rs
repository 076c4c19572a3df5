//! What k3s says of the files that it was given: each has an Addon, with the checksum of what was applied.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use futures::future::try_join_all;
use http::StatusCode;

use crate::causes::{Subject, with_cause};
use crate::cluster::{Fault, FaultClass, Look, Projection, Query};
use crate::options::objects::files::File;
use crate::options::objects::{Declaration, Objects};
use health::object::kinds::Kind;
use health::object::string;
use health::verdict::{Caveat, Part, Verdict, reason};

const ADDON: Kind = Kind::new("k3s.cattle.io/v1", "Addon", "addons", true);
const HINT: &str = "k3s applies a file some time after it is written, \
    and reports errors as events: kubectl get events -n kube-system.";

pub struct Addons {
    files: BTreeSet<Arc<File>>,
    /// Asked once, since other clusters would answer the same every time.
    is_k3s: Cell<Option<bool>>,
}

#[derive(Default)]
pub struct Deployed {
    applied: BTreeSet<Arc<File>>,
    /// The files that k3s watches, and has not applied as they are now.
    pub overdue: Vec<Part>,
    pub unverified: Option<Caveat>,
}

impl Deployed {
    pub fn has(&self, object: &Declaration) -> bool {
        object.file.as_ref().is_some_and(|file| self.applied.contains(file))
    }
}

impl Addons {
    pub fn of(objects: &Objects) -> Self {
        let files: BTreeSet<_> = objects.items.iter().filter_map(|object| object.file.clone()).collect();
        Self { is_k3s: Cell::new(files.is_empty().then_some(false)), files }
    }

    pub async fn look(&self, cx: &Look<'_>) -> Result<Deployed, Fault> {
        let mut deployed = Deployed::default();
        if !self.is_k3s(cx).await? {
            return Ok(deployed);
        }
        let projection = Projection::new(|addon| {
            let [source, checksum] = ["source", "checksum"].map(|key| string(&addon["spec"][key]).to_owned());
            (source, checksum, Subject::of(addon))
        });
        let views = try_join_all(self.files.iter().map(async |file| {
            let name = file.path.file_name().unwrap_or_default().to_string_lossy();
            let name = name.split('.').next().filter(|name| !name.is_empty()).unwrap_or(&name);
            cx.view(&Query::within(&ADDON, "kube-system").named(name), &projection).await
        }));
        let views = match views.await {
            Err(fault) if fault.is_forbidden() => {
                let warning =
                    format!("whether k3s has applied the file could not be checked: {}", fault.message);
                return Ok(Deployed { unverified: Some(Caveat::unverified("addons", warning)), ..deployed });
            }
            Err(fault) if fault.class == FaultClass::NotServed => return Ok(deployed),
            views => views?,
        };
        for (file, view) in self.files.iter().zip(&views) {
            match view.first() {
                Some((_, checksum, _)) if *checksum == file.sha256 => {
                    deployed.applied.insert(Arc::clone(file));
                }
                // A copy elsewhere may differ in its text alone.
                Some((source, _, addon))
                    if Path::new(source).canonicalize().is_ok_and(|it| it == file.real_path) =>
                {
                    let message = format!(
                        "k3s has not applied the file as it is now: Addon {} has another checksum",
                        addon.name
                    );
                    let verdict = Verdict::pending(reason::NOT_APPLIED_YET, message).hint(HINT);
                    let verdict = with_cause(cx, verdict, addon).await;
                    deployed.overdue.push(Part { target: file.path.display().to_string(), verdict });
                }
                _ => {}
            }
        }
        Ok(deployed)
    }

    async fn is_k3s(&self, cx: &Look<'_>) -> Result<bool, Fault> {
        if self.is_k3s.get().is_none() {
            let path = format!("/apis/{}", ADDON.api_version);
            let reply = cx.client().get(&path).await?;
            if reply.code.is_server_error() || reply.code == StatusCode::TOO_MANY_REQUESTS {
                return Err(cx.client().refusal(&reply, &format!("get {path}")));
            }
            let is_known = reply.code.is_success() || reply.code == StatusCode::NOT_FOUND;
            self.is_k3s.set(is_known.then_some(reply.code.is_success()));
        }
        Ok(self.is_k3s.get() == Some(true))
    }
}
