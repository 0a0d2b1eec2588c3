//! The search within one slot.

use std::ops::Range;

use aho_corasick::AhoCorasick;

use super::location::{EnteredLayer, LocationStep, Obstacle, Slot};
use super::lookahead::Lookahead;
use super::{Container, Layer};
use crate::error::{BackhandError, Damage, Result};

/// At most this many skipped layers, such as a kernel's uImage, are recorded, so that they are not
/// reported as unknown bytes.
const MAX_PASSED: usize = 64;

/// The search of one slot.
pub(super) struct SlotSearch<'a> {
    pub step: LocationStep<'a>,
    pub lookahead: Lookahead,
    /// Where the search goes on. `None` until the start has been offered to every wrapper.
    pub position: Option<u64>,
    /// Payloads that have been searched by themselves, the last first.
    searched: Vec<Range<u64>>,
    /// The end of the latest layer. Between its payloads, only a filesystem is looked for.
    pub layer_end: u64,
}

impl<'a> SlotSearch<'a> {
    pub fn new(slot: Slot<'a>) -> Self {
        let lookahead = Lookahead::default();
        Self {
            step: LocationStep::new(slot),
            lookahead,
            position: None,
            searched: Vec::new(),
            layer_end: 0,
        }
    }

    pub fn find(&mut self, magics: &AhoCorasick, mut from: u64, until: u64) -> Result<Option<u64>> {
        loop {
            let gap_end = self.searched.last().map_or(until, |next| next.start.min(until));
            let found = self.lookahead.find(&self.step.slot.region, magics, from, gap_end)?;
            match self.searched.pop_if(|_| found.is_none()) {
                Some(payload) => from = from.max(payload.end),
                None => return Ok(found),
            }
        }
    }

    /// Goes on behind the open layer's start. A filesystem may lie where its table has no payload.
    /// `is_overrun` says that one is known to begin in a payload and to end beyond it.
    pub fn leave_layer(&mut self, is_overrun: bool) {
        let Some(EnteredLayer { layer, .. }) = self.step.entered.take() else { return };
        let start = self.step.start;
        self.layer_end = start + layer.len;
        let in_slot = |range: Range<u64>| {
            start + range.start.min(layer.len)..start + range.end.min(layer.len)
        };
        // An encoded payload can hold the magic verbatim, but no readable filesystem, so the whole layer
        // is skipped.
        let ranges = layer.payloads.iter().map(|it| in_slot(it.range().unwrap_or(0..layer.len)));
        self.searched = ranges.collect();
        self.searched.sort_unstable_by_key(|range| std::cmp::Reverse(range.start));
        if self.step.passed.len() < MAX_PASSED && layer.missing_proof.is_none() {
            self.step.passed.push(start..self.layer_end);
        }
        let name = layer.name;
        let error = if is_overrun {
            BackhandError::damaged(
                Damage::Wrapper,
                format!("the filesystem overruns its part of the {name}"),
            )
        } else {
            BackhandError::Unsupported(format!(
                "the filesystem lies in a part of the {name} that cannot be rewritten, such as a sparse member"
            ))
        };
        self.add_obstacle(&layer, error, false);
    }

    /// Notes a layer that reaches `missing` bytes beyond the slot, and returns that as an error.
    pub fn pass_cut_layer(&mut self, layer: &Layer<'_>, missing: u64) -> BackhandError {
        let start = self.step.start;
        if self.step.passed.len() < MAX_PASSED {
            self.step.passed.push(start..start.saturating_add(layer.len));
        }
        let fault = format!("the {} is cut short by {missing} bytes", layer.name);
        let error = BackhandError::damaged(Damage::Truncated, fault);
        self.add_obstacle(layer, error.duplicate(), true);
        error
    }

    /// Notes a layer that could not be opened. How far it reaches is unknown.
    pub fn pass_damaged_layer(&mut self, error: &BackhandError) {
        self.push_obstacle(u64::MAX, error.duplicate(), true);
    }

    /// Release 0.1 took the containers that it knew for unknown bytes when they did not add up, and
    /// edited them with a warning. That stays.
    fn add_obstacle(&mut self, layer: &Layer<'_>, error: BackhandError, is_fault: bool) {
        if Container::of_id(layer.id) == Container::Other && layer.missing_proof.is_none() {
            self.push_obstacle(layer.len, error, is_fault);
        }
    }

    fn push_obstacle(&mut self, len: u64, error: BackhandError, is_fault: bool) {
        let range = self.step.start..self.step.start.saturating_add(len);
        // Layers that end before this one cannot hold what is found from here on.
        self.step.obstacles.retain(|it| it.range.end > range.start);
        if self.step.obstacles.len() < MAX_PASSED {
            self.step.obstacles.push(Obstacle { range, error: error.into(), is_fault });
        }
    }
}
