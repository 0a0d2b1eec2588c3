//! What a wrapper says about the bytes that it has recognised.

use std::ops::Range;

use super::Container;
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
    pub(super) missing_proof: Option<MissingProof>,
    /// Whether rebuilding neither reads nor moves the payload, which can then be written straight to
    /// its place in the output.
    pub(super) is_inert: bool,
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
        Self { id, name, len, payloads, caveats: Vec::new(), missing_proof: None, is_inert: false }
    }

    pub(super) fn of(container: Container, len: u64) -> Self {
        let (id, name) = container.names();
        Self::new(id, name, len)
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
}

/// A part of a [`Layer`], and the terms on which its length may change. By default it has no limit.
#[derive(Debug, Clone)]
#[must_use]
pub struct Payload<'a> {
    pub(super) bytes: PayloadBytes<'a>,
    pub(super) name: Option<String>,
    pub(super) terms: LengthTerms,
}

#[derive(Debug, Clone)]
pub(super) enum PayloadBytes<'a> {
    Within(Range<u64>),
    Decoded(Region<'a>),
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

    fn of(bytes: PayloadBytes<'a>) -> Self {
        Self {
            bytes,
            name: None,
            terms: LengthTerms { growth: Growth::Allowed, ..LengthTerms::OF_A_FILE },
        }
    }

    /// Gives it the name of its partition, volume or member.
    pub fn named(self, name: impl Into<String>) -> Self {
        Self { name: Some(name.into()), ..self }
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
            PayloadBytes::Decoded(_) => None,
        }
    }
}
