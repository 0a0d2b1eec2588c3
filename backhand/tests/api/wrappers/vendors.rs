//! Netgear's DNI and CHK, Seama, Ubiquiti and the Linksys trailer.

use md5::{Digest, Md5};

use super::fwtool::with_metadata;
use super::older::{cksum, trx, uimage};
use super::support::*;

fn flash_image(filesystem: &[u8]) -> Vec<u8> {
    marked(join(&[&uimage(&KERNEL, 2), filesystem]), 64 << 10, 0xff)
}

fn dni(image: &[u8]) -> Vec<u8> {
    let file = join(&[&pad(b"device:R1\nversion:V1.0\nregion:\n".to_vec(), 128, 0), image]);
    let sum: usize = file.iter().map(|byte| usize::from(*byte)).sum();
    join(&[&file, &[255 - sum as u8]])
}

fn uimage_with_netgears_magic(payload: &[u8]) -> Vec<u8> {
    let mut file = uimage(payload, 2);
    put(&mut file, 0, b"3700\0\0\0\0");
    let crc = crc32fast::hash(&file[..64]);
    put(&mut file, 4, &crc.to_be_bytes());
    file
}

fn netgear_sum(bytes: &[u8]) -> [u8; 4] {
    let weighted = |weight: fn(u64) -> u64| {
        let terms =
            bytes.iter().rev().zip(1..).map(|(byte, place)| u64::from(*byte) * weight(place));
        let sum = terms.sum::<u64>() as u32;
        let halves = sum % 0x10000 + sum / 0x10000;
        (halves + halves / 0x10000) as u16 as usize
    };
    be(weighted(|place| place) << 16 | weighted(|_| 1))
}

fn chk(kernel: &[u8], rootfs: &[u8]) -> Vec<u8> {
    let board = b"U12H000T00_NETGEAR";
    let parts = join(&[kernel, rootfs]);
    let sums = [netgear_sum(kernel), netgear_sum(rootfs)];
    let rest = [be(kernel.len()), be(rootfs.len()), netgear_sum(&parts), be(0)];
    let start = join(&[b"*#$^", &be(40 + board.len()), &[1; 8]]);
    let mut header = join(&[&start, sums.as_flattened(), rest.as_flattened(), board]);
    let sum = netgear_sum(&header);
    put(&mut header, 36, &sum);
    join(&[&header, &parts])
}

const SEAMA_HEADER_LEN: usize = 28 + 16;

fn seama(image: &[u8]) -> Vec<u8> {
    let start = [be(0x5ea3a417), be(16), be(image.len())];
    join(&[start.as_flattened(), &Md5::digest(image), b"type=firmware\0\0\0", image])
}

fn seama_factory(filesystem: &[u8]) -> Vec<u8> {
    let flash = marked(join(&[&[0; SEAMA_HEADER_LEN], &KERNEL, filesystem]), 64 << 10, 0xff);
    let seal = join(&[&be(0x5ea3a417), &be(12), &be(0), b"signature=a\0"]);
    join(&[&seal, &seama(&flash[SEAMA_HEADER_LEN..])])
}

fn seama_sysupgrade(filesystem: &[u8]) -> Vec<u8> {
    with_metadata(&marked(seama(&join(&[&KERNEL, filesystem])), 64 << 10, 0xff))
}

/// Cuts `image` at the end of the kernel's partition, as OpenWrt does.
fn ubiquiti(image: &[u8], partitions: [usize; 2], signature: Option<u8>) -> Vec<u8> {
    let checked = |bytes: &[u8]| join(&[bytes, &crc32fast::hash(bytes).to_be_bytes(), &[0; 4]]);
    let mut file = checked(&pad(b"OPENXM.v6".to_vec(), 260, 0));
    let mut address = 0x9f05_0000;
    let (kernel, rootfs) = image.split_at(partitions[0]);
    for ((name, data), len) in [("kernel", kernel), ("rootfs", rootfs)].into_iter().zip(partitions)
    {
        let name = pad(format!("PART{name}").into_bytes(), 40, 0);
        let fields = [address, 0, data.len(), len].map(be);
        file.extend(checked(&join(&[&name, fields.as_flattened(), data])));
        address += len;
    }
    match signature {
        Some(byte) => join(&[&file, b"ENDS", &[byte; 256], &[0; 4]]),
        None => join(&[&file, b"END.", &crc32fast::hash(&file).to_be_bytes(), &[0; 4]]),
    }
}

fn ubiquiti_with_long_kernel(filesystem: &[u8], signature: Option<u8>) -> Vec<u8> {
    let image = marked(join(&[&uimage(&[b'K'; 5000], 2), filesystem]), 64 << 10, 0xff);
    ubiquiti(&image, [4096, 1 << 20], signature)
}

fn linksys(image: &[u8], page: usize) -> Vec<u8> {
    let mut body = image.to_vec();
    body.resize((image.len() + 256).next_multiple_of(page) - 256, 0xff);
    let record = format!(".LINKSYS.01000409{:15}{:08X}0       K0000000", "EA1", cksum(&body));
    join(&[&body, &pad(record.into_bytes(), 256, 0)])
}

pub const STYLES: &[Style] = &[
    Style { name: "dni", layers: &["dni"], build: |fs| dni(&flash_image(fs)) },
    Style {
        name: "dni with netgear's uimage",
        layers: &["dni"],
        build: |fs| dni(&join(&[&uimage_with_netgears_magic(&KERNEL), &paged(fs)])),
    },
    Style {
        name: "in netgear's uimage",
        layers: &["uimage"],
        build: |fs| uimage_with_netgears_magic(&paged(fs)),
    },
    Style { name: "chk with a trx", layers: &["chk", "trx"], build: |fs| chk(&trx(fs, true), &[]) },
    Style {
        name: "chk with two parts",
        layers: &["chk"],
        build: |fs| chk(&KERNEL, &marked(join(&[&KERNEL, fs]), 64 << 10, 0xff)[KERNEL.len()..]),
    },
    Style { name: "seama factory", layers: &["seama-seal", "seama"], build: seama_factory },
    Style { name: "seama sysupgrade", layers: &["fwtool", "seama"], build: seama_sysupgrade },
    Style { name: "ubiquiti", layers: &["ubnt"], build: |fs| ubiquiti_with_long_kernel(fs, None) },
    Style {
        name: "ubiquiti with an empty signature",
        layers: &["ubnt"],
        build: |fs| ubiquiti_with_long_kernel(fs, Some(0)),
    },
    Style {
        name: "ubiquiti with a short kernel",
        layers: &["ubnt"],
        build: |fs| ubiquiti(&flash_image(fs), [4096, 1 << 20], None),
    },
    Style { name: "linksys", layers: &["linksys"], build: |fs| linksys(&flash_image(fs), 2048) },
    Style { name: "linksys, 4 KiB", layers: &["linksys"], build: |fs| linksys(&paged(fs), 4096) },
];

#[test]
fn a_sound_file_gives_no_warning() {
    let [small, ..] = filesystems();
    for style in STYLES.iter().filter(|it| !it.layers.contains(&"trx")) {
        assert_eq!(open(&(style.build)(&small)).warnings().unwrap(), [""; 0], "{}", style.name);
    }
}

#[test]
fn each_checksum_fails_for_a_byte_that_it_covers() {
    let [small, ..] = filesystems();
    let two_parts = chk(&KERNEL, &paged(&small));
    let ubiquiti = ubiquiti_with_long_kernel(&small, None);
    for (file, position, expected) in [
        (&dni(&flash_image(&small)), 300, &["DNI checksum"][..]),
        (&two_parts, 41, &["CHK header checksum"]),
        (&two_parts, 100, &["CHK kernel checksum", "CHK image checksum"]),
        (&two_parts, 1300, &["CHK rootfs checksum", "CHK image checksum"]),
        (&seama_factory(&small), 100, &["Seama MD5"]),
        (&ubiquiti, 100, &["Ubiquiti header CRC-32", "Ubiquiti file CRC-32"]),
        (&ubiquiti, 1000, &["Ubiquiti CRC-32 of kernel", "Ubiquiti file CRC-32"]),
        (&ubiquiti, 5000, &["Ubiquiti CRC-32 of rootfs", "Ubiquiti file CRC-32"]),
        (&linksys(&flash_image(&small), 2048), 100, &["Linksys cksum"]),
    ] {
        let mut file = file.clone();
        file[position] ^= 1;
        assert_eq!(wrong_checksums(&file), expected);
    }
}

#[test]
fn a_ubiquiti_part_stays_within_its_partition() {
    let [small, _, large] = filesystems();
    let file = ubiquiti(&flash_image(&small), [4096, (192 << 10) - 4096], None);
    assert_eq!(open(&file).room(), Some(((128 << 10) - 64 - KERNEL.len() - small.len()) as u64));
    assert_eq!(open(&file).layers()[0].payload_name.as_deref(), Some("rootfs"));
    assert!(refusal_of(&file, &large).contains("too large"));
}

#[test]
fn a_ubiquiti_signature_is_kept_with_a_caveat() {
    let [small, _, large] = filesystems();
    let file = ubiquiti_with_long_kernel(&small, Some(7));
    assert!(open(&file).caveat().unwrap().contains("RSA signature that cannot be renewed"));
    assert!(wrap(&open(&file), &large).unwrap().0 == ubiquiti_with_long_kernel(&large, Some(7)));
}

#[test]
fn a_dni_checksum_that_looks_erased_stays_outside_a_trailer() {
    let [small, ..] = filesystems();
    let mut file = dni(&with_metadata(&flash_image(&small)));
    let last = file.len() - 1;
    file[100] = file[last].wrapping_add(1);
    file[last] = 0xff;
    let layers: Vec<_> = open(&file).layers().iter().map(|it| it.id).collect();
    assert_eq!((layers, wrong_checksums(&file)), (vec!["dni", "fwtool"], vec![]));
}

#[test]
fn a_cut_or_inconsistent_file_is_refused_with_its_field() {
    let [small, ..] = filesystems();
    let changed = |mut file: Vec<u8>, position: usize| {
        file[position] ^= 0x10;
        file
    };
    let cut = |file: Vec<u8>| file[..file.len() - 5].to_vec();
    let ubiquiti = ubiquiti_with_long_kernel(&small, None);
    for (file, expected) in [
        (changed(chk(&flash_image(&small), &[]), 4), "CHK image, the header length"),
        (cut(chk(&flash_image(&small), &[])), "CHK image is cut short by 5 bytes"),
        (changed(seama_factory(&small), 7), "Seama seal, the metadata size"),
        (cut(seama_factory(&small)), "Seama entity is cut short by 5 bytes"),
        (changed(ubiquiti.clone(), 268 + 51), "Ubiquiti image, the data size"),
        (cut(ubiquiti), "Ubiquiti image is cut short by 5 bytes"),
    ] {
        let refusal = refusal_of(&file, &small);
        assert!(refusal.contains(expected), "{expected}: {refusal}");
    }
}

/// Each style pads to 64 KiB from another origin, so the filesystem is made to end around that boundary.
#[test]
fn the_marker_follows_a_filesystem_that_ends_at_an_erase_block() {
    let [small, ..] = filesystems();
    let kernel_lens = [0, 512, 28, 64, SEAMA_HEADER_LEN].map(|header| header + KERNEL.len());
    for style in STYLES.iter().chain(super::tplink::STYLES) {
        let file = (style.build)(&small);
        for len in kernel_lens.into_iter().flat_map(|it| [0, 1].map(|over| (128 << 10) - it + over))
        {
            let filesystem = lengthened(&small, len);
            let written = wrap(&open(&file), &filesystem).unwrap().0;
            assert!(written == (style.build)(&filesystem), "{}: {len}", style.name);
        }
    }
}
