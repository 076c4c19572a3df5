//! A run that outlives the SSH command that started it.
//!
//! No connection plugin streams a command's output, so the action plugin asks in turns. It sets `VARIABLE` to:
//!
//! | Command | Does |
//! |---|---|
//! | `start ID` | Forks the run, unless it is there already. Prints its result if that comes within seconds |
//! | `next ID N` | Prints the result, or the lines of progress after the first N, as soon as there are any |
//! | `end ID` | Ends the run |
//!
//! A command whose answer was lost can be repeated. Arguments and results stay in memory, behind a socket
//! whose two ends each require the other to be the same user.

use std::io;
use std::os::unix::net::{self, SocketAddr};
use std::sync::{Mutex, mpsc};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{UnixListener, UnixStream};
use tokio::runtime::Builder;
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep_until, timeout};

use super::{Outcome, os, print, wait};
use text::ascii_json;

pub const VARIABLE: &str = "KUBE_CONVERGE_BACKGROUND";

/// A run that ends within this time costs one command.
const FIRST_ANSWER: Duration = Duration::from_secs(3);
/// An answer comes at least this often, so that the controller can tell a dead connection.
const NEXT_ANSWER: Duration = Duration::from_secs(10);
/// A run that nobody has asked about for this long ends. The action plugin tries as long to reconnect.
const ABANDONED_AFTER: Duration = Duration::from_secs(120);
/// A host that shuts down must not wait for a result to be collected.
const KEPT_AFTER_SIGNAL: Duration = Duration::from_secs(1);

#[derive(Serialize, Deserialize)]
enum Question {
    Next { seen: usize, within: Duration },
    End,
}

#[derive(Default)]
struct State {
    lines: Vec<String>,
    result: Option<String>,
}

/// The first word of an answer that is no result.
const WAITING: &str = "@kube-converge waiting";

pub fn obey(command: &str, read: impl FnOnce() -> Result<String, String>) -> u8 {
    let address = |id| os::socket_address(&format!("kube-converge-{id}"));
    let answer = match command.split(' ').collect::<Vec<_>>()[..] {
        ["start", id] => address(id).and_then(|address| start(&address, read())),
        ["next", id, seen] => address(id).and_then(|address| {
            let seen = seen.parse().map_err(io::Error::other)?;
            ask(&address, &Question::Next { seen, within: NEXT_ANSWER })
        }),
        ["end", id] => address(id).and_then(|address| ask(&address, &Question::End)),
        _ => Err(io::Error::other(format!("{VARIABLE} holds no command"))),
    };
    print(&answer.unwrap_or_else(|error| format!("@kube-converge lost {error}")));
    0
}

fn start(address: &SocketAddr, arguments: Result<String, String>) -> io::Result<String> {
    let child = match net::UnixListener::bind_addr(address) {
        Err(error) if error.kind() == io::ErrorKind::AddrInUse => None,
        listener => {
            let listener = listener?;
            Some(os::detach()?.unwrap_or_else(|| std::process::exit(run(listener, arguments).into())))
        }
    };
    let answer = ask(address, &Question::Next { seen: 0, within: FIRST_ANSWER })?;
    if !answer.starts_with(WAITING) {
        // The result counts, also if the run has gone by itself.
        let _ = ask(address, &Question::End);
        // In a container there may be no init to collect it.
        child.into_iter().for_each(os::Child::wait);
    }
    Ok(answer)
}

fn ask(address: &SocketAddr, question: &Question) -> io::Result<String> {
    let stream = net::UnixStream::connect_addr(address)?;
    stream.set_nonblocking(true)?;
    Builder::new_current_thread().enable_io().build()?.block_on(async {
        let mut peer = Peer::new(UnixStream::from_std(stream)?)?;
        peer.send(&json!(question).to_string()).await?;
        peer.receive().await
    })
}

/// The child's whole life.
fn run(listener: net::UnixListener, arguments: Result<String, String>) -> u8 {
    let (state, watched) = watch::channel(State::default());
    let (serving, served) = mpsc::channel::<()>();
    std::thread::spawn(move || {
        let address = listener.local_addr();
        let runtime = Builder::new_current_thread().enable_all().build();
        // Whoever asks sees the socket close, which is all that could be said.
        let _ = runtime.and_then(|runtime| runtime.block_on(serve(listener, watched)));
        if let Some(file) = address.as_ref().ok().and_then(SocketAddr::as_pathname) {
            let _ = std::fs::remove_file(file);
        }
        drop(serving);
        // The engine then ends any credential plugin too.
        os::terminate_self();
    });
    let served = Mutex::new(served);
    wait(|| arguments, &|line| state.send_modify(|state| state.lines.push(line)), &|outcome: Outcome| {
        os::stop_handling_sigterm();
        state.send_modify(|state| state.result = Some(outcome.result));
        let kept = if outcome.is_interrupted { KEPT_AFTER_SIGNAL } else { Duration::MAX };
        let _ = served.lock().map(|served| served.recv_timeout(kept));
        outcome.rc
    })
}

/// Answers until it is told to end, or abandoned.
async fn serve(listener: net::UnixListener, state: watch::Receiver<State>) -> io::Result<()> {
    listener.set_nonblocking(true)?;
    let listener = UnixListener::from_std(listener)?;
    let mut answers = JoinSet::new();
    let mut asked_at = Instant::now();
    loop {
        tokio::select! {
            accepted = listener.accept() => {
                if let Ok(peer) = accepted.and_then(|(stream, _)| Peer::new(stream)) {
                    asked_at = Instant::now();
                    answers.spawn(answer(peer, state.clone()));
                }
            }
            Some(answered) = answers.join_next() => {
                if let Ok(Ok(Question::End)) = answered {
                    return Ok(());
                }
            }
            () = sleep_until(asked_at + ABANDONED_AFTER) => return Ok(()),
        }
    }
}

async fn answer(mut peer: Peer, mut state: watch::Receiver<State>) -> io::Result<Question> {
    let question = serde_json::from_str(&peer.receive().await?)?;
    match question {
        Question::Next { seen, within } => {
            let has_news = |state: &State| state.result.is_some() || state.lines.len() > seen;
            let _ = timeout(within, state.wait_for(has_news)).await;
            let answer = state.borrow().after(seen);
            peer.send(&answer).await?;
        }
        Question::End => {
            // The run ends also if whoever asked has gone.
            let _ = peer.send("@kube-converge ended").await;
        }
    }
    Ok(question)
}

impl State {
    fn after(&self, seen: usize) -> String {
        self.result.clone().unwrap_or_else(|| {
            let lines = json!(self.lines.get(seen..).unwrap_or_default());
            format!("{WAITING} {}", ascii_json(&lines.to_string()))
        })
    }
}

/// The other end of the socket, known to be our own user.
struct Peer(BufReader<UnixStream>);

impl Peer {
    fn new(stream: UnixStream) -> io::Result<Self> {
        if stream.peer_cred()?.uid() != os::user_id() {
            return Err(io::Error::other("its socket belongs to another user"));
        }
        Ok(Self(BufReader::new(stream)))
    }

    async fn send(&mut self, line: &str) -> io::Result<()> {
        self.0.write_all(format!("{line}\n").as_bytes()).await
    }

    async fn receive(&mut self) -> io::Result<String> {
        let mut line = String::new();
        self.0.read_line(&mut line).await?;
        match line.pop() {
            Some('\n') => Ok(line),
            _ => Err(io::ErrorKind::UnexpectedEof.into()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_run_that_nobody_asks_about_ends() {
        let directory = tempfile::tempdir().unwrap();
        let listener = net::UnixListener::bind(directory.path().join("socket")).unwrap();
        let (_state, watched) = watch::channel(State::default());
        let began = Instant::now();
        serve(listener, watched).await.unwrap();
        assert_eq!(began.elapsed(), ABANDONED_AFTER);
    }
}
