//! Runs one check again whenever its verdict may be out of date.

use std::cell::{Cell, Ref, RefCell};
use std::rc::Rc;
use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::{Instant, sleep};

use super::record::Record;
use crate::checks::{self, Check};
use crate::cluster::pace::Pace;
use crate::cluster::{Cluster, Evidence, Fault, Look, Terms};
use crate::options::{CheckRequest, Request};
use crate::report::{CheckReport, MOST_CAUSES};
use health::verdict::{Status, Verdict, reason};
use text::printable;

/// A look that took longer than this, besides its round trips, was waiting for something to heal.
const LONGEST_SOUND_LOOK: Duration = Duration::from_secs(5);
const LONGEST_REST: Duration = Duration::from_millis(200);

pub struct Tracker<'a> {
    run: &'a Request,
    request: &'a CheckRequest,
    check: Box<dyn Check>,
    run_began: Instant,
    /// Its own, and the run's once it has been ready in time.
    timeout: Cell<Duration>,
    record: RefCell<Record>,
    /// That of the last look which ended. It keeps the feeds alive for the next.
    evidence: RefCell<Option<Rc<Evidence>>>,
    /// Nothing that the check remembers from before this moment may count, and nothing did in that look.
    demanded: Cell<Instant>,
    fresh_since: Cell<Instant>,
    /// When a look was last held up by something other than the API server.
    lingered_at: Cell<Option<Instant>>,
    /// When a denial that has gone on without a break will have used up its grace.
    gives_up_at: Cell<Option<(Duration, Instant)>>,
    stopped_at: Cell<Option<Instant>>,
    woken: Notify,
    stopped: Notify,
}

impl<'a> Tracker<'a> {
    pub fn new(
        run: &'a Request,
        request: &'a CheckRequest,
        context_namespace: Option<&str>,
        run_began: Instant,
    ) -> Self {
        let namespace = request.namespace.as_deref().or(run.namespace.as_deref()).or(context_namespace);
        Self {
            run,
            request,
            check: checks::build(&request.spec, namespace.unwrap_or("default")),
            run_began,
            timeout: Cell::new(request.timeout.map_or(run.timeout, |own| own.min(run.timeout))),
            record: RefCell::default(),
            evidence: RefCell::default(),
            demanded: Cell::new(run_began),
            fresh_since: Cell::new(run_began),
            lingered_at: Cell::new(None),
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
        self.timeout.set(self.run.timeout);
        if !self.is_ready() {
            self.stopped_at.set(Some(Instant::now()));
            self.stopped.notify_one();
        }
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

    pub fn has_lingered_since(&self, moment: Instant) -> bool {
        self.lingered_at.get() >= Some(moment)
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
                cluster.news.notify_one();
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

    async fn look(&self, cluster: &Rc<Cluster>, pace: &mut Pace) -> Rc<Evidence> {
        let meanwhile = &|verdict| {
            match verdict {
                Some(verdict) => self.add(verdict, Instant::now()),
                None => self.lingered_at.set(Some(Instant::now())),
            }
            cluster.news.notify_one();
        };
        let (fresh_since, needs_cluster) = (self.demanded.get(), self.needs_cluster());
        let deadline = (!self.timeout().is_zero()).then(|| self.run_began + self.timeout());
        let is_prominent =
            self.run.checks.iter().take(MOST_CAUSES).any(|each| std::ptr::eq(each, self.request));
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
                    let longest = LONGEST_SOUND_LOOK + cluster.round_trip() * 6;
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
        if !self.run.strict || !verdict.is_ready() {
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

    pub fn warn(&self, warning: String) {
        let verdict = self.record().verdict.clone();
        if let Some(verdict) = verdict {
            self.add(self.held_if_strict(verdict.warning(warning)), Instant::now());
        }
    }

    /// Replaces a ready verdict that has not lasted, and keeps its details.
    pub fn record_unstable(&self, message: String) {
        let hint =
            "Its timeline shows whether it came late, which a longer timeout mends, or keeps breaking.";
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
        self.record.borrow_mut().add(verdict, answered_at, self.run_began.elapsed());
        self.gives_up_at.set(None);
    }

    pub fn report(&self) -> CheckReport {
        let record = self.record();
        let verdict = record.conclusion().unwrap_or_else(|| Verdict {
            details: self.check.details_when_unobserved(),
            ..Verdict::unknown(reason::NOT_CHECKED, "the run ended before this check had an answer")
        });
        CheckReport {
            required: self.request.required,
            elapsed: record.ready_since.or(self.stopped_at.get()).unwrap_or_else(Instant::now)
                - self.run_began,
            timeline: record.timeline.clone(),
            id: self.request.id.clone(),
            ..CheckReport::new(self.request.check, self.check.target(), verdict)
        }
    }
}
