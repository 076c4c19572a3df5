//! From a kind as a user spelt it to the kind that the API server serves.

use std::cell::RefCell;
use std::collections::HashMap;
use std::time::Duration;

use tokio::time::{Instant, timeout};

use super::catalogue::{Catalogue, Served};
use super::{Client, Fault, FaultClass};
use health::misspelling::{is_misspelt_group, is_misspelt_kind};
use health::object::kinds::{BUILT_IN, Kind, Spelling, group_of, is_custom_group};
use health::verdict::{Verdict, reason};
use text::{nearest, some_of};

/// Suggestions may come from a catalogue this old.
const SUGGESTION_AGE: Duration = Duration::from_secs(30);
const SUGGESTION_TIMEOUT: Duration = Duration::from_millis(500);

#[derive(Clone, Debug)]
pub enum Lookup {
    Served(Served),
    Unserved(Unserved),
}

#[derive(Clone, Debug)]
pub struct Unserved {
    spelling: Spelling,
    suggestion: Option<Suggestion>,
    /// Groups that did not answer, any of which might have the kind.
    unanswered: Vec<Fault>,
}

#[derive(Clone, Debug)]
enum Suggestion {
    /// The very kind, under another API version than the one given.
    Elsewhere(Kind),
    Similar(Kind),
    /// So similar that no other kind can have been meant.
    Misspelt(Kind),
}

impl Unserved {
    fn fault(&self) -> Fault {
        let message = format!("the cluster does not serve the kind {}", self.spelling);
        let (class, advice) = match &self.suggestion {
            None => (FaultClass::NotServed, String::new()),
            Some(Suggestion::Similar(kind) | Suggestion::Misspelt(kind)) => (
                FaultClass::NotServed,
                format!("; did you mean {} ({} in {})?", kind.name, kind.resource(), kind.api_version),
            ),
            // No CRD can add to one of Kubernetes' own groups.
            Some(Suggestion::Elsewhere(kind)) => (
                if is_custom_group(self.group()) { FaultClass::NotServed } else { FaultClass::WrongVersion },
                format!("; it serves {} under the API version {}", kind.name, kind.api_version),
            ),
        };
        Fault::new(class, message + &advice)
    }

    fn group(&self) -> &str {
        group_of(self.spelling.api_version.as_deref().unwrap_or_default())
    }

    pub fn verdict(&self) -> Verdict {
        let verdict = self.fault().verdict();
        match &self.unanswered[..] {
            [] => verdict,
            faults => verdict.warning(some_of(faults.iter().map(|fault| &fault.message), 2)),
        }
    }

    /// The failure of a check that would pass only because the kind is misspelt.
    pub fn misspelling(&self) -> Option<Verdict> {
        matches!(self.suggestion, Some(Suggestion::Misspelt(_))).then(|| {
            Verdict::failed(reason::KIND_NOT_SERVED, self.fault().message).hint(
                "Correct the kind. If you do mean a kind whose CRD is removed, wait for the absence of that CRD.",
            )
        })
    }

    /// Fails unless this shows that no object of the kind exists.
    fn for_certain(self) -> Result<Self, Fault> {
        if let Some(Fault { message, .. }) = self.unanswered.first() {
            return Err(Fault::unavailable(format!(
                "cannot tell whether {} is served: {message}",
                self.spelling
            )));
        }
        let fault = self.fault();
        let is_in_its_group =
            matches!(&self.suggestion, Some(Suggestion::Elsewhere(kind)) if kind.group() == self.group());
        if is_in_its_group || fault.class == FaultClass::WrongVersion { Err(fault) } else { Ok(self) }
    }
}

#[derive(Default)]
pub struct Discovery {
    known: RefCell<HashMap<Spelling, Served>>,
    catalogue: Catalogue,
}

impl Discovery {
    pub fn forget(&self) {
        self.known.take();
    }

    /// How long to wait before asking again for a kind that is not served.
    pub fn interval(&self) -> Duration {
        (Duration::from_millis(400) * self.catalogue.busy_versions() as u32)
            .clamp(Duration::from_secs(1), Duration::from_secs(4))
    }

    /// A custom kind that is found rests on answers no older than `hit_since`, and a miss on none older than `miss_since`.
    pub async fn look_up(
        &self,
        client: &Client,
        spelling: &Spelling,
        hit_since: Instant,
        miss_since: Instant,
    ) -> Result<Lookup, Fault> {
        if let Some(kind) = spelling.built_in() {
            return Ok(Lookup::Served(Served::built_in(kind)));
        }
        let known = self.known.borrow().get(spelling).cloned();
        let still_served = match known {
            Some(known) if known.seen_at >= hit_since || !known.kind.is_custom() => {
                return Ok(Lookup::Served(known));
            }
            Some(known) => self.catalogue.again(client, &known.kind, hit_since).await?,
            None => None,
        };
        let lookup = match still_served {
            Some(served) => Lookup::Served(served),
            None => self.search(client, spelling, miss_since).await?,
        };
        match &lookup {
            Lookup::Served(served) => self.known.borrow_mut().insert(spelling.clone(), served.clone()),
            Lookup::Unserved(_) => self.known.borrow_mut().remove(spelling),
        };
        Ok(lookup)
    }

    /// For a check that passes if the kind is not served. A suggestion is given up on a slow server, so the
    /// groups that the user may have meant are read here, however long that takes.
    pub async fn look_up_for_certain(&self, client: &Client, spelling: &Spelling) -> Result<Lookup, Fault> {
        let now = Instant::now();
        let mut unserved = match self.look_up(client, spelling, now, now).await? {
            Lookup::Unserved(unserved) => unserved.for_certain()?,
            served => return Ok(served),
        };
        let is_its_group = |group: &str| spelling.api_version.as_deref().map(group_of) == Some(group);
        let is_near =
            |version: &str| is_its_group(group_of(version)) || is_misspelt_group(spelling, group_of(version));
        let (near, unanswered) = self.catalogue.kinds(client, &is_near, now).await?;
        if let Some(Served { kind, .. }) = Served::find(near.iter().flat_map(|kinds| kinds.iter()), spelling)
        {
            let suggestion =
                if is_its_group(kind.group()) { Suggestion::Elsewhere } else { Suggestion::Misspelt };
            unserved.suggestion = Some(suggestion(kind.clone()));
        }
        unserved.unanswered.extend(unanswered);
        unserved.for_certain().map(Lookup::Unserved)
    }

    async fn search(&self, client: &Client, spelling: &Spelling, since: Instant) -> Result<Lookup, Fault> {
        let (all, mut unanswered) = match &spelling.api_version {
            Some(version) => (vec![self.catalogue.kinds_of(client, version, since).await?], Vec::new()),
            None => self.catalogue.kinds(client, &|version| spelling.allows(version), since).await?,
        };
        if let Some(served) = Served::find(all.iter().flat_map(|kinds| kinds.iter()), spelling) {
            return Ok(Lookup::Served(served.clone()));
        }
        if all.is_empty() && !unanswered.is_empty() {
            return Err(unanswered.remove(0));
        }
        let limit = SUGGESTION_TIMEOUT + client.round_trip() * 4;
        let served = all.iter().flat_map(|kinds| kinds.iter()).map(|served| (&served.kind, &[][..]));
        let mut candidates = BUILT_IN.iter().map(|(kind, short_names)| (kind, *short_names)).chain(served);
        let suggestion =
            match candidates.find(|(kind, short_names)| is_misspelt_kind(spelling, kind, short_names)) {
                Some((kind, _)) => Some(Suggestion::Misspelt(kind.clone())),
                None => timeout(limit, self.suggest(client, spelling, since)).await.ok().flatten(),
            };
        Ok(Lookup::Unserved(Unserved { spelling: spelling.clone(), suggestion, unanswered }))
    }

    async fn suggest(&self, client: &Client, spelling: &Spelling, since: Instant) -> Option<Suggestion> {
        let any_version = spelling.api_version.as_ref().map(|_| Spelling::new(&spelling.kind, None));
        let group = group_of(spelling.api_version.as_deref().unwrap_or_default());
        if let Some(kind) =
            any_version.as_ref().and_then(Spelling::built_in).filter(|_| !is_custom_group(group))
        {
            return Some(Suggestion::Elsewhere(kind.clone()));
        }
        let long_ago = Instant::now().checked_sub(SUGGESTION_AGE).unwrap_or(since);
        let (catalogue, _) = self.catalogue.kinds(client, &|_| true, long_ago).await.ok()?;
        let all = || catalogue.iter().flat_map(|kinds| kinds.iter());
        if let Some(name) = &any_version {
            let in_its_group = Served::find(all().filter(|served| served.kind.group() == group), name);
            if let Some(served) = in_its_group.or_else(|| Served::find(all(), name)) {
                // It may have been deleted since that catalogue was read.
                let served = self.catalogue.again(client, &served.kind, since).await.ok()??;
                return Some(Suggestion::Elsewhere(served.kind));
            }
        }
        let kinds = || all().map(|served| &served.kind);
        let near = nearest(spelling.parts().0, kinds().flat_map(|kind| [&*kind.name, &*kind.plural]))?;
        kinds().find(|kind| kind.name == near || kind.plural == near).cloned().map(Suggestion::Similar)
    }
}
