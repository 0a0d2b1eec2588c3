//! Modes as `chmod` takes them.

use std::fmt;
use std::str::FromStr;

use super::numbers::parse_mode;
use crate::error::{BackhandError, Result};

const ALL_BITS: u16 = 0o7777;

/// A change to the twelve permission bits, parsed from octal or from `chmod`'s symbols. No umask
/// applies.
///
/// ```
/// let change: backhand::text::ModeChange = "u+w,go=rX".parse()?;
/// assert_eq!(change.apply(0o500, false), 0o755);
/// # Ok::<(), backhand::BackhandError>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ModeChange {
    text: String,
    steps: Vec<ModeStep>,
}

/// One operator with its letters, such as the `+w` of `u+w-x`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct ModeStep {
    /// The bits of the classes (user, group, others) that the step is about.
    who: u16,
    /// `+`, `-` or `=`.
    operator: u8,
    bits: u16,
    /// `X`: execute, for directories and for what is executable already.
    search: bool,
    /// For `g=u` and the like: the shift that brings the copied class to the lowest three bits.
    copy_from: Option<u16>,
}

impl FromStr for ModeChange {
    type Err = BackhandError;

    fn from_str(text: &str) -> Result<Self> {
        if text.starts_with(|first: char| first.is_ascii_digit()) {
            return parse_mode(text).map(Self::from);
        }
        let mut steps = Vec::new();
        text.split(',')
            .try_for_each(|clause| parse_clause(clause.as_bytes(), &mut steps))
            .map(|()| Self { text: text.to_owned(), steps })
            .ok_or_else(|| {
                BackhandError::invalid(format!(
                    "'{text}' is not a mode: write it as 755 or u=rwx,go=rx"
                ))
            })
    }
}

/// Sets exactly the twelve low bits.
impl From<u16> for ModeChange {
    fn from(mode: u16) -> Self {
        let bits = mode & ALL_BITS;
        let step = ModeStep { bits, ..ModeStep::new(ALL_BITS, b'=') };
        Self { text: format!("{bits:o}"), steps: vec![step] }
    }
}

impl fmt::Display for ModeChange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.text)
    }
}

fn parse_clause(clause: &[u8], steps: &mut Vec<ModeStep>) -> Option<()> {
    let is_operator = |letter: &u8| b"+-=".contains(letter);
    let (classes, actions) = clause.split_at(clause.iter().position(is_operator)?);
    let mut who = if classes.is_empty() { ALL_BITS } else { 0 };
    for class in classes {
        who |= match class {
            b'u' => 0o4700,
            b'g' => 0o2070,
            b'o' => 0o1007,
            b'a' => ALL_BITS,
            _ => return None,
        };
    }
    for action in actions.chunk_by(|_, next| !is_operator(next)) {
        let mut step = ModeStep::new(who, action[0]);
        for letter in &action[1..] {
            match letter {
                b'r' => step.bits |= 0o444,
                b'w' => step.bits |= 0o222,
                b'x' => step.bits |= 0o111,
                b's' => step.bits |= 0o6000,
                b't' => step.bits |= 0o1000,
                b'X' => step.search = true,
                b'u' if action.len() == 2 => step.copy_from = Some(6),
                b'g' if action.len() == 2 => step.copy_from = Some(3),
                b'o' if action.len() == 2 => step.copy_from = Some(0),
                _ => return None,
            }
        }
        steps.push(step);
    }
    Some(())
}

impl ModeStep {
    fn new(who: u16, operator: u8) -> Self {
        Self { who, operator, bits: 0, search: false, copy_from: None }
    }
}

impl ModeChange {
    /// The changed `mode`. `X` depends on whether it is that of a directory.
    pub fn apply(&self, mode: u16, is_dir: bool) -> u16 {
        self.steps.iter().fold(mode, |mode, step| {
            let copied = step.copy_from.map_or(0, |shift| (mode >> shift & 7) * 0o111);
            let search = if step.search && (is_dir || mode & 0o111 != 0) { 0o111 } else { 0 };
            let bits = (step.bits | copied | search) & step.who;
            match step.operator {
                b'+' => mode | bits,
                b'-' => mode & !bits,
                _ => mode & !step.who | bits,
            }
        })
    }
}

#[test]
fn modes_change_as_chmod_changes_them() {
    for (text, before, is_dir, after) in [
        ("0750", 0o4644, false, 0o750),
        ("go-r", 0o644, false, 0o600),
        ("u=rwX,go=rX", 0o600, false, 0o644),
        ("u=rwx,go=rX", 0o600, false, 0o755),
        ("=rw,+X", 0o755, true, 0o777),
        ("g=u-w", 0o700, false, 0o750),
        ("u+s,o+t,g=", 0o2777, true, 0o5707),
    ] {
        assert_eq!(text.parse::<ModeChange>().unwrap().apply(before, is_dir), after, "{text}");
    }
    for text in ["", "u", "u+r,", "u+q", "g=uo", "x+r", "758", "17777"] {
        assert!(text.parse::<ModeChange>().is_err(), "{text}");
    }
}
