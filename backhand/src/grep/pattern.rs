//! Regular expressions that match within one line.

use std::fmt::{self, Display};

use regex_automata::hybrid::dfa::DFA;
use regex_automata::nfa::thompson::{self, WhichCaptures};
use regex_automata::{Input, meta};
use regex_syntax::ParserBuilder;
use regex_syntax::hir::{
    self, Class, ClassBytes, ClassBytesRange, ClassUnicode, ClassUnicodeRange, Hir, HirKind, Look,
    Repetition,
};

use crate::error::{BackhandError, Result};
use crate::escape::{Notation, escape, spell};

/// How the text of a [`LinePattern`] is read.
#[derive(Debug, Clone, Copy, Default)]
pub struct LinePatternOptions {
    ignore_case: bool,
    fixed_strings: bool,
}

impl LinePatternOptions {
    /// Regular expressions, in which case matters.
    pub fn new() -> Self {
        Self::default()
    }

    /// Ignores the case of ASCII letters and, after `(?u)`, of all others.
    #[must_use]
    pub fn ignore_case(self, ignore_case: bool) -> Self {
        Self { ignore_case, ..self }
    }

    /// Lets every byte stand for itself.
    #[must_use]
    pub fn fixed_strings(self, fixed_strings: bool) -> Self {
        Self { fixed_strings, ..self }
    }

    fn parse(self, text: &[u8]) -> Result<Hir> {
        let is_plain = |it| !(self.fixed_strings && regex_syntax::is_meta_character(it));
        let mut parser = ParserBuilder::new();
        parser.unicode(false).utf8(false).case_insensitive(self.ignore_case);
        parser.build().parse(&spell(text, Notation::Hex, is_plain)).map_err(|error| {
            // The error's own text takes several lines.
            let why = match error {
                regex_syntax::Error::Parse(error) => error.kind().to_string(),
                regex_syntax::Error::Translate(error) => match error.kind() {
                    hir::ErrorKind::UnicodeNotAllowed => "begin it with (?u) for Unicode".into(),
                    other => other.to_string(),
                },
                other => other.to_string(),
            };
            BackhandError::invalid(format!("'{}' is not a valid pattern: {why}", escape(text)))
        })
    }
}

/// What a line must contain, in the syntax of the [`regex`](https://docs.rs/regex) crate.
///
/// Content is taken as bytes, as by `LC_ALL=C grep`: `.` and `\xff` are one byte each, and `\w`, `\s` and
/// `\b` know only ASCII. The flag `(?u)` turns to Unicode. `^` and `$` are the ends of a line, and
/// nothing matches the newline itself.
///
/// ```
/// use backhand::grep::{LinePattern, LinePatternOptions};
///
/// let keys = LinePattern::new("BEGIN [A-Z ]*PRIVATE KEY")?;
/// let options = LinePatternOptions::new().fixed_strings(true).ignore_case(true);
/// let hashes = LinePattern::any_of(["$1$", "$2a$"], options)?;
/// # Ok::<(), backhand::BackhandError>(())
/// ```
#[derive(Clone)]
pub struct LinePattern {
    regex: meta::Regex,
    /// The same pattern for a line that is not in memory as a whole: it takes a byte at a time.
    pub(super) automaton: DFA,
    pub(super) spells_nul: bool,
}

impl LinePattern {
    /// One regular expression.
    ///
    /// # Errors
    ///
    /// As for [`any_of`](Self::any_of).
    pub fn new(pattern: impl AsRef<[u8]>) -> Result<Self> {
        Self::any_of([pattern], LinePatternOptions::new())
    }

    /// Matches where any of `patterns` does. As in grep, each line of one is a pattern of its own.
    ///
    /// # Errors
    ///
    /// If one is not valid, or they are too large to compile.
    pub fn any_of(
        patterns: impl IntoIterator<Item = impl AsRef<[u8]>>,
        options: LinePatternOptions,
    ) -> Result<Self> {
        let mut choices = Vec::new();
        for pattern in patterns {
            for text in pattern.as_ref().split(|byte| *byte == b'\n') {
                choices.push(options.parse(text)?);
            }
        }
        Self::compile(Hir::alternation(choices))
    }

    fn compile(parsed: Hir) -> Result<Self> {
        let mut spells_nul = false;
        let hir = within_a_line(parsed, &mut spells_nul);
        let config = meta::Config::new().utf8_empty(false);
        let regex = meta::Builder::new().configure(config).build_from_hir(&hir);
        let regex = regex.map_err(|error| match error.size_limit() {
            Some(limit) => uncompilable(format_args!("it needs more than {limit} bytes")),
            None => uncompilable(error),
        })?;
        let config = thompson::Config::new().utf8(false).which_captures(WhichCaptures::None);
        let nfa = thompson::Compiler::new().configure(config).build_from_hir(&hir);
        let config = DFA::config().unicode_word_boundary(true).skip_cache_capacity_check(true);
        let automaton = DFA::builder().configure(config).build_from_nfa(nfa.map_err(uncompilable)?);
        Ok(Self { regex, automaton: automaton.map_err(uncompilable)?, spells_nul })
    }

    /// A position within the first matching line of `lines`, from the line that begins at `start` on.
    /// The last line has no newline, and a line's end counts as within it.
    pub(super) fn find(&self, lines: &[u8], start: usize) -> Option<usize> {
        let input = Input::new(lines).range(start..).earliest(true);
        self.regex.search_half(&input).map(|found| found.offset())
    }

    pub(super) fn matches(&self, line: &[u8]) -> bool {
        self.regex.is_match(line)
    }

    /// Whether the automaton can take any byte. Unicode's `\b` needs to see whole characters.
    pub(super) fn streams_any_byte(&self) -> bool {
        !self.automaton.get_nfa().look_set_any().contains_word_unicode()
    }
}

impl fmt::Debug for LinePattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LinePattern").finish_non_exhaustive()
    }
}

fn uncompilable(why: impl Display) -> BackhandError {
    BackhandError::invalid(format!("the pattern cannot be compiled: {why}"))
}

/// Rewrites a pattern so that it finds in a run of lines just what it would find in each alone. A whole
/// block can then be searched in one call. The parser has bounded the depth of the recursion.
fn within_a_line(hir: Hir, spells_nul: &mut bool) -> Hir {
    let mut rewrite = |sub| within_a_line(sub, spells_nul);
    match hir.into_kind() {
        HirKind::Empty => Hir::empty(),
        HirKind::Literal(literal) if literal.0.contains(&b'\n') => Hir::fail(),
        HirKind::Literal(literal) => {
            *spells_nul |= literal.0.contains(&0);
            Hir::literal(literal.0)
        }
        HirKind::Class(Class::Bytes(mut class)) => {
            class.difference(&ClassBytes::new([ClassBytesRange::new(b'\n', b'\n')]));
            Hir::class(Class::Bytes(class))
        }
        HirKind::Class(Class::Unicode(mut class)) => {
            class.difference(&ClassUnicode::new([ClassUnicodeRange::new('\n', '\n')]));
            Hir::class(Class::Unicode(class))
        }
        HirKind::Look(Look::Start) => Hir::look(Look::StartLF),
        HirKind::Look(Look::End) => Hir::look(Look::EndLF),
        // By itself this one does not match between CR and LF, which is the end of a line too.
        HirKind::Look(Look::EndCRLF) => {
            Hir::alternation(vec![Hir::look(Look::EndCRLF), Hir::look(Look::EndLF)])
        }
        HirKind::Look(look) => Hir::look(look),
        HirKind::Repetition(Repetition { min, max, greedy, sub }) => {
            Hir::repetition(Repetition { min, max, greedy, sub: Box::new(rewrite(*sub)) })
        }
        HirKind::Capture(capture) => rewrite(*capture.sub),
        HirKind::Concat(subs) => Hir::concat(subs.into_iter().map(rewrite).collect()),
        HirKind::Alternation(subs) => Hir::alternation(subs.into_iter().map(rewrite).collect()),
    }
}
