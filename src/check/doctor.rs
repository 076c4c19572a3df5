//! `doctor`: one area of the whole cluster. Unlike the other checks it was not asked for anything
//! by name, so an area that holds nothing says so and is sound. Only nodes are needed.

use async_trait::async_trait;
use futures::future::{join_all, try_join_all};
use jiff::Timestamp;
use serde_json::Value;

use super::Check;
use super::api::Api;
use super::certificate::CERTIFICATE;
use super::parts::{self, Part};
use super::resource::with_cause;
use super::webhook::Webhook;
use crate::cluster::{Fault, Lens, Look, Lookup, Query};
use crate::health::cause::Link;
use crate::health::object::Object;
use crate::health::{self, KindFacts};
use crate::kinds::{self, Kind, Spelling};
use crate::request::checks::{self, Area};
use crate::text::count;
use crate::verdict::{Status, Verdict};

/// Following each one's owner chain costs requests.
const MOST_EXPLAINED: usize = 25;

pub struct Doctor {
    area: Area,
    /// Limits workloads and certificates.
    namespace: Option<String>,
    webhooks: Webhook,
}

impl Doctor {
    pub fn new(area: Area, namespace: Option<&str>) -> Self {
        Self {
            area,
            namespace: namespace.map(str::to_owned),
            webhooks: Webhook::new(&checks::Webhook::default(), ""),
        }
    }

    async fn survey(&self, cx: &Look<'_>, kinds: &[Kind], noun: &str) -> Result<Verdict, Fault> {
        let lens = Lens::new("doctor", examine);
        let views = try_join_all(kinds.iter().map(async |kind| {
            cx.view(&Query { namespace: self.namespace.clone(), ..Query::all(kind) }, &lens).await
        }))
        .await?;
        let objects = || {
            kinds
                .iter()
                .zip(&views)
                .flat_map(|(kind, view)| view.iter().map(move |(key, seen)| (kind, key, seen)))
        };
        let total = objects().filter(|(.., seen)| **seen != Seen::Covered).count();
        let unwell = objects().filter_map(|(kind, key, seen)| match seen {
            Seen::Unwell(unwell) => Some((format!("{} {key}", kind.name), &**unwell)),
            _ => None,
        });
        let parts = join_all(unwell.enumerate().map(async |(index, (target, (verdict, link)))| {
            let verdict = if index < MOST_EXPLAINED {
                with_cause(cx, verdict.clone(), link).await
            } else {
                verdict.clone()
            };
            Part { target, verdict }
        }))
        .await;
        if total == 0 && self.area == Area::Nodes {
            return Ok(Verdict::pending("NoMatches", "the cluster has no node")
                .hint("Start a kubelet, and read its log."));
        }
        let summary = if total == 0 {
            "there are none".to_owned()
        } else {
            format!("{} converged", count(total, noun))
        };
        Ok(parts::combine(parts, Verdict::ready("Converged", summary).detail("objects", total)))
    }
}

#[derive(Clone, PartialEq)]
enum Seen {
    Well,
    Unwell(Box<(Verdict, Link)>),
    /// Its owner answers for it, or it is history.
    Covered,
}

fn examine(value: &Value) -> Seen {
    let object = Object(value);
    let owner = object.controller().and_then(|owner| owner["kind"].as_str());
    let verdict = health::readiness(value, KindFacts::default(), Timestamp::now());
    match (object.kind(), owner) {
        ("Pod", Some("ReplicaSet" | "StatefulSet" | "DaemonSet" | "Job")) | ("ReplicaSet", Some(_)) => {
            Seen::Covered
        }
        // A schedule always has runs under way and keeps failed ones, whatever came after them.
        ("Job", Some("CronJob")) if verdict.status == Status::Failed => {
            let warning = format!(
                "Job {}/{} of a CronJob has failed: {}",
                object.namespace(),
                object.name(),
                verdict.reason
            );
            Seen::Unwell(Box::new((Verdict::ready("Converged", "").warning(warning), Link::of(value))))
        }
        ("Job", Some("CronJob")) => Seen::Covered,
        _ if verdict.is_ready() => Seen::Well,
        _ => Seen::Unwell(Box::new((verdict, Link::of(value)))),
    }
}

#[async_trait(?Send)]
impl Check for Doctor {
    fn target(&self) -> String {
        format!("{:?}", self.area).to_lowercase()
    }

    async fn look(&self, cx: &Look) -> Result<Verdict, Fault> {
        use kinds::{DAEMON_SET, DEPLOYMENT, JOB, POD, REPLICA_SET, STATEFUL_SET};
        match self.area {
            Area::Api => Api.look(cx).await,
            Area::Nodes => self.survey(cx, &[kinds::NODE], "node").await,
            Area::ApiServices => self.survey(cx, &[kinds::API_SERVICE], "APIService").await,
            Area::Crds => self.survey(cx, &[kinds::CRD], "CRD").await,
            Area::Webhooks => Ok(match self.webhooks.look(cx).await? {
                none if none.reason == "NotRegistered" => {
                    Verdict { warnings: none.warnings, ..Verdict::ready("Converged", "there are none") }
                }
                verdict => verdict,
            }),
            Area::Workloads => {
                self.survey(cx, &[DAEMON_SET, DEPLOYMENT, STATEFUL_SET, REPLICA_SET, JOB, POD], "workload")
                    .await
            }
            Area::Certificates => match cx
                .kind_for_certain(&Spelling::new(&CERTIFICATE.name, Some(&CERTIFICATE.api_version)))
                .await?
            {
                Lookup::Served(_) => self.survey(cx, &[CERTIFICATE], "certificate").await,
                Lookup::Unserved(_) => Ok(Verdict::ready("Converged", "cert-manager is not installed")),
            },
            Area::Namespaces => self.survey(cx, &[kinds::NAMESPACE], "namespace").await,
        }
    }
}
