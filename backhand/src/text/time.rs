//! Times as people type them.

use std::fmt;
use std::process::{Command, Stdio};
use std::str::FromStr;

use jiff::Timestamp;

use super::file::Locate;
use crate::error::{BackhandError, Result};

/// A time as it was written: seconds since 1970, `@seconds`, `now`, an RFC 3339 time, or a phrase for
/// the `date` command, such as `last week`.
///
/// Parsing touches nothing outside. Only [`resolve`](Self::resolve) reads the clock or runs `date`.
///
/// ```
/// use backhand::text::Time;
///
/// assert_eq!("1970-01-02T01:00:00+01:00".parse::<Time>()?, Time::Seconds(86400));
/// assert!(matches!("last week".parse()?, Time::Phrase { .. }));
/// assert!(Time::Now.resolve()? > 86400);
/// # Ok::<(), backhand::BackhandError>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Time {
    /// Seconds since 1970.
    Seconds(u32),
    /// The moment at which it is resolved.
    Now,
    /// Text for GNU `date` to interpret. Only parsing makes one.
    #[non_exhaustive]
    Phrase {
        /// As it was written, without the spaces around it.
        text: String,
    },
}

impl Time {
    /// Seconds since 1970.
    ///
    /// # Errors
    ///
    /// If `date` cannot be run or does not understand a phrase, or the time is not from 1970 to 2106.
    pub fn resolve(&self) -> Result<u32> {
        match self {
            Self::Seconds(seconds) => Ok(*seconds),
            Self::Now => {
                let no_clock = || BackhandError::Unsupported("there is no clock here".into());
                storable(crate::host::seconds_now().ok_or_else(no_clock)?.cast_signed(), "now")
            }
            Self::Phrase { text } => storable(ask_date_command(text)?, text),
        }
    }
}

/// Resolves times, and runs `date` only once for each phrase.
#[derive(Default)]
pub(crate) struct TimeResolver(std::collections::HashMap<String, u32>);

impl TimeResolver {
    pub fn resolve(&mut self, time: &Time) -> Result<u32> {
        let Time::Phrase { text } = time else { return time.resolve() };
        match self.0.get(text) {
            Some(seconds) => Ok(*seconds),
            None => time.resolve().inspect(|seconds| _ = self.0.insert(text.clone(), *seconds)),
        }
    }
}

impl FromStr for Time {
    type Err = BackhandError;

    fn from_str(text: &str) -> Result<Self> {
        let trimmed = text.trim();
        let number = trimmed.strip_prefix('@').unwrap_or(trimmed);
        let digits = number.strip_prefix('-').unwrap_or(number);
        if trimmed.is_empty() {
            Err(BackhandError::invalid("the time is empty"))
        } else if !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit()) {
            storable(number.parse().unwrap_or(i64::MAX), text).map(Self::Seconds)
        } else if trimmed == "now" {
            Ok(Self::Now)
        } else if let Ok(timestamp) = trimmed.parse::<Timestamp>() {
            storable(timestamp.as_second(), text).map(Self::Seconds)
        } else if is_more_than_a_zone(trimmed) {
            Ok(Self::Phrase { text: trimmed.to_owned() })
        } else {
            Err(not_a_time(text))
        }
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Seconds(seconds) => seconds.fmt(f),
            Self::Now => f.pad("now"),
            Self::Phrase { text } => f.pad(text),
        }
    }
}

/// SquashFS stores a time as unsigned 32-bit seconds.
fn storable(seconds: i64, text: &str) -> Result<u32> {
    u32::try_from(seconds).map_err(|_| {
        BackhandError::invalid(format!(
            "'{text}' is outside the times that SquashFS holds (1970 to 2106)"
        ))
    })
}

/// The value of `SOURCE_DATE_EPOCH`, by which reproducible builds fix the present, unless it is unset
/// or empty. Nothing in the library reads it unasked.
///
/// # Errors
///
/// If it is not a number of seconds from 1970 to 2106.
pub fn source_date_epoch() -> Result<Option<u32>> {
    const NAME: &str = "SOURCE_DATE_EPOCH";
    let value = std::env::var_os(NAME).filter(|value| !value.is_empty());
    let parse = |text: &str| match text.trim().parse::<i128>() {
        Ok(_) => text.parse::<Time>()?.resolve(),
        Err(_) => Err(BackhandError::invalid(format!("'{text}' is not a number of seconds"))),
    };
    value.map(|value| parse(&value.to_string_lossy())).transpose().located(NAME)
}

/// `date` reads any single letter and many short words (`cat`, `west`) as time zones, and a text with
/// nothing else in it as the start of today. Those are far more likely a name in the wrong place.
fn is_more_than_a_zone(text: &str) -> bool {
    const RELATIVE: [&str; 12] = [
        "now",
        "day",
        "tomorrow",
        "year",
        "month",
        "fortnight",
        "week",
        "hour",
        "min",
        "sec",
        "last ",
        "next ",
    ];
    let lower = text.to_ascii_lowercase();
    let has_digit = lower.contains(|it: char| it.is_ascii_digit());
    // A lone letter is a military zone, unless it is the T or Z of ISO 8601 or a part of `a.m.`.
    let has_lone_letter = lower
        .replace("a.m.", "")
        .replace("p.m.", "")
        .split(|it: char| !it.is_ascii_alphabetic())
        .any(|word| word.len() == 1 && !matches!(word, "t" | "z"));
    let is_relative = RELATIVE.iter().any(|word| lower.contains(word));
    !has_lone_letter && (has_digit || is_relative)
}

fn not_a_time(text: &str) -> BackhandError {
    BackhandError::invalid(format!(
        "'{text}' is not a time: give seconds since 1970, or as in 2024-01-31T12:00:00Z"
    ))
}

fn ask_date_command(text: &str) -> Result<i64> {
    let output = Command::new("date")
        .args([&format!("--date={text}"), "+%s"])
        .stdin(Stdio::null())
        .output()
        .map_err(|error| {
            BackhandError::from(error)
                .located(format_args!("cannot run 'date' to interpret '{text}'"))
        })?;
    String::from_utf8_lossy(&output.stdout).trim().parse().map_err(|_| not_a_time(text))
}

#[cfg(test)]
fn parse_time(text: &str) -> Result<u32> {
    text.parse::<Time>()?.resolve()
}

#[test]
fn times_are_read_or_refused() {
    for text in ["86400", "@86400", "1970-01-02T01:00:00+01:00"] {
        assert_eq!(parse_time(text).unwrap(), 86400, "{text}");
    }
    assert!(parse_time("4294967296").unwrap_err().to_string().contains("2106"));
    assert!(parse_time("-1").unwrap_err().to_string().contains("1970"));
    for text in ["teatime", "a", "Z", "a1", "cat", "west", "UTC", "-", "(note)"] {
        assert!(parse_time(text).unwrap_err().to_string().contains("not a time"), "{text}");
    }
}

#[cfg(unix)]
#[test]
fn the_date_command_reads_phrases() {
    assert_eq!(parse_time("Fri Jan 2 00:00:00 GMT 1970").unwrap(), 86400);
    for text in [
        "yesterday",
        "last week",
        "next fri",
        "2 days ago",
        "2024-01-31 1 p.m.",
        "2024-01-31T12:00Z",
    ] {
        assert!(parse_time(text).is_ok(), "{text}");
    }
}
