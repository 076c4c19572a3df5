//! The API server's clock. It judges certificates and dates objects, whatever this host's says.

use std::cell::Cell;
use std::time::Duration;

use http::HeaderMap;
use jiff::fmt::rfc2822::DateTimeParser;
use jiff::{SignedDuration, Timestamp};

thread_local! {
    /// How far the API server is ahead of this host. Projections need it too, and can capture nothing.
    static AHEAD: Cell<SignedDuration> = const { Cell::new(SignedDuration::ZERO) };
}

/// This host's time, until the API server has answered.
pub fn now() -> Timestamp {
    Timestamp::now().checked_add(AHEAD.get()).unwrap_or_else(|_| Timestamp::now())
}

/// Learns from an answer that has just arrived, and `took` so long.
pub fn observe(headers: &HeaderMap, took: Duration) {
    let date = headers.get(http::header::DATE).map(|date| DateTimeParser::new().parse_timestamp(date));
    if let Some(Ok(date)) = date {
        correct(date.duration_since(Timestamp::now()), took);
    }
}

/// A date is cut to the second and ages on its way, so it gives only a range. What fits is kept.
fn correct(least: SignedDuration, took: Duration) {
    let most = least + SignedDuration::from_secs_f64(1.0 + took.as_secs_f64());
    if !(least..most).contains(&AHEAD.get()) {
        AHEAD.set(least);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_clock_that_the_dates_contradict_is_corrected() {
        let after = |least| {
            correct(SignedDuration::from_millis(least), Duration::from_millis(100));
            AHEAD.get().as_millis()
        };
        assert_eq!([after(-1050), after(-20)], [0, 0]);
        assert_eq!([after(599_200), after(599_900), after(599_100)], [599_200, 599_900, 599_900]);
        assert_eq!(after(-600_000), -600_000);
    }
}
