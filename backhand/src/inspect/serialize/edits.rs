//! What an edit did.

use std::borrow::Cow;

use serde::{Serialize, Serializer};

use super::bytes::{hex_unless_text, text};
use crate::conflict::Conflict;
use crate::model::name;
use crate::tree::{Change, ChangeKind};

impl Serialize for ChangeKind {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

#[derive(Serialize)]
struct ChangeRecord<'a> {
    detail: Option<&'a str>,
    entries: u64,
    kind: ChangeKind,
    path: Cow<'a, str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    path_hex: Option<String>,
}

impl Serialize for Change {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let path = &name::bytes_of(self.path());
        ChangeRecord {
            detail: Some(&self.detail[..]).filter(|detail| !detail.is_empty()),
            entries: self.entries(),
            kind: self.kind(),
            path: text(path),
            path_hex: hex_unless_text(path),
        }
        .serialize(serializer)
    }
}

#[derive(Serialize)]
struct ConflictRecord<'c> {
    advice: &'c str,
    path: Cow<'c, str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    path_hex: Option<String>,
    reason: &'c str,
}

impl Serialize for Conflict {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let path = &name::bytes_of(self.path());
        ConflictRecord {
            advice: self.advice(),
            path: text(path),
            path_hex: hex_unless_text(path),
            reason: self.reason(),
        }
        .serialize(serializer)
    }
}
