//! Opening a file from the outside in, in search of filesystems.
//!
//! Each byte is looked at once, as part of the innermost payload that holds it.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};

use super::location::{EnteredLayer, Location, LocationStep, Slot};
use super::lookahead::Lookahead;
use super::{Offer, Wrapper, wrappers};
use crate::error::{BackhandError, Damage, Result};
use crate::limits::Limits;
use crate::source::Region;

/// What lies deeper is taken for unknown bytes.
const MAX_LAYERS: usize = 16;
/// Each magic among unknown bytes costs reads, so a flood of them is ignored after this many.
const MAX_STRAY_MAGICS: u32 = 1 << 16;
/// How many layers before a filesystem are remembered as no unknown bytes.
const MAX_PASSED: usize = 64;
/// How far before a filesystem whose offset is known a wrapper is searched for. Disks are too large.
const MAX_WRAPPER_DISTANCE: u64 = 64 << 20;

/// The wrappers of the caller, which are asked before ours, and the limits for all.
#[derive(Clone, Default)]
pub(crate) struct SearchOptions {
    pub wrappers: Vec<Arc<dyn Wrapper>>,
    pub limits: Limits,
}

/// A place where a filesystem's magic stands.
pub(crate) struct Candidate<'a> {
    /// From the magic to the end of the payload that holds it.
    pub region: Region<'a>,
    /// In the file or, unless `is_in_file`, in the innermost decoded payload.
    pub offset: u64,
    pub is_in_file: bool,
}

/// The search of one slot.
struct SlotSearch<'a> {
    step: LocationStep<'a>,
    lookahead: Lookahead,
    /// Where the search goes on. `None` until the start has been offered to every wrapper.
    position: Option<u64>,
    /// Payloads that have been searched by themselves, the last first.
    searched: Vec<Range<u64>>,
    /// The end of the latest layer. Between its payloads, only a filesystem is looked for.
    layer_end: u64,
}

/// Finds the magics of filesystems in a file and in all that its wrappers hold, depth first.
pub(crate) struct Search<'a> {
    open_slots: Vec<SlotSearch<'a>>,
    wrappers: Vec<Arc<dyn Wrapper>>,
    limits: Limits,
    filesystem_magics: Vec<[u8; 4]>,
    all_magics: AhoCorasick,
    stray_magics: u32,
    /// Nothing in the file before this offset is wanted.
    reached: u64,
    /// Why the first layer that is damaged could not be opened.
    pub fault: Option<BackhandError>,
}

impl<'a> Search<'a> {
    /// Searches `file` from `start` on.
    pub fn new(
        file: Region<'a>,
        options: &SearchOptions,
        filesystem_magics: Vec<[u8; 4]>,
        start: u64,
    ) -> Result<Self> {
        let wrappers: Vec<_> =
            options.wrappers.iter().cloned().chain(wrappers::built_in()).collect();
        let of_wrappers = wrappers.iter().filter_map(|it| it.magic()).filter(|it| !it.is_empty());
        // The vectorised prefilter does the work, so the automaton is the one that is built fastest.
        let all_magics = AhoCorasick::builder()
            .kind(Some(AhoCorasickKind::NoncontiguousNFA))
            .match_kind(MatchKind::LeftmostFirst)
            .build(filesystem_magics.iter().map(|magic| &magic[..]).chain(of_wrappers))
            .map_err(|error| BackhandError::invalid(format!("the wrappers' magics: {error}")))?;
        Ok(Self {
            open_slots: vec![SlotSearch::new(Slot::of_file(file))],
            limits: options.limits,
            stray_magics: 0,
            reached: start,
            fault: None,
            wrappers,
            filesystem_magics,
            all_magics,
        })
    }

    /// The next candidate, and its first bytes.
    pub fn next(&mut self) -> Result<Option<(Candidate<'a>, &[u8])>> {
        while let Some(current) = self.open_slots.last_mut() {
            if let Some(entered) = &current.step.entered {
                match entered.layer.payloads.get(entered.payload_index) {
                    Some(payload) => {
                        let slot = current.step.slot_of(&entered.layer, payload);
                        self.open_slots.push(SlotSearch::new(slot));
                    }
                    None => current.leave_layer(),
                }
            } else if !self.advance(u64::MAX)? {
                self.open_slots.pop();
                let outer = self.open_slots.last_mut().and_then(|it| it.step.entered.as_mut());
                outer.into_iter().for_each(|entered| entered.payload_index += 1);
            } else if self.is_at_filesystem()? {
                break;
            }
        }
        let Some(SlotSearch { step, lookahead, .. }) = self.open_slots.last_mut() else {
            return Ok(None);
        };
        let Slot { region, offset, is_in_file, .. } = &step.slot;
        let head = lookahead.at(region, step.start)?;
        let region = region.slice(step.start..);
        Ok(Some((Candidate { region, offset: offset + step.start, is_in_file: *is_in_file }, head)))
    }

    /// The way to the latest candidate.
    pub fn location(&self) -> Location<'a> {
        Location(self.open_slots.iter().map(|current| current.step.clone()).collect())
    }

    /// Passes over `len` bytes from the latest candidate on, so that its files are not searched.
    pub fn skip(&mut self, len: u64) {
        let Some(SlotSearch { step, position, .. }) = self.open_slots.last_mut() else { return };
        let end = step.start.saturating_add(len);
        *position = Some(end);
        if step.slot.is_in_file {
            self.reached = step.slot.offset.saturating_add(end);
        }
    }

    /// The way to a filesystem that is known to lie at `place` in `file`. Only the payloads that hold
    /// all of it are entered.
    pub fn locate(
        file: Region<'a>,
        options: &SearchOptions,
        place: Range<u64>,
    ) -> Result<Location<'a>> {
        let nearby = place.start.saturating_sub(MAX_WRAPPER_DISTANCE);
        let mut search = Self::new(file, options, Vec::new(), nearby)?;
        let holds_it = |slot: &Slot<'_>| {
            slot.is_in_file
                && slot.offset <= place.start
                && place.end <= slot.offset + slot.region.len()
        };
        while let Some(current) = search.open_slots.last_mut() {
            let start = place.start - current.step.slot.offset;
            if let Some(EnteredLayer { layer, .. }) = current.step.entered.clone() {
                let slots = layer.payloads.iter().map(|it| current.step.slot_of(&layer, it));
                match (
                    slots.enumerate().find(|(_, slot)| holds_it(slot)),
                    &mut current.step.entered,
                ) {
                    (Some((index, slot)), Some(entered)) => {
                        entered.payload_index = index;
                        search.open_slots.push(SlotSearch::new(slot));
                    }
                    _ => current.leave_layer(),
                }
            } else if !search.advance(start)? {
                search
                    .open_slots
                    .last_mut()
                    .into_iter()
                    .for_each(|current| current.step.start = start);
                break;
            }
        }
        Ok(search.location())
    }

    /// Moves the innermost search to its start, or else to its next magic before `until`, and opens
    /// the layer that begins there, if one does. Returns false if there is no such place.
    fn advance(&mut self, until: u64) -> Result<bool> {
        let may_go_deeper = self.open_slots.len() <= MAX_LAYERS;
        let Some(current) = self.open_slots.last_mut() else { return Ok(false) };
        let Slot { is_in_file, offset, .. } = current.step.slot;
        let unwanted = if is_in_file { self.reached.saturating_sub(offset) } else { 0 };
        let is_expected = current.position.is_none();
        let start = match current.position {
            None => 0,
            Some(from) => match current.find(&self.all_magics, from.max(unwanted), until)? {
                Some(start) => start,
                None => return Ok(false),
            },
        };
        current.step.start = start;
        current.position = Some(start + 1);
        if !may_go_deeper
            || start < current.layer_end
            || !is_expected && self.stray_magics > MAX_STRAY_MAGICS
        {
            return Ok(true);
        }

        let slot = &current.step.slot;
        let head = current.lookahead.at(&slot.region, start)?;
        let offer =
            Offer { region: slot.region.slice(start..), head, is_expected, limits: self.limits };
        let has_magic = |it: &dyn Wrapper| it.magic().is_some_and(|magic| head.starts_with(magic));
        for wrapper in self.wrappers.iter().filter(|it| is_expected || has_magic(&***it)) {
            self.stray_magics += u32::from(!is_expected);
            let fault = match wrapper.open(&offer) {
                Ok(None) => continue,
                Ok(Some(mut layer)) if layer.len <= offer.region.len() => {
                    tracing::debug!(layer.id, layer.len, offset = offset + start, "opened a layer");
                    // An offset does not reach into what has to be decoded.
                    layer.payloads.retain(|payload| start >= unwanted || payload.range().is_some());
                    let wrapper = Arc::clone(wrapper);
                    current.step.entered =
                        Some(EnteredLayer { wrapper, layer: layer.into(), payload_index: 0 });
                    break;
                }
                Ok(Some(layer)) => {
                    let missing = layer.len - offer.region.len();
                    let range = start..start.saturating_add(layer.len);
                    let has_room = current.step.passed.len() < MAX_PASSED;
                    current.step.passed.extend(has_room.then_some(range));
                    let fault = format!("the {} is cut short by {missing} bytes", layer.name);
                    BackhandError::damaged(Damage::Truncated, fault)
                }
                Err(error) if error.is_read_failure() || error.ends_the_operation() => {
                    return Err(error);
                }
                Err(error) => error,
            };
            tracing::debug!(offset = offset + start, %fault, "passed over a layer");
            self.fault = self.fault.take().or(is_expected.then_some(fault));
        }
        Ok(true)
    }

    /// Whether the innermost search has stopped at a filesystem's magic that no layer has claimed.
    fn is_at_filesystem(&mut self) -> Result<bool> {
        let Some(SlotSearch { step, lookahead, .. }) = self.open_slots.last_mut() else {
            return Ok(false);
        };
        if step.entered.is_some()
            || step.slot.is_in_file && step.slot.offset + step.start < self.reached
        {
            return Ok(false);
        }
        let magic = lookahead.at(&step.slot.region, step.start)?.first_chunk();
        Ok(magic.is_some_and(|magic| self.filesystem_magics.contains(magic)))
    }
}

impl<'a> SlotSearch<'a> {
    fn new(slot: Slot<'a>) -> Self {
        let lookahead = Lookahead::default();
        Self {
            step: LocationStep::new(slot),
            lookahead,
            position: None,
            searched: Vec::new(),
            layer_end: 0,
        }
    }

    fn find(&mut self, magics: &AhoCorasick, mut from: u64, until: u64) -> Result<Option<u64>> {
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
    fn leave_layer(&mut self) {
        let Some(EnteredLayer { layer, .. }) = self.step.entered.take() else { return };
        let start = self.step.start;
        self.layer_end = start + layer.len;
        let in_slot = |range: Range<u64>| {
            start + range.start.min(layer.len)..start + range.end.min(layer.len)
        };
        // What shows through an encoded payload is not where its superblock says.
        let ranges = layer.payloads.iter().map(|it| in_slot(it.range().unwrap_or(0..layer.len)));
        self.searched = ranges.collect();
        self.searched.sort_unstable_by_key(|range| std::cmp::Reverse(range.start));
        if self.step.passed.len() < MAX_PASSED && layer.missing_proof.is_none() {
            self.step.passed.push(start..self.layer_end);
        }
    }
}

impl fmt::Debug for SearchOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SearchOptions").field("limits", &self.limits).finish_non_exhaustive()
    }
}
