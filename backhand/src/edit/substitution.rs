//! A regular expression, and what takes the place of its matches.

use regex::bytes::{Regex, RegexBuilder};

use crate::error::{BackhandError, Result};
use crate::escape::escape;
use crate::text::without_ending;

/// Replaces every match in every line, as `sed 's/…/…/g'` does, in the syntax of the `regex` crate.
/// The pattern never sees a line's LF or CRLF.
///
/// ```
/// use backhand::edit::Substitution;
///
/// let port = Substitution::new(r"(Port) \d+$", "${1} 2222")?;
/// assert_eq!(port.apply(b"Port 22\r\n#\r\n").unwrap(), b"Port 2222\r\n#\r\n");
/// assert!(Substitution::new("(a)", "$1b").is_err());
/// # Ok::<(), backhand::BackhandError>(())
/// ```
#[derive(Clone, Debug)]
pub struct Substitution {
    regex: Regex,
    /// For lines that are not UTF-8, in which `.` must still match any byte.
    bytewise: Option<Regex>,
    replacement: Vec<u8>,
}

impl Substitution {
    /// In `replacement`, `${1}` or `${name}` is what a group matched, and `$$` a dollar sign.
    ///
    /// # Errors
    ///
    /// If the pattern is invalid, or lacks a group that the replacement names.
    pub fn new(pattern: &str, replacement: impl Into<Vec<u8>>) -> Result<Self> {
        let regex = Regex::new(pattern).map_err(|error| {
            // The crate draws the pattern and a pointer above its last line.
            let message = error.to_string();
            let cause = message.lines().last().unwrap_or_default().trim_start_matches("error: ");
            BackhandError::invalid(format!("'{pattern}' is not a regular expression: {cause}"))
        })?;
        let replacement = replacement.into();
        check_groups(&regex, &replacement)?;
        Ok(Self {
            bytewise: RegexBuilder::new(pattern).unicode(false).build().ok(),
            regex,
            replacement,
        })
    }

    /// Whether the replacement has what `sed` would take for one of the pattern's groups.
    pub(super) fn has_sed_group(&self) -> bool {
        let is_group =
            |digit: u8| (1..self.regex.captures_len()).contains(&usize::from(digit - b'0'));
        self.replacement
            .windows(2)
            .any(|it| matches!(it, [b'\\', digit @ b'1'..=b'9'] if is_group(*digit)))
    }

    pub(super) fn words(&self) -> [&[u8]; 2] {
        [self.regex.as_str().as_bytes(), &self.replacement]
    }

    /// `content` with the matches replaced, unless there is none.
    pub fn apply(&self, content: &[u8]) -> Option<Vec<u8>> {
        let mut result = Vec::with_capacity(content.len());
        let mut has_matched = false;
        for line in content.split_inclusive(|byte| *byte == b'\n') {
            let text = without_ending(line);
            let bytewise = self.bytewise.as_ref().filter(|_| str::from_utf8(text).is_err());
            let regex = bytewise.unwrap_or(&self.regex);
            has_matched = has_matched || regex.is_match(text);
            result.extend_from_slice(&regex.replace_all(text, &self.replacement));
            result.extend_from_slice(&line[text.len()..]);
        }
        has_matched.then_some(result)
    }
}

/// The crate replaces an unknown group by nothing, which would eat `$HOME` or half a password hash.
fn check_groups(regex: &Regex, mut replacement: &[u8]) -> Result<()> {
    while let Some(dollar) = memchr::memchr(b'$', replacement) {
        replacement = &replacement[dollar + 1..];
        let is_in_name = |byte: &&u8| byte.is_ascii_alphanumeric() || **byte == b'_';
        let name = match replacement {
            [b'$', rest @ ..] => {
                replacement = rest;
                continue;
            }
            [b'{', rest @ ..] => memchr::memchr(b'}', rest).map(|end| &rest[..end]),
            rest => Some(&rest[..rest.iter().take_while(is_in_name).count()])
                .filter(|it| !it.is_empty()),
        };
        let Some(name) = name.map(escape) else { continue };
        let exists = match name.parse::<usize>() {
            Ok(number) => number < regex.captures_len(),
            Err(_) => regex.capture_names().flatten().any(|it| it == name),
        };
        if !exists {
            return Err(BackhandError::invalid(format!(
                "the pattern has no group '{name}': write ${{1}} for the first group, and $$ for a dollar sign"
            )));
        }
    }
    Ok(())
}

impl PartialEq for Substitution {
    fn eq(&self, other: &Self) -> bool {
        self.words() == other.words()
    }
}

impl Eq for Substitution {}
