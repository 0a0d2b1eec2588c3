//! Scripts: operations, one on each line.

use std::fmt;
use std::str::FromStr;

use super::operation::Operation;
use crate::error::{BackhandError, Result};
use crate::text::words::{Quoting, Words};
use crate::text::{Locate, TextFile};

/// Operations in order, for [`Editor::run`](crate::Editor::run).
///
/// As text, a script has one operation on each line. Words are split, quoted and commented out as in
/// a shell, but nothing is expanded. Within double quotes, `\xNN` is any byte.
#[derive(Clone, Debug, Default)]
pub struct Script {
    steps: Vec<ScriptStep>,
}

/// An operation of a [`Script`], and where it comes from.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ScriptStep {
    /// What to do.
    pub operation: Operation,
    /// What its errors start with, such as `changes.txt, line 3`.
    pub place: String,
}

impl Script {
    /// Reads a script without touching anything outside it.
    ///
    /// # Errors
    ///
    /// At the first line that is no operation, which the error names.
    pub fn parse(file: &TextFile) -> Result<Self> {
        let mut script = Self::default();
        for line in file.lines() {
            let words = Words::split(line.text, Quoting::SCRIPT);
            let operation = words.and_then(|words| Operation::from_words(&words));
            script.push(operation.located(line.place())?, line.place());
        }
        Ok(script)
    }

    /// Adds an operation, whose errors will start with `place`.
    pub fn push(&mut self, operation: Operation, place: impl Into<String>) {
        self.steps.push(ScriptStep { operation, place: place.into() });
    }

    /// Adds the steps of another script.
    pub fn append(&mut self, more: Self) {
        self.steps.extend(more.steps);
    }

    /// The steps, in order.
    pub fn steps(&self) -> &[ScriptStep] {
        &self.steps
    }
}

/// As [`Script::parse`], for a file that errors call `script`.
impl FromStr for Script {
    type Err = BackhandError;

    fn from_str(text: &str) -> Result<Self> {
        Self::parse(&TextFile::new("script", text)?)
    }
}

impl fmt::Display for Script {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.steps.iter().try_for_each(|step| writeln!(f, "{}", step.operation))
    }
}

#[test]
fn a_refusal_names_the_line_and_the_cause() {
    for (line, cause) in [
        ("rm 'a", "not closed"),
        ("rm a b", "quote a name"),
        ("rm ''", "is empty"),
        ("rm a \\", "backslash"),
        ("rm \u{201c}a\u{201d}", "typographic"),
        ("delete a", "not an operation"),
        ("chmod 888 a", "octal"),
        ("chown -1 a", "not an owner"),
        ("optional", "expected an operation"),
        ("sub a ( b", "unclosed group"),
        ("sub a b $HOME", "no group 'HOME'"),
        ("expect a 12", "64 hex digits"),
        ("comp zstd:bcj=x86", "not an option of zstd"),
        ("mknod a c 1", "MAJOR MINOR"),
        ("mknod a c 4096 0", "4095"),
        ("set-xattr system.a b c", "cannot hold"),
        ("block-size 3000", "power of two"),
    ] {
        let script = format!("# first\r\n--mkdir a\r\n{line}\r\n");
        let message = script.parse::<Script>().unwrap_err().to_string();
        assert!(message.starts_with("script, line 3: ") && message.contains(cause), "{message}");
    }
}
