//! Reports about a whole image.

use std::borrow::Cow;

use serde::{Serialize, Serializer};

use super::bytes::{hex_unless_text, text};
use crate::Container;
use crate::inspect::{
    FileVerdict, FilesystemVerdict, Finding, Info, Severity, Target, Usage, VerifyReport,
};
use crate::model::{Compressor, FileType};

impl Serialize for Compressor {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.name().serialize(serializer)
    }
}

impl Serialize for Container {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.id().serialize(serializer)
    }
}

#[derive(Serialize)]
struct InfoRecord<'a> {
    counts: CountsRecord,
    content_bytes: u64,
    data_bytes: u64,
    metadata_bytes: u64,
    compressor_flags: &'a [String],
    mksquashfs_flags: &'a [String],
}

#[derive(Serialize)]
struct CountsRecord {
    files: u64,
    directories: u64,
    symlinks: u64,
    character_devices: u64,
    block_devices: u64,
    fifos: u64,
    sockets: u64,
    hard_links: u64,
    damaged: u64,
}

impl Serialize for Info {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        InfoRecord {
            counts: CountsRecord {
                files: self.count(FileType::File),
                directories: self.count(FileType::Dir),
                symlinks: self.count(FileType::Symlink),
                character_devices: self.count(FileType::CharDevice),
                block_devices: self.count(FileType::BlockDevice),
                fifos: self.count(FileType::Fifo),
                sockets: self.count(FileType::Socket),
                hard_links: self.hard_links,
                damaged: self.damaged,
            },
            content_bytes: self.content_bytes,
            data_bytes: self.data_bytes,
            metadata_bytes: self.metadata_bytes,
            compressor_flags: &self.compressor_flags,
            mksquashfs_flags: &self.mksquashfs_flags,
        }
        .serialize(serializer)
    }
}

#[derive(Serialize)]
struct UsageRecord {
    total: u64,
    stored: u64,
    metadata: u64,
    unused: u64,
    unselected: u64,
}

/// Only the totals. [`UsageEntry::walk`](crate::inspect::UsageEntry::walk) and [`Usage::largest`] give entries.
impl Serialize for Usage {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        UsageRecord {
            total: self.total(),
            stored: self.root().stored(),
            metadata: self.metadata(),
            unused: self.unused(),
            unselected: self.unselected(),
        }
        .serialize(serializer)
    }
}

#[derive(Serialize)]
struct FindingRecord<'a> {
    severity: Severity,
    rule: &'a str,
    r#for: Vec<Target>,
    path: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    path_hex: Option<String>,
    message: &'a str,
    count: u64,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    allowed: bool,
}

impl Serialize for Finding {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        FindingRecord {
            severity: self.severity(),
            rule: self.rule(),
            r#for: self.targets().collect(),
            path: self.path_bytes().map(text),
            path_hex: self.path_bytes().and_then(hex_unless_text),
            message: self.message(),
            count: self.count(),
            allowed: self.is_allowed(),
        }
        .serialize(serializer)
    }
}

#[derive(Serialize)]
struct VerifyRecord<'a> {
    ok: bool,
    entries: u64,
    blocks: u64,
    bytes: u64,
    findings: &'a [Finding],
}

impl Serialize for VerifyReport {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self { entries, blocks, bytes, ref findings } = *self;
        VerifyRecord { ok: self.is_ok(), entries, blocks, bytes, findings }.serialize(serializer)
    }
}

#[derive(Serialize)]
struct FileVerdictRecord<'a> {
    ok: bool,
    filesystems: &'a [FilesystemVerdict],
}

impl Serialize for FileVerdict {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        FileVerdictRecord { ok: self.is_ok(), filesystems: &self.filesystems }.serialize(serializer)
    }
}
