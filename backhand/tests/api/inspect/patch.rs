//! Images with uncompressed metadata, and the means to change single fields in them.

use backhand::compression::Compressor;
use backhand::inspect::{Severity, Target, VerifyOptions, VerifyReport};
use backhand::{FilesystemWriter, Image, SuperBlock};

use crate::support::{DIR, FILE, bytes_of, noise, writer_with};

/// Positions in the superblock.
pub const INODE_COUNT: usize = 4;
pub const FLAGS: usize = 24;
pub const BYTES_USED: usize = 40;
pub const ID_TABLE: usize = 48;
pub const DIR_TABLE: usize = 72;
pub const FRAG_TABLE: usize = 80;
pub const EXPORT_TABLE: usize = 88;

/// Positions in an inode: in any, then in a basic directory, then in a basic file.
pub const MODE: usize = 2;
pub const NUMBER: usize = 12;
pub const DIR_LINKS: usize = 20;
pub const DIR_SIZE: usize = 24;
pub const DIR_PARENT: usize = 28;
pub const FILE_START: usize = 16;
pub const FILE_FRAGMENT: usize = 20;
pub const FILE_SIZE: usize = 28;
pub const FILE_BLOCKS: usize = 32;

pub const BLOCK: usize = 64 << 10;

pub fn plain_writer(compressor: Compressor) -> FilesystemWriter<'static> {
    let mut writer = writer_with(compressor, BLOCK as u32);
    let layout = writer.layout_mut();
    (layout.compress_inodes, layout.compress_ids, layout.compress_xattrs) = (false, false, false);
    writer
}

/// A gzip image with every table, which breaks no rule of any target.
pub fn sample() -> FilesystemWriter<'static> {
    let mut writer = plain_writer(Compressor::Gzip);
    writer.push_dir("empty", DIR).unwrap();
    writer.push_dir("folder", DIR).unwrap();
    for name in ["file-a", "file-b", "folder/inner", "tagged"] {
        writer.push_file(name.as_bytes(), name, FILE).unwrap();
    }
    writer.push_file(&noise(1, BLOCK)[..], "block", FILE).unwrap();
    writer.set_xattr("tagged", "user.note", "value").unwrap();
    writer
}

/// Each finding as `rule targets`, with `?` after a warning's rule.
pub fn outline(report: &VerifyReport) -> Vec<String> {
    let outline = report.findings.iter().map(|finding| {
        let mark = if finding.severity() == Severity::Warning { "?" } else { "" };
        let targets: String = finding.targets().map(|target| format!(" {target}")).collect();
        format!("{}{mark}{targets}", finding.rule())
    });
    outline.collect()
}

#[derive(Clone)]
pub struct Patched {
    original: Image<'static>,
    pub bytes: Vec<u8>,
}

impl Patched {
    pub fn of(writer: &mut FilesystemWriter) -> Self {
        let bytes = bytes_of(writer);
        Self { original: Image::from_bytes(bytes.clone()).unwrap(), bytes }
    }

    pub fn superblock(&self) -> SuperBlock {
        *self.original.superblock()
    }

    /// Where the inode of `path` begins.
    pub fn inode(&self, path: &str) -> usize {
        let id = self.original.symlink_metadata(path).unwrap().id();
        (self.superblock().inode_table + (id >> 16) + 2 + (id & 0xffff)) as usize
    }

    /// Where `text` first stands at or after the directory table.
    pub fn find(&self, text: &str) -> usize {
        let from = self.superblock().dir_table as usize;
        from + self.bytes[from..].windows(text.len()).position(|it| it == text.as_bytes()).unwrap()
    }

    pub fn get(&self, at: usize, width: usize) -> u64 {
        self.bytes[at..at + width].iter().rev().fold(0, |value, byte| value << 8 | u64::from(*byte))
    }

    pub fn put(&self, at: usize, bytes: &[u8]) -> Self {
        let mut copy = self.clone();
        copy.bytes[at..at + bytes.len()].copy_from_slice(bytes);
        copy
    }

    pub fn set(&self, at: usize, width: usize, value: u64) -> Self {
        self.put(at, &value.to_le_bytes()[..width])
    }

    pub fn add(&self, at: usize, width: usize, amount: i64) -> Self {
        self.set(at, width, self.get(at, width).wrapping_add_signed(amount))
    }

    /// Inserts zeros after the directory table's start, and moves the positions behind them. The
    /// image must have no xattrs, and one block in each lookup table.
    pub fn open_gap(&self, at: u64, len: usize) -> Self {
        let mut copy = self.clone();
        let it = self.superblock();
        let indexes = [it.frag_table, it.export_table, it.id_table].map(|index| index as usize);
        for field in [BYTES_USED, ID_TABLE, FRAG_TABLE, EXPORT_TABLE].into_iter().chain(indexes) {
            if copy.get(field, 8) >= at {
                copy = copy.add(field, 8, len as i64);
            }
        }
        copy.bytes.splice(at as usize..at as usize, vec![0; len]);
        copy.bytes.resize(copy.bytes.len().next_multiple_of(4096), 0);
        copy
    }

    pub fn verify(&self, targets: &[Target]) -> VerifyReport {
        let options = targets.iter().copied().fold(VerifyOptions::new(), VerifyOptions::target);
        Image::from_bytes(&self.bytes).unwrap().verify(&options).unwrap()
    }

    /// Asserts all findings for `targets`, as [`outline`] gives them.
    #[track_caller]
    pub fn breaks_for(&self, targets: &[Target], expected: &[&str]) {
        let report = self.verify(targets);
        assert_eq!(outline(&report), expected, "{report:#?}");
        assert_eq!(report.is_ok(), expected.iter().all(|it| it.contains('?')));
        // What only a target minds is no finding without it.
        let general = expected.iter().filter(|it| !it.contains(' '));
        assert_eq!(self.verify(&[]).findings.len(), general.count());
    }

    #[track_caller]
    pub fn breaks(&self, expected: &[&str]) {
        self.breaks_for(Target::ALL, expected);
    }
}
