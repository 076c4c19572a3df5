//! Which objects exist, and in which version. Two snapshots tell whether a change was missed.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

use serde_json::Value;

use super::Key;
use health::object::items;

/// A `resourceVersion`. Those of one kind rise with each change; what is no number counts as none.
pub type Version = u64;

#[derive(Default)]
pub struct Snapshot {
    /// Every change up to this one is included. Without it, the objects cannot be watched.
    pub version: Option<Version>,
    pub objects: HashMap<Key, Stamp>,
}

pub struct Stamp {
    pub version: Option<Version>,
    /// Kept only where there is no watch to tell what a change was.
    pub fingerprint: Option<Fingerprint>,
}

pub struct Fingerprint {
    content: u64,
    /// What Kubernetes changes whenever an object stops being ready.
    transitions: u64,
}

pub fn version_of(object: &Value) -> Option<Version> {
    object["metadata"]["resourceVersion"].as_str()?.parse().ok()
}

impl Fingerprint {
    pub fn of(object: &Value) -> Self {
        fn hash(value: impl Hash) -> u64 {
            BuildHasherDefault::<DefaultHasher>::new().hash_one(value)
        }
        let (metadata, status) = (&object["metadata"], &object["status"]);
        let fields = object.as_object().into_iter().flatten().filter(|(key, _)| *key != "metadata");
        let times = items(&status["conditions"]).iter().map(|condition| &condition["lastTransitionTime"]);
        let restarts = items(&status["containerStatuses"]).iter().map(|container| &container["restartCount"]);
        Self {
            content: hash((Vec::from_iter(fields), &metadata["labels"], &metadata["annotations"])),
            transitions: hash((&metadata["uid"], Vec::from_iter(times.chain(restarts)))),
        }
    }
}

impl Stamp {
    /// Whether the step to a later version looks like a heartbeat. One that left nothing changed was undone.
    fn is_heartbeat(&self, later: &Self) -> bool {
        let both = self.fingerprint.as_ref().zip(later.fingerprint.as_ref());
        both.is_some_and(|(old, new)| old.content != new.content && old.transitions == new.transitions)
    }
}

/// How a later snapshot differs.
pub struct Difference<'a> {
    /// The objects that may have been through any state meanwhile.
    pub missed: HashSet<&'a Key>,
    /// Whether others have changed too, but only as by a heartbeat.
    pub has_heartbeats: bool,
}

impl Snapshot {
    /// Whether this has been through every change that the other shows.
    pub fn includes(&self, other: &Self) -> bool {
        let is_past = |stamp: &Stamp| stamp.version.is_some() && stamp.version <= self.version;
        let is_due =
            |(key, stamp): (_, &Stamp)| other.objects.contains_key(key) || stamp.version > other.version;
        other.version.is_some() && other.objects.values().all(is_past) && self.objects.iter().all(is_due)
    }

    pub fn difference<'a>(&'a self, later: &'a Self) -> Difference<'a> {
        let gone = self.objects.keys().filter(|key| !later.objects.contains_key(key));
        let mut difference = Difference { missed: gone.collect(), has_heartbeats: false };
        for (key, new) in &later.objects {
            match self.objects.get(key) {
                Some(old) if old.version == new.version => {}
                Some(old) if old.is_heartbeat(new) => difference.has_heartbeats = true,
                _ => drop(difference.missed.insert(key)),
            }
        }
        difference
    }
}
