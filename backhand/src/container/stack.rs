//! All layers around one filesystem, measured, and how to write them from the inside out.

use std::sync::{Arc, Mutex};

use super::layer::{Growth, MissingProof};
use super::location::{EnteredLayer, Location, LocationStep};
use super::room::{self, MeasuredSlot, OpenLayer};
use super::surroundings::Surroundings;
use super::{CheckedLayer, Checksum, Container, LayerInfo, Rebuild, RebuildContext};
use crate::cancel::Cancellation;
use crate::error::{BackhandError, Result};
use crate::source::Region;
use crate::sync::lock;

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
    /// What the latest rebuild has made of the layers' facts.
    pub new_facts: Mutex<Vec<(&'static str, String)>>,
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
            let written_end = step.slot.terms.erased_from.max(step.start + content_len);
            step.slot.region = step.slot.region.slice(..written_end);
            let mut surroundings = Surroundings::measure(&step, content_len)?;
            // A trailer may be wanted right behind its layer or at its address, so it moves only if it must.
            if keeps_length {
                surroundings.keep_length();
            }
            keeps_length |= surroundings.has_moving_trailer();
            stack.slots.push(MeasuredSlot {
                surroundings,
                region: step.slot.region,
                growth: step.slot.terms.growth,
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
            growth: Growth::Allowed,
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
            new_facts: Mutex::default(),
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

    /// Outermost first.
    fn open_layers(&self) -> impl Iterator<Item = &OpenLayer<'a>> {
        self.slots.iter().filter_map(|measured| measured.layer.as_ref())
    }

    pub fn layers(&self) -> Vec<LayerInfo> {
        (0..self.slots.len()).filter_map(|index| self.layer_in(index)).collect()
    }

    fn layer_in(&self, index: usize) -> Option<LayerInfo> {
        let measured = self.slots.get(index)?;
        let OpenLayer { entered, bytes } = measured.layer.as_ref()?;
        let layer = &entered.layer;
        Some(LayerInfo {
            id: layer.id,
            name: layer.name,
            offset: measured.offset + measured.surroundings.content_start(),
            len: bytes.len(),
            payload_name: entered.payload().names.first().cloned(),
            room: self.slots.get(index + 1)?.room(),
            facts: layer.facts.clone(),
            caveats: entered.refusal().into_iter().chain(entered.caveats()).cloned().collect(),
        })
    }

    /// Outermost first, with unknown bytes as layers of their own.
    pub fn checked_layers(&self) -> Result<Vec<CheckedLayer>> {
        let mut all = Vec::new();
        for (index, measured) in self.slots.iter().enumerate() {
            if measured.surroundings.has_unknown_bytes {
                let (id, name) = Container::Unknown.names();
                let layer = LayerInfo {
                    offset: measured.offset,
                    len: measured.region.len(),
                    payload_name: None,
                    room: measured.room(),
                    facts: Vec::new(),
                    caveats: self.obstacle.iter().map(ToString::to_string).collect(),
                    id,
                    name,
                };
                all.push(CheckedLayer { layer, checksums: Vec::new() });
            }
            if let Some((layer, open)) = self.layer_in(index).zip(measured.layer.as_ref()) {
                let checksums = open.entered.wrapper.checksums(&open.bytes)?;
                let checksums = checksums.into_iter().map(|it| it.moved_by(layer.offset)).collect();
                all.push(CheckedLayer { layer, checksums });
            }
        }
        Ok(all)
    }

    pub fn container(&self) -> Container {
        let containers = self.open_layers().map(|it| Container::of_id(it.entered.layer.id));
        match containers.min_by_key(|it| *it == Container::Other) {
            Some(container) => container,
            None if self.slots.iter().all(|it| it.surroundings.is_bare()) => Container::Bare,
            None => Container::Unknown,
        }
    }

    /// Innermost first, which is the order in which they are renewed.
    pub fn checksums(&self) -> Result<Vec<Checksum>> {
        let of_layers = self.checked_layers()?.into_iter().rev().flat_map(|it| it.checksums);
        Ok(of_layers.chain(self.suspect_checksums.iter().cloned()).collect())
    }

    /// Fails if a layer around the filesystem is damaged.
    pub fn check_layers(&self) -> Result<()> {
        self.obstacle.as_ref().map_or(Ok(()), |error| Err(error.duplicate()))
    }

    /// Fails if the file cannot be rebuilt, whatever the filesystem.
    pub fn check_writable(&self) -> Result<()> {
        self.check_layers()?;
        let refusal = self.open_layers().find_map(|it| it.entered.refusal().cloned());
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
                     kept as they are: any length or checksum in them is now out of date, and a device \
                     that checks it will refuse the file"
                ));
            }
            sentences.extend(measured.layer.iter().flat_map(|it| it.entered.caveats().cloned()));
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

    /// Outermost first.
    pub(super) fn slots(&self) -> &[MeasuredSlot<'a>] {
        &self.slots
    }

    pub fn filesystem_len(&self) -> u64 {
        self.filesystem_len
    }

    /// Pads the filesystem to a multiple of `unit`, where the length of its padding is free.
    pub fn pad_to(&mut self, unit: u64) {
        if let Some(innermost) = self.slots.last_mut() {
            innermost.surroundings.pad_to(unit);
        }
    }

    /// Where the filesystem lies in the file, if no layer needs to read or move it.
    pub fn settled_offset(&self) -> Option<u64> {
        let last = self.slots.last()?;
        let is_settled = self.open_layers().all(|it| it.entered.layer.is_inert);
        is_settled.then(|| last.offset + last.surroundings.content_start())
    }

    /// As [`room::capacity`].
    pub fn capacity(&self, max_file_len: u64, reserve: u64) -> Option<u64> {
        room::capacity(&self.slots, max_file_len, reserve)
    }

    /// As [`room::state_room`].
    pub fn state_room(&mut self, room: u64) {
        room::state_room(&mut self.slots, room);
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
        let too_large = |limit, excess| BackhandError::too_large("filesystem", limit, excess);
        if let Some(limit) = self.capacity(u64::MAX, 0).filter(|limit| new_len > *limit) {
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
            surroundings.check_overlay(bytes.len())?;
            // Only a layer that encodes its payload can turn out too long here.
            bytes = surroundings.around(&bytes).ok_or_else(|| {
                let limit =
                    room::longest(|len| surroundings.len_with(len).is_some()).unwrap_or(u64::MAX);
                too_large(limit, bytes.len().saturating_sub(limit))
            })?;
        }
        *lock(&self.new_facts) = context.facts.take();
        Ok(bytes)
    }
}
