//! All layers around one filesystem, measured, and how to write them from the inside out.

use std::sync::Arc;

use super::layer::MissingProof;
use super::location::{EnteredLayer, Location, LocationStep};
use super::surroundings::Surroundings;
use super::{Checksum, Container, Rebuild, RebuildContext};
use crate::cancel::Cancellation;
use crate::error::{BackhandError, Result};
use crate::source::Region;

/// No filesystem is this long, so a stack that would take one sets no limit.
const ENDLESS: u64 = 1 << 56;

/// One wrapper around a filesystem; see [`Firmware::layers`](crate::Firmware::layers).
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct LayerInfo {
    /// Its format for programs, such as `trx`.
    pub id: &'static str,
    /// Its format for people.
    pub name: &'static str,
    /// Where it begins in the file or, within a decoded layer, in what that decodes to.
    pub offset: u64,
    /// Its length, with all that it holds.
    pub len: u64,
    /// The name of the partition, volume or member that holds the filesystem, if it has one.
    pub payload_name: Option<String>,
}

/// A slot: loose bytes around a layer, or around the filesystem.
struct MeasuredSlot<'a> {
    surroundings: Surroundings<'a>,
    region: Region<'a>,
    /// Where the slot begins, as in [`LayerInfo::offset`].
    offset: u64,
    content_len: u64,
    layer: Option<OpenLayer<'a>>,
}

struct OpenLayer<'a> {
    entered: EnteredLayer<'a>,
    bytes: Region<'a>,
}

pub(crate) struct Stack<'a> {
    /// Outermost first. The last holds the filesystem.
    slots: Vec<MeasuredSlot<'a>>,
    filesystem_len: u64,
    cancellation: Cancellation,
    /// Wrong checksums of what looks like a wrapper, but is known to be one only by them.
    suspect_checksums: Vec<Checksum>,
    /// How many bytes the file lacks, by a header that covers the filesystem.
    pub missing_bytes: u64,
    /// A layer around the filesystem that is damaged, or has no place for it.
    obstacle: Option<Arc<BackhandError>>,
}

impl MeasuredSlot<'_> {
    /// The length of its layer around a payload of `inner_len` bytes; with no layer, that length.
    fn content_len_with(&self, inner_len: u64) -> Option<u64> {
        let Some(payload) = self.layer.as_ref().map(|it| it.entered.payload()) else {
            return Some(inner_len);
        };
        match (&payload.layer_len, payload.range()) {
            (Some(layer_len), _) => Some(layer_len(inner_len.min(2 * ENDLESS))),
            (None, None) => Some(self.content_len),
            (None, Some(old)) => {
                let old_len = old.end.min(self.content_len).saturating_sub(old.start);
                (self.content_len - old_len).checked_add(inner_len)
            }
        }
    }
}

impl<'a> Stack<'a> {
    /// Measures what lies around a filesystem of `filesystem_len` bytes.
    pub fn new(
        location: Location<'a>,
        filesystem_len: u64,
        cancellation: &Cancellation,
    ) -> Result<Self> {
        let mut stack = Self::empty(filesystem_len, cancellation);
        let mut steps = location.0.into_iter().peekable();
        let mut keeps_length = false;
        while let Some(mut step) = steps.next() {
            step.slot.region = step.slot.region.cancellable(cancellation);
            while let Some(inner) = steps.peek()
                && !stack.is_confirmed(&step, inner)?
            {
                // What looked like a layer is unknown bytes of this slot.
                step.start = inner.slot.offset + inner.start - step.slot.offset;
                step.entered = steps.next().and_then(|inner| inner.entered);
            }
            stack.obstacle = stack.obstacle.or(step.obstacle().map(|it| Arc::clone(&it.error)));
            let stated_end = step.passed.iter().map(|it| it.end).max().unwrap_or(0);
            stack.missing_bytes =
                stack.missing_bytes.max(stated_end.saturating_sub(step.slot.region.len()));

            let layer = step
                .entered
                .clone()
                .map(|entered| OpenLayer { bytes: step.bytes_of(&entered.layer), entered });
            let content_len = layer.as_ref().map_or(filesystem_len, |it| it.bytes.len());
            let mut surroundings = Surroundings::measure(&step, content_len)?;
            // A trailer may be wanted right behind its layer or at its address, so it moves only if it must.
            if keeps_length {
                surroundings.keep_length();
            }
            keeps_length |= surroundings.has_moving_trailer();
            stack.slots.push(MeasuredSlot {
                surroundings,
                region: step.slot.region,
                offset: step.slot.offset,
                content_len,
                layer,
            });
        }
        Ok(stack)
    }

    /// No layer: only `before`, the filesystem, and padding to 4 KiB.
    pub fn plain(before: Region<'a>, filesystem_len: u64) -> Self {
        let end = before.len() + filesystem_len;
        let surroundings = Surroundings::padded(before, end);
        let measured = MeasuredSlot {
            surroundings,
            region: Region::default(),
            offset: 0,
            content_len: filesystem_len,
            layer: None,
        };
        Self { slots: vec![measured], ..Self::empty(filesystem_len, &Cancellation::new()) }
    }

    fn empty(filesystem_len: u64, cancellation: &Cancellation) -> Self {
        Self {
            slots: Vec::new(),
            cancellation: cancellation.clone(),
            suspect_checksums: Vec::new(),
            missing_bytes: 0,
            obstacle: None,
            filesystem_len,
        }
    }

    fn is_confirmed(&mut self, step: &LocationStep<'_>, inner: &LocationStep<'_>) -> Result<bool> {
        let Some(EnteredLayer { wrapper, layer, .. }) = &step.entered else { return Ok(true) };
        match layer.missing_proof {
            None => Ok(true),
            Some(MissingProof::UnlessPayloadFollows) => Ok(inner.start == 0),
            Some(MissingProof::UnlessChecksumsHold { is_plausible }) => {
                let checksums = wrapper.checksums(&step.bytes_of(layer))?;
                let hold = checksums.iter().all(Checksum::is_valid);
                let suspects = checksums.into_iter().filter(|_| !hold && is_plausible);
                self.suspect_checksums
                    .extend(suspects.map(|it| it.moved_by(step.slot.offset + step.start)));
                Ok(hold)
            }
        }
    }

    /// Each layer with where it begins, outermost first.
    fn open_layers(&self) -> impl DoubleEndedIterator<Item = (u64, &OpenLayer<'a>)> {
        let start =
            |measured: &MeasuredSlot<'_>| measured.offset + measured.surroundings.content_start();
        self.slots
            .iter()
            .filter_map(move |measured| Some((start(measured), measured.layer.as_ref()?)))
    }

    pub fn layers(&self) -> Vec<LayerInfo> {
        let describe = |(offset, OpenLayer { entered, bytes }): (u64, &OpenLayer<'_>)| LayerInfo {
            id: entered.layer.id,
            name: entered.layer.name,
            len: bytes.len(),
            payload_name: entered.payload().names.first().cloned(),
            offset,
        };
        self.open_layers().map(describe).collect()
    }

    pub fn container(&self) -> Container {
        let containers = self.open_layers().map(|(_, it)| Container::of_id(it.entered.layer.id));
        match containers.min_by_key(|it| *it == Container::Other) {
            Some(container) => container,
            None if self.slots.iter().all(|it| it.surroundings.is_bare()) => Container::Bare,
            None => Container::Unknown,
        }
    }

    /// Innermost first, which is the order in which they are renewed.
    pub fn checksums(&self) -> Result<Vec<Checksum>> {
        let mut all = Vec::new();
        for (offset, OpenLayer { entered, bytes }) in self.open_layers().rev() {
            all.extend(entered.wrapper.checksums(bytes)?.into_iter().map(|it| it.moved_by(offset)));
        }
        all.extend_from_slice(&self.suspect_checksums);
        Ok(all)
    }

    /// Fails if a layer around the filesystem is damaged.
    pub fn check_layers(&self) -> Result<()> {
        self.obstacle.as_ref().map_or(Ok(()), |error| Err(error.duplicate()))
    }

    /// Fails if the file cannot be rebuilt, whatever the filesystem.
    pub fn check_writable(&self) -> Result<()> {
        self.check_layers()?;
        let refusal = self.open_layers().find_map(|(_, it)| it.entered.layer.refusal.clone());
        refusal.map_or(Ok(()), |sentence| Err(BackhandError::Unsupported(sentence)))
    }

    /// What rebuilding cannot bring up to date, as sentences for the user.
    pub fn caveats(&self) -> Vec<String> {
        let mut sentences = Vec::new();
        let mut within = String::new();
        for measured in &self.slots {
            let layer = measured.layer.as_ref().map(|it| &it.entered.layer);
            let content = layer.map_or("filesystem", |layer| layer.name);
            if measured.surroundings.has_unknown_bytes {
                sentences.push(format!(
                    "the bytes around the {content}{within} belong to an unknown wrapper and were \
                     kept as they are: any length or checksum in them is now out of date"
                ));
            }
            sentences.extend(layer.into_iter().flat_map(|layer| layer.caveats.clone()));
            within = format!(" in the {content}");
        }
        sentences
    }

    /// The innermost overlay marker.
    pub fn overlay_marker(&self) -> Option<u64> {
        let marker =
            |it: &MeasuredSlot<'_>| Some(it.offset + it.surroundings.first_marker(it.content_len)?);
        self.slots.iter().rev().find_map(marker)
    }

    pub fn filesystem_len(&self) -> u64 {
        self.filesystem_len
    }

    /// Pads the filesystem to a multiple of `unit`, where the length of its padding is free.
    pub fn pad_to(&mut self, unit: u64) {
        self.slots.last_mut().into_iter().for_each(|measured| measured.surroundings.pad_to(unit));
    }

    /// Where the filesystem lies in the file, if no layer needs to read or move it.
    pub fn settled_offset(&self) -> Option<u64> {
        let last = self.slots.last()?;
        let is_settled = self.open_layers().all(|(_, it)| it.entered.layer.is_inert);
        is_settled.then(|| last.offset + last.surroundings.content_start())
    }

    /// The length of the file around a filesystem of `filesystem_len` bytes, unless that does not
    /// fit. A layer that encodes its payload is taken to keep its length.
    fn file_len_with(&self, filesystem_len: u64) -> Option<u64> {
        self.slots.iter().rev().try_fold(filesystem_len, |inner_len, measured| {
            measured.surroundings.len_with(measured.content_len_with(inner_len)?)
        })
    }

    /// The longest filesystem that fits, in a file of at most `max_file_len`; `None` if any does.
    pub fn capacity(&self, max_file_len: u64) -> Option<u64> {
        let fits = |len| self.file_len_with(len).is_some_and(|file_len| file_len <= max_file_len);
        (!fits(ENDLESS)).then(|| longest(fits))
    }

    /// The whole file around `filesystem`.
    pub fn rebuild<'r>(
        &self,
        filesystem: Region<'r>,
        context: &RebuildContext<'_>,
    ) -> Result<Region<'r>>
    where
        'a: 'r,
    {
        let _span = tracing::debug_span!("rebuild", filesystem_len = filesystem.len()).entered();
        self.check_writable()?;
        let new_len = filesystem.len();
        let too_large =
            |limit, excess| BackhandError::TooLarge { what: "filesystem", limit, excess };
        if let Some(limit) = self.capacity(u64::MAX).filter(|limit| new_len > *limit) {
            return Err(too_large(limit, new_len - limit));
        }
        let mut bytes = filesystem.cancellable(&self.cancellation);
        let mut overlay_marker = None;
        let mut old_payload = Region::default();
        for MeasuredSlot { surroundings, region, content_len, layer, .. } in self.slots.iter().rev()
        {
            if let Some(OpenLayer { entered, bytes: old }) = layer {
                bytes = entered.wrapper.rebuild(&Rebuild {
                    layer: old.clone(),
                    payload_index: entered.payload_index,
                    old_range: entered.payload().range(),
                    payload: bytes,
                    filesystem_len: (self.filesystem_len, new_len),
                    overlay_marker,
                    old_payload,
                    context,
                })?;
                tracing::debug!(layer = entered.layer.id, len = bytes.len(), "rebuilt a layer");
            }
            old_payload = region.clone();
            overlay_marker =
                surroundings.first_marker(*content_len).zip(surroundings.first_marker(bytes.len()));
            // Only a layer that encodes its payload can turn out too long here.
            bytes = surroundings.around(&bytes).ok_or_else(|| {
                let limit = longest(|len| surroundings.len_with(len).is_some());
                too_large(limit, bytes.len().saturating_sub(limit))
            })?;
        }
        Ok(bytes)
    }
}

/// The greatest length that `fits`. Padding and markers round at several levels, so bisecting is
/// simpler than inverting them.
fn longest(fits: impl Fn(u64) -> bool) -> u64 {
    let mut range = 0..ENDLESS;
    while range.start + 1 < range.end {
        let middle = range.start.midpoint(range.end);
        *(if fits(middle) { &mut range.start } else { &mut range.end }) = middle;
    }
    range.start
}
