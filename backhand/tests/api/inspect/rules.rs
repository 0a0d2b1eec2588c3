//! Each rule of the targets, broken on its own.

use backhand::compression::{CompressionOptions, Compressor, Xz};
use backhand::inspect::Target::{self, Grub, Linux, UBoot};
use backhand::{FilesystemCompressor, FilesystemWriter, Image};

use super::patch::*;
use crate::support::{DIR, FILE, noise};

fn with(change: impl FnOnce(&mut FilesystemWriter<'static>)) -> Patched {
    let mut writer = sample();
    change(&mut writer);
    Patched::of(&mut writer)
}

fn plain() -> Patched {
    with(|_| {})
}

fn without_xattrs() -> Patched {
    with(|writer| writer.remove("tagged").unwrap())
}

/// The sample and a directory of `count` entries with long names.
fn with_many(count: usize) -> Patched {
    with(|writer| {
        writer.push_dir("many", DIR).unwrap();
        (0..count).for_each(|it| writer.push_fifo(format!("many/{it:0200}"), FILE).unwrap());
    })
}

#[test]
fn the_sample_breaks_nothing() {
    plain().breaks(&[]);
    Patched::of(&mut plain_writer(Compressor::Gzip)).breaks(&[]);
}

#[test]
fn dialects_and_codecs() {
    for kind in ["be_v4_0", "le_v3_1", "le_v4_0_shsq"] {
        let mut writer = FilesystemWriter::default();
        writer.set_kind(kind.parse().unwrap());
        Patched::of(&mut writer).breaks(&["dialect linux u-boot grub"]);
    }
    let mut streamed = plain();
    streamed.bytes.clear();
    sample().write_streamed(&mut streamed.bytes).unwrap();
    streamed.breaks(&["dialect linux u-boot grub"]);

    let image = |compressor| Patched::of(&mut plain_writer(compressor));
    image(Compressor::Lzo).breaks(&[]);
    image(Compressor::Xz).breaks(&["codec u-boot"]);
    image(Compressor::Lz4).breaks(&["codec grub"]);
    image(Compressor::Lzma).breaks(&["codec linux", "codec u-boot", "codec grub"]);
}

#[test]
fn page_size_and_padding() {
    with(|writer| writer.set_block_size(32 << 10)).breaks(&["page-size? linux"]);
    let cut_to = |unit: u64| {
        let mut image = plain();
        image.bytes.truncate(image.superblock().bytes_used.next_multiple_of(unit) as usize);
        image
    };
    cut_to(1).breaks(&["padding linux"]);
    cut_to(1024).breaks(&["padding? linux"]);
    let mut in_firmware = cut_to(1);
    in_firmware.bytes.splice(0..0, noise(2, 512));
    in_firmware.breaks(&["padding? linux"]);
}

#[test]
fn compressor_options() {
    const OPTIONS: usize = 98;
    let lz4 = Patched::of(&mut plain_writer(Compressor::Lz4));
    lz4.set(OPTIONS, 4, 2).breaks_for(&[Linux], &["options linux"]);
    lz4.add(FLAGS, 2, -0x400).breaks_for(&[Linux], &["options linux"]);
    // The same eight bytes, as literals of lz4.
    let compressed = [0x80, 1, 0, 0, 0, 0, 0, 0, 0];
    let mut writer = plain_writer(Compressor::Lz4);
    writer.push_file(&noise(1, 100)[..], "file", FILE).unwrap();
    let image = Patched::of(&mut writer).set(OPTIONS - 2, 2, 9).put(OPTIONS, &compressed);
    image.breaks_for(&[Linux], &["options linux"]);

    let mut writer = plain_writer(Compressor::Xz);
    let mut xz = Xz::default();
    xz.lzma.dictionary_size = Some(24 << 10);
    let options = Some(CompressionOptions::Xz(xz));
    writer.set_compressor(FilesystemCompressor::new(Compressor::Xz, options).unwrap());
    let xz = Patched::of(&mut writer);
    xz.breaks_for(&[Linux], &[]);
    for size in [0, 20 << 10, 0x90014] {
        xz.set(OPTIONS, 4, size).breaks_for(&[Linux, Grub], &["options linux"]);
    }
    xz.set(OPTIONS - 2, 2, 0x8004).breaks_for(&[Linux], &["options linux"]);
}

#[test]
fn tables_must_touch() {
    plain().add(BYTES_USED, 8, 1).breaks(&["table-order linux"]);
    let image = without_xattrs();
    let it = image.superblock();
    image.add(BYTES_USED, 8, 1).breaks(&["table-order linux"]);
    image.open_gap(it.export_table + 8, 3).breaks(&["table-order linux"]);
    image.open_gap(it.frag_table + 8, 3).breaks(&[]);
    image.open_gap(it.id_table, 100).breaks(&[]);
    image.open_gap(it.id_table, 8200).breaks(&["table-index linux"]);
    image.open_gap(it.frag_table, 3).breaks(&["table-gap u-boot"]);
    let listings_end = image.get(it.frag_table as usize, 8);
    image.open_gap(listings_end, 3).breaks(&["table-gap u-boot"]);
}

#[test]
fn an_empty_fragment_table_has_a_place() {
    let image = with(|writer| writer.layout_mut().fragments = false);
    image.breaks(&[]);
    image.set(FRAG_TABLE, 8, u64::MAX).breaks(&["fragment-position u-boot grub"]);
    image.set(FRAG_TABLE, 8, 0).breaks(&["fragment-position u-boot"]);
}

#[test]
fn metadata_blocks_are_full() {
    // The root's listing comes last, so its final byte can move into a block of its own.
    let image = without_xattrs();
    let end = image.get(image.superblock().frag_table as usize, 8);
    let last = image.bytes[end as usize - 1];
    let header = image.get(DIR_TABLE, 8) as usize;
    let split = image.open_gap(end, 2).add(header, 2, -1).put(end as usize - 1, &[1, 0x80, last]);
    split.breaks(&["short-metadata? u-boot grub"]);
}

#[test]
fn xattr_tables() {
    let image = plain();
    image.set(image.find("note") - 4, 2, 7).breaks(&["xattr-namespace? linux"]);
    let untagged = image.set(image.inode("tagged") + 52, 4, u32::MAX.into());
    let header = image.superblock().xattr_table;
    untagged.breaks(&[]);
    untagged.set(header as usize, 8, header).breaks_for(&[Linux], &["table-order linux"]);
    let empty = untagged.set(header as usize + 8, 4, 0);
    empty.breaks_for(&[Linux], &["table-index linux", "table-order linux"]);
}

#[test]
fn inode_numbers() {
    let image = with(|writer| writer.layout_mut().export_table = false);
    let number = |path| image.get(image.inode(path) + NUMBER, 4) as i64;
    let renumbered = |image: &Patched, path: &str, by: i64| {
        image.add(image.inode(path) + NUMBER, 4, by).add(image.find(path) - 6, 2, by)
    };
    renumbered(&image, "file-b", -number("file-b")).breaks(&["inode-number linux"]);
    let twin = renumbered(&image, "file-b", number("file-a") - number("file-b"));
    twin.breaks(&["inode-number linux u-boot"]);
    image.add(image.find("file-b") - 6, 2, 100).breaks(&["entry-number linux u-boot"]);
    let root = image.add(image.inode("/") + NUMBER, 4, 1);
    root.breaks(&["root-number u-boot", "parent-number? linux"]);
    image.add(INODE_COUNT, 4, -1).breaks_for(&[Linux], &["inode-count"]);
    image.add(INODE_COUNT, 4, 1).breaks_for(&[Linux], &["inode-count?"]);
    image.set(INODE_COUNT, 4, u32::MAX.into()).breaks_for(&[Linux], &["inode-count"]);

    let exported = plain();
    let first_slot = exported.get(exported.superblock().export_table as usize, 8) as usize + 2;
    exported.add(first_slot, 8, 1).breaks(&["export-entry?"]);
}

#[test]
fn inode_fields() {
    let image = plain();
    let block = image.inode("block");
    let folder = image.inode("folder");
    image.add(block + MODE, 2, 0o100000).breaks(&["mode-bits linux"]);
    image.set(block + FILE_FRAGMENT, 4, 0).breaks(&["empty-tail linux"]);
    // The word of its block list is left over.
    image.set(block + FILE_SIZE, 4, 0).breaks(&["inode-gap u-boot", "empty-file? u-boot"]);
    image.add(folder + DIR_LINKS, 4, 1).breaks(&["link-count? linux"]);
    image.add(folder + DIR_PARENT, 4, 1).breaks(&["parent-number? linux"]);
    image.add(image.inode("tagged") + 32, 8, 100).breaks(&["sparse-count? linux"]);
    image.add(image.inode("tagged") + 40, 4, 1).breaks(&["link-count? linux"]);
}

#[test]
fn link_targets() {
    let image = with(|writer| {
        writer.push_symlink("t".repeat(4095), "link", FILE).unwrap();
        writer.set_xattr("link", "trusted.mark", "").unwrap();
    });
    image.breaks(&["link-xattrs u-boot"]);
    // As a basic inode, the link can grow over the four bytes of its xattr index.
    let link = image.inode("link");
    let basic = image.add(link, 2, -7).put(link + 24 + 4095, b"tttt");
    basic.add(link + 20, 4, 1).breaks_for(&[Linux], &["link-target? linux"]);
    basic.add(link + 20, 4, 4).breaks(&["link-target linux"]);
}

#[test]
fn directory_entries() {
    let image = plain();
    image.set(image.inode("empty") + DIR_SIZE, 2, 0).breaks(&["directory-size? u-boot grub"]);
    image.add(image.inode("folder") + DIR_SIZE, 2, -3).breaks(&[]);
    image.add(image.find("file-a") - 4, 2, 7).breaks(&["entry-type linux"]);
    image.put(image.find("file-a"), b"file-c").breaks(&["name-order? linux"]);
    image.put(image.find("file-a"), b"z").breaks(&["name-order linux"]);
    with(|writer| writer.push_fifo("n".repeat(256), FILE).unwrap())
        .breaks(&["name-length? u-boot"]);
}

#[test]
fn large_directories_only_warn() {
    let with_last_file = |count| {
        let mut writer =
            FilesystemWriter::from_image(&Image::from_bytes(with_many(count).bytes).unwrap())
                .unwrap();
        writer.push_file(&b"last"[..], "many/last", FILE).unwrap();
        Patched::of(&mut writer)
    };
    with_last_file(60).breaks(&[]);
    with_last_file(330).breaks(&["large-directory? grub"]);
    // What GRUB misses here is only pipes.
    with_many(330).breaks(&[]);
}

#[test]
fn an_index_must_match_its_listing() {
    let image = with_many(60);
    let index = image.inode("many") + 40;
    for field in [index, index + 4, index + 12] {
        image.add(field, 1, 1).breaks_for(&[], &["directory-index"]);
    }
}

#[test]
fn a_rule_is_reported_once_with_its_count() {
    let image = plain();
    let both = ["file-a", "file-b"].map(|path| image.inode(path) + MODE);
    let image = both.into_iter().fold(image, |image, at| image.add(at, 2, 0o100000));
    let finding = &image.verify(&[Linux]).findings[0];
    assert_eq!((finding.path_bytes(), finding.count()), (Some(&b"/file-a"[..]), 2));
    assert!(finding.to_string().ends_with("(and 1 more like it)"));
    assert!(image.verify(&[UBoot, Grub]).findings.is_empty());
    assert!("uboot".parse::<Target>().unwrap_err().to_string().contains("u-boot"));
}
