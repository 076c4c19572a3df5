//! `manifest`: everything that a manifest declares has been applied and has converged.

mod applied;
mod declared;
mod dry_run;
mod k3s;
mod policies;
mod schema;
mod wording;

use std::time::Duration;

use async_trait::async_trait;
use futures::future::{join_all, try_join, try_join_all};

use self::applied::{Discrepancy, Indication};
use self::declared::{Declared, Found};
use self::dry_run::DryRuns;
use self::k3s::{Addons, Deployed};
use super::helm::{Charts, Storage};
use super::{Check, parts};
use crate::cluster::{Fault, Look};
use crate::options::objects::Objects;
use health::verdict::{Part, Verdict, reason};
use text::count;

/// How long a dry run may take before the difference that it is to settle is reported.
const DRY_RUN_WAIT: Duration = Duration::from_secs(1);

pub struct Manifest {
    origin: String,
    declared: Vec<Declared>,
    /// Objects with `generateName`, which cannot be found again.
    nameless: Vec<String>,
    /// The manifest is an applier's own record.
    is_applied: bool,
    addons: Addons,
    releases: Storage,
    dry_runs: DryRuns,
    charts: Charts,
}

impl Manifest {
    pub fn new(objects: &Objects, namespace: &str) -> Self {
        let nameless = objects.items.iter().filter(|object| object.name.is_none());
        Self {
            origin: objects.origin.clone(),
            declared: Declared::all(objects, namespace),
            nameless: nameless.map(|object| object.label(None)).collect(),
            is_applied: false,
            addons: Addons::of(objects),
            releases: Storage::default(),
            dry_runs: DryRuns::default(),
            charts: Charts::default(),
        }
    }

    /// The objects that an applier says it has applied. `depth` HelmCharts have led to them.
    pub fn applied(objects: &Objects, namespace: &str, depth: u8) -> Self {
        Self { is_applied: true, charts: Charts::at_depth(depth), ..Self::new(objects, namespace) }
    }

    /// What is left of an object's discrepancies after every other source has been asked.
    async fn settle(&self, cx: &Look<'_>, found: &Found<'_>, deployed: &Deployed) -> Vec<Discrepancy> {
        let (object, mut discrepancies) = (&found.declared.object, found.discrepancies().to_vec());
        let once_applied = |discrepancies: Vec<Discrepancy>| {
            discrepancies.into_iter().filter_map(Discrepancy::once_applied).collect()
        };
        if self.is_applied || deployed.has(object) {
            return once_applied(discrepancies);
        }
        if let Some(recorded) = found.in_its_release(cx, &self.releases).await {
            let edited = applied::edited_fields(object.value(), recorded);
            if edited.is_empty() {
                return once_applied(discrepancies);
            }
            for discrepancy in
                discrepancies.iter_mut().filter(|discrepancy| edited.contains(&discrepancy.field))
            {
                discrepancy.indication = Indication::NotApplied;
            }
        }
        self.dry_runs.settle(cx, found, discrepancies).await
    }

    fn converged(&self) -> Verdict {
        let objects = self.declared.len();
        Verdict::ready(reason::CONVERGED, format!("{} applied and converged", count(objects, "object")))
            .detail("objects", objects)
    }

    /// Only something that stays can show that the manifest was applied at all.
    fn has_lasting_object(&self) -> bool {
        self.is_applied || self.declared.iter().any(|declared| !declared.has_ttl)
    }
}

#[async_trait(?Send)]
impl Check for Manifest {
    fn target(&self) -> String {
        self.origin.clone()
    }

    async fn look(&self, cx: &Look) -> Result<Verdict, Fault> {
        if self.declared.is_empty() && !self.is_applied {
            return Ok(parts::nothing_to_find(&self.nameless));
        }
        let searches =
            try_join_all(self.declared.iter().map(|declared| declared.find(cx, self.charts.is_nested())));
        let (mut found, deployed) = try_join(searches, self.addons.look(cx)).await?;

        let in_doubt = || found.iter().filter(|found| !found.discrepancies().is_empty());
        let settling = join_all(in_doubt().map(|found| self.settle(cx, found, &deployed)));
        let so_far = || {
            in_doubt().find_map(|found| {
                let verdict = wording::not_applied(found.discrepancies())?;
                Some(parts::combine(vec![Part { target: found.target(), verdict }], self.converged()))
            })
        };
        let settled = match cx.report_while(settling, DRY_RUN_WAIT, so_far).await? {
            Ok(settled) => settled,
            Err(verdict) => return Ok(verdict),
        };
        for (found, discrepancies) in
            found.iter_mut().filter(|found| !found.discrepancies().is_empty()).zip(settled)
        {
            found.settled = discrepancies;
        }

        let may_be_gone = self.has_lasting_object();
        let judged =
            try_join_all(found.iter().map(|found| found.judge(cx, &self.charts, may_be_gone))).await?;
        let mut ranked: Vec<_> = judged.into_iter().flatten().collect();
        ranked.extend(deployed.overdue.into_iter().map(|part| (None, part)));
        ranked.sort_by_key(|(rank, _)| *rank);
        let unfindable = self.nameless.iter().map(|object| parts::unfindable(object));
        let converged = self.converged().with_caveats(unfindable.chain(deployed.unverified));
        Ok(parts::combine(ranked.into_iter().map(|(_, part)| part).collect(), converged))
    }
}
