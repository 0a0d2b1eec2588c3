//! One difference between the layers of two files, and finding those between two lists of parts.

use std::collections::{HashMap, VecDeque};

use sha2::{Digest, Sha256};

use crate::container::checksum::feed;
use crate::container::layer_part::{LayerPart, LayerPartKind, PartContent};
use crate::error::Result;

/// Something outside the filesystem that two files do not have alike; see
/// [`Image::diff_layers`](crate::Image::diff_layers).
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct LayerDifference {
    /// The [id](crate::container::LayerInfo::id) of the layer, or `file` for what no layer holds.
    pub layer: &'static str,
    /// The sort of part.
    pub part: LayerPartKind,
    /// The name of the member or field, or else a description for people.
    pub name: String,
    /// The part in the old file; `None` if it was added.
    pub old: Option<LayerValue>,
    /// The part in the new file; `None` if it was removed.
    pub new: Option<LayerValue>,
}

/// One side of a [`LayerDifference`].
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum LayerValue {
    /// The value of a field, or the name of a layer's format.
    Text(String),
    /// Any other part. Those of a [header](LayerPartKind::Header) have had the lengths and checksums
    /// that follow from the filesystem evened out.
    Bytes {
        /// Their number.
        len: u64,
        /// Their digest.
        sha256: [u8; 32],
    },
}

impl PartContent<'_> {
    fn equals(&self, other: &PartContent<'_>) -> Result<bool> {
        Ok(match (self, other) {
            (Self::Text(one), PartContent::Text(other)) => one == other,
            (Self::Bytes(one), PartContent::Bytes(other)) => one.has_same_bytes(other)?,
            _ => false,
        })
    }

    fn value(&self) -> Result<LayerValue> {
        match self {
            Self::Text(text) => Ok(LayerValue::Text(text.clone())),
            Self::Bytes(bytes) => {
                let mut digest = Sha256::new();
                feed(bytes, |chunk| digest.update(chunk))?;
                Ok(LayerValue::Bytes { len: bytes.len(), sha256: digest.finalize().into() })
            }
        }
    }
}

/// Matches parts by kind and name, and those that share both by their order.
pub(super) fn differences(
    layer: &'static str,
    old: &[LayerPart<'_>],
    new: &[LayerPart<'_>],
) -> Result<Vec<LayerDifference>> {
    let mut by_name = HashMap::<_, VecDeque<usize>>::new();
    for (index, part) in new.iter().enumerate() {
        by_name.entry((part.kind, &part.name)).or_default().push_back(index);
    }
    let mut added: Vec<_> = new.iter().map(Some).collect();
    let mut found = Vec::new();
    let mut note = |part: &LayerPart<'_>, old, new| {
        found.push(LayerDifference { layer, part: part.kind, name: part.name.clone(), old, new });
    };
    for part in old {
        let index = by_name.get_mut(&(part.kind, &part.name)).and_then(VecDeque::pop_front);
        match index.and_then(|index| added[index].take()) {
            Some(other) if part.content.equals(&other.content)? => {}
            other => {
                let new = other.map(|it| it.content.value()).transpose()?;
                note(part, Some(part.content.value()?), new);
            }
        }
    }
    for part in added.into_iter().flatten() {
        note(part, None, Some(part.content.value()?));
    }
    Ok(found)
}
