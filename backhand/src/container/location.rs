//! The way from the outside of a file to one filesystem in it.

use std::ops::Range;
use std::sync::Arc;

use super::decoding::DecodedStore;
use super::layer::{LengthTerms, PayloadBytes};
use super::{Layer, Payload, Wrapper};
use crate::error::{BackhandError, Result};
use crate::source::Region;

/// The whole file, or one payload: bytes in which a layer or a filesystem may lie.
#[derive(Clone)]
pub(super) struct Slot<'a> {
    pub region: Region<'a>,
    pub terms: LengthTerms,
    /// Where it begins in the file or, within a decoded payload, in that.
    pub offset: u64,
    /// Whether no decoded payload lies on the way, so that `offset` counts in the file.
    pub is_in_file: bool,
    /// The flash address of its first byte.
    pub address: u64,
    /// Whether it is, or lies in, an [unlikely](Payload::unlikely) payload.
    pub is_unlikely: bool,
}

/// A layer that has been opened, and the payload that the way leads through.
#[derive(Clone)]
pub(super) struct EnteredLayer<'a> {
    pub wrapper: Arc<dyn Wrapper>,
    pub layer: Arc<Layer<'a>>,
    pub payload_index: usize,
}

/// A slot, and the layer or the filesystem in it that the way leads to.
#[derive(Clone)]
pub(super) struct LocationStep<'a> {
    pub slot: Slot<'a>,
    /// The layers in the slot that the search has met and left behind, such as a kernel with a header of
    /// its own. One that is cut short reaches beyond the slot.
    pub passed: Vec<Range<u64>>,
    /// What would keep a filesystem in some part of the slot from being written back.
    pub obstacles: Vec<Obstacle>,
    /// Where in the slot the layer or the filesystem begins.
    pub start: u64,
    /// `None` in the last step, which leads to the filesystem.
    pub entered: Option<EnteredLayer<'a>>,
}

/// A layer that is damaged, or that has no payload for a filesystem that shows within it.
#[derive(Clone)]
pub(super) struct Obstacle {
    pub range: Range<u64>,
    pub error: Arc<BackhandError>,
    /// Whether the layer could not be opened, which explains a filesystem that cannot either.
    pub is_fault: bool,
}

/// The steps to a filesystem, outermost first.
#[derive(Clone)]
pub(crate) struct Location<'a>(pub(super) Vec<LocationStep<'a>>);

impl<'a> Slot<'a> {
    pub fn of_file(region: Region<'a>) -> Self {
        Self {
            region,
            terms: LengthTerms::OF_A_FILE,
            offset: 0,
            is_in_file: true,
            address: 0,
            is_unlikely: false,
        }
    }
}

impl<'a> EnteredLayer<'a> {
    pub fn payload(&self) -> &Payload<'a> {
        &self.layer.payloads[self.payload_index]
    }

    /// Why this payload cannot be written back.
    pub fn refusal(&self) -> Option<&String> {
        self.layer.refusal.as_ref().or(self.payload().refusal.as_ref())
    }

    /// What writing this payload back cannot renew.
    pub fn caveats(&self) -> impl Iterator<Item = &String> {
        self.layer.caveats.iter().chain(&self.payload().caveats)
    }
}

impl<'a> LocationStep<'a> {
    pub fn new(slot: Slot<'a>) -> Self {
        Self { slot, passed: Vec::new(), obstacles: Vec::new(), start: 0, entered: None }
    }

    /// The bytes of `layer`, which begins at this step's start.
    pub fn bytes_of(&self, layer: &Layer<'_>) -> Region<'a> {
        self.slot.region.slice(self.start..).slice(..layer.len)
    }

    /// The slot that `payload` of `layer` is.
    pub fn slot_of(
        &self,
        layer: &Layer<'_>,
        payload: &Payload<'a>,
        store: &DecodedStore,
    ) -> Result<Slot<'a>> {
        let terms = payload.terms;
        let is_unlikely = self.slot.is_unlikely || payload.is_unlikely;
        let region = match &payload.bytes {
            PayloadBytes::Within(range) => {
                let start = self.start + range.start.min(layer.len);
                return Ok(Slot {
                    region: self.bytes_of(layer).slice(range.clone()),
                    offset: self.slot.offset + start,
                    is_in_file: self.slot.is_in_file,
                    address: terms.address.unwrap_or(self.slot.address.wrapping_add(start)),
                    terms,
                    is_unlikely,
                });
            }
            PayloadBytes::Decoded(region) => region.clone(),
            PayloadBytes::Encoded(range, decode) => {
                decode(&self.bytes_of(layer).slice(range.clone()), store)?
            }
        };
        let address = terms.address.unwrap_or(0);
        Ok(Slot { region, terms, offset: 0, is_in_file: false, address, is_unlikely })
    }

    /// The obstacle that the way leads through, if there is one.
    pub fn obstacle(&self) -> Option<&Obstacle> {
        // Where one wrapper failed, another may have known better.
        let is_claimed = |it: &Obstacle| self.entered.is_some() && it.range.start == self.start;
        self.obstacles.iter().find(|it| it.range.contains(&self.start) && !is_claimed(it))
    }
}

impl Location<'_> {
    /// Why a layer on the way could not be opened, if one could not.
    pub fn fault(&self) -> Option<BackhandError> {
        let faults = self.0.iter().filter_map(|step| step.obstacle().filter(|it| it.is_fault));
        faults.map(|obstacle| obstacle.error.duplicate()).next()
    }

    /// Where in the file the outermost layer ends that had to be decoded on the way, if one had to.
    pub fn encoded_end(&self) -> Option<u64> {
        self.0.iter().find_map(|step| {
            let entered = step.entered.as_ref().filter(|it| it.payload().range().is_none())?;
            Some(step.slot.offset + step.start + entered.layer.len)
        })
    }
}
