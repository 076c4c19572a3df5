//! The wait before the first request: k3s writes its kubeconfig some time after it starts.

use std::cell::RefCell;
use std::time::Duration;

use tokio::task::spawn_blocking;
use tokio::time::{Instant, sleep, timeout_at};

use super::last_look::OVERTIME;
use crate::client::{Access, Error};
use crate::options::Request;

const POLL: Duration = Duration::from_millis(200);

/// What was missing at the last try.
#[derive(Default)]
pub struct AccessWait(RefCell<Option<String>>);

impl AccessWait {
    /// Why there is no access so far.
    pub fn cause(&self) -> String {
        let stalled = || "reading the kubeconfig, or a file that it names, has not ended".to_owned();
        self.0.borrow().clone().unwrap_or_else(stalled)
    }

    pub async fn until_access(&self, request: &Request, deadline: Instant) -> Result<Access, Error> {
        let tries = self.try_until(request, deadline);
        if request.timeout.is_zero() {
            return tries.await;
        }
        timeout_at(deadline + OVERTIME, tries).await.unwrap_or_else(|_| Err(Error::NotYet(self.cause())))
    }

    async fn try_until(&self, request: &Request, deadline: Instant) -> Result<Access, Error> {
        loop {
            // A pipe or a network file system can stall, and must hold up neither deadline nor signal.
            let connection = request.connection.clone();
            let access = spawn_blocking(move || Access::resolve(&connection)).await;
            let access = access.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()));
            let missing = match &access {
                Err(Error::NotYet(cause)) => Some(cause.clone()),
                _ => None,
            };
            let was_missing = self.0.replace(missing.clone());
            if let Some(cause) = missing.as_ref().filter(|_| missing != was_missing) {
                tracing::debug!("waiting: {cause}");
            }
            // A file that has only just appeared may be half written.
            let may_come = missing.is_some() || was_missing.is_some();
            if access.is_ok() || !may_come || Instant::now() >= deadline {
                return access;
            }
            sleep(POLL).await;
        }
    }
}
