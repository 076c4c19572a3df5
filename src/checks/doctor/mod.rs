//! `doctor`: one area of the whole cluster. Unlike the other checks it was not asked for anything
//! by name, so an area that holds nothing says so and is healthy. Only nodes are needed.

mod custom;
mod examined;
mod findings;
mod survey;

use std::borrow::Cow;

use async_trait::async_trait;
use futures::future::{join_all, try_join_all};

pub use self::custom::kinds as custom_kinds;
use self::findings::{Findings, Problem};
use self::survey::Survey;
use super::Check;
use super::api::Api;
use super::helm::{self, Charts};
use super::webhook::Webhook;
use crate::cluster::{Fault, Look, Lookup};
use crate::options::checks::{doctor, webhook};
use health::object::kinds::Spelling;
use health::rules::{self, Area};
use health::verdict::{Caveat, Part, Verdict, reason};

pub struct Doctor {
    wanted: doctor::Doctor,
    webhooks: Webhook,
    releases: helm::Storage,
    charts: Charts,
}

impl Doctor {
    pub fn new(wanted: &doctor::Doctor) -> Self {
        Self {
            wanted: wanted.clone(),
            webhooks: Webhook::new(&webhook::Webhook::default(), ""),
            releases: helm::Storage::default(),
            charts: Charts::default(),
        }
    }

    /// Every object of the kinds whose rows name this area.
    async fn survey(&self, cx: &Look<'_>, noun: &str) -> Result<Findings, Fault> {
        let (area, namespace) = (self.wanted.area, self.wanted.namespace.as_deref());
        let rows = rules::all().filter(|row| row.area == Some(area));
        let names = rows.flat_map(|row| row.kinds.iter().map(|kind| format!("{kind}.{}", row.groups[0])));
        let lookups = names
            .map(async |name| cx.kind_for_certain(&Spelling::new(name.trim_end_matches('.'), None)).await);
        let kinds =
            Vec::from_iter(try_join_all(lookups).await?.into_iter().filter_map(|lookup| match lookup {
                Lookup::Served(served) => Some(served),
                Lookup::Unserved(_) => None,
            }));
        let lists = join_all(kinds.iter().map(|served| Survey::of(cx, served, namespace))).await;
        // Any user may read /readyz. One who may not even list a workload has learnt nothing from a pass.
        let is_blind = area == Area::Workloads && lists.iter().all(Result::is_err);
        let (mut surveys, mut caveats) = (Vec::new(), Vec::new());
        for (served, list) in kinds.iter().zip(lists) {
            match list {
                Err(fault) if fault.is_forbidden() && !is_blind => {
                    let what = match served.kind.plural {
                        Cow::Borrowed(plural) => plural,
                        Cow::Owned(_) if area == Area::Certificates => "certificates",
                        Cow::Owned(_) => "objects",
                    };
                    caveats.push(forbidden(what, &served.kind.resource()));
                }
                list => surveys.push(list?),
            }
        }
        Ok(match area {
            Area::Certificates if kinds.is_empty() => {
                Verdict::ready(reason::CONVERGED, "cert-manager is not installed").into()
            }
            _ if surveys.is_empty() => not_examined(caveats).into(),
            Area::Nodes if surveys.iter().all(Survey::is_empty) => {
                let verdict = Verdict::pending(reason::NO_MATCHES, "the cluster has no node");
                verdict.hint("Start a kubelet, and read its log.").into()
            }
            _ => survey::findings(cx, &self.charts, &surveys, noun).await?.with_caveats(caveats),
        })
    }

    async fn webhooks(&self, cx: &Look<'_>) -> Result<Findings, Fault> {
        let mut verdict = match self.webhooks.look(cx).await {
            Err(fault) if fault.is_forbidden() => {
                let warning = format!("the webhooks could not be checked: {}", fault.message);
                return Ok(not_examined(vec![Caveat::unverified("webhooks", warning)]).into());
            }
            verdict => verdict?,
        };
        if verdict.reason == reason::NOT_REGISTERED {
            return Ok(Verdict::ready(reason::CONVERGED, "there are none")
                .with_caveats(verdict.caveats)
                .into());
        }
        let Some(problems) = verdict.problems.take_if(|problems| problems.listed.len() == problems.total)
        else {
            return Ok(verdict.into());
        };
        let (unreachable, broken): (Vec<_>, _) =
            problems.listed.into_iter().partition(|part| part.verdict.reason == reason::NO_ROUTE);
        let unreachable = unreachable
            .into_iter()
            .map(|Part { target, verdict }| Caveat::unverified("webhooks", verdict.message).about(&target));
        let healthy = Verdict::ready(reason::ANSWERING, "no webhook was seen to fail");
        let healthy = Verdict { details: verdict.details, ..healthy }
            .with_caveats(verdict.caveats)
            .with_caveats(unreachable);
        Ok(Findings { problems: broken.into_iter().map(Problem::from).collect(), otherwise: healthy })
    }
}

fn forbidden(what: &'static str, resources: &str) -> Caveat {
    Caveat::unverified(what, format!("this user may not list {resources}"))
}

fn not_examined(caveats: Vec<Caveat>) -> Verdict {
    Verdict::ready(reason::UNVERIFIED, "they were not examined").with_caveats(caveats)
}

#[async_trait(?Send)]
impl Check for Doctor {
    fn target(&self) -> String {
        self.wanted.area.name()
    }

    async fn look(&self, cx: &Look) -> Result<Verdict, Fault> {
        let (area, namespace) = (self.wanted.area, self.wanted.namespace.as_deref());
        let findings = match area {
            Area::Api => Api { version: None }.look(cx).await?.into(),
            Area::Nodes => self.survey(cx, "node").await?,
            Area::ApiServices => self.survey(cx, "APIService").await?,
            Area::Crds => self.survey(cx, "CRD").await?,
            Area::Webhooks => self.webhooks(cx).await?,
            Area::Claims => self.survey(cx, "claim").await?,
            Area::Workloads => self.survey(cx, "workload").await?,
            Area::Services => self.survey(cx, "object").await?,
            Area::Certificates => self.survey(cx, "certificate").await?,
            Area::CustomResources => custom::survey(cx, &self.charts, namespace).await?,
            Area::Releases => {
                let (unhealthy, otherwise) = helm::survey(cx, &self.releases, namespace).await?;
                Findings { problems: unhealthy.into_iter().map(Problem::from).collect(), otherwise }
            }
            Area::Namespaces => self.survey(cx, "namespace").await?,
        };
        let before =
            self.wanted.baseline.as_ref().map(|all| all.get(&area.name()).map_or(&[][..], Vec::as_slice));
        Ok(findings.verdict(area, before))
    }
}
