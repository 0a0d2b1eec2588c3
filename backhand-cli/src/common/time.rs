//! Times as people type them.

use std::process::{Command, Stdio};

use jiff::Timestamp;

/// Seconds since 1970 from a number, `@number`, `now`, an RFC 3339 time, or anything else that
/// the `date` command understands, such as `last week`.
pub fn parse_time(text: &str) -> Result<u32, String> {
    let trimmed = text.trim();
    let number = trimmed.strip_prefix('@').unwrap_or(trimmed);
    let digits = number.strip_prefix('-').unwrap_or(number);
    let seconds = if trimmed.is_empty() {
        return Err("the time is empty".into());
    } else if !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit()) {
        number.parse().unwrap_or(i64::MAX)
    } else if trimmed == "now" {
        Timestamp::now().as_second()
    } else if let Ok(timestamp) = trimmed.parse::<Timestamp>() {
        timestamp.as_second()
    } else if is_more_than_a_zone(trimmed) {
        ask_date_command(trimmed)?
    } else {
        return Err(not_a_time(text));
    };
    u32::try_from(seconds)
        .map_err(|_| format!("'{text}' is outside the times that SquashFS holds (1970 to 2106)"))
}

/// The value of `SOURCE_DATE_EPOCH`, unless it is unset or empty.
pub fn source_date_epoch() -> Result<Option<u32>, String> {
    let value = std::env::var_os("SOURCE_DATE_EPOCH").filter(|value| !value.is_empty());
    let parse = |text: &str| match text.trim().parse::<i128>() {
        Ok(_) => parse_time(text),
        Err(_) => Err(format!("'{text}' is not a number of seconds")),
    };
    let time = value.map(|value| parse(&value.to_string_lossy())).transpose();
    time.map_err(|fault| format!("SOURCE_DATE_EPOCH: {fault}"))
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
    // The T and Z of ISO 8601 follow digits, and `a.m.` is spelt so too.
    let has_lone_letter = lower
        .replace("a.m.", "")
        .replace("p.m.", "")
        .split(|it: char| !it.is_ascii_alphabetic())
        .any(|word| word.len() == 1 && !matches!(word, "t" | "z"));
    let is_relative = RELATIVE.iter().any(|word| lower.contains(word));
    !has_lone_letter && (has_digit || is_relative)
}

fn not_a_time(text: &str) -> String {
    format!("'{text}' is not a time: give seconds since 1970, or as in 2024-01-31T12:00:00Z")
}

fn ask_date_command(text: &str) -> Result<i64, String> {
    let output = Command::new("date")
        .args([&format!("--date={text}"), "+%s"])
        .stdin(Stdio::null())
        .output()
        .map_err(|error| format!("cannot run 'date' to interpret '{text}': {error}"))?;
    String::from_utf8_lossy(&output.stdout).trim().parse().map_err(|_| not_a_time(text))
}

#[test]
fn times_are_read_or_refused() {
    for text in ["86400", "@86400", "1970-01-02T01:00:00+01:00", "Fri Jan 2 00:00:00 GMT 1970"] {
        assert_eq!(parse_time(text), Ok(86400), "{text}");
    }
    assert!(parse_time("4294967296").unwrap_err().contains("2106"));
    assert!(parse_time("-1").unwrap_err().contains("1970"));
    for text in ["teatime", "a", "Z", "a1", "cat", "west", "UTC", "-", "(note)"] {
        assert!(parse_time(text).unwrap_err().contains("not a time"), "{text}");
    }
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
