//! TP-Link's versions 2 and 3, its safeloader format, and a header that covers only a kernel.

use backhand::Image;
use md5::{Digest, Md5};

use super::fwtool::with_metadata;
use super::support::*;

const FLASH: usize = 512 << 10;
const SALT: u128 = 0xdcd73aa5c39598fbdcf9e7f40eae4737;
const BOOT_SALT: u128 = 0x8cef335fd5c5cefaac9c28dab2e90f42;
const ROOTFS: usize = 512 + KERNEL.len();

/// `lengths` are the total length, the kernel's offset, the rootfs length and the boot length.
fn header(version: u8, lengths: [usize; 4]) -> Vec<u8> {
    let mut header = pad(join(&[&[version, 0, 0, 0], b"ver. 2.0\0"]), 512, 0xff);
    let [total, kernel, rootfs_len, boot] = lengths;
    let fields = [total, kernel, KERNEL.len(), ROOTFS, rootfs_len, 0, boot].map(be);
    put(&mut header, 0x40, &[0; 20]);
    put(&mut header, 0x70, &join(&[fields.as_flattened(), &[0x55, 0xaa]]));
    header
}

fn digested(mut file: Vec<u8>, salt: u128) -> Vec<u8> {
    put(&mut file, 0x40, &salt.to_be_bytes());
    let md5 = Md5::digest(&file);
    put(&mut file, 0x40, &md5);
    file
}

fn upgrade_body(filesystem: &[u8], flash: usize) -> Vec<u8> {
    let header = header(2, [flash, 512, filesystem.len(), 0]);
    marked(join(&[&header, &KERNEL, filesystem]), 64 << 10, 0xff)
}

fn factory(filesystem: &[u8]) -> Vec<u8> {
    digested(pad(upgrade_body(filesystem, FLASH), FLASH, 0xff), SALT)
}

fn with_boot_loader(inner: &[u8], rootfs_len: usize) -> Vec<u8> {
    let header = header(3, [FLASH + 0x10200, 0x10400, rootfs_len, 3000]);
    digested(join(&[&header, &pad(vec![b'B'; 3000], 0x10000, 0xff), inner]), BOOT_SALT)
}

fn stock(filesystem: &[u8]) -> Vec<u8> {
    let rootfs = paged(filesystem);
    let inner = join(&[&header(3, [FLASH, 512, rootfs.len(), 0]), &KERNEL, &rootfs]);
    with_boot_loader(&pad(inner, FLASH, 0xff), rootfs.len())
}

fn behind_a_kernel_header(filesystem: &[u8], version: u8) -> Vec<u8> {
    let kernel = if version == 1 {
        let mut header = pad(b"\x01\0\0\0OpenWrt".to_vec(), 512, 0);
        put(&mut header, 0x80, [512, KERNEL.len(), ROOTFS].map(be).as_flattened());
        join(&[&header, &KERNEL])
    } else {
        digested(join(&[&header(version, [FLASH, 512, 0, 0]), &KERNEL]), SALT)
    };
    with_metadata(&marked(join(&[&kernel, filesystem]), 64 << 10, 0xff))
}

/// `header` is all between the MD5 and the table.
fn safeloader_with(filesystem: &[u8], header: &[u8], room: usize) -> Vec<u8> {
    // The filesystem follows the kernel in flash, so it begins within an erase block.
    let base = 0x40000 + KERNEL.len();
    let map = format!(
        "\0\x04\0\0partition os-image base 0x40000 size 0x{:05x}\n\
         partition file-system base 0x{base:05x} size 0x{room:05x}\n\0",
        KERNEL.len()
    );
    let rootfs = marked(join(&[&KERNEL, filesystem]), 64 << 10, 0xff).split_off(KERNEL.len());
    let parts: [(&str, &[u8]); 4] = [
        ("partition-table", &pad(map.into_bytes(), 0x800, 0xff)),
        ("os-image", &KERNEL),
        ("file-system", &rootfs),
        ("extra-para", b"\0\0\0\x02\0\0\0\0\x01\0\0"),
    ];
    let mut table = String::new();
    let mut data = Vec::new();
    for (name, part) in parts {
        let base = 0x800 + data.len();
        table += &format!("fwup-ptn {name} base 0x{base:05x} size 0x{:05x}\t\r\n", part.len());
        data.extend(part);
    }
    let covered = join(&[header, &pad(join(&[table.as_bytes(), &[0]]), 0x800, 0xff), &data]);
    let salt = 0x7a2b15ed9b98596de504ab44ac2a9f4e_u128.to_be_bytes();
    join(&[&be(20 + covered.len()), &Md5::digest(join(&[&salt, &covered])), &covered])
}

fn safeloader(filesystem: &[u8]) -> Vec<u8> {
    safeloader_with(filesystem, &pad(b"\0\0\0\x04Acme".to_vec(), 0x1000, 0xff), 4 << 20)
}

pub const STYLES: &[Style] = &[
    Style { name: "tplink2 factory", layers: &["tplink2"], build: factory },
    Style {
        name: "tplink2 sysupgrade",
        layers: &["fwtool", "tplink2"],
        build: |fs| with_metadata(&digested(upgrade_body(fs, FLASH), SALT)),
    },
    Style {
        name: "tplink2 recovery",
        layers: &["tplink2"],
        build: |fs| join(&[&[0; 128 << 10], &factory(fs)]),
    },
    Style { name: "tplink3 stock", layers: &["tplink2", "tplink2"], build: stock },
    Style {
        name: "tplink3 with two digests",
        layers: &["tplink2", "tplink2"],
        build: |fs| with_boot_loader(&factory(fs), fs.len()),
    },
    Style {
        name: "tplink1 kernel",
        layers: &["fwtool"],
        build: |fs| behind_a_kernel_header(fs, 1),
    },
    Style {
        name: "tplink2 kernel",
        layers: &["fwtool"],
        build: |fs| behind_a_kernel_header(fs, 2),
    },
    Style { name: "safeloader", layers: &["safeloader"], build: safeloader },
];

#[test]
fn a_sound_file_gives_no_warning() {
    let [small, ..] = filesystems();
    for style in STYLES {
        assert_eq!(open(&(style.build)(&small)).warnings().unwrap(), [""; 0], "{}", style.name);
    }
}

#[test]
fn each_md5_fails_for_a_byte_that_it_covers() {
    let [small, ..] = filesystems();
    for (mut file, position, expected) in [
        (factory(&small), 600, &["TP-Link MD5"][..]),
        (join(&[&[0; 64 << 10], &factory(&small)]), 0x10000 + 600, &["TP-Link MD5"]),
        (stock(&small), 0x10500, &["TP-Link outer MD5"]),
        (with_boot_loader(&factory(&small), 0), 0x10500, &["TP-Link MD5", "TP-Link outer MD5"]),
        (safeloader(&small), 0x18, &["TP-Link safeloader MD5"]),
    ] {
        file[position] ^= 1;
        assert_eq!(wrong_checksums(&file), expected);
    }
}

#[test]
fn the_dump_of_a_used_flash_is_not_taken_for_a_damaged_image() {
    let [small, ..] = filesystems();
    let mut dump = join(&[&[b'B'; 64 << 10], &factory(&small), b"calibration"]);
    put(&mut dump, FLASH, b"overlay");
    assert_eq!(open(&dump).checksums().unwrap(), []);
}

#[test]
fn the_flash_is_the_room() {
    let [small, _, large] = filesystems();
    // The last erase block is the marker's.
    let file = digested(upgrade_body(&small, 192 << 10), SALT);
    assert_eq!(open(&file).room(), Some(((128 << 10) - ROOTFS - small.len()) as u64));
    assert!(refusal_of(&file, &large).contains("too large"));

    let file = safeloader_with(&small, &[0xff; 0x1000], (192 << 10) - KERNEL.len());
    assert_eq!(open(&file).room(), Some(((128 << 10) - KERNEL.len() - small.len()) as u64));
    assert_eq!(open(&file).layers()[0].payload_name.as_deref(), Some("file-system"));
    assert!(refusal_of(&file, &large).contains("too large"));
}

#[test]
fn the_table_of_parts_takes_a_sixth_digit_and_gives_it_back() {
    let [small, ..] = filesystems();
    let large = lengthened(&small, 0x123456);
    assert!(wrap(&open(&safeloader(&small)), &large).unwrap().0 == safeloader(&large));
    assert!(wrap(&open(&safeloader(&large)), &small).unwrap().0 == safeloader(&small));
}

#[test]
fn a_signature_is_kept_with_a_caveat() {
    let [small, _, large] = filesystems();
    let version_3 = |filesystem: &[u8]| {
        let mut file = stock(filesystem);
        put(&mut file, 0xd0, &[0x9c; 128]);
        digested(file, BOOT_SALT)
    };
    let cloud = |filesystem: &[u8]| {
        safeloader_with(filesystem, &pad(b"fw-type:Cloud\n".to_vec(), 0x1000, 0xff), FLASH)
    };
    let unnamed =
        |filesystem: &[u8]| safeloader_with(filesystem, &pad(vec![0x9c; 128], 0x1000, 0xff), FLASH);
    let builds = [version_3, cloud, unnamed];
    for build in builds {
        assert!(
            open(&build(&small)).caveat().unwrap().contains("signature that cannot be renewed")
        );
        assert!(wrap(&open(&build(&small)), &large).unwrap().0 == build(&large));
    }
}

#[test]
fn the_new_layout_is_read_but_not_written() {
    let [small, ..] = filesystems();
    let file = safeloader_with(&small, &pad(b"?NEW".to_vec(), 0x103c, 0), FLASH);
    assert_eq!(Image::from_bytes(&file).unwrap().superblock().bytes_used, small.len() as u64);
    assert!(refusal_of(&file, &small).contains("?NEW layout"));
}

#[test]
fn an_inconsistent_file_is_refused_with_its_field() {
    let [small, ..] = filesystems();
    let changed = |mut file: Vec<u8>, position: usize, bytes: &[u8]| {
        put(&mut file, position, bytes);
        file
    };
    let file = safeloader(&small);
    let find = |text: &str| file.windows(text.len()).position(|it| it == text.as_bytes()).unwrap();
    for (file, expected) in [
        (changed(factory(&small), 0x70, &be(600)), "do not fit the total length"),
        (changed(file.clone(), 0, &be(0x1100)), "the file length ends before the table"),
        (changed(file.clone(), find("os-image base") + 9, b"x"), "table of parts is malformed"),
        (changed(file.clone(), find("os-image base") + 17, b"0"), "size of os-image overlap"),
        (changed(file.clone(), find("0x40000"), b"x"), "partition table is malformed"),
        (file[..file.len() - 5].to_vec(), "safeloader image is cut short by 5 bytes"),
    ] {
        let refusal = refusal_of(&file, &small);
        assert!(refusal.contains(expected), "{expected}: {refusal}");
    }
}
