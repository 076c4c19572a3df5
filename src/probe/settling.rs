//! When a Service's routing last changed, and so whether the nodes have caught up with it.

use std::net::SocketAddr;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

use super::{Address, Routing};

/// kube-proxy follows a change within about a second, and the time of the change is cut to the second.
pub const SETTLING: SignedDuration = SignedDuration::from_millis(2700);

/// What the nodes are told to do with a Service's connections, and since when.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Rules {
    from: Option<SocketAddr>,
    to: Vec<Address>,
    /// Shows a pod that came and went between two looks.
    readiness_changed: Option<Timestamp>,
    changed: Option<Timestamp>,
}

impl Rules {
    /// A new label or annotation dates an object too, so a later date counts only with other rules.
    pub fn of(routing: &Routing, earlier: Option<&Self>) -> Self {
        let backends = || routing.backends.iter();
        let rules = Self {
            from: routing.service_address,
            to: backends().filter_map(|backend| backend.address.clone()).collect(),
            readiness_changed: backends().filter_map(|backend| backend.pod.as_ref()?.readiness_changed).max(),
            changed: earlier.and_then(|earlier| earlier.changed),
        };
        if earlier == Some(&rules) { rules } else { Self { changed: routing.changed, ..rules } }
    }

    /// For how much longer the nodes may follow the rules from before.
    pub fn unsettled_for(&self, now: Timestamp) -> Option<Duration> {
        let left = SETTLING - now.duration_since(self.changed?);
        // A change that lies well ahead was dated by another clock.
        left.try_into().ok().filter(|_| left.is_positive() && left < SETTLING * 2)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_change_of_routing_starts_the_wait_again() {
        let at = |second| Timestamp::from_second(second).unwrap();
        let routing = |host, second| Routing { changed: Some(at(second)), ..Routing::to_host(host, 80) };
        let first = Rules::of(&routing("10.0.0.1", 100), None);
        assert_eq!(first.unsettled_for(at(101)), Some(Duration::from_millis(1700)));
        assert_eq!(first.unsettled_for(at(90)), None);
        assert_eq!(Rules::of(&routing("10.0.0.1", 103), Some(&first)).unsettled_for(at(103)), None);
        assert!(Rules::of(&routing("10.0.0.2", 103), Some(&first)).unsettled_for(at(103)).is_some());
    }
}
