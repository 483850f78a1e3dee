//! Classifies a failed request to a model's server, and decides when to retry it.

use std::time::{Duration, SystemTime};

use reqwest::StatusCode;
use reqwest::header::HeaderMap;
use serde_json::Value;

/// Why one request failed. Only `Server` makes these, because it removes the key from the text.
#[derive(Debug)]
pub(super) struct RequestFailure {
    pub kind: FailureKind,
    pub cause: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum FailureKind {
    Unreachable,
    /// Nothing came within the idle time-out.
    Silent,
    /// The stream began and did not end as it should.
    Broken,
    /// A rate limit or a server's error, with the wait that it asked for.
    Busy(Option<Duration>),
    Denied,
    Missing,
    /// The transcript is longer than the model's context.
    Overflow,
    NoTools,
    Refused,
}

impl FailureKind {
    pub fn of_response(status: StatusCode, headers: &HeaderMap, body: &str) -> Self {
        match status.as_u16() {
            401 | 403 => Self::Denied,
            413 => Self::Overflow,
            // OpenAI reports an empty account as a rate limit, and no wait mends that.
            429 if body.contains("insufficient_quota") => Self::Refused,
            408 | 409 | 429 => Self::Busy(asked_wait(headers, body)),
            code => Self::of_message(body).unwrap_or(match code {
                404 => Self::Missing,
                500.. => Self::Busy(asked_wait(headers, body)),
                _ => Self::Refused,
            }),
        }
    }

    /// An error inside a stream has no status, so its words tell whether waiting may help.
    pub fn of_stream_error(body: &str) -> Self {
        const BUSY: &[&str] = &[
            "overloaded",
            "rate_limit",
            "api_error",
            "server_error",
            "unavailable",
            "resource_exhausted",
        ];
        let is_busy = BUSY.iter().any(|word| body.to_lowercase().contains(word));
        Self::of_message(body).unwrap_or(if is_busy { Self::Busy(None) } else { Self::Broken })
    }

    /// Providers share no code for these two faults, only a few turns of phrase.
    pub fn of_message(message: &str) -> Option<Self> {
        let message = message.to_lowercase().replace('_', " ");
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| message.contains(phrase));
        if says(&["context length", "context window", "context size", "prompt is too long"])
            || says(&["input token count", "prompt too long"])
        {
            Some(Self::Overflow)
        } else {
            says(&["not support tools", "support tool use", "function calling is not enabled"])
                .then_some(Self::NoTools)
        }
    }
}

/// Decides whether, and when, a failed request is made again.
#[derive(Default)]
pub(super) struct Retries {
    made: u32,
}

const FIRST_WAIT: Duration = Duration::from_millis(500);
/// Each wait is twice the last, up to this. Nine of them come to two minutes.
const STEADY_WAIT: Duration = Duration::from_secs(30);
/// A provider that asks for more than this is not waited for.
const LONGEST_WAIT: Duration = Duration::from_secs(120);

impl Retries {
    pub fn wait(&mut self, failure: &RequestFailure) -> Option<Duration> {
        let (allowed, asked) = match failure.kind {
            FailureKind::Busy(asked) => (9, asked),
            FailureKind::Unreachable | FailureKind::Broken => (2, None),
            FailureKind::Silent => (1, None),
            _ => return None,
        };
        let wait = asked.unwrap_or(STEADY_WAIT.min(FIRST_WAIT * 2_u32.pow(self.made)));
        self.made += 1;
        (self.made <= allowed && wait <= LONGEST_WAIT).then_some(wait)
    }
}

fn asked_wait(headers: &HeaderMap, body: &str) -> Option<Duration> {
    let header = |name: &str| headers.get(name)?.to_str().ok();
    let seconds = |text: &str| Duration::try_from_secs_f64(text.trim().parse().ok()?).ok();
    let until_date = || {
        // Against the server's own clock where it gives one, since ours may differ.
        let ours = SystemTime::UNIX_EPOCH.elapsed().ok();
        let now = header("date").and_then(since_epoch).or(ours)?;
        Some(since_epoch(header("retry-after")?)?.saturating_sub(now))
    };
    // Gemini puts the wait in the body.
    let in_body = || {
        let body: Value = serde_json::from_str(body).ok()?;
        let details = body["error"]["details"].as_array()?;
        seconds(details.iter().find_map(|detail| detail["retryDelay"].as_str())?.strip_suffix('s')?)
    };
    let milliseconds = header("retry-after-ms").and_then(seconds).map(|wait| wait / 1000);
    milliseconds.or_else(|| seconds(header("retry-after")?)).or_else(until_date).or_else(in_body)
}

/// Reads an HTTP date: `Sun, 06 Nov 1994 08:49:37 GMT`.
fn since_epoch(date: &str) -> Option<Duration> {
    // Years start in March here, which puts the leap day last.
    const MONTHS: [&str; 12] =
        ["Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec", "Jan", "Feb"];
    const DAYS_TO_1970: u64 = 719_469;
    let fields: Vec<_> = date.split([' ', ':']).collect();
    let number = |index: usize| fields.get(index)?.parse::<u16>().ok().map(u64::from);
    let month = MONTHS.iter().position(|month| Some(month) == fields.get(2))? as u64;
    let year = number(3)?.checked_sub(month / 10)?;
    let days = year * 365 + year / 4 - year / 100 + year / 400 + (153 * month + 2) / 5 + number(1)?;
    let hours = days.checked_sub(DAYS_TO_1970)? * 24 + number(4)?;
    Some(Duration::from_secs((hours * 60 + number(5)?) * 60 + number(6)?))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wait(headers: &[(&'static str, &str)], body: &str) -> Option<Duration> {
        let mut map = HeaderMap::new();
        for (name, value) in headers {
            map.insert(*name, value.parse().unwrap());
        }
        let kind = FailureKind::of_response(StatusCode::TOO_MANY_REQUESTS, &map, body);
        Retries::default().wait(&RequestFailure { kind, cause: String::new() })
    }

    #[test]
    fn the_wait_that_a_provider_asks_for_is_read_in_every_form() {
        let millis = |count| Some(Duration::from_millis(count));
        assert_eq!(wait(&[("retry-after", "7")], ""), millis(7000));
        assert_eq!(wait(&[("retry-after", "7"), ("retry-after-ms", "250")], ""), millis(250));
        let now = ("date", "Thu, 29 Feb 2024 23:59:50 GMT");
        let then = ("retry-after", "Fri, 01 Mar 2024 00:00:20 GMT");
        assert_eq!(wait(&[now, then], ""), millis(30_000));
        assert_eq!(wait(&[then], ""), millis(0));
        assert_eq!(wait(&[], r#"{"error":{"details":[{},{"retryDelay":"1.5s"}]}}"#), millis(1500));
        assert_eq!(wait(&[("retry-after", "-1")], ""), Some(FIRST_WAIT));
        assert_eq!(since_epoch("Sun, 06 Nov 1994 08:49:37 GMT"), millis(784_111_777_000));
    }

    #[test]
    fn an_overloaded_provider_is_tried_for_two_minutes() {
        let in_stream = FailureKind::of_stream_error(r#"{"type":"overloaded_error"}"#);
        let status =
            FailureKind::of_response(StatusCode::from_u16(529).unwrap(), &HeaderMap::new(), "");
        for kind in [in_stream, status] {
            let (failure, mut retries) =
                (RequestFailure { kind, cause: String::new() }, Retries::default());
            assert_eq!(
                std::iter::from_fn(|| retries.wait(&failure)).sum::<Duration>().as_secs(),
                121
            );
        }
    }

    #[test]
    fn a_long_wait_or_an_empty_account_is_not_waited_for() {
        assert_eq!(wait(&[("retry-after", "3600")], ""), None);
        assert_eq!(wait(&[], r#"{"error":{"code":"insufficient_quota"}}"#), None);
    }
}
