//! Takes a layer apart, as it is or as it would be around another payload.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use crate::container::decoding::DecodedStore;
use crate::container::layer::{Growth, PayloadBytes};
use crate::container::layer_part::LayerPart;
use crate::container::location::EnteredLayer;
use crate::container::room::{MeasuredSlot, OpenLayer};
use crate::container::{FilesystemSigns, Offer, Payload, Rebuild, RebuildContext};
use crate::error::Result;
use crate::source::Region;

/// As much as [`Offer::head`] promises, and more.
const HEAD_LEN: u64 = 4096;
/// Compressing this much of a payload evens out the lengths as well as all of it would.
const SAMPLE_LEN: u64 = 4096;

/// A layer of one file, and what it holds.
pub(super) struct FilledLayer<'f, 'a> {
    pub open: &'f OpenLayer<'a>,
    /// The slot that its payload is.
    pub inner: &'f MeasuredSlot<'a>,
    pub filesystem_len: u64,
}

/// What opening a layer and its members needs.
pub(super) struct PartReader<'r> {
    pub store: DecodedStore,
    pub signs: &'r FilesystemSigns,
}

impl FilledLayer<'_, '_> {
    fn overlay_marker(&self) -> Option<u64> {
        self.inner.surroundings.first_marker(self.inner.content_len)
    }
}

/// `None` for an error that is about the bytes, and does not end the comparison.
fn unless_refused<T>(outcome: Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(error) if error.ends_the_operation() || error.is_read_failure() => Err(error),
        outcome => Ok(outcome.ok()),
    }
}

impl PartReader<'_> {
    /// `layer` around the payload of `model`, unless it cannot hold that.
    pub fn rebuilt<'a>(
        &self,
        layer: &FilledLayer<'_, 'a>,
        model: &FilledLayer<'_, 'a>,
    ) -> Result<Option<OpenLayer<'a>>> {
        let OpenLayer { entered, bytes } = layer.open;
        let place = entered.payload();
        let mut payload = model.inner.region.clone();
        let old_len = layer.inner.region.len();
        let fits = match place.terms.growth {
            Growth::Fixed => payload.len() == old_len,
            _ => payload.len() <= place.terms.max_len.max(old_len),
        };
        if !fits || entered.refusal().is_some() {
            return Ok(None);
        }
        if matches!(place.bytes, PayloadBytes::Encoded(..)) {
            payload = payload.slice(..SAMPLE_LEN);
        }
        let rebuilt = entered.wrapper.rebuild(&Rebuild {
            layer: bytes.clone(),
            payload_index: entered.payload_index,
            old_range: place.range(),
            payload,
            // No payload then counts as unchanged, so both layers lose what an edit drops.
            old_payload: Region::default(),
            filesystem_len: (layer.filesystem_len, model.filesystem_len),
            overlay_marker: layer.overlay_marker().zip(model.overlay_marker()),
            context: &RebuildContext::default(),
        });
        let Some(bytes) = unless_refused(rebuilt)? else { return Ok(None) };
        let opened = entered.wrapper.open(&Offer {
            region: bytes.clone(),
            head: &bytes.slice(..HEAD_LEN).to_vec()?,
            is_expected: true,
            store: &self.store,
            is_worth_decoding: true,
            has_deferred: &AtomicBool::new(false),
            filesystems: self.signs,
        });
        // Rebuilding may drop a signature that was listed before the payload.
        let reopened = unless_refused(opened)?.flatten().and_then(|layer| {
            let is_ours = |index: &usize| layer.payloads[*index].names == place.names;
            let payload_index =
                (0..layer.payloads.len().min(entered.payload_index + 1)).rfind(is_ours)?;
            Some(EnteredLayer { layer: Arc::new(layer), payload_index, ..entered.clone() })
        });
        Ok(reopened.map(|entered| OpenLayer { entered, bytes }))
    }

    /// All of a layer but the payload that leads to the filesystem.
    pub fn parts<'a>(&self, open: &OpenLayer<'a>) -> Result<Vec<LayerPart<'a>>> {
        let OpenLayer { entered: EnteredLayer { layer, wrapper, payload_index }, bytes } = open;
        if let Some(list) = layer.part_lister {
            return list(bytes, *payload_index);
        }
        let facts = layer.facts.iter();
        let mut parts: Vec<_> = facts.map(|(name, value)| LayerPart::field(*name, value)).collect();
        let mut left_out: Vec<_> = layer.payloads.iter().filter_map(stored_range).collect();
        // A checksum says nothing that the bytes it covers do not.
        for checksum in unless_refused(wrapper.checksums(bytes))?.unwrap_or_default() {
            let start = checksum.position();
            left_out.push(start..start + checksum.stored().len() as u64);
        }
        parts.push(LayerPart::header(without(bytes, left_out)));
        for (index, payload) in layer.payloads.iter().enumerate() {
            if index != *payload_index {
                let name = payload.names.first().cloned();
                let name = name.unwrap_or_else(|| format!("part {}", index + 1));
                parts.push(LayerPart::member(name, self.content(payload, bytes)?));
            }
        }
        Ok(parts)
    }

    /// A member that does not decode is taken as it is stored.
    fn content<'a>(&self, payload: &Payload<'a>, layer: &Region<'a>) -> Result<Region<'a>> {
        Ok(match &payload.bytes {
            PayloadBytes::Within(range) => layer.slice(range.clone()),
            PayloadBytes::Decoded(bytes) => bytes.clone(),
            PayloadBytes::Encoded(range, decode) => {
                let stored = layer.slice(range.clone());
                unless_refused(decode(&stored, &self.store))?.unwrap_or(stored)
            }
        })
    }
}

fn stored_range(payload: &Payload<'_>) -> Option<Range<u64>> {
    match &payload.bytes {
        PayloadBytes::Within(range) | PayloadBytes::Encoded(range, _) => Some(range.clone()),
        PayloadBytes::Decoded(_) => None,
    }
}

/// `bytes` less `ranges`, which may overlap.
fn without<'a>(bytes: &Region<'a>, mut ranges: Vec<Range<u64>>) -> Region<'a> {
    ranges.sort_by_key(|range| range.start);
    let mut kept = Vec::new();
    let mut position = 0;
    for range in ranges {
        kept.push(bytes.slice(position..range.start));
        position = position.max(range.end);
    }
    kept.push(bytes.slice(position..));
    Region::join(kept)
}
