//! Assets, sample content, and a description of a tree that tests can compare.

use std::collections::{BTreeMap, HashMap};
use std::io::{Cursor, Read};
use std::path::{Path, PathBuf};

use backhand::compression::Compressor;
use backhand::inspect::{Target, VerifyOptions};
use backhand::{FileType, FilesystemCompressor, FilesystemWriter, Image, NodeHeader, Xattr};

pub const FILE: NodeHeader = NodeHeader::new(0o644, 0, 0, 1_000_000);
pub const DIR: NodeHeader = NodeHeader::new(0o755, 0, 0, 1_000_000);

pub fn asset(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../test-assets").join(name)
}

/// Every image among the assets.
pub fn assets() -> Vec<PathBuf> {
    let folders = ["", "dialects"].map(|folder| std::fs::read_dir(asset(folder)).unwrap());
    let paths = folders.into_iter().flatten().map(|entry| entry.unwrap().path());
    let is_image = |path: &PathBuf| path.extension().is_some_and(|it| it == "bin" || it == "sqfs");
    let mut images: Vec<_> = paths.filter(is_image).collect();
    images.sort();
    assert!(images.len() > 15);
    images
}

/// The pure-Rust zstd only reads.
pub fn writable_compressors() -> Vec<Compressor> {
    Compressor::ALL
        .into_iter()
        .filter(|it| *it != Compressor::Zstd || cfg!(feature = "zstd"))
        .collect()
}

/// Bytes that do not compress.
pub fn noise(seed: u64, len: usize) -> Vec<u8> {
    let mut state = seed.wrapping_mul(0x9e37_79b9_7f4a_7c15) | 1;
    let next = |_| {
        state ^= state << 13;
        state ^= state >> 7;
        state ^= state << 17;
        (state >> 32) as u8
    };
    (0..len).map(next).collect()
}

/// Bytes that do.
pub fn text(seed: u64, len: usize) -> Vec<u8> {
    let words = ["router ", "flash ", "block\n", "inode ", "0x", "kernel ", "/etc/", "= "];
    noise(seed, len)
        .into_iter()
        .flat_map(|pick| words[usize::from(pick % 8)].bytes())
        .take(len)
        .collect()
}

pub fn writer_with(compressor: Compressor, block_size: u32) -> FilesystemWriter<'static> {
    let mut writer = FilesystemWriter::default();
    writer.set_compressor(FilesystemCompressor::new(compressor, None).unwrap());
    writer.set_block_size(block_size);
    writer
}

pub fn bytes_of(writer: &mut FilesystemWriter) -> Vec<u8> {
    let mut out = Cursor::new(Vec::new());
    let (_, len) = writer.write(&mut out).unwrap();
    assert_eq!(len, out.get_ref().len() as u64);
    out.into_inner()
}

/// Opens what we wrote, and holds it to the rules of every reader that could mount it.
pub fn verified(bytes: Vec<u8>) -> Image<'static> {
    let is_padded = bytes.len().is_multiple_of(4096);
    let image = Image::from_bytes(bytes).unwrap();
    let is_standard = is_padded && image.kind().to_string() == "le_v4_0";
    let targets = Target::ALL.iter().filter(|it| is_standard && it.supports(image.compressor()));
    let report =
        image.verify(&targets.fold(VerifyOptions::new(), |it, target| it.target(*target))).unwrap();
    // U-Boot fails on a link with xattrs whoever writes it.
    assert!(report.errors().all(|it| it.rule() == "link-xattrs"), "{report:#?}");
    image
}

pub fn image_of(writer: &mut FilesystemWriter) -> Image<'static> {
    verified(bytes_of(writer))
}

pub fn write_error(writer: &mut FilesystemWriter) -> String {
    writer.write(Cursor::new(Vec::new())).unwrap_err().to_string()
}

#[derive(Debug, Clone, PartialEq)]
pub struct Described {
    pub file_type: FileType,
    pub header: NodeHeader,
    /// The content, the link target or the device number.
    pub payload: Vec<u8>,
    pub xattrs: Vec<Xattr>,
    /// The first path of the same inode.
    pub first_name: PathBuf,
}

pub type Description = BTreeMap<PathBuf, Described>;

pub fn describe(image: &Image) -> Description {
    let mut first_names = HashMap::new();
    let describe_entry = |entry: Result<backhand::DirEntry, _>| {
        let entry: backhand::DirEntry = entry.unwrap();
        let path = entry.path().into_owned();
        let metadata = entry.metadata();
        let mut payload = metadata.link_target_bytes().unwrap_or_default().to_vec();
        payload.extend(metadata.device().into_iter().flat_map(|it| u32::from(it).to_le_bytes()));
        if metadata.is_file() {
            image.reader_of(metadata).unwrap().read_to_end(&mut payload).unwrap();
        }
        let described = Described {
            file_type: metadata.file_type(),
            header: metadata.header(),
            xattrs: image.xattrs_of(metadata).unwrap(),
            first_name: first_names.entry(metadata.id()).or_insert(path.clone()).clone(),
            payload,
        };
        (path, described)
    };
    image.walk().map(describe_entry).collect()
}

/// Names the first difference, where `assert_eq` would print megabytes.
#[track_caller]
pub fn assert_same(found: &Description, wanted: &Description) {
    assert_eq!(found.keys().collect::<Vec<_>>(), wanted.keys().collect::<Vec<_>>());
    for ((path, found), wanted) in found.iter().zip(wanted.values()) {
        assert!(found.payload == wanted.payload, "{path:?} has other content");
        let outline = |it: &Described| Described { payload: Vec::new(), ..it.clone() };
        assert_eq!(outline(found), outline(wanted), "{path:?}");
    }
}
