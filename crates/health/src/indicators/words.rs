//! What the words in a status mean, however they are joined: `NotReady`, `not_ready`, `HEALTH_ERR`.

use std::collections::HashMap;
use std::sync::LazyLock;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tone {
    /// Something went wrong: `Failed`.
    Trouble,
    /// Something good is denied, which may be normal: `NotActive`.
    Lacking,
    /// Work goes on: `Upgrading`.
    Progress,
    /// It was stopped: `Paused`.
    Halted,
    /// It does not apply: `Disabled`, `NotRequired`.
    Waived,
    /// A step was taken, which is not to say that it works: `Created`.
    Milestone,
    /// It works: `Healthy`.
    Good,
    /// It has ended well: `Succeeded`.
    Finished,
}

const VOCABULARY: [(Tone, &str); 7] = [
    (
        Tone::Trouble,
        "fail fails failed failing failure failures error errors errored err fatal fault faulted faulty degraded \
         broken bad crash crashed crashing crashloop backoff stalled stuck blocked rejected refused denied declined \
         forbidden unauthorized aborted cancelled canceled killed evicted expired exceeded exhausted timeout timed \
         timedout lost missing orphan orphaned conflict conflicted conflicts conflicting mismatch misconfigured \
         corrupt corrupted critical offline dead red yellow warn warning unable cannot insufficient unsupported \
         unrecoverable irreconcilable inconclusive violation violated outdated stale partial partially impaired \
         problem pressure exception revoked outofsync terminal recoverable \
         drifted throttled rolledback uncertain malformed abnormal abandoned issue issues",
    ),
    (
        Tone::Progress,
        "pending waiting wait awaiting queued progress progressing inprogress processing reconciling creating \
         initializing initialising init provisioning installing deploying starting restarting bootstrapping \
         preparing configuring building pulling applying syncing updating upgrading rolling scaling resizing \
         migrating rebalancing restoring recovering retrying remediating promoting finalizing finalising verifying validating \
         issuing connecting unpacking stopping deleting terminating uninstalling decommissioning deprovisioning \
         draining replacing expanding modifying rebuilding resuming",
    ),
    (
        Tone::Halted,
        "paused suspended stopped halted hibernated inactive terminated deleted uninstalled down closed \
         decommissioned shutdown exited",
    ),
    (Tone::Waived, "disabled skipped optional unmanaged none limited"),
    (
        Tone::Milestone,
        "created initialized initialised registered launched scheduled schedulable started configured exists found \
         present generated approved attached compatible satisfied supported recognized fulfilled met enough \
         consistent prepared",
    ),
    (
        Tone::Good,
        "ready available healthy running active online ok green normal stable operational functional synced \
         synchronized insync uptodate reconciled accepted admitted programmed established valid validated resolved \
         bound connected reachable deployed installed provisioned applied updated compliant serving",
    ),
    (
        Tone::Finished,
        "succeed succeeded success successful successfully complete completed finished done pass passed",
    ),
];

/// Work that ends. As the name of a condition or a flag, these may mean something else: `Binding`, `Logging`.
const WORK_AS_PHASE: &str = "activating adding allocating attaching backing binding booting changing checking \
    cleaning cloning compacting converting copying deactivating destroying detaching disabling downgrading \
    downloading enabling evicting exporting fetching flushing generating hibernating importing joining launching \
    loading moving patching pausing planning publishing rebooting reconfiguring recreating redeploying refreshing \
    registering reindexing reinstalling releasing reloading removing renewing repairing resetting resharding \
    resyncing reverting rotating scheduling seeding setting shrinking shutting suspending switching synchronizing \
    transferring transitioning uploading warming";

/// `NotRequired` is no complaint.
const WAIVABLE: &str = "applicable required needed enabled configured requested used specified managed";
/// Nor is `NoChanges`.
const UNWANTED: &str = "warnings change changes drift op action update updates upgrade fallback";

static TONES: LazyLock<HashMap<&str, Tone>> = LazyLock::new(|| {
    VOCABULARY.iter().flat_map(|(tone, words)| words.split(' ').map(|word| (word, *tone))).collect()
});

impl Tone {
    pub fn is_positive(self) -> bool {
        matches!(self, Self::Milestone | Self::Good | Self::Finished)
    }

    fn of(word: &str) -> Option<Self> {
        TONES.get(word).copied().or_else(|| {
            let denied = ["un", "in", "dis", "non", "not"].iter().filter_map(|not| word.strip_prefix(not));
            let is_denied = denied.filter_map(|stem| TONES.get(stem)).any(|tone| tone.is_positive());
            // Capitals hide where words meet: `PODNOTREADY`.
            let ends_badly =
                ["failed", "failure", "notready", "notfound"].iter().any(|end| word.ends_with(end));
            (is_denied || ends_badly).then_some(Self::Trouble)
        })
    }
}

/// Whether it is the verb or the noun of some work: `Upgrade` or `Initialization`. A few are states as well.
fn names_work(word: &str) -> bool {
    let stem = ["ation", "ion", "e"].iter().filter_map(|end| word.strip_suffix(end));
    let doubled = word.chars().last().map(|last| format!("{word}{last}"));
    let mut stems = stem.chain([word]).chain(doubled.as_deref());
    !among(word, "sync connect connection")
        && stems.any(|stem| TONES.get(format!("{stem}ing").as_str()) == Some(&Tone::Progress))
}

/// Whether `word` is in a list with spaces between its entries.
pub fn among(word: &str, list: &str) -> bool {
    list.split(' ').any(|entry| entry == word)
}

/// A name or a phrase, taken apart and in lower case.
pub struct Words(Vec<String>);

impl Words {
    pub fn of(text: &str) -> Self {
        let letters: Vec<char> = text.chars().take(200).collect();
        let mut spaced = String::new();
        for (at, letter) in letters.iter().enumerate() {
            let is_lower = |at: Option<usize>| letters.get(at?).map(|letter| letter.is_lowercase());
            if letter.is_uppercase() && [at.checked_sub(1), Some(at + 1)].map(is_lower).contains(&Some(true))
            {
                spaced.push(' ');
            }
            spaced.push(if letter.is_alphabetic() { letter.to_ascii_lowercase() } else { ' ' });
        }
        let mut phrase = format!(" {} ", spaced.split_whitespace().collect::<Vec<_>>().join(" "));
        for (idiom, word) in [
            (" up to date ", " uptodate "),
            (" in sync ", " insync "),
            (" out of sync ", " outofsync "),
            (" out of ", " not "),
            (" back off ", " backoff "),
            (" rolled back ", " rolledback "),
        ] {
            if phrase.contains(idiom) {
                phrase = phrase.replace(idiom, word);
            }
        }
        Self(phrase.split_whitespace().map(str::to_owned).collect())
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.0.iter().map(String::as_str)
    }

    pub fn without(&self, list: &str) -> Self {
        Self(self.iter().filter(|word| !among(word, list)).map(str::to_owned).collect())
    }

    pub fn first(&self) -> &str {
        self.iter().next().unwrap_or_default()
    }

    pub fn last(&self) -> &str {
        self.iter().next_back().unwrap_or_default()
    }

    pub fn is_single(&self) -> bool {
        self.0.len() == 1
    }

    /// Whether it is just one of the words in `list`.
    pub fn is(&self, list: &str) -> bool {
        self.is_single() && self.has(list)
    }

    pub fn has(&self, list: &str) -> bool {
        self.iter().any(|word| among(word, list))
    }

    pub fn last_tone(&self) -> Option<Tone> {
        Tone::of(self.last())
    }

    fn negation(&self) -> Option<usize> {
        self.iter().position(|word| among(word, "not no non never without"))
    }

    /// The tone of a statement, such as a reason. Its worst word decides.
    pub fn tone(&self) -> Option<Tone> {
        let (said, denied) = self.0.split_at(self.negation().unwrap_or(self.0.len()));
        let has = |words: &[String], tone| words.iter().any(|word| Tone::of(word) == Some(tone));
        if has(said, Tone::Trouble) {
            return Some(Tone::Trouble);
        }
        if let [not, rest @ ..] = denied {
            // `not` denies the next word, as in `NotFoundError`, and `no` all that follow.
            let next = rest.first().filter(|_| not == "not");
            let is_lacking = next.and_then(|word| Tone::of(word)).is_some_and(Tone::is_positive);
            let is_unwanted = rest.iter().any(|word| among(word, UNWANTED))
                || [Tone::Trouble, Tone::Progress, Tone::Halted].iter().any(|tone| has(rest, *tone));
            let is_waived = next.into_iter().chain(rest.last()).any(|word| among(word, WAIVABLE));
            return Some(if is_waived || (is_unwanted && !is_lacking) {
                Tone::Waived
            } else {
                Tone::Lacking
            });
        }
        // `ScalingCompleted` is over, `WaitingUntilCompleted` is not.
        if self.last_tone() == Some(Tone::Finished) && !self.has("waiting wait awaiting pending") {
            return Some(Tone::Finished);
        }
        [Tone::Waived, Tone::Progress, Tone::Halted, Tone::Finished, Tone::Good, Tone::Milestone]
            .into_iter()
            .find(|tone| has(said, *tone))
    }

    /// The tone of a name, such as a condition's type, whose last word is its point: `ErrorHandlerReady`.
    pub fn tone_as_name(&self) -> Option<Tone> {
        let is_plain = self.negation().is_none() && !self.has("partially waiting pending");
        self.last_tone().filter(|tone| is_plain && tone.is_positive()).or_else(|| self.tone())
    }

    /// Whether a phase that has no tone ends in -ing, and so may be unfinished work.
    pub fn is_activity(&self) -> bool {
        const STEADY: &str = "running serving listening watching monitoring streaming replicating working \
            enforcing existing nothing passing staging managing";
        [self.first(), self.last()].iter().any(|word| word.ends_with("ing") && !among(word, STEADY))
    }

    /// The tone of a phase, where the name of some work means that it is not there yet.
    pub fn tone_as_phase(&self) -> Option<Tone> {
        let is_early = self.is("new initial")
            || self.first() == "needs"
            || among(self.last(), "submitted requested required needed");
        let is_at_work = match self.tone() {
            None => is_early || self.has(WORK_AS_PHASE) || self.iter().any(names_work),
            // `ReadyToStart` and `UpgradeRunning`, but not `UpgradeAvailable` or `DeploymentRunning`.
            Some(Tone::Good | Tone::Milestone) => {
                (self.has("to for") && names_work(self.last()))
                    || (among(self.last(), "running started") && names_work(self.first()))
            }
            Some(_) => false,
        };
        if is_at_work { Some(Tone::Progress) } else { self.tone() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_phase_is_understood_however_it_is_spelt() {
        for (tone, phases) in [
            (
                Some(Tone::Trouble),
                "UpdateFailed,HEALTH_ERR,OutOfSync,unhealthy,TLSError,FailedToBecomeReady,Disconnected",
            ),
            (Some(Tone::Lacking), "NotReady,DEPLOYED_NOT_READY,OutOfDate,non-compliant,Pods are not ready"),
            (Some(Tone::Progress), "InProgress,Waiting for Pods to be ready,Rebalancing,new,ScalingDown"),
            (Some(Tone::Halted), "Paused,STOPPED,Inactive"),
            (Some(Tone::Waived), "Disabled,NotApplicable,NoErrors,NotPaused,NoChanges"),
            (Some(Tone::Milestone), "Created,Initialized"),
            (
                Some(Tone::Good),
                "ClusterRunning,HEALTH_OK,in-sync,UpToDate,Installed,Cluster in healthy state",
            ),
            (Some(Tone::Finished), "Succeeded,ProvisioningCompleted"),
            (None, "Primary,Streaming,open,,1.2.3"),
        ] {
            for phase in phases.split(',') {
                assert_eq!(Words::of(phase).tone_as_phase(), tone, "{phase}");
            }
        }
    }

    #[test]
    fn the_last_word_of_a_name_is_its_point() {
        assert_eq!(Words::of("ErrorHandlerReady").tone_as_name(), Some(Tone::Good));
        assert_eq!(Words::of("PartiallyReady").tone_as_name(), Some(Tone::Trouble));
        assert_eq!(Words::of("NotReady").tone_as_name(), Some(Tone::Lacking));
    }
}
