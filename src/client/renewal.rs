//! When a credential plugin runs: once for all requests, and again when its answer is used up.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use jiff::Timestamp;
use rustls::ClientConfig;
use tokio::sync::watch;
use tokio::time::Instant;

use super::credentials::{Authentication, bearer};
use super::plugin::Plugin;
use tls::{self, Identity, Trust};

const TIME_LIMIT: Duration = Duration::from_secs(30);
/// The least time between runs, by how many have given nothing that the server accepted.
const PAUSES: [Duration; 4] =
    [Duration::from_millis(500), Duration::from_secs(1), Duration::from_secs(2), Duration::from_secs(4)];

pub struct Renewal {
    runner: Arc<Runner>,
    state: Mutex<State>,
}

struct Runner {
    plugin: Plugin,
    request: String,
    trust: Trust,
    /// Shared by all tokens, so that a new token keeps the connections.
    without_certificate: Arc<ClientConfig>,
}

#[derive(Default)]
struct State {
    run: Option<Run>,
    refused: bool,
    fruitless_runs: usize,
}

/// Holds `None` while the plugin runs.
type Run = watch::Receiver<Option<FinishedRun>>;

struct FinishedRun {
    at: Instant,
    issued: Result<Issued, String>,
}

struct Issued {
    authentication: Arc<Authentication>,
    expires: Option<Timestamp>,
}

impl Renewal {
    pub fn new(
        plugin: Plugin,
        request: String,
        trust: Trust,
        without_certificate: Arc<ClientConfig>,
    ) -> Self {
        Self {
            runner: Arc::new(Runner { plugin, request, trust, without_certificate }),
            state: Mutex::default(),
        }
    }

    pub async fn current(&self) -> Result<Arc<Authentication>, String> {
        let mut run = self.current_run();
        match run.wait_for(Option::is_some).await.as_deref() {
            Ok(Some(outcome)) => {
                outcome.issued.as_ref().map(|issued| issued.authentication.clone()).map_err(String::clone)
            }
            _ => Err(format!("{} was interrupted", self.runner.plugin)),
        }
    }

    pub fn answered(&self, authentication: &Arc<Authentication>, accepted: bool) {
        let mut state = self.state();
        let is_current = state.run.as_ref().is_some_and(|run| match &*run.borrow() {
            Some(FinishedRun { issued: Ok(issued), .. }) => {
                Arc::ptr_eq(&issued.authentication, authentication)
            }
            _ => false,
        });
        if is_current && accepted {
            state.fruitless_runs = 0;
        } else if is_current {
            state.refused = true;
        }
    }

    pub fn held_up_by(&self) -> Option<String> {
        let running = self.state().run.as_ref().is_some_and(|run| run.borrow().is_none());
        running.then(|| format!("{} has not answered", self.runner.plugin))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn current_run(&self) -> Run {
        let mut state = self.state();
        if let Some(run) =
            state.run.as_ref().filter(|run| !run.borrow().as_ref().is_some_and(|last| state.is_due(last)))
        {
            return run.clone();
        }
        let (sender, run) = watch::channel(None);
        let runner = self.runner.clone();
        // A task of its own outlives the request that started it, but not the runtime.
        tokio::spawn(async move {
            let issued = runner.issue().await.map_err(|problem| format!("{} {problem}", runner.plugin));
            sender.send_replace(Some(FinishedRun { at: Instant::now(), issued }));
        });
        *state = State { run: Some(run.clone()), refused: false, fruitless_runs: state.fruitless_runs + 1 };
        run
    }
}

impl State {
    fn is_due(&self, last: &FinishedRun) -> bool {
        let usable =
            |issued: &Issued| !self.refused && issued.expires.is_none_or(|end| Timestamp::now() < end);
        !last.issued.as_ref().is_ok_and(usable)
            && last.at.elapsed() >= PAUSES[self.fruitless_runs.min(PAUSES.len() - 1)]
    }
}

impl Runner {
    async fn issue(&self) -> Result<Issued, String> {
        tracing::debug!("running {}", self.plugin);
        let answer = self.plugin.run(&self.request, TIME_LIMIT).await?;
        let token = answer.token.as_deref().map(bearer).transpose();
        let authorization = token.map_err(|problem| format!("gave a token that {problem}"))?;
        let tls = match &answer.certificate_and_key {
            Some((certificate, key)) => {
                let identity = Identity::from_pem(certificate.as_bytes(), key.as_bytes());
                let identity =
                    identity.map_err(|error| format!("gave an unusable client certificate: {error}"))?;
                tls::client_config(self.trust.clone(), Some(identity))?
            }
            None => self.without_certificate.clone(),
        };
        Ok(Issued {
            authentication: Arc::new(Authentication { authorization, tls }),
            expires: answer.expires,
        })
    }
}
