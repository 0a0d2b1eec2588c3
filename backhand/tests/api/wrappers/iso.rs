//! ISO 9660 images, and the lists of digests in them.

use md5::Md5;
use sha2::{Digest, Sha256};

use super::disk_support::*;
use super::support::*;

const SECTOR: usize = 2048;
const TEXT: usize = 0x8373;
const FIRST_FILE: usize = 24;

#[derive(Clone, Copy, PartialEq)]
enum Variant {
    Plain,
    /// With El Torito, a GPT and an appended partition.
    Hybrid,
    Implanted,
    /// Each file's first sector is an extent of its own.
    Split,
    Udf,
}

fn both(value: usize) -> Vec<u8> {
    join(&[&le(value), &be(value)])
}

fn record(name: &[u8], sector: usize, len: usize, flags: u8, extra: &[u8]) -> Vec<u8> {
    let fields = join(&[&[0; 2], &both(sector), &both(len), &[0; 7], &[flags], &[0; 6]]);
    let mut record =
        pad(join(&[&pad(join(&[&fields, &[name.len() as u8], name]), 2, 0), extra]), 2, 0);
    record[0] = record.len() as u8;
    record
}

/// The files, then a boot image and its catalog. The Joliet tree and its path table come behind them.
fn iso(files: &[(&str, &[u8])], variant: Variant) -> Vec<u8> {
    let mut image = vec![0; FIRST_FILE * SECTOR];
    let mut listings = [Vec::new(), Vec::new()];
    for (index, (name, content)) in files.iter().enumerate() {
        let sector = image.len() / SECTOR;
        let extents = match variant == Variant::Split && content.len() > SECTOR {
            true => vec![(sector, SECTOR, 0x80), (sector + 1, content.len() - SECTOR, 0)],
            false => vec![(sector, content.len(), 0)],
        };
        let rock_ridge = join(&[b"NM", &[name.len() as u8 + 5, 1, 0], name.as_bytes()]);
        let joliet: Vec<_> = name.encode_utf16().flat_map(u16::to_be_bytes).collect();
        for (sector, len, flags) in extents {
            listings[0].extend(record(
                format!("F{index}.;1").as_bytes(),
                sector,
                len,
                flags,
                &rock_ridge,
            ));
            listings[1].extend(record(&joliet, sector, len, flags, &[]));
        }
        image = pad(join(&[&image, content]), SECTOR, 0);
    }
    let boot = image.len() / SECTOR;
    let [catalog, joliet_root, path_table, volume] = [2, 3, 4, 5].map(|it| boot + it);
    image.resize(volume * SECTOR, 0);
    for (index, root) in [FIRST_FILE - 1, joliet_root].into_iter().enumerate() {
        let extra = if index == 0 { &b"SP\x07\x01\xbe\xef\0"[..] } else { &[] };
        let dots = [record(&[0], root, SECTOR, 2, extra), record(&[1], root, SECTOR, 2, &[])];
        put(&mut image, root * SECTOR, &join(&[&dots.concat(), &listings[index]]));
        let descriptor = &mut image[(16 + index) * SECTOR..];
        put(descriptor, 0, &join(&[&[index as u8 + 1], b"CD001\x01"]));
        put(descriptor, 80, &both(volume));
        put(descriptor, 128, &[0, 8, 8, 0]);
        put(descriptor, 156, &record(&[0], root, SECTOR, 2, &[]));
    }
    put(&mut image, 17 * SECTOR + 88, b"%/E");
    put(&mut image, 17 * SECTOR + 132, &join(&[&both(10), &[0; 8], &be(path_table)]));
    put(&mut image, path_table * SECTOR, &join(&[&[1, 0], &be(joliet_root), &[0, 1]]));
    put(&mut image, 18 * SECTOR, b"\xffCD001\x01");
    match variant {
        Variant::Hybrid => {
            put(&mut image, 18 * SECTOR, b"\0CD001\x01EL TORITO SPECIFICATION");
            put(&mut image, 18 * SECTOR + 71, &le(catalog));
            put(&mut image, 19 * SECTOR, b"\xffCD001\x01");
            let entry = |sector| pad(join(&[&[0x88, 0, 0, 0, 0, 0, 4, 0], &le(sector)]), 32, 0);
            let section = pad(vec![0x91, 0xef, 1], 32, 0);
            put(&mut image, catalog * SECTOR + 32, &[entry(boot), section, entry(volume)].concat());
            let own_block = boot * 4 + 5;
            put(&mut image, boot * SECTOR + 8, &[16, boot, 2 * SECTOR, own_block].map(le).concat());
            put(&mut image, boot * SECTOR + 2548, &le(own_block));
            put(&mut image, 432, &le(boot * 4 + 4));
            image.extend(pad(KERNEL.to_vec(), 12 * SECTOR, 0));
            let partitions =
                [("ISO", 16 * SECTOR, (volume - 16) * SECTOR), ("EFI", volume * SECTOR, SECTOR)];
            put_gpt(&mut image, 512, &partitions);
        }
        Variant::Implanted => {
            put(&mut image, TEXT, &[b' '; 512]);
            let md5 = hex::encode(Md5::digest(&image[..(volume - 2) * SECTOR]));
            put(&mut image, TEXT, format!("ISO MD5SUM = {md5};SKIPSECTORS = 2;").as_bytes());
        }
        Variant::Udf => put(&mut image, 19 * SECTOR, b"\0BEA01\x01"),
        Variant::Plain | Variant::Split => {}
    }
    image
}

/// With every form of list, and one that covers another.
fn live(root: &[u8], variant: Variant) -> Vec<u8> {
    let root = paged(root);
    let md5 = |bytes: &[u8]| hex::encode(Md5::digest(bytes));
    let sha256 = hex::encode(Sha256::digest(&root));
    let lone = format!("{sha256}\n");
    let windows =
        format!("\u{feff}{} *./root.sfs\r\n{}  gone\r\n", md5(&root).to_uppercase(), md5(b""));
    let bsd = format!("# a comment\nSHA256 (root.sfs) = {sha256}\n");
    let built = format!("{}  /build/root.sfs\n", md5(&root));
    let outer = format!("{}  kernel\n{}  root.sfs.sha256\n", md5(&KERNEL), md5(lone.as_bytes()));
    let files = [
        ("md5sum.txt", outer.as_bytes()),
        ("root.sfs", &root),
        ("empty", &[]),
        ("kernel", &KERNEL),
        ("root.sfs.sha256", lone.as_bytes()),
        ("MD5SUMS", windows.as_bytes()),
        ("CHECKSUM", bsd.as_bytes()),
        ("root.md5", built.as_bytes()),
    ];
    iso(&files, variant)
}

pub const STYLES: &[Style] = &[
    Style { name: "ISO", layers: &["iso9660"], build: |root| live(root, Variant::Plain) },
    Style { name: "hybrid ISO", layers: &["iso9660"], build: |root| live(root, Variant::Hybrid) },
    Style {
        name: "ISO with an MD5",
        layers: &["iso9660"],
        build: |root| live(root, Variant::Implanted),
    },
    Style {
        name: "ISO with several extents",
        layers: &["iso9660"],
        build: |root| live(root, Variant::Split),
    },
];

#[test]
fn each_list_and_the_implanted_md5_are_checked() {
    let root = stretched(&filesystem("xz.sqfs"), 256 << 10);
    let mut image = live(&root, Variant::Implanted);
    let firmware = open(&image);
    assert_eq!(firmware.layers()[0].payload_name.as_deref(), Some("root.sfs"));
    assert_eq!((firmware.room(), firmware.warnings().unwrap()), (None, vec![]));
    drop(firmware);
    image[(FIRST_FILE + 1) * SECTOR + root.len() - 1] ^= 1;
    let wanted = [
        "SHA-256 of root.sfs in root.sfs.sha256",
        "MD5 of root.sfs in MD5SUMS",
        "SHA-256 of root.sfs in CHECKSUM",
        "MD5 of root.sfs in root.md5",
        "implanted ISO MD5",
    ];
    assert_eq!(wrong(&image), wanted);
}

#[test]
fn damage_to_another_file_still_shows_after_an_edit() {
    let [small, _, large] = filesystems();
    let mut image = live(&small, Variant::Plain);
    image[(FIRST_FILE + 1) * SECTOR + paged(&small).len()] ^= 1;
    let (edited, _) = wrap(&open(&image), &large).unwrap();
    assert_eq!(wrong(&edited), ["MD5 of kernel in md5sum.txt"]);
}

#[test]
fn a_signature_of_the_filesystem_or_of_a_list_is_a_caveat() {
    let root = filesystem("xz.sqfs");
    for (name, is_stale) in
        [("root.cms.sig", true), ("SHA256SUMS.gpg", true), ("kernel.sig", false)]
    {
        let files = [("root", &root[..]), ("kernel", &KERNEL), ("SHA256SUMS", b"\n"), (name, b"x")];
        let image = iso(&files, Variant::Plain);
        assert_eq!(open(&image).caveat().map(|it| it.contains(name)), is_stale.then_some(true));
    }
}

#[test]
fn nothing_moves_in_an_image_with_udf() {
    let small = filesystem("xz.sqfs");
    let image = live(&stretched(&small, 256 << 10), Variant::Udf);
    let firmware = open(&image);
    assert_eq!(firmware.layers()[0].facts, [("files_fixed_by", "UDF".into())]);
    assert_eq!(firmware.room(), Some(0));
    assert!(wrap(&firmware, &small).unwrap().0 == live(&pad(small, 256 << 10, 0), Variant::Udf));
}

#[test]
fn an_inconsistent_image_is_named() {
    let root = stretched(&filesystem("xz.sqfs"), 256 << 10);
    let sound = iso(&[("root", &root), ("kernel", &KERNEL)], Variant::Plain);
    let first = (FIRST_FILE - 1) * SECTOR + 42 + 34;
    let second = first + usize::from(sound[first]);
    let in_joliet = sound.len() - 2 * SECTOR + 2 * 34;
    for (at, bytes, wanted) in [
        (16 * SECTOR + 80, both(sound.len() / SECTOR + 1), "ISO image is cut short by 2048"),
        (16 * SECTOR + 128, vec![0, 2], "logical block size of 512"),
        (18 * SECTOR + 1, vec![0], "no terminator"),
        (16 * SECTOR + 166, both(1 << 24), "the directory at"),
        (first, vec![20], "length of the record"),
        (first + 10, le(5).into(), "two copies of the size"),
        (first + 27, vec![1], "root in the ISO image is compressed, interleaved"),
        (second + 2, both(FIRST_FILE + 1), "extents of root and kernel overlap"),
        (second + 2, both(1 << 20), "extent of kernel lies outside"),
        (in_joliet + 10, both(5), "trees differ on the size of root"),
    ] {
        let mut image = sound.clone();
        put(&mut image, at, &bytes);
        assert!(refusal(&image).contains(wanted), "{}", refusal(&image));
    }
}
