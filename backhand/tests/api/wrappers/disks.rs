//! Disk images with an MBR or a GPT.

use backhand::{BackhandError, Image};

use super::disk_support::*;
use super::sealed::verity;
use super::support::*;

const ROOT_START: usize = 64 << 10;
const ROOT_LEN: usize = 512 << 10;
const DISK_LEN: usize = 1 << 20;

fn disk_with(root: &[u8]) -> Vec<u8> {
    let mut disk = vec![0; DISK_LEN];
    put(&mut disk, 32 << 10, &KERNEL);
    put(&mut disk, ROOT_START, root);
    disk
}

fn mbr(root: &[u8]) -> Vec<u8> {
    let mut disk = disk_with(root);
    let next = (0x83, ROOT_START + ROOT_LEN, 4096);
    put_mbr(&mut disk, 0, &[(0x0c, 32 << 10, 4096), (0x83, ROOT_START, ROOT_LEN), next]);
    disk
}

fn short_mbr(root: &[u8]) -> Vec<u8> {
    mbr(root)[..ROOT_START + paged(root).len()].to_vec()
}

fn logical(root: &[u8]) -> Vec<u8> {
    let [first, second] = [16 << 10, 48 << 10];
    let mut disk = disk_with(root);
    put_mbr(&mut disk, 0, &[(0x05, first, DISK_LEN - first)]);
    put_mbr(&mut disk, first, &[(0x83, 16 << 10, 4096), (0x05, second - first, 600 << 10)]);
    put_mbr(&mut disk, second, &[(0x83, ROOT_START - second, ROOT_LEN)]);
    disk
}

fn gpt(root: &[u8], sector: usize) -> Vec<u8> {
    let mut disk = disk_with(root);
    put_gpt(&mut disk, sector, &[("", 32 << 10, 4096), ("rootfs", ROOT_START, ROOT_LEN)]);
    disk
}

fn unpartitioned(root: &[u8]) -> Vec<u8> {
    let mut disk = disk_with(&[]);
    put(&mut disk, ROOT_START, root);
    put_mbr(&mut disk, 0, &[(0x0c, 32 << 10, 4096), (0x83, ROOT_START + ROOT_LEN, 4096)]);
    disk
}

pub const STYLES: &[Style] = &[
    Style { name: "MBR", layers: &["mbr"], build: mbr },
    Style { name: "MBR that ends in its partition", layers: &["mbr"], build: short_mbr },
    Style { name: "logical partition", layers: &["mbr"], build: logical },
    Style { name: "between partitions", layers: &["mbr"], build: unpartitioned },
    Style { name: "GPT", layers: &["gpt"], build: |root| gpt(root, 512) },
    Style { name: "GPT with large sectors", layers: &["gpt"], build: |root| gpt(root, 4096) },
    Style {
        name: "GPT without a backup",
        layers: &["gpt"],
        build: |root| gpt(root, 512)[..ROOT_START + ROOT_LEN].to_vec(),
    },
    Style {
        name: "dm-verity in a partition",
        layers: &["mbr", "verity"],
        build: |root| mbr(&verity::<sha2::Sha256>(root, "sha256", 1, [4096; 2])),
    },
];

#[test]
fn a_partition_has_a_name_and_is_the_room() {
    let small = filesystem("xz.sqfs");
    for (disk, name) in [
        (mbr(&small), "2"),
        (short_mbr(&small), "2"),
        (logical(&small), "6"),
        (gpt(&small, 512), "rootfs"),
    ] {
        let firmware = open(&disk);
        assert_eq!(firmware.layers()[0].payload_name.as_deref(), Some(name));
        assert_eq!(firmware.room(), Some((ROOT_LEN - small.len()) as u64));
        assert_eq!(firmware.warnings().unwrap(), [""; 0]);
        wrap(&firmware, &stretched(&small, ROOT_LEN)).unwrap();
        let error = wrap(&firmware, &stretched(&small, ROOT_LEN + 1)).unwrap_err();
        assert!(matches!(error, BackhandError::TooLarge { excess: 1, .. }), "{error}");
    }
}

#[test]
fn an_overlay_with_data_stays_where_the_device_looks_for_it() {
    let small = filesystem("xz.sqfs");
    let used = |len| mbr(&join(&[&pad(stretched(&small, len), 192 << 10, 0), &[0; 1024], &KERNEL]));
    let disk = used(150 << 10);
    let firmware = open(&disk);
    assert_eq!(firmware.warnings().unwrap(), [""; 0]);
    assert_eq!(firmware.room(), Some(42 << 10));
    for len in [(128 << 10) + 1, 192 << 10] {
        assert!(wrap(&firmware, &stretched(&small, len)).unwrap().0 == used(len));
    }
    let error = wrap(&firmware, &stretched(&small, 128 << 10)).unwrap_err().to_string();
    assert!(error.contains("no longer finds the overlay"), "{error}");
    let error = wrap(&firmware, &stretched(&small, (192 << 10) + 1)).unwrap_err();
    assert!(matches!(error, BackhandError::TooLarge { excess: 1, .. }), "{error}");
}

#[test]
fn a_hash_tree_in_another_partition_is_a_caveat() {
    let mut disk = mbr(&filesystem("xz.sqfs"));
    put(&mut disk, ROOT_START + ROOT_LEN, b"verity\0\0");
    assert!(open(&disk).caveat().unwrap().starts_with("partition 3 holds a dm-verity"));
}

#[test]
fn a_boot_sector_without_a_plausible_table_is_no_mbr() {
    let small = filesystem("xz.sqfs");
    for (at, bytes) in [(446, &b"code"[..]), (446, &[0; 64]), (454, &[0; 4])] {
        let mut disk = mbr(&small);
        put(&mut disk, at, bytes);
        assert_eq!(open(&disk).layers(), []);
        assert_eq!(Image::from_bytes(&disk).unwrap().offset(), ROOT_START as u64);
    }
}

#[test]
fn an_inconsistent_table_is_named() {
    let small = filesystem("xz.sqfs");
    let [second_link, table] = [48 << 10, 1024];
    for (mut disk, at, bytes, wanted) in [
        (mbr(&small), 458, &le(100)[..], "MBR disk image, partition 1 overlaps partition 2"),
        (logical(&small), second_link + 458, &le(9999), "partition 6 ends behind the extended"),
        (logical(&small), (16 << 10) + 470, &le(0), "chain of logical partitions has no end"),
        (gpt(&small, 512), 512, b"X", "GPT disk image, the header's signature"),
        (gpt(&small, 512), 512 + 12, &le(5000), "the header's size"),
        (gpt(&small, 512), 512 + 80, &le(1 << 30), "number or size of the entries"),
        (gpt(&small, 512), 512 + 72, &le(1 << 30), "table of entries reaches beyond"),
        (gpt(&small, 512), 512 + 56, b"X", "CRC-32 of the header is wrong"),
        (gpt(&small, 512), table, b"X", "CRC-32 of the entries is wrong"),
    ] {
        put(&mut disk, at, bytes);
        assert!(refusal(&disk).contains(wanted), "{}", refusal(&disk));
    }
    let mut disk = disk_with(&small);
    put_gpt(&mut disk, 512, &[("", ROOT_START, DISK_LEN - ROOT_START)]);
    assert!(refusal(&disk).contains("last sector of partition 1"));
}

#[test]
fn a_wrong_checksum_of_the_backup_is_reported_and_repaired() {
    let small = filesystem("xz.sqfs");
    let mut disk = gpt(&small, 512);
    disk[DISK_LEN - 512 + 16] ^= 1;
    assert_eq!(wrong(&disk), ["GPT CRC-32 of the backup header"]);
    assert!(wrap(&open(&disk), &small).unwrap().0 == gpt(&small, 512));
}
