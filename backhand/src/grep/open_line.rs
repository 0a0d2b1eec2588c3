//! The line that crosses from one piece of a file into the next, and may never end.

use regex_automata::hybrid::LazyStateID;
use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::util::start;

use super::event::MatchedLine;
use super::options::GrepReport;
use super::piece::LineRules;
use crate::cancel::Cancellation;
use crate::error::{BackhandError, Result};

const MAX_TEXT: usize = MatchedLine::MAX_TEXT;

/// A short line is collected and searched when it ends. A long one, or one with a hole in it, goes
/// through an automaton as it comes.
pub(super) struct OpenLine<'p> {
    rules: LineRules<'p>,
    /// Where it begins in its file.
    pub offset: u64,
    pub len: u64,
    /// Its first bytes. Complete, up to [`MAX_TEXT`], if lines are reported.
    pub text: Vec<u8>,
    stream: LineStream<'p>,
    is_streamed: bool,
}

impl<'p> OpenLine<'p> {
    pub fn new(rules: LineRules<'p>) -> Self {
        let automaton = &rules.pattern.automaton;
        let stream =
            LineStream { automaton, cache: automaton.create_cache(), state: Default::default() };
        Self { rules, offset: 0, len: 0, text: Vec::new(), stream, is_streamed: false }
    }

    pub fn begin(&mut self, offset: u64) {
        self.offset = offset;
        self.len = 0;
        self.text.clear();
        self.is_streamed = false;
    }

    pub fn push(&mut self, bytes: &[u8]) -> Result<()> {
        self.len += bytes.len() as u64;
        if self.is_streamed || self.len > MAX_TEXT as u64 {
            self.stream()?.push(bytes)?;
        }
        self.text.extend_from_slice(&bytes[..bytes.len().min(MAX_TEXT - self.text.len())]);
        Ok(())
    }

    pub fn push_zeros(&mut self, count: u64, cancellation: &Cancellation) -> Result<()> {
        self.len += count;
        if self.len > MAX_TEXT as u64 || self.rules.pattern.streams_any_byte() {
            self.stream()?.push_zeros(count, cancellation)?;
        }
        if !self.is_streamed || self.rules.report == GrepReport::Lines {
            self.text.resize(self.len.min(MAX_TEXT as u64) as usize, 0);
        }
        Ok(())
    }

    /// Whether it matches, however it goes on.
    pub fn has_matched(&self) -> bool {
        self.is_streamed && self.stream.state.is_match()
    }

    /// Whether it matches, now that it has ended.
    pub fn finish(&mut self) -> Result<bool> {
        if self.is_streamed {
            self.stream.finish()
        } else {
            Ok(self.rules.pattern.matches(&self.text))
        }
    }

    fn stream(&mut self) -> Result<&mut LineStream<'p>> {
        if !std::mem::replace(&mut self.is_streamed, true) {
            self.stream.begin()?;
            self.stream.push(&self.text)?;
        }
        Ok(&mut self.stream)
    }
}

/// The state of a lazy DFA within one line. It stays where it is once the outcome is certain.
struct LineStream<'p> {
    automaton: &'p DFA,
    cache: Cache,
    state: LazyStateID,
}

impl LineStream<'_> {
    fn begin(&mut self) -> Result<()> {
        let state = self.automaton.start_state(&mut self.cache, &start::Config::new());
        self.state = state.map_err(stuck)?;
        Ok(())
    }

    /// The DFA tags the states that match, that never will, and that it cannot go on from.
    fn is_settled(&self) -> bool {
        self.state.is_tagged()
    }

    fn push(&mut self, bytes: &[u8]) -> Result<()> {
        let mut state = self.state;
        for &byte in bytes {
            if state.is_tagged() {
                break;
            }
            state = self.automaton.next_state(&mut self.cache, state, byte).map_err(stuck)?;
        }
        self.state = state;
        Ok(())
    }

    /// On a run of one byte the states soon go round in a circle, whose rounds can be left out. It is
    /// found by Brent's method: mark a state, and move the mark after ever more steps.
    fn push_zeros(&mut self, mut count: u64, cancellation: &Cancellation) -> Result<()> {
        // A state's number means another state once the cache has been cleared.
        let place = |stream: &Self| (stream.state, stream.cache.clear_count());
        let mut mark = place(self);
        let mut steps = 0_u64;
        let mut patience = 1;
        while count > 0 && !self.is_settled() {
            cancellation.check()?;
            self.push(&[0])?;
            count -= 1;
            steps += 1;
            if place(self) == mark {
                count %= steps;
            } else if steps == patience {
                mark = place(self);
                patience *= 2;
                steps = 0;
            }
        }
        Ok(())
    }

    fn finish(&mut self) -> Result<bool> {
        if !self.is_settled() {
            let state = self.automaton.next_eoi_state(&mut self.cache, self.state);
            self.state = state.map_err(stuck)?;
        }
        if self.state.is_quit() {
            return Err(stuck(
                "it is not ASCII; write (?-u:\\b) for the pattern's word boundaries",
            ));
        }
        Ok(self.state.is_match())
    }
}

fn stuck(why: impl std::fmt::Display) -> BackhandError {
    BackhandError::Unsupported(format!("cannot search a line of more than 1 MiB: {why}"))
}
