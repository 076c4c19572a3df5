//! Work that may hang on something behind the API server, such as a probe or a dry run.

use std::time::Duration;

use http::{Method, StatusCode};
use tokio::time::{Instant, sleep};

use super::{Client, Fault, Look};
use health::verdict::Verdict;

const SHORTEST_INTERVAL: Duration = Duration::from_millis(300);
/// What healthy work may take by way of the API server. Until then a silence is only distance.
const ROUND_TRIPS: u32 = 12;

impl Look<'_> {
    fn client_in_use(&self) -> Option<&Client> {
        self.terms.needs_cluster.then(|| self.client())
    }

    /// Proves that the API server answers, so that a silence can be blamed on something else.
    pub async fn ping_api_server(&self) -> Result<(), Fault> {
        let Some(client) = self.client_in_use() else {
            return Ok(());
        };
        let reply = client.call_out_of_turn(client.request(Method::GET, "/livez")?).await?;
        if reply.code.is_server_error() || reply.code == StatusCode::TOO_MANY_REQUESTS {
            return Err(client.refusal(&reply, "get /livez"));
        }
        Ok(())
    }

    /// Waits for such work. After each `interval`, `so_far` is reported, so that a
    /// deadline finds the real cause. If what the look has read changes meanwhile, the work is
    /// dropped and that report is the inner error.
    pub async fn report_while<T>(
        &self,
        work: impl Future<Output = T>,
        interval: Duration,
        so_far: impl Fn() -> Option<Verdict>,
    ) -> Result<Result<T, Verdict>, Fault> {
        self.evidence.add_own_request();
        let Some(deadline) = self.terms.deadline.or(self.cluster.deadline) else {
            return Ok(Ok(work.await));
        };
        let round_trip = self.client_in_use().map(Client::round_trip).unwrap_or_default();
        // A report would end a check that looks once, so it is kept for the run's deadline.
        let reports_from = match self.terms.deadline {
            Some(_) => Instant::now() + round_trip * ROUND_TRIPS,
            None => deadline - interval.min(deadline - Instant::now()),
        };
        let report = async {
            // The deadline may come before the first report, and must not find the API server silent.
            if Instant::now() + interval > deadline && self.ping_api_server().await.is_ok() {
                (self.terms.meanwhile)(None);
            }
            // A run that is shorter than the interval still gets its answer.
            let is_whole_run = deadline < self.cluster.began + interval * 2;
            let interval = if is_whole_run { interval.min(deadline - Instant::now()) } else { interval };
            loop {
                if let Some(client) = self.client_in_use() {
                    client.wait_out_retry_after().await;
                }
                sleep(interval.max(SHORTEST_INTERVAL)).await;
                let verdict =
                    so_far().filter(|verdict| !verdict.is_ready() && Instant::now() >= reports_from);
                match self.ping_api_server().await {
                    Ok(()) => (self.terms.meanwhile)(verdict.clone()),
                    Err(fault) if verdict.is_some() => return Err(fault),
                    // The work may yet end well.
                    Err(_) => continue,
                }
                if let Some(verdict) = verdict.filter(|_| self.evidence.has_changed()) {
                    return Ok(Err(verdict));
                }
            }
        };
        tokio::select! {
            biased;
            done = work => Ok(Ok(done)),
            dropped = report => dropped,
        }
    }
}
