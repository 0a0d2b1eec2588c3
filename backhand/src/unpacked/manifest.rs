//! The manifest of an unpacked image, and its text.

use std::io::{self, Write};

use super::layout::is_on_disk;
use super::words::{escape, escape_value};
use crate::kind::Kind;
use crate::model::{Compressor, Device, FileType, NodeHeader, Xattr};

pub(super) const SIGNATURE: &str = "backhand-manifest";
pub(super) const VERSION: u32 = 3;
/// What is written unless the directory needs more, so that earlier releases can pack it too.
pub(super) const PLAIN_VERSION: u32 = 2;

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
    /// Whether the modes in the tree mean nothing.
    pub is_portable: bool,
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
    /// The target of a symbolic link that is not in the tree.
    pub target: Option<Vec<u8>>,
    /// Its name in the tree, if that is not its own.
    pub stored_name: Option<Vec<u8>>,
}

impl ManifestSettings {
    pub fn write(&self, version: u32, output: &mut dyn Write) -> io::Result<()> {
        let Self { original: (offset, original), kind, compressor, block_size, time, .. } = self;
        write!(
            output,
            "{SIGNATURE} {version}\n\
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
        if self.is_portable {
            writeln!(output, "portable")?;
        }
        write!(
            output,
            "\n# TYPE MODE UID GID TIME PATH [device=MAJOR,MINOR] [xattr=NAME=VALUE]...\n\
             # h PATH FIRST-PATH is a hard link. Write a space in a name as \\x20.\n"
        )?;
        if version > PLAIN_VERSION {
            writeln!(output, "# target=TARGET is a link's, and as=NAME an entry's name in root/.")?;
        }
        Ok(())
    }
}

impl ManifestEntry {
    /// For the line of an inode: whether unpacking has put it into the tree.
    pub fn is_in_tree(&self) -> bool {
        is_on_disk(self.file_type, self.target.is_none())
    }

    pub fn write(&self, output: &mut dyn Write) -> io::Result<()> {
        let path = escape(&self.path);
        let option = |key: &str, value: &Option<Vec<u8>>| {
            value.as_ref().map(|it| format!(" {key}={}", escape(it))).unwrap_or_default()
        };
        let stored_name = option("as", &self.stored_name);
        if let Some(first) = &self.link {
            return writeln!(output, "h {path} {}{stored_name}", escape(first));
        }
        let letter = TYPES.iter().find(|(_, it)| *it == self.file_type).map_or(b'?', |it| it.0);
        let NodeHeader { permissions, uid, gid, mtime } = self.header;
        write!(output, "{} {permissions:04o} {uid} {gid} {mtime} {path}", char::from(letter))?;
        write!(output, "{}{stored_name}", option("target", &self.target))?;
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
