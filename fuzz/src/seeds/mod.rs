//! The inputs that each target starts from.

mod archives;
mod containers;

use backhand::compression::Compressor;
use backhand::{FilesystemWriter, NodeHeader, Xattr};

pub use archives::archives;
pub use containers::containers;

use crate::steps::{tuned, written};

/// Every writable version, byte order, magic and LZMA framing.
pub(crate) const KINDS: [&str; 18] = [
    "le_v4_0",
    "be_v4_0",
    "avm_be_v4_0",
    "le_v4_0_lzma13",
    "le_v4_0_shsq_lzma5",
    "le_v3_1",
    "be_v3_1_qshs_lzma13",
    "le_v3_0_check",
    "be_v3_0",
    "be_v3_0_lzma0_lc0",
    "le_v3_0_hsqt_lzma4",
    "le_v3_0_lzma0_lc1_lp1",
    "le_v2_1",
    "be_v2_1_check",
    "le_v2_1_lzma9",
    "be_v2_1_lzma0",
    "le_v2_0",
    "be_v2_0_lzma5",
];

const HEADER: NodeHeader = NodeHeader::new(0o755, 0, 0, 1_000_000);

pub(crate) fn noise(seed: u64, len: usize) -> Vec<u8> {
    let next = |state: &u64| Some(state.wrapping_mul(0x5851_f42d_4c95_7f2d).wrapping_add(1));
    std::iter::successors(Some(seed), next).skip(2).map(|it| (it >> 56) as u8).take(len).collect()
}

/// A writer whose metadata stays uncompressed, so that mutations reach the parsers.
fn plain_writer(kind: &str) -> FilesystemWriter<'static> {
    let mut writer = FilesystemWriter::default();
    writer.set_kind(kind.parse().unwrap());
    writer.set_block_size(4096);
    writer.set_no_padding();
    let layout = writer.layout_mut();
    (layout.compress_inodes, layout.compress_fragments) = (false, false);
    (layout.compress_xattrs, layout.tail_ends) = (false, true);
    writer
}

/// Every type of inode that the kind holds, with blocks, holes, tails and duplicates.
pub(crate) fn sample(kind: &str) -> FilesystemWriter<'static> {
    let mut writer = plain_writer(kind);
    let blocks = [&b"squash ".repeat(600)[..4096], &[0; 4096], &[7; 4100]].concat();
    writer.push_dir_all("d/e", HEADER).unwrap();
    for (path, content) in [("big", &blocks[..]), ("copy", &blocks), ("d/f", b"end"), ("nil", b"")]
    {
        writer.push_file(content, path, NodeHeader { uid: 1, gid: 2, ..HEADER }).unwrap();
    }
    writer.push_symlink("../d/./f", "d/link", HEADER).unwrap();
    writer.push_symlink("/d", "up", HEADER).unwrap();
    writer.push_char_device(0x103, "c", HEADER).unwrap();
    writer.push_block_device(0x700, "b", HEADER).unwrap();
    writer.push_fifo("p", HEADER).unwrap();
    writer.push_socket("s", HEADER).unwrap();
    if !kind.contains("v2") {
        writer.push_hard_link("d/f", "hard").unwrap();
    }
    for path in ["d", "big", "up", "c", "p"].into_iter().filter(|_| kind.contains("v4")) {
        writer.set_xattr(path, "user.shared", "a long value").unwrap();
        writer.set_xattr(path, "trusted.own", path).unwrap();
    }
    writer
}

pub(crate) fn one_file(len: usize) -> Vec<u8> {
    let mut writer = plain_writer("le_v4_0");
    writer.layout_mut().compress_data = false;
    writer.push_file(&noise(1, len)[..], "f", HEADER).unwrap();
    written(&mut writer).unwrap()
}

/// Version 1 has no writer: a root, a file of one plain block, a link and a pipe.
fn version_1() -> Vec<u8> {
    let inodes: &[&[u8]] = &[
        b"\x42\x1a\xf0\0\0\0\0\x33\0\0\0\x02\0\0\0\x02\x80",
        b"\xf3\x1f\xf0\x01\0f",
        b"\x40\x1a\xf0\x06",
        b"\xd1\x1e\xf0\x10\0\0\0\0\0\0\0\0\0\0",
    ];
    let inodes = [&[41, 0x80], &inodes.concat()[..]].concat();
    let listing = b"\x10\x80\x02\0\0\0\0\x40\0f\x11\x60\0l\x17\xc0\0p";
    let inode_table = 53;
    let dir_table = 53 + inodes.len() as u32;
    let ids = dir_table + listing.len() as u32;
    let words = [4, ids + 4, ids, 0, inode_table, dir_table].map(u32::to_le_bytes).concat();
    let rest = b"\x01\0\0\0\0\x10\x0c\0\x03\x01\0\0\0\0\0\x1b\0\0\0\0\0\0\0hi";
    [b"hsqs", &words[..], rest, &inodes, listing, &[0; 4]].concat()
}

/// The options grow into the first block, which is plain and so as free to change as they are.
fn with_openwrt_options() -> Vec<u8> {
    let mut writer = plain_writer("le_v4_0");
    writer.set_compressor(tuned(Compressor::Xz, 1));
    writer.push_file(&[0x83, 0, 64, 0][..], "tuning", HEADER).unwrap();
    let mut image = written(&mut writer).unwrap();
    image[96] = 12;
    image
}

/// Long enough for a seek to resume within it, and so too long to be read whole.
fn long_block_list() -> Vec<u8> {
    let mut writer = plain_writer("le_v4_0");
    writer.push_file(&vec![0; 9 << 20][..], "holes", HEADER).unwrap();
    written(&mut writer).unwrap()
}

pub fn images() -> Vec<Vec<u8>> {
    let mut writers: Vec<_> = KINDS.into_iter().map(sample).collect();
    for (compressor, level) in Compressor::ALL.into_iter().flat_map(|it| [(it, 0), (it, 1)]) {
        let mut writer = sample("le_v4_0");
        writer.set_compressor(tuned(compressor, level));
        let capability = Xattr::from_capabilities("cap_kill=ep").unwrap();
        writer.set_xattr("nil", capability.name, capability.value).unwrap();
        writers.push(writer);
    }
    // Compressed metadata, from which the framing is detected on opening.
    for kind in ["le_v4_0", "le_v3_0_hsqt_lzma4", "le_v3_0_lzma0_lc1_lp1"] {
        let mut writer = sample(kind);
        writer.layout_mut().compress_inodes = true;
        writers.push(writer);
    }
    // A directory with an index, and a file that is copied in batches.
    for kind in ["le_v4_0", "le_v3_1", "le_v2_1"] {
        let mut writer = plain_writer(kind);
        (0..36).for_each(|number| {
            writer.push_fifo(format!("{number:0<240}x{number}"), HEADER).unwrap()
        });
        if !kind.contains("v2") {
            writer.set_block_size(1 << 16);
            writer.push_file(&[&[0; 1 << 20][..], b"end"].concat()[..], "long", HEADER).unwrap();
        }
        writers.push(writer);
    }
    let mut streamed = Vec::new();
    sample("le_v4_0").write_streamed(&mut streamed).unwrap();
    let images = writers.iter_mut().map(|writer| written(writer).unwrap());
    let mut images: Vec<_> = images.chain([version_1(), with_openwrt_options()]).collect();
    // These lengths are extracted too.
    images.iter_mut().for_each(|it| it.resize(it.len().next_multiple_of(8), 0));
    images.push(streamed);
    assert!(images.iter().all(|it| crate::model::Model::of(&crate::open(it).unwrap()).is_ok()));
    images.push(long_block_list());
    images
}

pub fn edits() -> Vec<Vec<u8>> {
    let edit = |seed| [&[0; 5], &noise(seed, crate::edit::EDIT_LEN - 5)[..]].concat();
    (0..).zip(images()).map(|(seed, image)| [edit(seed), image].concat()).collect()
}

pub fn choices() -> Vec<Vec<u8>> {
    let with_kind = |kind: u8| [&[kind, 0, 1, 0, 0], &noise(kind.into(), 120)[..]].concat();
    (1..=KINDS.len() as u8).map(with_kind).collect()
}

/// One text for each parser, behind the byte that picks it.
pub fn texts() -> Vec<Vec<u8>> {
    let texts = include_str!("texts.txt").split("\n---\n");
    (0..).zip(texts).map(|(choice, text)| [&[choice], text.as_bytes()].concat()).collect()
}

/// One input for each job of the target `changes`, behind the byte that picks it.
pub fn changes() -> Vec<Vec<u8>> {
    let texts = include_str!("changes.txt").split("====\n");
    (0..).zip(texts).map(|(choice, text)| [&[choice], text.as_bytes()].concat()).collect()
}
