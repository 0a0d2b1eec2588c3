//! Entries, which come by the thousand. The commands print these records as they are, so the order of
//! the fields, which is alphabetical, shows in their output.

use std::borrow::Cow;

use serde::{Serialize, Serializer};

use super::bytes::{hex_unless_text, text};
use crate::inspect::{Change, DiffStatus, Difference, ListedEntry, UsageEntry};
use crate::model::{Device, FileType, Xattr};

impl Serialize for FileType {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.name().serialize(serializer)
    }
}

#[derive(Serialize)]
struct DeviceRecord {
    major: u32,
    minor: u32,
}

impl Serialize for Device {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        DeviceRecord { major: self.major(), minor: self.minor() }.serialize(serializer)
    }
}

#[derive(Serialize)]
struct XattrRecord<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    capabilities: Option<String>,
    name: Cow<'a, str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    name_hex: Option<String>,
    value: Cow<'a, str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    value_hex: Option<String>,
}

impl Serialize for Xattr {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        XattrRecord {
            capabilities: self.capabilities(),
            name: text(&self.name),
            name_hex: hex_unless_text(&self.name),
            value: text(&self.value),
            value_hex: hex_unless_text(&self.value),
        }
        .serialize(serializer)
    }
}

#[derive(Serialize)]
struct ListedRecord<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    device: Option<Device>,
    gid: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    hard_link_to: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    hard_link_to_hex: Option<String>,
    links: u32,
    mode: String,
    mtime: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    path: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    path_hex: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    sha256: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    size: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    target: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    target_hex: Option<String>,
    r#type: FileType,
    uid: u32,
    xattrs: &'a [Xattr],
}

impl<'a> ListedRecord<'a> {
    fn new(listed: &'a ListedEntry, path: Option<&'a [u8]>) -> Self {
        let inode = listed.entry.metadata();
        let header = inode.header();
        Self {
            device: inode.device(),
            gid: header.gid,
            hard_link_to: listed.hard_link_to.as_deref().map(text),
            hard_link_to_hex: listed.hard_link_to.as_deref().and_then(hex_unless_text),
            links: inode.nlink(),
            mode: format!("{:04o}", header.permissions),
            mtime: header.mtime,
            path: path.map(text),
            path_hex: path.and_then(hex_unless_text),
            sha256: listed.sha256.map(hex::encode),
            size: inode.is_file().then(|| inode.len()),
            target: inode.link_target_bytes().map(text),
            target_hex: inode.link_target_bytes().and_then(hex_unless_text),
            r#type: inode.file_type(),
            uid: header.uid,
            xattrs: &listed.xattrs,
        }
    }
}

impl Serialize for ListedEntry {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        ListedRecord::new(self, Some(self.entry.path_bytes())).serialize(serializer)
    }
}

#[derive(Serialize)]
struct DifferenceRecord<'a> {
    changes: &'a [Change],
    #[serde(skip_serializing_if = "Option::is_none")]
    follows_directory: Option<bool>,
    new: Option<ListedRecord<'a>>,
    old: Option<ListedRecord<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    old_path: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    old_path_hex: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    patch: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    patch_hex: Option<String>,
    path: Cow<'a, str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    path_hex: Option<String>,
    status: DiffStatus,
}

impl Serialize for Difference {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        DifferenceRecord {
            changes: &self.changes,
            follows_directory: self.renamed_from().map(|_| self.follows_directory),
            new: self.new.as_ref().map(|listed| ListedRecord::new(listed, None)),
            old: self.old.as_ref().map(|listed| ListedRecord::new(listed, None)),
            old_path: self.renamed_from().map(text),
            old_path_hex: self.renamed_from().and_then(hex_unless_text),
            patch: self.patch.as_deref().map(text),
            patch_hex: self.patch.as_deref().and_then(hex_unless_text),
            path: text(self.path_bytes()),
            path_hex: hex_unless_text(self.path_bytes()),
            status: self.status(),
        }
        .serialize(serializer)
    }
}

#[derive(Serialize)]
struct UsageEntryRecord<'a> {
    files: u64,
    path: Cow<'a, str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    path_hex: Option<String>,
    size: u64,
    stored: u64,
    r#type: FileType,
}

impl Serialize for UsageEntry<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let path = self.path_bytes();
        UsageEntryRecord {
            files: self.files(),
            path: text(&path),
            path_hex: hex_unless_text(&path),
            size: self.size(),
            stored: self.stored(),
            r#type: if self.is_dir() { FileType::Dir } else { FileType::File },
        }
        .serialize(serializer)
    }
}
