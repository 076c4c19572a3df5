//! `doctor`: one area of the whole cluster. Unlike the other checks it was not asked for anything
//! by name, so an area that holds nothing says so and is sound. Only nodes are needed.

mod custom;
mod survey;

use async_trait::async_trait;
use futures::future::try_join_all;

use self::survey::Survey;
use super::Check;
use super::api::Api;
use super::helm;
use super::webhook::Webhook;
use crate::cluster::{Fault, Look, Lookup};
use crate::options::checks::webhook;
use health::object::kinds::Spelling;
use health::rules::{self, Area};
use health::verdict::{Verdict, reason};

pub struct Doctor {
    area: Area,
    /// Limits what lives in a namespace.
    namespace: Option<String>,
    webhooks: Webhook,
    releases: helm::Storage,
}

impl Doctor {
    pub fn new(area: Area, namespace: Option<&str>) -> Self {
        Self {
            area,
            namespace: namespace.map(str::to_owned),
            webhooks: Webhook::new(&webhook::Webhook::default(), ""),
            releases: helm::Storage::default(),
        }
    }

    /// Every object of the kinds whose rows name this area.
    async fn survey(&self, cx: &Look<'_>, noun: &str) -> Result<Verdict, Fault> {
        let rows = rules::all().filter(|row| row.area == Some(self.area));
        let names = rows.flat_map(|row| row.kinds.iter().map(|kind| format!("{kind}.{}", row.groups[0])));
        let surveys = try_join_all(names.map(async |name| {
            match cx.kind_for_certain(&Spelling::new(name.trim_end_matches('.'), None)).await? {
                Lookup::Served(served) => Survey::of(cx, &served, self.namespace.as_deref()).await.map(Some),
                Lookup::Unserved(_) => Ok(None),
            }
        }));
        let surveys: Vec<_> = surveys.await?.into_iter().flatten().collect();
        match self.area {
            Area::Certificates if surveys.is_empty() => {
                Ok(Verdict::ready(reason::CONVERGED, "cert-manager is not installed"))
            }
            Area::Nodes if surveys.iter().all(Survey::is_empty) => {
                Ok(Verdict::pending(reason::NO_MATCHES, "the cluster has no node")
                    .hint("Start a kubelet, and read its log."))
            }
            _ => survey::conclude(cx, &surveys, noun).await,
        }
    }
}

/// For the areas that the role of version 0.1 does not cover.
fn if_allowed(outcome: Result<Verdict, Fault>, what: &'static str) -> Result<Verdict, Fault> {
    match outcome {
        Err(fault) if fault.is_forbidden() => {
            let verdict = Verdict::ready(reason::UNVERIFIED, "they were not examined");
            Ok(verdict.unverified(what, format!("this user may not list {what}")))
        }
        outcome => outcome,
    }
}

#[async_trait(?Send)]
impl Check for Doctor {
    fn target(&self) -> String {
        self.area.name()
    }

    async fn look(&self, cx: &Look) -> Result<Verdict, Fault> {
        match self.area {
            Area::Api => Api.look(cx).await,
            Area::Nodes => self.survey(cx, "node").await,
            Area::ApiServices => self.survey(cx, "APIService").await,
            Area::Crds => self.survey(cx, "CRD").await,
            Area::Webhooks => Ok(match self.webhooks.look(cx).await? {
                none if none.reason == reason::NOT_REGISTERED => {
                    Verdict { caveats: none.caveats, ..Verdict::ready(reason::CONVERGED, "there are none") }
                }
                verdict => verdict,
            }),
            Area::Claims => if_allowed(self.survey(cx, "claim").await, "persistentvolumeclaims"),
            Area::Workloads => self.survey(cx, "workload").await,
            Area::Services => if_allowed(self.survey(cx, "Service").await, "services"),
            Area::Certificates => self.survey(cx, "certificate").await,
            Area::CustomResources => custom::survey(cx, self.namespace.as_deref()).await,
            Area::Releases => {
                if_allowed(helm::survey(cx, &self.releases, self.namespace.as_deref()).await, "secrets")
            }
            Area::Namespaces => self.survey(cx, "namespace").await,
        }
    }
}
