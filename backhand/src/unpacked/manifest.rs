//! The manifest of an unpacked image, and its text.

use std::io::{self, Write};

use super::words::{escape, escape_value};
use crate::kind::Kind;
use crate::model::{Compressor, Device, FileType, NodeHeader, Xattr};

pub(super) const SIGNATURE: &str = "backhand-manifest";
pub(super) const VERSION: u32 = 2;

pub(super) const TYPES: [(u8, FileType); 7] = [
    (b'd', FileType::Dir),
    (b'f', FileType::File),
    (b'l', FileType::Symlink),
    (b'c', FileType::CharDevice),
    (b'b', FileType::BlockDevice),
    (b'p', FileType::Fifo),
    (b's', FileType::Socket),
];

/// What [`Unpacked`](crate::Unpacked) keeps beside the tree: the settings of the image, and all
/// about its entries that a directory of an ordinary user cannot hold.
#[derive(Debug, Clone, PartialEq)]
pub struct Manifest {
    /// A directory of version 1 has no probes.
    pub(super) version: u32,
    pub(super) settings: ManifestSettings,
    /// Sorted by path.
    pub(super) entries: Vec<ManifestEntry>,
}

/// The lines at the top, about the image as a whole.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct ManifestSettings {
    /// Where the filesystem lies in the original, and its dialect there.
    pub original: (u64, Kind),
    /// What finds it there if it has to be decoded, so that the offset does not.
    pub selector: Option<String>,
    pub kind: Kind,
    pub compressor: Compressor,
    pub block_size: u32,
    pub time: u32,
    /// The execute bits of the original file, which an AppImage needs to run.
    pub execute_bits: u32,
}

/// The line for one name in the image.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct ManifestEntry {
    /// Its number, counted from 1.
    pub line: usize,
    /// Absolute, without `.` or empty names.
    pub path: Vec<u8>,
    pub file_type: FileType,
    pub header: NodeHeader,
    pub device: Option<Device>,
    pub xattrs: Vec<Xattr>,
    /// For a hard link, the name whose line has the attributes of this inode.
    pub link: Option<Vec<u8>>,
}

impl ManifestSettings {
    pub fn write(&self, output: &mut dyn Write) -> io::Result<()> {
        let Self { original: (offset, original), kind, compressor, block_size, time, .. } = self;
        write!(
            output,
            "{SIGNATURE} {VERSION}\n\
             original {offset} {original}\n\
             kind {kind}\n\
             compressor {compressor}\n\
             block-size {block_size}\n\
             time {time}\n"
        )?;
        if let Some(selector) = &self.selector {
            // A word that begins with `#` would be a comment.
            writeln!(output, "select {}", escape(selector.as_bytes()).replace('#', r"\x23"))?;
        }
        if self.execute_bits != 0 {
            writeln!(output, "execute-bits {:04o}", self.execute_bits)?;
        }
        write!(
            output,
            "\n# TYPE MODE UID GID TIME PATH [device=MAJOR,MINOR] [xattr=NAME=VALUE]...\n\
             # h PATH FIRST-PATH is a hard link. Write a space in a name as \\x20.\n"
        )
    }
}

impl ManifestEntry {
    pub fn write(&self, output: &mut dyn Write) -> io::Result<()> {
        let path = escape(&self.path);
        if let Some(first) = &self.link {
            return writeln!(output, "h {path} {}", escape(first));
        }
        let letter = TYPES.iter().find(|(_, it)| *it == self.file_type).map_or(b'?', |it| it.0);
        let NodeHeader { permissions, uid, gid, mtime } = self.header;
        write!(output, "{} {permissions:04o} {uid} {gid} {mtime} {path}", char::from(letter))?;
        if let Some(device) = self.device {
            write!(output, " device={},{}", device.major(), device.minor())?;
        }
        for Xattr { name, value } in &self.xattrs {
            write!(
                output,
                " xattr={}={}",
                escape(name).replace('=', "\\x3d"),
                escape_value(value)
            )?;
        }
        writeln!(output)
    }
}

impl Manifest {
    pub(super) fn find(&self, path: &[u8]) -> Option<&ManifestEntry> {
        let index = self.entries.binary_search_by(|record| record.path[..].cmp(path)).ok()?;
        self.entries.get(index)
    }

    /// The record with the attributes of `path`, which for a hard link is another's.
    pub(super) fn inode(&self, path: &[u8]) -> Option<&ManifestEntry> {
        let record = self.find(path)?;
        record.link.as_ref().map_or(Some(record), |first| self.find(first))
    }
}
