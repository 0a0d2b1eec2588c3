//! What a wrapper says about the bytes that it has recognised.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use super::Container;
use super::decoding::DecodedStore;
use super::layer_part::PartLister;
use crate::error::Result;
use crate::source::Region;

/// One wrapper in one file: how far it reaches, and what it holds.
#[derive(Debug, Clone)]
#[must_use]
pub struct Layer<'a> {
    pub(super) id: &'static str,
    pub(super) name: &'static str,
    pub(super) len: u64,
    pub(super) payloads: Vec<Payload<'a>>,
    pub(super) caveats: Vec<String>,
    pub(super) facts: Vec<(&'static str, String)>,
    /// Why it cannot be rebuilt at all.
    pub(super) refusal: Option<String>,
    pub(super) missing_proof: Option<MissingProof>,
    /// Whether rebuilding neither reads nor moves the payload, which can then be written straight to
    /// its place in the output.
    pub(super) is_inert: bool,
    /// Whether it is nothing but a signature of its payload, which an edit drops.
    pub(super) is_signature: bool,
    /// What two such layers are compared by, where their bytes depend on how they were written.
    pub(super) part_lister: Option<PartLister>,
}

/// What is left to show that a format without a telling magic is really there. Reading does not
/// depend on it, so it is looked into only before writing or verifying.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum MissingProof {
    /// Its checksums must hold. If they do not, but its fields are plausible, that is reported.
    UnlessChecksumsHold { is_plausible: bool },
    /// Its payload must begin with the filesystem or the next layer.
    UnlessPayloadFollows,
}

impl<'a> Layer<'a> {
    /// A layer of `len` bytes from the start of what was offered. `id` names its format for programs,
    /// and `name` for people. If it is longer than what was offered, it counts as cut short.
    pub fn new(id: &'static str, name: &'static str, len: u64) -> Self {
        let payloads = Vec::new();
        Self {
            id,
            name,
            len,
            payloads,
            caveats: Vec::new(),
            facts: Vec::new(),
            refusal: None,
            missing_proof: None,
            is_inert: false,
            is_signature: false,
            part_lister: None,
        }
    }

    pub(super) fn of(container: Container, len: u64) -> Self {
        let (id, name) = container.names();
        Self::new(id, name, len)
    }

    pub(super) fn signature(self) -> Self {
        Self { is_signature: true, ..self }
    }

    pub(super) fn compared_by(self, lister: PartLister) -> Self {
        Self { part_lister: Some(lister), ..self }
    }

    /// Adds a part that may hold a filesystem. Payloads are searched in this order.
    pub fn with_payload(mut self, payload: Payload<'a>) -> Self {
        self.payloads.push(payload);
        self
    }

    /// Adds a sentence for the user on what rebuilding cannot renew, such as a signature.
    pub fn with_caveat(mut self, sentence: impl Into<String>) -> Self {
        self.caveats.push(sentence.into());
        self
    }

    /// Adds a value for [`LayerInfo::facts`](super::LayerInfo::facts), under a name in snake case.
    pub fn with_fact(mut self, name: &'static str, value: impl ToString) -> Self {
        self.facts.push((name, value.to_string()));
        self
    }

    /// Lets its filesystem be read but not written back, for the reason in `sentence`.
    pub fn read_only(self, sentence: impl Into<String>) -> Self {
        Self { refusal: Some(sentence.into()), ..self }
    }
}

/// A part of a [`Layer`], and the terms on which its length may change. By default it has no limit.
#[derive(Clone)]
#[must_use]
pub struct Payload<'a> {
    pub(super) bytes: PayloadBytes<'a>,
    /// The name to show, and then any others by which it can be selected.
    pub(super) names: Vec<String>,
    pub(super) terms: LengthTerms,
    /// As those of its layer, but only for an edit of this payload.
    pub(super) caveats: Vec<String>,
    /// The length of the layer for each length of this payload, unless they change by as much.
    pub(super) layer_len: Option<Arc<dyn Fn(u64) -> u64 + Send + Sync>>,
    /// Whether it is a kernel or the like, whose compression is hardly worth decoding.
    pub(super) is_unlikely: bool,
    /// Why it cannot be written back, although others of its layer may.
    pub(super) refusal: Option<String>,
}

pub(super) type PayloadDecoder =
    dyn Fn(&Region<'_>, &DecodedStore) -> Result<Region<'static>> + Send + Sync;

#[derive(Clone)]
pub(super) enum PayloadBytes<'a> {
    Within(Range<u64>),
    Decoded(Region<'a>),
    /// A range of the layer, which is decoded when the search gets to it.
    Encoded(Range<u64>, Arc<PayloadDecoder>),
}

/// How the length of a payload, or of the whole file, may change.
#[derive(Debug, Clone, Copy)]
pub(super) struct LengthTerms {
    pub growth: Growth,
    pub max_len: u64,
    /// Its end lies at a flash address that is a multiple of this.
    pub alignment: u64,
    /// The flash address of its first byte, unless it follows from that of the layer.
    pub address: Option<u64>,
    /// How many bytes at its start the layer declares to be a kernel.
    pub kernel_len: u64,
    /// An overlay without a marker begins at the next multiple of this behind the filesystem.
    pub overlay_unit: u64,
    /// From here on it is erased flash, which is no part of it unless its content reaches there.
    pub erased_from: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Growth {
    Allowed,
    Fixed,
    /// A whole file does not say. Its padding shows whether it is the dump of a partition.
    Unstated,
}

impl LengthTerms {
    pub const OF_A_FILE: Self = Self {
        growth: Growth::Unstated,
        max_len: u64::MAX,
        alignment: 1,
        address: None,
        kernel_len: 0,
        overlay_unit: 1,
        erased_from: u64::MAX,
    };
}

impl<'a> Payload<'a> {
    /// A range of the layer's own bytes.
    pub fn at(range: Range<u64>) -> Self {
        Self::of(PayloadBytes::Within(range))
    }

    /// Bytes that do not lie in the layer as they are: decompressed, decrypted or gathered.
    pub fn decoded(bytes: Region<'a>) -> Self {
        Self::of(PayloadBytes::Decoded(bytes))
    }

    /// A range of the layer that `decode` turns into the payload. Unlike [`decoded`](Self::decoded), it
    /// takes no space but while it is searched.
    pub(super) fn encoded(range: Range<u64>, decode: Arc<PayloadDecoder>) -> Self {
        Self::of(PayloadBytes::Encoded(range, decode))
    }

    fn of(bytes: PayloadBytes<'a>) -> Self {
        let terms = LengthTerms { growth: Growth::Allowed, ..LengthTerms::OF_A_FILE };
        Self {
            bytes,
            terms,
            names: Vec::new(),
            layer_len: None,
            is_unlikely: false,
            caveats: Vec::new(),
            refusal: None,
        }
    }

    /// Gives it the name of its partition, volume or member. The first is shown, and each
    /// [selects](crate::OpenOptions::select) it.
    pub fn named(mut self, name: impl Into<String>) -> Self {
        self.names.push(name.into());
        self
    }

    /// Says how long the layer becomes for each length of this payload, so that the room within an outer
    /// layer is exact. It must never fall, nor overflow for lengths up to 2^57. By default the layer
    /// changes by as much as a range of it does, and not at all with a decoded payload.
    pub fn with_layer_len(self, len: impl Fn(u64) -> u64 + Send + Sync + 'static) -> Self {
        Self { layer_len: Some(Arc::new(len)), ..self }
    }

    /// As [`Layer::with_caveat`], for what covers only this payload.
    pub(super) fn with_caveat(mut self, sentence: impl Into<String>) -> Self {
        self.caveats.push(sentence.into());
        self
    }

    /// Says that it is a kernel or the like; see [`Offer::may_decode`](super::Offer::may_decode).
    pub(super) fn unlikely(self) -> Self {
        Self { is_unlikely: true, ..self }
    }

    /// Says that an overlay shares it, from the next multiple of `unit` behind the filesystem.
    pub(super) fn with_overlay(mut self, unit: u64) -> Self {
        self.terms.overlay_unit = unit;
        self
    }

    /// Says that no length is on record for it, and that only `ff` follows `position`.
    pub(super) fn erased_from(mut self, position: u64) -> Self {
        self.terms.erased_from = position;
        self
    }

    /// As [`Layer::read_only`], for this payload alone.
    pub(super) fn read_only(self, sentence: impl Into<String>) -> Self {
        Self { refusal: Some(sentence.into()), ..self }
    }

    /// Keeps its length as it is: a shorter filesystem is padded, and a longer one refused.
    pub fn fixed(mut self) -> Self {
        self.terms.growth = Growth::Fixed;
        self
    }

    /// Lets it grow to at most `max_len` bytes.
    pub fn room(mut self, max_len: u64) -> Self {
        self.terms.max_len = max_len;
        self
    }

    /// Says where its first byte lies in flash, from which erase blocks and the
    /// [alignment](Self::aligned) count. By default that follows from its place in the file, and is
    /// 0 for decoded bytes.
    pub fn at_address(mut self, address: u64) -> Self {
        self.terms.address = Some(address);
        self
    }

    /// Pads it so that it ends at an address that is a multiple of `unit`, a power of two.
    pub fn aligned(mut self, unit: u64) -> Self {
        self.terms.alignment = unit.max(1);
        self
    }

    /// Declares its first `len` bytes to be a kernel, which is then not taken for an unknown wrapper.
    pub fn behind_kernel(mut self, len: u64) -> Self {
        self.terms.kernel_len = len;
        self
    }

    /// Where it lies in its layer, unless it was decoded.
    pub(super) fn range(&self) -> Option<Range<u64>> {
        match &self.bytes {
            PayloadBytes::Within(range) => Some(range.clone()),
            PayloadBytes::Decoded(_) | PayloadBytes::Encoded(..) => None,
        }
    }
}

impl fmt::Debug for Payload<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut payload = f.debug_struct("Payload");
        payload.field("names", &self.names).field("range", &self.range()).finish_non_exhaustive()
    }
}
