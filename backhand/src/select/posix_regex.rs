//! POSIX extended regular expressions on bytes, translated for the `regex` crate.

use std::fmt::Write;

use regex::bytes::{Regex, RegexBuilder};
use regex_syntax::ParserBuilder;
use regex_syntax::hir::{Hir, HirKind};

use super::clue_index::{Clue, clue_of_choice};
use super::wildcard::bracket;
use crate::error::{BackhandError, Result};
use crate::escape::escape;

/// An unanchored regular expression, as `regcomp` with `REG_EXTENDED` reads it in the C locale.
#[derive(Clone, Debug)]
pub struct PosixRegex(Regex);

impl PosixRegex {
    /// Compiles `pattern`.
    ///
    /// # Errors
    ///
    /// If it is malformed or has a back-reference.
    pub fn new(pattern: impl AsRef<[u8]>) -> Result<Self> {
        let pattern = pattern.as_ref();
        let invalid = |why: &str| {
            let pattern = escape(pattern);
            BackhandError::invalid(format!("'{pattern}' is not a regular expression: {why}"))
        };
        let translated = translate(pattern).map_err(invalid)?;
        let built =
            RegexBuilder::new(&translated).unicode(false).dot_matches_new_line(true).build();
        built.map(Self).map_err(|error| {
            // The other lines of the report quote the translation, which the user has never seen.
            let report = error.to_string();
            invalid(report.lines().last().unwrap_or_default().trim_start_matches("error: "))
        })
    }

    /// Whether it matches anywhere in `bytes`.
    pub fn is_match(&self, bytes: &[u8]) -> bool {
        self.0.is_match(bytes)
    }

    pub(super) fn translation(&self) -> &str {
        self.0.as_str()
    }

    pub(super) fn clues(&self) -> Vec<Clue> {
        let mut parser = ParserBuilder::new().unicode(false).utf8(false).build();
        parser.parse(self.translation()).map_or(Vec::new(), |parsed| clues(&parsed))
    }
}

/// The parser bounds the nesting, and so this recursion.
fn clues(expression: &Hir) -> Vec<Clue> {
    match expression.kind() {
        HirKind::Literal(literal) => vec![vec![literal.0.to_vec()]],
        HirKind::Capture(group) => clues(&group.sub),
        HirKind::Repetition(repeated) if repeated.min > 0 => clues(&repeated.sub),
        HirKind::Concat(parts) => parts.iter().flat_map(clues).collect(),
        HirKind::Alternation(branches) => {
            Vec::from_iter(clue_of_choice(branches.iter().map(clues)))
        }
        _ => Vec::new(),
    }
}

fn translate(mut pattern: &[u8]) -> Result<String, &'static str> {
    let mut out = String::new();
    let mut open_groups = 0;
    while let [first, tail @ ..] = pattern {
        pattern = tail;
        match (*first, tail) {
            (b'[', _) => {
                let (set, rest) = bracket(tail, false).ok_or("bad or unclosed [ ]")?;
                out.push('[');
                (0..=255).filter(|&b| set[usize::from(b)]).for_each(|b| push_literal(&mut out, b));
                out.push(']');
                pattern = rest;
            }
            (b'\\', []) => return Err("it ends in a backslash"),
            (b'\\', [b'1'..=b'9', ..]) => return Err("back-references are not supported"),
            (b'\\', [quoted, rest @ ..]) => {
                match quoted {
                    b'w' | b'W' | b's' | b'S' | b'b' | b'B' | b'<' | b'>' => {
                        out.extend(['\\', char::from(*quoted)]);
                    }
                    _ => push_literal(&mut out, *quoted),
                }
                pattern = rest;
            }
            (b'(', [b'?', ..]) => return Err("nothing to repeat before ?"),
            (b'(', _) => {
                open_groups += 1;
                out.push('(');
            }
            (b')', _) if open_groups > 0 => {
                open_groups -= 1;
                out.push(')');
            }
            (b'{', _) => {
                let end = tail.iter().position(|&byte| byte == b'}').ok_or("unclosed { }")?;
                let lower_bound = if tail.starts_with(b",") { "0" } else { "" };
                let _ = write!(out, "{{{lower_bound}{}}}", escape(&tail[..end]));
                pattern = &tail[end + 1..];
            }
            (b'.' | b'*' | b'+' | b'?' | b'|' | b'^' | b'$', _) => out.push(char::from(*first)),
            (byte, _) => push_literal(&mut out, byte),
        }
    }
    Ok(out)
}

fn push_literal(out: &mut String, byte: u8) {
    let _ = write!(out, "\\x{byte:02x}");
}

#[test]
fn posix_rules_apply_where_the_regex_crate_differs() {
    let matches = |pattern: &[u8], name: &[u8]| PosixRegex::new(pattern).unwrap().is_match(name);
    assert!(matches(br"^[\d]+$", br"d\") && !matches(br"^[\d]+$", b"1"));
    assert!(matches(b"^[[:upper:]&&]{,2}(x|y))$", b"A&y)"));
    assert!(matches(b"caf\xe9.$", b"un caf\xe9\xff"));
    for bad in ["(a", "[a", "*a", r"(a)\1", "(?i)a"] {
        let message = PosixRegex::new(bad).unwrap_err().to_string();
        assert!(message.contains("not a regular expression"), "{bad}");
    }
}
