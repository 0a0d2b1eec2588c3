//! The layers around a filesystem.

use std::collections::BTreeMap;

use serde::{Serialize, Serializer};

use crate::container::{CheckedLayer, Checksum, LayerDifference, LayerPartKind, LayerValue};
use crate::inspect::DiffStatus;

#[derive(Serialize)]
struct LayerRecord<'a> {
    id: &'a str,
    name: &'a str,
    offset: u64,
    size: u64,
    part: Option<&'a str>,
    room: Option<u64>,
    checks: &'a [Checksum],
    facts: BTreeMap<&'a str, &'a str>,
    caveats: &'a [String],
}

impl Serialize for CheckedLayer {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let layer = &self.layer;
        LayerRecord {
            id: layer.id,
            name: layer.name,
            offset: layer.offset,
            size: layer.len,
            part: layer.payload_name.as_deref(),
            room: layer.room,
            checks: &self.checksums,
            facts: layer.facts.iter().map(|(name, value)| (*name, &value[..])).collect(),
            caveats: &layer.caveats,
        }
        .serialize(serializer)
    }
}

#[derive(Serialize)]
struct ChecksumRecord<'a> {
    name: &'a str,
    of: Option<&'a str>,
    ok: bool,
}

impl Serialize for Checksum {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        ChecksumRecord { name: self.name(), of: self.subject(), ok: self.is_valid() }
            .serialize(serializer)
    }
}

#[derive(Serialize)]
#[serde(untagged)]
enum LayerValueRecord<'a> {
    Text { value: &'a str },
    Bytes { sha256: String, size: u64 },
}

impl Serialize for LayerValue {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Text(value) => LayerValueRecord::Text { value },
            Self::Bytes { len, sha256 } => {
                LayerValueRecord::Bytes { sha256: hex::encode(sha256), size: *len }
            }
        }
        .serialize(serializer)
    }
}

#[derive(Serialize)]
struct LayerDifferenceRecord<'a> {
    layer: &'a str,
    name: &'a str,
    new: &'a Option<LayerValue>,
    old: &'a Option<LayerValue>,
    part: LayerPartKind,
    status: DiffStatus,
}

impl Serialize for LayerDifference {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self { layer, name, new, old, part } = self;
        LayerDifferenceRecord { layer, name, new, old, part: *part, status: self.status() }
            .serialize(serializer)
    }
}
