//! The way from the outside of a file to one filesystem in it.

use std::ops::Range;
use std::sync::Arc;

use super::layer::{LengthTerms, PayloadBytes};
use super::{Layer, Payload, Wrapper};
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
    /// Where in the slot that begins.
    pub start: u64,
    /// `None` in the last step, which leads to the filesystem.
    pub entered: Option<EnteredLayer<'a>>,
}

/// The steps to a filesystem, outermost first.
#[derive(Clone)]
pub(crate) struct Location<'a>(pub(super) Vec<LocationStep<'a>>);

impl<'a> Slot<'a> {
    pub fn of_file(region: Region<'a>) -> Self {
        Self { region, terms: LengthTerms::OF_A_FILE, offset: 0, is_in_file: true, address: 0 }
    }
}

impl<'a> EnteredLayer<'a> {
    pub fn payload(&self) -> &Payload<'a> {
        &self.layer.payloads[self.payload_index]
    }
}

impl<'a> LocationStep<'a> {
    pub fn new(slot: Slot<'a>) -> Self {
        Self { slot, passed: Vec::new(), start: 0, entered: None }
    }

    /// The bytes of `layer`, which begins at this step's start.
    pub fn bytes_of(&self, layer: &Layer<'_>) -> Region<'a> {
        self.slot.region.slice(self.start..).slice(..layer.len)
    }

    /// The slot that `payload` of `layer` is.
    pub fn slot_of(&self, layer: &Layer<'_>, payload: &Payload<'a>) -> Slot<'a> {
        let terms = payload.terms;
        match &payload.bytes {
            PayloadBytes::Within(range) => {
                let start = self.start + range.start.min(layer.len);
                Slot {
                    region: self.bytes_of(layer).slice(range.clone()),
                    offset: self.slot.offset + start,
                    is_in_file: self.slot.is_in_file,
                    address: terms.address.unwrap_or(self.slot.address.wrapping_add(start)),
                    terms,
                }
            }
            PayloadBytes::Decoded(region) => {
                let address = terms.address.unwrap_or(0);
                Slot { region: region.clone(), terms, offset: 0, is_in_file: false, address }
            }
        }
    }
}

impl Location<'_> {
    /// Where in the file the outermost layer ends that had to be decoded on the way, if one had to.
    pub fn encoded_end(&self) -> Option<u64> {
        self.0.iter().find_map(|step| {
            let entered = step.entered.as_ref().filter(|it| it.payload().range().is_none())?;
            Some(step.slot.offset + step.start + entered.layer.len)
        })
    }
}
