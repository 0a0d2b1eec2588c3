//! Opening a file from the outside in, in search of filesystems.
//!
//! Each byte is looked at once, as part of the innermost payload that holds it.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};

use super::decoding::DecodedStore;
use super::location::{EnteredLayer, Location, LocationStep, Slot};
use super::slot_search::SlotSearch;
use super::wrapper::FilesystemSigns;
use super::{Offer, Wrapper, wrappers};
use crate::error::{BackhandError, Result};
use crate::limits::Limits;
use crate::source::Region;

/// A file that holds itself would otherwise have no end.
const MAX_LAYERS: usize = 16;
/// Each magic among unknown bytes costs reads, so a flood of them is ignored after this many.
const MAX_STRAY_MAGICS: u32 = 1 << 16;
/// Finding a layer damaged may take a pass over it, and each of its blocks may have the magic again.
const MAX_STRAY_FAULTS: u32 = 32;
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

/// Finds the magics of filesystems in a file and in all that its wrappers hold, depth first.
pub(crate) struct Search<'a> {
    open_slots: Vec<SlotSearch<'a>>,
    wrappers: Vec<Arc<dyn Wrapper>>,
    store: DecodedStore,
    filesystems: FilesystemSigns,
    all_magics: AhoCorasick,
    stray_magics: u32,
    /// How many layers that only their magic has led to were damaged or cut short.
    stray_faults: u32,
    /// Nothing in the file before this offset is wanted.
    reached: u64,
    /// Where in the file the latest filesystem lies. It may overrun its payload, into the next.
    claimed: Range<u64>,
    /// Whether every compressed stream is opened; see [`Offer::may_decode`].
    pub is_thorough: bool,
    /// Whether a thorough search would open more.
    pub has_deferred: AtomicBool,
    /// Why the first layer that is damaged could not be opened.
    pub fault: Option<BackhandError>,
}

impl<'a> Search<'a> {
    /// Searches `file` from `start` on.
    pub fn new(
        file: Region<'a>,
        options: &SearchOptions,
        filesystems: FilesystemSigns,
        start: u64,
    ) -> Result<Self> {
        let wrappers: Vec<_> =
            options.wrappers.iter().cloned().chain(wrappers::built_in()).collect();
        let of_wrappers = wrappers.iter().filter_map(|it| it.magic()).filter(|it| !it.is_empty());
        // The vectorised prefilter does the work, so the automaton is the one that is built fastest.
        let all_magics = AhoCorasick::builder()
            .kind(Some(AhoCorasickKind::NoncontiguousNFA))
            .match_kind(MatchKind::LeftmostFirst)
            .build(filesystems.magics.iter().map(|magic| &magic[..]).chain(of_wrappers))
            .map_err(|error| BackhandError::invalid(format!("the wrappers' magics: {error}")))?;
        Ok(Self {
            store: DecodedStore::new(options.limits.decoded(file.len())),
            open_slots: vec![SlotSearch::new(Slot::of_file(file))],
            claimed: 0..0,
            is_thorough: false,
            has_deferred: AtomicBool::new(false),
            stray_magics: 0,
            stray_faults: 0,
            reached: start,
            fault: None,
            wrappers,
            filesystems,
            all_magics,
        })
    }

    /// The next candidate, and its first bytes.
    pub fn next(&mut self) -> Result<Option<(Candidate<'a>, &[u8])>> {
        while let Some(current) = self.open_slots.last_mut() {
            if current.step.entered.is_some() {
                self.enter_payload()?;
            } else if !self.advance(u64::MAX)? {
                self.open_slots.pop();
                self.pass_payload();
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

    /// Begins the search of the open layer's current payload, or leaves the layer after its last.
    fn enter_payload(&mut self) -> Result<()> {
        let Some(current) = self.open_slots.last_mut() else { return Ok(()) };
        let LocationStep { slot, start, entered: Some(entered), .. } = &current.step else {
            return Ok(());
        };
        let Some(payload) = entered.layer.payloads.get(entered.payload_index) else {
            current.leave_layer(false);
            return Ok(());
        };
        // An offset does not reach into what has to be decoded.
        if payload.range().is_none() && slot.is_in_file && slot.offset + start < self.reached {
            self.pass_payload();
            return Ok(());
        }
        match current.step.slot_of(&entered.layer, payload, &self.store) {
            Ok(slot) => self.open_slots.push(SlotSearch::new(slot)),
            Err(error) => {
                self.fault.get_or_insert(unless_fatal(error)?);
                self.pass_payload();
            }
        }
        Ok(())
    }

    fn pass_payload(&mut self) {
        if let Some(entered) = self.open_slots.last_mut().and_then(|it| it.step.entered.as_mut()) {
            entered.payload_index += 1;
        }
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
            self.claimed = step.slot.offset + step.start..step.slot.offset.saturating_add(end);
        }
    }

    /// The way to a filesystem that is known to lie at `place` in `file`. Only the payloads that hold
    /// all of it are entered.
    pub fn locate(
        file: Region<'a>,
        options: &SearchOptions,
        filesystems: FilesystemSigns,
        place: Range<u64>,
    ) -> Result<Location<'a>> {
        let nearby = place.start.saturating_sub(MAX_WRAPPER_DISTANCE);
        let mut search = Self::new(file, options, filesystems, nearby)?;
        while let Some(current) = search.open_slots.last_mut() {
            let start = place.start - current.step.slot.offset;
            if let Some(EnteredLayer { layer, wrapper, .. }) = current.step.entered.clone() {
                let in_layer = start - current.step.start;
                let end = in_layer + (place.end - place.start);
                let holds_it =
                    |range: Range<u64>| range.start <= in_layer && end <= range.end.min(layer.len);
                let Some(payload_index) =
                    layer.payloads.iter().position(|it| it.range().is_some_and(holds_it))
                else {
                    let mut ranges = layer.payloads.iter().filter_map(|it| it.range());
                    current.leave_layer(ranges.any(|range| range.contains(&in_layer)));
                    continue;
                };
                let slot =
                    current.step.slot_of(&layer, &layer.payloads[payload_index], &search.store)?;
                current.step.entered = Some(EnteredLayer { wrapper, layer, payload_index });
                search.open_slots.push(SlotSearch::new(slot));
            } else if !search.advance(start)? {
                // No layer begins between here and the filesystem.
                if let Some(innermost) = search.open_slots.last_mut() {
                    innermost.step.start = start;
                }
                break;
            }
        }
        Ok(search.location())
    }

    /// Moves the innermost search to its start, or else to its next magic before `until`, and opens
    /// the layer that begins there, if one does. Returns false if there is no such place.
    fn advance(&mut self, until: u64) -> Result<bool> {
        let Some(current) = self.open_slots.last_mut() else { return Ok(false) };
        let Slot { is_in_file, offset, .. } = current.step.slot;
        let mut unwanted = if is_in_file { self.reached.saturating_sub(offset) } else { 0 };
        if is_in_file
            && self.claimed.contains(&offset.saturating_add(current.position.unwrap_or(0)))
        {
            unwanted = unwanted.max(self.claimed.end - offset);
        }
        let is_expected = current.position.is_none();
        let found = match current.position {
            None => 0,
            Some(from) => match current.find(&self.all_magics, from.max(unwanted), until)? {
                Some(found) => found,
                None => return Ok(false),
            },
        };
        current.step.start = found;
        current.position = Some(found + 1);
        let is_flooded =
            self.stray_magics > MAX_STRAY_MAGICS || self.stray_faults > MAX_STRAY_FAULTS;
        if found < current.layer_end || !is_expected && is_flooded {
            return Ok(true);
        }
        self.stray_magics += u32::from(!is_expected);

        // The start of a slot has been offered already.
        let earliest = current.layer_end.max(unwanted).max(1);
        let bytes = current.lookahead.at(&current.step.slot.region, found)?;
        let start_of = |wrapper: &dyn Wrapper| match wrapper.magic() {
            _ if is_expected => Some(0),
            Some(magic) if bytes.starts_with(magic) => {
                found.checked_sub(wrapper.magic_offset()).filter(|start| *start >= earliest)
            }
            _ => None,
        };
        let asked: Vec<_> = self
            .wrappers
            .iter()
            .filter_map(|it| Some((Arc::clone(it), start_of(&**it)?)))
            .collect();
        for (wrapper, start) in asked {
            if self.offer(wrapper, start, is_expected)? {
                break;
            }
        }
        Ok(true)
    }

    /// Offers the innermost slot from `start` on to `wrapper`, and tells whether that knew the format.
    fn offer(&mut self, wrapper: Arc<dyn Wrapper>, start: u64, is_expected: bool) -> Result<bool> {
        let may_go_deeper = self.open_slots.len() <= MAX_LAYERS;
        let Some(current) = self.open_slots.last_mut() else { return Ok(false) };
        let slot = &current.step.slot;
        let offset = slot.offset + start;
        let head = current.lookahead.at(&slot.region, start)?;
        let offer = Offer {
            region: slot.region.slice(start..),
            store: &self.store,
            is_worth_decoding: self.is_thorough || is_expected && !slot.is_unlikely,
            has_deferred: &self.has_deferred,
            filesystems: &self.filesystems,
            head,
            is_expected,
        };
        let Some(opened) = wrapper.open(&offer).transpose() else { return Ok(false) };
        current.step.start = start;
        let available = offer.region.len();
        let too_deep = || {
            BackhandError::Unsupported(format!(
                "the wrappers are nested deeper than the limit of {MAX_LAYERS} layers"
            ))
        };
        let fault = match opened
            .and_then(|layer| if may_go_deeper { Ok(layer) } else { Err(too_deep()) })
        {
            Ok(layer) if layer.len <= available => {
                tracing::debug!(layer.id, layer.len, offset, "opened a layer");

                current.step.entered =
                    Some(EnteredLayer { wrapper, layer: layer.into(), payload_index: 0 });
                return Ok(true);
            }
            Ok(layer) => current.pass_cut_layer(&layer, layer.len - available),
            Err(error) => {
                let error = unless_fatal(error)?;
                current.pass_damaged_layer(&error);
                error
            }
        };
        tracing::debug!(offset, %fault, "passed over a layer");
        self.stray_faults += u32::from(!is_expected);
        self.fault.get_or_insert(fault);
        Ok(true)
    }

    /// Whether the innermost search has stopped at a filesystem's magic that no layer has claimed.
    fn is_at_filesystem(&mut self) -> Result<bool> {
        let Some(SlotSearch { step, lookahead, .. }) = self.open_slots.last_mut() else {
            return Ok(false);
        };
        let offset = step.slot.offset + step.start;
        let is_unwanted = offset < self.reached || self.claimed.contains(&offset);
        if step.entered.is_some() || step.slot.is_in_file && is_unwanted {
            return Ok(false);
        }
        let magic = lookahead.at(&step.slot.region, step.start)?.first_chunk();
        Ok(magic.is_some_and(|magic| self.filesystems.magics.contains(magic)))
    }
}

/// Passes on an error that is no fault of the layer at hand, and ends the search.
fn unless_fatal(error: BackhandError) -> Result<BackhandError> {
    let is_of_host = matches!(error.cause(), BackhandError::Host { .. });
    if is_of_host || error.is_read_failure() || error.ends_the_operation() {
        Err(error)
    } else {
        Ok(error)
    }
}

impl fmt::Debug for SearchOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SearchOptions").field("limits", &self.limits).finish_non_exhaustive()
    }
}
