use super::*;
use crate::checks::node::kubelet::Report;
use health::testing::{now, says};

/// One node through a run. The node's own times are in seconds from noon, whatever the run's clock says.
struct Run {
    heartbeats: Heartbeats,
    began: Instant,
    node: NodeInfo,
    lease: Option<i64>,
    started: Option<i64>,
}

fn at(seconds: i64) -> Timestamp {
    now() + SignedDuration::from_secs(seconds)
}

fn healthy() -> Answer {
    Answer::Healthy(Box::<Report>::default())
}

fn refused() -> Answer {
    Answer::Refused("connection refused".to_owned())
}

impl Run {
    fn new(lease: Option<i64>, started: Option<i64>) -> Self {
        let node = NodeInfo::example("{}");
        Self { heartbeats: Heartbeats::default(), began: Instant::now(), node, lease, started }
    }

    #[track_caller]
    fn expect(&mut self, second: u64, answer: Answer, expected: &str) -> Liveness {
        let lease = self.lease.map(|renewed| Lease { renewed: Some(at(renewed)), period: DEFAULT_PERIOD });
        let now = self.began + Duration::from_secs(second);
        let liveness = self.heartbeats.observe(&self.node, lease, Rc::new(answer), self.started.map(at), now);
        says(&liveness.verdict, expected);
        liveness
    }
}

#[test]
fn only_a_renewal_during_the_run_counts_and_only_until_the_next_is_due() {
    for skew in [-3600, 0, 3600] {
        let mut run = Run::new(Some(skew), None);
        run.expect(0, Answer::Unavailable, "pending AwaitingKubelet");
        run.lease = Some(skew + 10);
        run.expect(9, Answer::Unavailable, "ready Ready: its kubelet has renewed its Lease");
        assert_eq!(run.expect(20, Answer::Unavailable, "ready").alive_for, Some(Duration::from_secs(11)));
        run.expect(23, Answer::Unavailable, "pending KubeletNotResponding: its kubelet has not renewed");
    }
}

#[test]
fn a_lease_that_is_deleted_is_not_renewed() {
    let mut run = Run::new(Some(0), None);
    run.expect(0, Answer::Unavailable, "pending AwaitingKubelet");
    run.lease = None;
    run.expect(1, Answer::Unavailable, "pending AwaitingKubelet");
}

#[test]
fn an_answer_counts_at_once_unless_the_status_is_from_an_earlier_kubelet() {
    Run::new(Some(0), Some(-600)).expect(0, healthy(), "ready Ready: its kubelet answers");
    let mut run = Run::new(Some(0), Some(0));
    run.expect(0, healthy(), "pending AwaitingKubelet: its kubelet has started");
    run.expect(14, healthy(), "pending KubeletNotResponding: its kubelet starts but has not reported");
    run.node.reported = Some(at(0));
    run.expect(15, healthy(), "ready");
}

#[test]
fn a_kubelet_that_renews_at_each_start_and_then_exits_never_passes() {
    let mut run = Run::new(Some(-5), None);
    run.expect(0, Answer::Unavailable, "pending AwaitingKubelet");
    for (second, expected) in [(5, "AwaitingKubelet"), (15, "AwaitingKubelet"), (25, "KubeletNotResponding")]
    {
        (run.lease, run.started) = (Some(second), Some(second));
        run.expect(second.unsigned_abs(), Answer::Unavailable, &format!("pending {expected}"));
    }
    run.lease = Some(35);
    run.expect(35, Answer::Unavailable, "ready");
}

#[test]
fn a_refusal_after_an_answer_outweighs_an_earlier_renewal() {
    let mut run = Run::new(Some(0), None);
    run.expect(0, healthy(), "ready");
    run.lease = Some(1);
    run.expect(1, healthy(), "ready");
    run.expect(2, refused(), "pending KubeletNotResponding: its kubelet does not answer");
}

#[test]
fn a_renewal_outweighs_a_firewall_that_refuses_the_api_server() {
    let mut run = Run::new(Some(0), None);
    run.expect(0, refused(), "pending KubeletNotResponding");
    run.lease = Some(10);
    run.expect(5, refused(), "ready");
}

#[test]
fn without_a_lease_only_a_virtual_node_passes_unverified() {
    let mut run = Run::new(None, None);
    run.expect(0, Answer::Unavailable, "pending AwaitingKubelet");
    run.node.boot_id.clear();
    let unproven = run.expect(1, Answer::Unavailable, "ready").verdict;
    assert_eq!(Vec::from_iter(unproven.unverified_links()), ["kubelet"]);
    run.node.reported = Some(at(2));
    let proven =
        run.expect(2, Answer::Unavailable, "ready Ready: its kubelet has renewed its status").verdict;
    assert_eq!(proven.caveats, []);
}

#[test]
fn the_renewal_that_a_kubelet_makes_as_it_starts_is_not_enough() {
    let mut run = Run::new(Some(-5), Some(-600));
    run.expect(0, Answer::Unavailable, "pending AwaitingKubelet");
    (run.lease, run.started, run.node.reported) = (Some(1), Some(1), Some(at(1)));
    run.expect(1, Answer::Unavailable, "pending AwaitingKubelet: its kubelet has started");
    run.lease = Some(11);
    run.expect(11, Answer::Unavailable, "ready");
}
