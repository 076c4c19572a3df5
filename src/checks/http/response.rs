//! Reading no more of a response than the verdict needs, and judging it.

use std::time::Duration;

use bytes::Bytes;
use http::header::{CONTENT_TYPE, LOCATION};
use http::{Response, StatusCode};
use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use hyper::body::Body;
use serde_json::Value;
use tokio::time::timeout;
use tower::BoxError;

use crate::options::checks::http::Expectation;
use crate::probe::client::{Reply, Step};
use health::verdict::{Verdict, reason};
use text::{count, excerpt, some_of};

const LONGEST_BODY: usize = 1 << 20;
/// For `return_content`.
const LONGEST_CONTENT: usize = 16 << 20;
/// The first words of an error are worth only a short wait.
const EXPLANATION_DELAY: Duration = Duration::from_millis(200);

/// From our own connection, or from the pod proxy.
pub trait AnyBody: Body<Data = Bytes, Error: Into<BoxError>> + Unpin {}
impl<B: Body<Data = Bytes, Error: Into<BoxError>> + Unpin> AnyBody for B {}

/// `place` is the URL as it may be shown. A body may echo the request, so it is quoted only if `may_quote`.
pub async fn judge(
    response: Response<impl AnyBody>,
    expected: &Expectation,
    place: &str,
    may_quote: bool,
) -> Reply {
    let (head, body) = response.into_parts();
    let header =
        |name| head.headers.get(name).map(|value| String::from_utf8_lossy(value.as_bytes()).into_owned());
    let (status, is_wanted) = (head.status, expected.accepts(head.status));
    let is_redirect = matches!(status.as_u16(), 301..=303 | 307 | 308);
    if let Some(location) = header(LOCATION).filter(|_| is_redirect && !is_wanted) {
        return Reply::Redirect(status, location);
    }
    let is_page = header(CONTENT_TYPE).is_some_and(|kind| kind.contains("html"));
    let seen = Seen { status, expected, place, may_quote: may_quote && !is_page && status.as_u16() >= 400 };
    let verdict =
        if expected.returns_content { seen.with_content(body).await } else { seen.verdict(body).await };
    Reply::Final(verdict.detail("status", status.as_u16()))
}

/// A response as far as its head.
struct Seen<'a> {
    status: StatusCode,
    expected: &'a Expectation,
    place: &'a str,
    may_quote: bool,
}

impl Seen<'_> {
    async fn verdict(&self, mut body: impl AnyBody) -> Verdict {
        let Self { status, expected, place, may_quote } = *self;
        if !expected.accepts(status) {
            let words = if may_quote { first_words(&mut body).await } else { None };
            return wrong_status(status, expected, place, words);
        }
        let Some(text) = &expected.contains else {
            return Verdict::ready(reason::ANSWERING, format!("{place} answers {}", shown(status)));
        };
        match find(&mut body, text.as_bytes()).await {
            Ok(()) => Verdict::ready(
                reason::ANSWERING,
                format!("{place} answers {}, with that text", shown(status)),
            ),
            Err(searched) => Step::Text.failed(
                reason::BAD_RESPONSE,
                format!("the text {:?} is not in {searched} of {place}", excerpt(text, 80)),
                "Fetch it with curl to see what it says instead. Case matters.",
            ),
        }
    }

    /// A pass needs the whole body. That of an error is returned if it comes at once.
    async fn with_content(&self, body: impl AnyBody) -> Verdict {
        let whole = Limited::new(body, LONGEST_CONTENT).collect();
        let content = if self.expected.accepts(self.status) {
            match whole.await {
                Ok(content) => content.to_bytes(),
                Err(error) => return self.incomplete(error.is::<LengthLimitError>()),
            }
        } else {
            match timeout(EXPLANATION_DELAY, whole).await {
                Ok(Ok(content)) => content.to_bytes(),
                _ => return wrong_status(self.status, self.expected, self.place, None),
            }
        };
        let text = String::from_utf8_lossy(&content);
        let mut verdict = self.verdict(Full::new(content.clone())).await.detail("content", &*text);
        if let Ok(json) = serde_json::from_str::<Value>(text.trim_start_matches('\u{feff}')) {
            verdict = verdict.detail("json", json);
        }
        verdict
    }

    fn incomplete(&self, is_too_long: bool) -> Verdict {
        let (what, hint) = match is_too_long {
            true => (format!("is longer than {} MiB", LONGEST_CONTENT >> 20), "Leave out `return_content`."),
            false => ("is cut off".to_owned(), "Read the server's log."),
        };
        Step::Text.failed(reason::BAD_RESPONSE, format!("the body of {} {what}", self.place), hint)
    }
}

fn shown(status: StatusCode) -> String {
    status.canonical_reason().map_or_else(|| status.as_str().to_owned(), |_| status.to_string())
}

fn wrong_status(status: StatusCode, expected: &Expectation, place: &str, words: Option<String>) -> Verdict {
    let wanted = match &expected.statuses[..] {
        [] => "2xx".to_owned(),
        codes => some_of(codes.iter().map(StatusCode::as_str), 6),
    };
    let hint = match status.as_u16() {
        401 | 403 => "Send credentials in `headers`, or list this code in `status`.",
        404 => "Check the path, and that the server or ingress controller has a route for this host.",
        502..=504 => {
            "The server is not ready, or is a proxy with no healthy backend: check the pods behind it."
        }
        _ => "Read the server's log, or list this code in `status`.",
    };
    let words = words.map(|words| format!(": {words}")).unwrap_or_default();
    Step::Status.failed(
        reason::BAD_RESPONSE,
        format!("the status of {place} is {}, not {wanted}{words}", shown(status)),
        hint,
    )
}

async fn first_words(body: &mut impl AnyBody) -> Option<String> {
    let data = timeout(EXPLANATION_DELAY, body.frame()).await.ok()??.ok()?.into_data().ok()?;
    Some(excerpt(str::from_utf8(&data).ok()?, 120))
        .filter(|words| !words.is_empty() && !words.starts_with('<'))
}

/// It stops at the text, so that an endless body can pass. The error says what was searched.
async fn find(body: &mut impl AnyBody, text: &[u8]) -> Result<(), String> {
    let mut read = Vec::new();
    while let Some(frame) = body.frame().await {
        let frame = frame.map_err(|_| format!("the body, cut off after {},", count(read.len(), "byte")))?;
        let unsearched = read.len().saturating_sub(text.len());
        read.extend_from_slice(&frame.into_data().unwrap_or_default());
        let is_too_long = read.len() > LONGEST_BODY;
        read.truncate(LONGEST_BODY);
        if read[unsearched..].windows(text.len()).any(|window| window == text) {
            return Ok(());
        }
        if is_too_long {
            return Err(format!("the first {} MiB, which is all that is read,", LONGEST_BODY >> 20));
        }
    }
    Err(format!("the {}", count(read.len(), "byte")))
}

#[cfg(test)]
mod tests {
    use std::convert::Infallible;

    use futures::{FutureExt, stream};
    use http_body_util::StreamBody;
    use hyper::body::Frame;

    use super::*;

    fn search(chunks: impl Iterator<Item = &'static str>) -> Result<(), String> {
        let frames = chunks.map(|chunk| Ok::<_, Infallible>(Frame::data(Bytes::from(chunk))));
        find(&mut StreamBody::new(stream::iter(frames)), b"ready").now_or_never().unwrap()
    }

    #[test]
    fn text_is_found_across_chunks_and_up_to_the_limit() {
        let padding = |length| [" ".repeat(length).leak() as &str];
        assert_eq!(search(["is r", "e", "", "ady"].into_iter()), Ok(()));
        assert_eq!(search(["read", " y"].into_iter()), Err("the 6 bytes".into()));
        assert_eq!(search(padding(LONGEST_BODY - 5).into_iter().chain(std::iter::repeat("ready"))), Ok(()));
        let beyond = search(padding(LONGEST_BODY - 4).into_iter().chain(std::iter::repeat("ready")));
        assert!(beyond.unwrap_err().contains("first 1 MiB"));
    }
}
