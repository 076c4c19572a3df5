//! Runs one check again whenever its verdict may be out of date.

use std::cell::{Cell, Ref, RefCell};
use std::rc::Rc;
use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::{Instant, sleep};

use super::Run;
use super::faults::Faults;
use super::record::Record;
use crate::checks::{self, Check};
use crate::cluster::pace::Pace;
use crate::cluster::{Cluster, Evidence, Fault, Look, Terms};
use crate::options::CheckRequest;
use crate::report::{CheckReport, MOST_CAUSES};
use health::verdict::{Status, Verdict, reason};
use text::printable;

/// A look that took longer than this, besides its round trips, was waiting for something to heal.
const LONGEST_HEALTHY_LOOK: Duration = Duration::from_secs(5);
const LONGEST_REST: Duration = Duration::from_millis(200);

pub struct Tracker<'a> {
    run: Run<'a>,
    /// Its place in `checks`.
    index: usize,
    request: &'a CheckRequest,
    check: Box<dyn Check>,
    /// Its own, and the run's once it has been ready in time.
    timeout: Cell<Duration>,
    record: RefCell<Record>,
    faults: RefCell<Faults<'a>>,
    /// That of the last look which ended. It keeps the feeds alive for the next.
    evidence: RefCell<Option<Rc<Evidence>>>,
    /// Nothing that the check remembers from before this moment may count, and nothing did in that look.
    demanded: Cell<Instant>,
    fresh_since: Cell<Instant>,
    /// When a look was last held up by something other than the API server.
    held_up_at: Cell<Option<Instant>>,
    /// When a denial that has gone on without a break will have used up its grace.
    gives_up_at: Cell<Option<(Duration, Instant)>>,
    stopped_at: Cell<Option<Instant>>,
    woken: Notify,
    stopped: Notify,
}

impl<'a> Tracker<'a> {
    pub fn new(run: Run<'a>, index: usize, context_namespace: Option<&str>) -> Self {
        let (request, timeout) = (&run.request.checks[index], run.request.timeout);
        let namespace =
            request.namespace.as_deref().or(run.request.namespace.as_deref()).or(context_namespace);
        Self {
            run,
            index,
            request,
            check: checks::build(&request.spec, namespace.unwrap_or("default")),
            timeout: Cell::new(request.timeout.map_or(timeout, |own| own.min(timeout))),
            record: RefCell::default(),
            faults: RefCell::new(Faults::new(&request.fail_early.on)),
            evidence: RefCell::default(),
            demanded: Cell::new(run.began),
            fresh_since: Cell::new(run.began),
            held_up_at: Cell::new(None),
            gives_up_at: Cell::new(None),
            stopped_at: Cell::new(None),
            woken: Notify::new(),
            stopped: Notify::new(),
        }
    }

    pub fn needs_cluster(&self) -> bool {
        self.check.needs_cluster()
    }

    pub fn is_required(&self) -> bool {
        self.request.required
    }

    pub fn record(&self) -> Ref<'_, Record> {
        self.record.borrow()
    }

    pub fn is_ready(&self) -> bool {
        self.record().ready_since.is_some()
    }

    pub fn evidence(&self) -> Option<Rc<Evidence>> {
        self.evidence.borrow().clone()
    }

    pub fn timeout(&self) -> Duration {
        self.timeout.get()
    }

    /// Its own time is over. If it is ready, it must still hold when the others do.
    pub fn end_own_time(&self) {
        self.timeout.set(self.run.request.timeout);
        if !self.is_ready() {
            self.stop();
        }
    }

    fn stop(&self) {
        self.stopped_at.update(|at| at.or(Some(Instant::now())));
        self.stopped.notify_one();
    }

    /// Whether it is still waited for, although its fault has lasted for as long as the user allows.
    pub fn is_fault_overdue(&self) -> bool {
        let both = self.faults.borrow().since().zip(self.request.fail_early.limit());
        both.is_some_and(|(since, limit)| since.elapsed() >= limit) && !self.is_hopeless()
    }

    pub fn fail_early(&self) {
        let verdict =
            self.record().verdict.as_ref().map(|verdict| self.faults.borrow().led_by_fault(verdict));
        let Some(mut verdict) = verdict else { return };
        verdict.append(&match self.request.fail_early.after {
            Some(after) => format!("this fault has lasted for the {} s of `fail_after`", after.as_secs_f64()),
            None => "`fail_on` names this fault".to_owned(),
        });
        if verdict.status == Status::Pending {
            verdict.status = Status::Failed;
        }
        self.add(verdict, Instant::now());
        self.stop();
    }

    /// For a check that ran out of time, and showed a fault for most of it or one that `fail_on` leaves out.
    pub fn advice_on_timeout(&self) -> Option<String> {
        let ended = self.stopped_at.get().unwrap_or_else(Instant::now);
        let waited = ended - self.run.began;
        let timeout = self.request.timeout.unwrap_or(Duration::MAX).min(self.run.request.timeout);
        if timeout.is_zero() || waited < timeout || self.record().status() != Some(Status::Pending) {
            return None;
        }
        let Some(since) = self.faults.borrow().since() else {
            let reason = self.record().verdict.as_ref()?.reason.clone();
            let is_left_out = reason.is_fault() && !self.request.fail_early.on.is_empty();
            return is_left_out.then(|| format!("`fail_on` does not name {reason}, so it was waited for."));
        };
        let lasted = ended - since;
        (lasted > waited / 2 && self.request.fail_early.limit().is_none()).then(|| {
            let (lasted, waited) = (lasted.as_secs_f64(), waited.as_secs_f64());
            format!("This fault lasted for {lasted:.0} s of the {waited:.0} s: `fail_after` ends such a wait early.")
        })
    }

    pub fn is_stopped(&self) -> bool {
        self.stopped_at.get().is_some()
    }

    /// Whether waiting for it is of no more use.
    pub fn is_hopeless(&self) -> bool {
        let is_past_own_time = self.request.timeout.is_some_and(|own| own < self.timeout());
        self.is_stopped()
            || self.record().status() == Some(Status::Failed)
            || self.gives_up_at.get().is_some_and(|(_, at)| at <= Instant::now())
            || (is_past_own_time && !self.is_required() && !self.is_ready())
    }

    pub fn was_held_up_since(&self, moment: Instant) -> bool {
        self.held_up_at.get() >= Some(moment)
    }

    /// Asks for a look that repeats every probe and request of the check's own from before that moment.
    pub fn demand(&self, moment: Instant) {
        if moment > self.demanded.get() {
            self.demanded.set(moment);
            self.woken.notify_one();
        }
    }

    pub fn has_met_demand(&self) -> bool {
        self.fresh_since.get() >= self.demanded.get()
    }

    pub async fn follow(&self, cluster: &Rc<Cluster>) {
        let looks = async {
            let mut pace = Pace::default();
            loop {
                let evidence = self.look(cluster, &mut pace).await;
                self.announce(cluster);
                let outdated = async {
                    // Keeps a large check from taking a whole core from the cluster that it waits for.
                    // A ready one does not rest, since it must judge every change.
                    if !self.is_ready() {
                        sleep(LONGEST_REST.min(evidence.began.elapsed() * 4)).await;
                    }
                    evidence.until_outdated().await;
                };
                let demanded = async {
                    while self.has_met_demand() {
                        self.woken.notified().await;
                    }
                };
                tokio::select! {
                    biased;
                    () = outdated => {}
                    () = demanded => {}
                }
            }
        };
        tokio::select! {
            biased;
            () = self.stopped.notified() => drop(self.evidence.take()),
            never = looks => never,
        }
    }

    fn announce(&self, cluster: &Cluster) {
        if !self.is_ready() {
            cluster.note_not_ready();
        }
        cluster.news.notify_one();
    }

    async fn look(&self, cluster: &Rc<Cluster>, pace: &mut Pace) -> Rc<Evidence> {
        let meanwhile = &|verdict| {
            match verdict {
                Some(verdict) => self.add(verdict, Instant::now()),
                None => self.held_up_at.set(Some(Instant::now())),
            }
            self.announce(cluster);
        };
        let (fresh_since, needs_cluster) = (self.demanded.get(), self.needs_cluster());
        let deadline = (!self.timeout().is_zero()).then(|| self.run.began + self.timeout());
        let is_prominent = self.index < MOST_CAUSES;
        let is_required = self.is_required();
        let terms = Terms { fresh_since, deadline, needs_cluster, is_required, is_prominent, meanwhile };
        let look = Look::new(cluster, terms);
        let outcome = self.check.look(&look).await;
        let evidence = Rc::new(look.into_evidence());
        let earlier = self.evidence.replace(Some(Rc::clone(&evidence)));
        self.fresh_since.set(fresh_since.max(evidence.oldest()));
        match outcome {
            Ok(verdict) => {
                pace.reset();
                let verdict = self.held_if_strict(verdict);
                let took = evidence.began.elapsed();
                if verdict.is_ready() {
                    let longest = LONGEST_HEALTHY_LOOK + cluster.round_trip() * 6;
                    cluster.allow_for(evidence.began, took.min(longest) * 2);
                }
                if earlier.is_some_and(|earlier| evidence.skips_a_state_after(&earlier)) && verdict.is_ready()
                {
                    self.record.borrow_mut().ready_since = None;
                }
                // The time that the look itself took does not count against it.
                self.add(verdict, self.fresh_since.get() + took);
            }
            Err(fault) => {
                earlier.inspect(|earlier| evidence.keep_feeds_of(earlier));
                evidence.again_in(pace.delay());
                self.record_fault(&fault);
            }
        }
        evidence
    }

    fn held_if_strict(&self, verdict: Verdict) -> Verdict {
        if !self.run.request.strict || !verdict.is_ready() {
            return verdict;
        }
        let mut verdict = verdict.strictly();
        if !verdict.is_ready() {
            // What playbooks act on, such as `redirect`, must not say that it passed.
            let unobserved = self.check.details_when_unobserved().into_iter();
            verdict.details.extend(unobserved.filter(|(key, value)| !value.is_null() || key == "url"));
        }
        verdict
    }

    fn record_fault(&self, fault: &Fault) {
        let running = self.gives_up_at.get().filter(|(grace, _)| Some(*grace) == fault.grace());
        self.record_unobserved(fault.verdict());
        self.gives_up_at.set(running.or(fault.grace().map(|grace| (grace, Instant::now() + grace))));
    }

    /// Records that the cluster could not be observed.
    pub fn record_unobserved(&self, verdict: Verdict) {
        self.add(Verdict { details: self.check.details_when_unobserved(), ..verdict }, Instant::now());
    }

    pub fn record_unverified(&self, what: &'static str, warning: String) {
        let verdict = self.record().verdict.clone();
        if let Some(verdict) = verdict {
            self.add(self.held_if_strict(verdict.unverified(what, warning)), Instant::now());
        }
    }

    /// Replaces a ready verdict that has not lasted, and keeps its details.
    pub fn record_unstable(&self, message: String) {
        let hint =
            "Read its timeline: if it became ready late, allow more time; if it keeps breaking, fix that.";
        let ready = self.record().verdict.clone();
        if let Some(ready) = ready {
            let unstable = Verdict { status: Status::Pending, reason: reason::NOT_STABLE, message, ..ready };
            self.add(unstable.hint(hint), Instant::now());
        }
    }

    fn add(&self, verdict: Verdict, answered_at: Instant) {
        if self.record().is_news(&verdict) {
            let (check, status) = (self.request.check, verdict.status.as_str());
            let line =
                format!("{check} {}: {status} {}: {}", self.check.target(), verdict.reason, verdict.message);
            tracing::info!("{}", printable(&line));
        }
        self.faults.borrow_mut().observe(&verdict);
        self.record.borrow_mut().add(verdict, answered_at, self.run.began.elapsed());
        self.gives_up_at.set(None);
        self.run.watchdog.set_check(self.index, self.report_if_stuck());
    }

    fn unanswered(&self, message: &str) -> Verdict {
        Verdict {
            details: self.check.details_when_unobserved(),
            ..Verdict::unknown(reason::NOT_CHECKED, message)
        }
    }

    pub fn report(&self) -> CheckReport {
        let unanswered = || self.unanswered("the run ended before this check had an answer");
        self.report_of(self.record().conclusion().unwrap_or_else(unanswered))
    }

    /// For the watchdog. A cause that was seen still stands, but a pass that was not confirmed does not.
    pub fn report_if_stuck(&self) -> CheckReport {
        let cause = (!self.is_ready()).then(|| self.record().conclusion()).flatten();
        self.report_of(cause.unwrap_or_else(|| {
            self.unanswered("kube-converge was still working through an answer when the run had to end")
                .hint("Allow more time, or check fewer or smaller objects.")
        }))
    }

    fn report_of(&self, verdict: Verdict) -> CheckReport {
        let record = self.record();
        CheckReport {
            required: self.request.required,
            elapsed: record.ready_since.or(self.stopped_at.get()).unwrap_or_else(Instant::now)
                - self.run.began,
            timeline: record.timeline.clone(),
            id: self.request.id.clone(),
            ..CheckReport::new(self.request.check, self.check.target(), verdict)
        }
    }
}
