//! Each container is built here from its description, around filesystems of three sizes. Moving
//! one filesystem into the file of another must give exactly the file that was built for it.

use backhand::{BackhandError, Container, Destination, Firmware, Image};
use md5::{Digest, Md5};

use super::support::*;

const FLASH: usize = 512 << 10;

pub fn trx(filesystem: &[u8], has_marker: bool) -> Vec<u8> {
    let mut file = join(&[b"HDR0", &[0; 24], &KERNEL, filesystem]);
    let mut marker = 0;
    if has_marker {
        file = marked(file, 64 << 10, 0);
        marker = file.len() - 4;
        file = marked(marked(file, 4096, 0), 64 << 10, 0);
    }
    file = pad(file, 4096, 0);
    for (position, value) in [(4, file.len()), (12, 1 << 16), (16, 28), (20, 1028), (24, marker)] {
        put(&mut file, position, &(value as u32).to_le_bytes());
    }
    let crc = !crc32fast::hash(&file[12..]);
    put(&mut file, 8, &crc.to_le_bytes());
    file
}

/// The CRC takes the boot loader's flags in the fourth partition for erased flash.
fn trx_version_2(filesystem: &[u8]) -> Vec<u8> {
    let fourth = 32 + KERNEL.len();
    let mut file = paged(&join(&[b"HDR0", &[0; 28], &KERNEL, &[0xff; 32], filesystem]));
    for (position, value) in
        [(4, file.len()), (12, 2 << 16), (16, 32), (20, fourth + 32), (28, fourth)]
    {
        put(&mut file, position, &(value as u32).to_le_bytes());
    }
    let crc = !crc32fast::hash(&file[12..]);
    put(&mut file, 8, &crc.to_le_bytes());
    put(&mut file, fourth + 22, b"t\0r\0y\0");
    file
}

/// As OpenWrt builds it: the fourth partition stands between the filesystem and the marker.
fn trx_with_code_pattern_last(filesystem: &[u8]) -> Vec<u8> {
    let start = pad(join(&[b"HDR0", &[0; 28], &uimage(&KERNEL, 2), filesystem]), 4, 0);
    let pattern = join(&[&pad(b"3G2V".to_vec(), 22, 0), &[0xff; 8], &[0; 2]]);
    let mut file = paged(&marked(join(&[&start, &pattern]), 64 << 10, 0));
    let rootfs = 32 + 64 + KERNEL.len();
    for (position, value) in
        [(4, file.len()), (12, 2 << 16), (16, 32), (20, rootfs), (28, start.len())]
    {
        put(&mut file, position, &(value as u32).to_le_bytes());
    }
    let crc = !crc32fast::hash(&file[12..]);
    put(&mut file, 8, &crc.to_le_bytes());
    put(&mut file, start.len() + 22, b"s\0t\0");
    file
}

fn tplink(mut file: Vec<u8>, total: usize, rootfs_len: usize, salt: u128) -> Vec<u8> {
    for (at, value) in [(0, 1 << 24), (0x7c, total), (0x80, 512), (0x88, 4096), (0x8c, rootfs_len)]
    {
        put(&mut file, at, &be(value));
    }
    put(&mut file, 0x4c, &salt.to_be_bytes());
    let md5 = Md5::digest(&file);
    put(&mut file, 0x4c, &md5);
    file
}

const SALT: u128 = 0xdcd73aa5c39598fbddf9e7f40eae4738;

fn tplink_openwrt(filesystem: &[u8], is_whole: bool) -> Vec<u8> {
    let file = marked(join(&[&[0; 512], &KERNEL, filesystem]), 64 << 10, 0xff);
    tplink(if is_whole { pad(file, FLASH, 0xff) } else { file }, FLASH, filesystem.len(), SALT)
}

fn tplink_stock(filesystem: &[u8]) -> Vec<u8> {
    let inner = pad(join(&[&[0; 4096], &paged(filesystem)]), FLASH, 0xff);
    let file = join(&[&[0; 0x20200], &tplink(inner, FLASH, FLASH - 4096, SALT)]);
    tplink(file, FLASH + 0x20200, FLASH - 4096, 0x8cef335bd5c5cefaa79c28dab2e90f42)
}

/// What POSIX `cksum` prints.
pub fn cksum(body: &[u8]) -> u32 {
    let len = body.len().to_le_bytes();
    let len = &len[..=len.iter().rposition(|byte| *byte != 0).unwrap()];
    let crc = body.iter().chain(len).fold(0u32, |crc, byte| {
        (0..8).fold(crc ^ u32::from(*byte) << 24, |crc, _| (crc << 1) ^ ((crc >> 31) * 0x04c11db7))
    });
    !crc
}

fn avm(filesystem: &[u8]) -> Vec<u8> {
    let body = join(&[&KERNEL[..768], &paged(filesystem)]);
    join(&[&body, &[0x23, 0xde, 0x53, 0xc4], &cksum(&body).to_le_bytes()])
}

pub fn uimage(payload: &[u8], image_type: u8) -> Vec<u8> {
    let mut header = [0; 64];
    put(&mut header, 0, &be(0x27051956));
    put(&mut header, 12, &be(payload.len()));
    put(&mut header, 24, &crc32fast::hash(payload).to_be_bytes());
    header[30] = image_type;
    let crc = crc32fast::hash(&header);
    put(&mut header, 4, &crc.to_be_bytes());
    join(&[&header, payload])
}

fn multi_file_uimage(filesystem: &[u8]) -> Vec<u8> {
    let part = paged(filesystem);
    uimage(&join(&[&be(KERNEL.len()), &be(part.len()), &be(0), &KERNEL, &part]), 4)
}

fn dump(start: Vec<u8>) -> Vec<u8> {
    join(&[&pad(start, FLASH, 0xff), b"\0\0calibration"])
}

pub const STYLES: &[Style] = &[
    Style { name: "trx", layers: &["trx"], build: |fs| trx(fs, true) },
    Style {
        name: "trx with a code pattern last",
        layers: &["trx"],
        build: trx_with_code_pattern_last,
    },
    Style { name: "uimage", layers: &["uimage"], build: multi_file_uimage },
    Style { name: "avm", layers: &["avm"], build: avm },
];

type Build = fn(&[u8]) -> Vec<u8>;

const CONTAINERS: &[(&str, Container, Build)] = &[
    ("padded", Container::Bare, paged),
    ("unpadded", Container::Bare, <[u8]>::to_vec),
    ("partition", Container::Bare, |fs| pad(paged(fs), FLASH, 0xff)),
    ("marked", Container::Bare, |fs| marked(fs.to_vec(), 64 << 10, 0xff)),
    ("trx", Container::Trx, |fs| trx(fs, false)),
    ("trx with markers", Container::Trx, |fs| trx(fs, true)),
    ("trx version 2", Container::Trx, trx_version_2),
    ("code pattern", Container::Trx, |fs| join(&[&[b'W'; 32], &trx(fs, true)])),
    ("trx in a dump", Container::Trx, |fs| dump(trx(fs, false))),
    ("trx behind a header", Container::Trx, |fs| join(&[&[b'H'; 58], &trx(fs, true)])),
    ("factory", Container::TpLink, |fs| tplink_openwrt(fs, true)),
    ("upgrade", Container::TpLink, |fs| tplink_openwrt(fs, false)),
    ("stock", Container::TpLinkWithBootLoader, tplink_stock),
    ("avm", Container::Avm, avm),
    ("uimage", Container::UImage, |fs| uimage(&paged(fs), 7)),
    ("uimage with kernel", Container::UImage, |fs| uimage(&join(&[&KERNEL, fs]), 2)),
    ("multi-file", Container::UImage, multi_file_uimage),
    ("uimage, marker", Container::UImage, |fs| marked(uimage(&paged(fs), 7), 64 << 10, 0xff)),
    ("uimage in a dump", Container::UImage, |fs| {
        dump(join(&[&[b'B'; 64 << 10], &uimage(&join(&[&KERNEL, &paged(fs)]), 2)]))
    }),
    ("trx in a uimage", Container::UImage, |fs| uimage(&trx(fs, true), 2)),
    ("uimage in a uimage", Container::UImage, |fs| uimage(&multi_file_uimage(fs), 2)),
    ("behind a uimage", Container::Unknown, |fs| dump(join(&[&uimage(&KERNEL, 2), fs]))),
    ("prefix", Container::Unknown, |fs| join(&[&KERNEL, &paged(fs)])),
    ("appimage", Container::AppImage, |fs| {
        join(&[b"\x7fELF\x02\x01\x01\0AI\x02", &[0; 200], &paged(fs)])
    }),
];

#[test]
fn every_container_is_rewritten_as_its_own_tool_would() {
    let filesystems = filesystems();
    for (name, container, build) in CONTAINERS {
        let files = filesystems.each_ref().map(|filesystem| build(filesystem));
        for (from, to) in [(0, 0), (0, 2), (2, 0), (1, 2), (2, 1)] {
            let firmware = open(&files[from]);
            assert_eq!(firmware.container(), *container, "{name}");
            assert!(firmware.checksums().unwrap().iter().all(|it| it.is_valid()), "{name}");
            let (file, sizes) = wrap(&firmware, &filesystems[to]).unwrap();
            let difference = file.iter().zip(&files[to]).position(|(one, other)| one != other);
            assert_eq!((file.len(), difference), (files[to].len(), None), "{name}: {from} to {to}");
            assert_eq!((sizes.file, sizes.room), (file.len() as u64, open(&file).room()), "{name}");
        }
    }
}

#[test]
fn a_changed_byte_fails_a_checksum() {
    let [filesystem, ..] = filesystems();
    let mut checked = 0;
    for (name, _, build) in CONTAINERS {
        let mut file = build(&filesystem);
        if !open(&file).checksums().unwrap().is_empty() {
            let position = Image::from_bytes(&file).unwrap().offset() as usize + 200;
            file[position] ^= 1;
            assert!(open(&file).checksums().unwrap().iter().any(|it| !it.is_valid()), "{name}");
            checked += 1;
        }
    }
    assert_eq!(checked, 17);
}

#[test]
fn a_container_that_is_cut_short_does_not_verify() {
    let [filesystem, ..] = filesystems();
    for file in [trx(&filesystem, true), uimage(&paged(&filesystem), 7)] {
        assert_eq!(open(&file).missing_bytes(), 0);
        let file = &file[..file.len() - 9];
        assert_eq!((open(file).container(), open(file).missing_bytes()), (Container::Unknown, 9));
        let report = Image::from_bytes(file).unwrap().verify(&Default::default()).unwrap();
        assert!(report.errors().any(|it| it.message().contains("9 bytes shorter")));
    }
}

#[test]
fn a_trailer_of_a_trx_stays_behind_it() {
    let [small, _, large] = filesystems();
    let file = join(&[&trx(&small, false), b"trailer"]);
    let (grown, _) = wrap(&open(&file), &large).unwrap();
    assert!(grown == join(&[&trx(&large, false), b"trailer"]));
    let (shrunk, _) = wrap(&open(&grown), &small).unwrap();
    assert!(shrunk.len() == grown.len() && shrunk.ends_with(b"\0\0\0\0trailer"));
    assert!(open(&shrunk).checksums().unwrap()[0].is_valid());
}

#[test]
fn what_does_not_fit_is_refused_with_the_excess() {
    let [small, _, large] = filesystems();
    let excess = |firmware: Firmware| match wrap(&firmware, &large) {
        Err(BackhandError::TooLarge { excess, .. }) => excess as usize,
        other => panic!("{:?}", other.map(|it| it.1)),
    };
    let tight = join(&[&KERNEL, &paged(&small), b"trailer"]);
    assert_eq!(open(&tight).room(), Some((paged(&small).len() - small.len()) as u64));
    assert_eq!(excess(open(&tight)), large.len() - paged(&small).len());

    // The marker needs a boundary of its own, before the end of the file.
    let with_marker = pad(marked(small.clone(), 64 << 10, 0xff), 192 << 10, 0xff);
    assert_eq!(excess(open(&with_marker)), large.len() - (128 << 10));

    let limit = paged(&large).len() as u64;
    assert_eq!(excess(open(&paged(&small)).max_size(limit - 7)), 7);
    let (_, sizes) = wrap(&open(&paged(&small)).max_size(limit), &large).unwrap();
    assert_eq!(sizes.room, Some(limit - large.len() as u64));
}

#[test]
fn each_erase_block_size_keeps_its_marker() {
    let build = |filesystem: &[u8]| {
        let mut file = pad(filesystem.to_vec(), 256 << 10, 0xff);
        file.extend(MARKER);
        for kib in [4, 8, 16, 64, 128] {
            put(&mut file, filesystem.len().next_multiple_of(kib << 10), &MARKER);
        }
        file
    };
    let [small, _, large] = filesystems();
    assert!(wrap(&open(&build(&small)), &large).unwrap().0 == build(&large));
    assert!(wrap(&open(&build(&large)), &small).unwrap().0 == build(&small));
}

#[test]
fn zeros_reach_a_run_of_markers_with_erased_flash_between() {
    let build = |filesystem: &[u8]| {
        let mut file = marked(filesystem.to_vec(), 64 << 10, 0);
        for _ in 0..2 {
            file = marked(file, 4096, 0xff);
        }
        file
    };
    let [small, _, large] = filesystems();
    assert!(wrap(&open(&build(&small)), &large).unwrap().0 == build(&large));
}

#[test]
fn unknown_bytes_within_a_known_wrapper_are_kept_and_named() {
    let [small, ..] = filesystems();
    let file = uimage(&join(&[b"vendor header", &paged(&small), b"vendor sum"]), 7);
    assert!(
        open(&file).caveat().unwrap().contains(&format!("filesystem in the {}", Container::UImage))
    );
    assert!(wrap(&open(&file), &small).unwrap().0 == file);
    assert_eq!(open(&uimage(&paged(&small), 7)).caveat(), None);
}

#[test]
fn appending_keeps_the_marker() {
    let [small, _, large] = filesystems();
    let image = Image::from_bytes(marked(small, 64 << 10, 0xff)).unwrap();
    let directory = tempfile::tempdir().unwrap();
    let destination = Destination::open(directory.path().join("image")).unwrap();
    let firmware = Firmware::for_appending(&image, &destination).unwrap();
    assert!(wrap(&firmware, &large).unwrap().0 == marked(large, 64 << 10, 0xff));
}

#[test]
fn appending_to_a_bare_image_pads_it_anew() {
    let [small, _, large] = filesystems();
    let image = Image::from_bytes(pad(small, 64 << 10, 0xff)).unwrap();
    let directory = tempfile::tempdir().unwrap();
    let destination = Destination::open(directory.path().join("image")).unwrap();
    let firmware = Firmware::for_appending(&image, &destination).unwrap();
    assert!(wrap(&firmware, &large).unwrap().0 == paged(&large));
}

#[test]
fn padding_can_be_chosen() {
    let [small, _, large] = filesystems();
    let file = paged(&small);
    assert!(wrap(&open(&file).pad_to(0), &large).unwrap().0 == large);
    assert!(wrap(&Firmware::bare().pad_to(64 << 10), &large).unwrap().0 == pad(large, 64 << 10, 0));
}
