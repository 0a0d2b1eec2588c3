//! tar, cpio and zip.

use backhand::{Checksum, Image, OpenOptions};
use md5::{Digest, Md5};

use super::support::{KERNEL, Style, filesystems, join, marked, open, pad, paged, put, wrap};

#[rustfmt::skip]
pub const STYLES: &[Style] = &[
    Style { name: "sysupgrade tar", layers: &["tar"], build: |it| sysupgrade(&paged(it)) },
    Style { name: "sysupgrade tar with a marker", layers: &["tar"], build: |it| sysupgrade(&marked(it.to_vec(), 65536, 0xff)) },
    Style { name: "tar with a long name, in base 256", layers: &["tar"], build: |it| gnu_tar(&paged(it)) },
    Style { name: "tar with a pax size", layers: &["tar"], build: |it| pax_tar(&paged(it)) },
    Style { name: "tar with a digest list", layers: &["tar"], build: |it| listed(it, tar) },
    Style { name: "cpio", layers: &["cpio"], build: |it| cpio(&[("root", it), ("init", &KERNEL)], false) },
    Style { name: "cpio with sums and a digest list", layers: &["cpio"], build: |it| listed(it, |members| cpio(members, true)) },
    Style { name: "three cpio archives", layers: &["cpio"], build: |it| [&KERNEL[..], it, &KERNEL].map(|data| cpio(&[("a", data)], true)).concat() },
    Style { name: "zip with a digest list", layers: &["zip"], build: |it| listed(it, |members| zip(members, PLAIN)) },
    Style { name: "zip with descriptors", layers: &["zip"], build: |it| listed(it, |members| zip(members, ZipForm { has_descriptors: true, ..PLAIN })) },
    Style { name: "zip64", layers: &["zip"], build: |it| listed(it, |members| zip(members, ZipForm { is_wide: true, ..PLAIN })) },
    Style { name: "zip64 with descriptors", layers: &["zip"], build: |it| listed(it, |members| zip(members, ZipForm { is_wide: true, has_descriptors: true, ..PLAIN })) },
    Style { name: "tar in zip", layers: &["zip", "tar"], build: |it| zip(&[("a.tar", &sysupgrade(&paged(it))), ("z", b"z")], PLAIN) },
];

type Members<'m> = [(&'m str, &'m [u8])];

fn listed(filesystem: &[u8], archive: impl Fn(&Members) -> Vec<u8>) -> Vec<u8> {
    let root = paged(filesystem);
    let line = |data: &[u8], name| format!("{}  {name}\n", hex::encode(Md5::digest(data)));
    let list = line(&KERNEL, "kernel") + &line(&root, "root.img");
    archive(&[("fw/md5.txt", list.as_bytes()), ("fw/root.img", &root), ("fw/kernel", &KERNEL)])
}

fn tar_member(name: &str, kind: u8, size: &[u8], data: &[u8]) -> Vec<u8> {
    let mut header = vec![0; 512];
    put(&mut header, 0, name.as_bytes());
    put(&mut header, 100, b"0000644");
    put(&mut header, 124, size);
    put(&mut header, 148, b"        ");
    header[156] = kind;
    put(&mut header, 257, b"ustar  ");
    let sum: u32 = header.iter().map(|byte| u32::from(*byte)).sum();
    put(&mut header, 148, format!("{sum:06o}\0").as_bytes());
    pad(join(&[&header, data]), 512, 0)
}

fn octal_member(name: &str, kind: u8, data: &[u8]) -> Vec<u8> {
    tar_member(name, kind, format!("{:011o}", data.len()).as_bytes(), data)
}

fn ended(members: &[Vec<u8>], record_len: usize) -> Vec<u8> {
    pad(join(&[&members.concat(), &[0; 1024]]), record_len, 0)
}

fn tar(members: &Members) -> Vec<u8> {
    let members: Vec<_> =
        members.iter().map(|(name, data)| octal_member(name, b'0', data)).collect();
    ended(&members, 10240)
}

pub fn sysupgrade(root: &[u8]) -> Vec<u8> {
    tar(&[
        ("up/CONTROL", b"BOARD=x\n"),
        ("up/kernel", &KERNEL),
        ("up/root", root),
        ("up/dtb", &KERNEL),
    ])
}

fn gnu_tar(root: &[u8]) -> Vec<u8> {
    let size = join(&[&[0x80, 0, 0, 0], &(root.len() as u64).to_be_bytes()]);
    let name =
        octal_member("././@LongLink", b'L', format!("{}/image\0", "d".repeat(200)).as_bytes());
    ended(&[name, tar_member("ddd", b'0', &size, root)], 512)
}

/// The records fill their block if the size has five digits, and need a second with six.
fn pax_tar(root: &[u8]) -> Vec<u8> {
    let size = format!(" size={}\n", root.len());
    let records = format!("498 comment={}\n{}{size}", "c".repeat(485), size.len() + 2);
    let extension = octal_member("pax", b'x', records.as_bytes());
    ended(&[extension, tar_member("image", b'0', b"00000000000", root)], 10240)
}

fn cpio(members: &Members, has_sums: bool) -> Vec<u8> {
    let mut archive = Vec::new();
    for (name, data) in members.iter().chain(&[("TRAILER!!!", &[][..])]) {
        let sum = if has_sums { data.iter().map(|byte| usize::from(*byte)).sum() } else { 0 };
        let fields = [0xabc, 0o100_644, 0, 0, 1, 0, data.len(), 0, 0, 0, 0, name.len() + 1, sum];
        let fields = fields.map(|it| format!("{it:08X}")).concat();
        let header = format!("07070{}{fields}{name}\0", 1 + u8::from(has_sums));
        archive.extend(pad(join(&[&pad(header.into_bytes(), 4, 0), data]), 4, 0));
    }
    pad(archive, 512, 0)
}

#[derive(Clone, Copy)]
pub struct ZipForm {
    pub has_descriptors: bool,
    pub is_wide: bool,
    pub is_encrypted: bool,
    /// With any but 0, the data is deflate.
    pub method: usize,
}

pub const PLAIN: ZipForm =
    ZipForm { has_descriptors: false, is_wide: false, is_encrypted: false, method: 0 };

/// Little-endian numbers, each with its width.
fn numbers(fields: &[(usize, usize)]) -> Vec<u8> {
    fields
        .iter()
        .flat_map(|&(value, width)| (value as u64).to_le_bytes()[..width].to_vec())
        .collect()
}

/// Deflate that only stores.
pub fn deflated(content: &[u8]) -> Vec<u8> {
    let block = |it: &[u8]| join(&[&numbers(&[(0, 1), (it.len(), 2), (!it.len(), 2)]), it]);
    content.chunks(1000).flat_map(block).chain([1, 0, 0, 0xff, 0xff]).collect()
}

pub fn zip(members: &Members, form: ZipForm) -> Vec<u8> {
    let narrow = |value: usize| (if form.is_wide { 0xffff_ffff } else { value }, 4);
    let extra = |values: &[usize]| {
        let values = values.iter().map(|it| (*it, 8));
        let fields: Vec<_> = [(1, 2), (8 * values.len(), 2)].into_iter().chain(values).collect();
        if form.is_wide { numbers(&fields) } else { Vec::new() }
    };
    let flags = 8 * usize::from(form.has_descriptors) + usize::from(form.is_encrypted);
    let common = numbers(&[(45, 2), (flags, 2), (form.method, 2), (0x21 << 16, 4)]);
    let mut archive = Vec::new();
    let mut directory = Vec::new();
    for (name, content) in members {
        let data = if form.method == 0 { content.to_vec() } else { deflated(content) };
        let described = [crc32fast::hash(content) as usize, data.len(), content.len()];
        let fields = |[crc, stored_len, len]: [usize; 3], extra: &[u8]| {
            numbers(&[(crc, 4), narrow(stored_len), narrow(len), (name.len(), 2), (extra.len(), 2)])
        };
        let wide = extra(&[content.len(), data.len(), archive.len()]);
        let rest = numbers(&[(0, 2), (0, 8), narrow(archive.len())]);
        let fixed = join(&[b"PK\x01\x02\x2d\x03", &common, &fields(described, &wide), &rest]);
        directory.extend(join(&[&fixed, name.as_bytes(), &wide]));

        let local = if form.has_descriptors { [0; 3] } else { described };
        let wide = extra(&[local[2], local[1]]);
        let fixed = join(&[b"PK\x03\x04", &common, &fields(local, &wide)]);
        archive.extend(join(&[&fixed, name.as_bytes(), &wide, &data]));
        if form.has_descriptors {
            let width = if form.is_wide { 8 } else { 4 };
            let values = numbers(&[(described[0], 4), (data.len(), width), (content.len(), width)]);
            archive.extend(join(&[b"PK\x07\x08", &values]));
        }
    }
    let count = members.len();
    let start = archive.len();
    archive.extend(&directory);
    if form.is_wide {
        let locator = numbers(&[(0, 4), (archive.len(), 8), (1, 4)]);
        let wide = [44, 0, 0, count, count, directory.len(), start];
        let wide: Vec<_> = wide.into_iter().zip([8, 4, 8, 8, 8, 8, 8]).collect();
        archive.extend(join(&[b"PK\x06\x06", &numbers(&wide), b"PK\x06\x07", &locator]));
    }
    let end =
        numbers(&[(0, 4), (count, 2), (count, 2), (directory.len(), 4), narrow(start), (7, 2)]);
    join(&[&archive, b"PK\x05\x06", &end, b"comment"])
}

const ARCHIVERS: [fn(&Members) -> Vec<u8>; 3] = [tar, |it| cpio(it, true), |it| zip(it, PLAIN)];

fn position_of(file: &[u8], bytes: &[u8]) -> usize {
    memchr::memmem::find(file, bytes).unwrap()
}

fn wrong_checksums(file: &[u8]) -> Vec<String> {
    let checksums = open(file).checksums().unwrap();
    checksums.iter().filter(|it| !it.is_valid()).map(Checksum::to_string).collect()
}

/// Why the file cannot be opened or, if its filesystem shows, written back.
pub fn refusal(file: &[u8]) -> String {
    let firmware = Image::from_bytes(file).and_then(|it| backhand::Firmware::new(&it));
    firmware.and_then(|it| wrap(&it, &filesystems()[1])).map(drop).unwrap_err().to_string()
}

#[test]
fn a_member_is_chosen_by_its_path_or_its_name() {
    let [one, other, _] = filesystems();
    for archive in ARCHIVERS {
        let file = archive(&[("a/one", &one), ("b/other", &other)]);
        for name in ["b/other", "other"] {
            let image = OpenOptions::new().select(name).open_source(file.clone()).unwrap();
            assert_eq!(image.superblock().bytes_used, other.len() as u64);
        }
    }
}

#[test]
fn a_sysupgrade_root_stays_padded_to_a_kibibyte() {
    let filesystems = filesystems();
    for (old, new) in filesystems.iter().zip(filesystems.iter().cycle().skip(1)) {
        let file = sysupgrade(&pad(old.clone(), 1024, 0));
        let (written, _) = wrap(&open(&file), new).unwrap();
        let size = str::from_utf8(&written[position_of(&written, b"up/root") + 124..][..11]);
        assert_eq!(usize::from_str_radix(size.unwrap(), 8).unwrap() % 1024, 0);
    }
}

#[test]
fn only_a_signature_that_covers_the_member_is_a_caveat() {
    let [small, ..] = filesystems();
    for archive in ARCHIVERS {
        for (name, covers) in [
            ("root.img.sig", true),
            ("root.asc", true),
            ("SHA256SUMS.asc", true),
            ("kernel.sig", false),
        ] {
            let file = archive(&[("kernel", &KERNEL), ("root.img", &small), (name, b"signed")]);
            let warnings = open(&file).warnings().unwrap();
            assert_eq!(warnings.len(), usize::from(covers), "{name}");
            assert!(warnings.iter().all(|it| it.contains(name)), "{warnings:?}");
        }
    }
}

#[test]
fn wrong_checksums_are_named_and_renewed() {
    let [small, ..] = filesystems();
    let digest = hex::encode(Md5::digest(paged(&small)));
    for (archive, landmark, distance, named) in [
        (ARCHIVERS[0], &b"fw/kernel"[..], 148, "tar header checksum of fw/kernel"),
        (ARCHIVERS[1], b"fw/root.img", -8, "cpio checksum of fw/root.img"),
        (ARCHIVERS[2], b"fw/root.img", -16, "zip CRC-32 of fw/root.img"),
        (ARCHIVERS[0], digest.as_bytes(), 0, "MD5 of fw/root.img in fw/md5.txt"),
    ] {
        let sound = listed(&small, archive);
        let mut file = sound.clone();
        let at = position_of(&file, landmark).checked_add_signed(distance).unwrap();
        file[at] = if file[at] == b'7' { b'6' } else { b'7' };
        assert_eq!(wrong_checksums(&file), [named]);
        assert!(wrap(&open(&file), &small).unwrap().0 == sound, "{named}");
    }
}

#[test]
fn a_cut_or_inconsistent_archive_is_named() {
    let [small, ..] = filesystems();
    let files = ARCHIVERS.map(|archive| listed(&small, archive));
    for (file, name) in files.iter().zip(["tar", "cpio", "zip"]) {
        let message = refusal(&file[..position_of(file, &KERNEL) + 10]);
        assert!(message.contains(&format!("the {name} archive is cut short")), "{message}");
    }
    for (file, landmark, distance, fault) in [
        (&files[0], &b"fw/kernel"[..], 124, "the size of fw/kernel is not valid"),
        (&files[0], b"fw/kernel", 257, "the header checksum at byte"),
        (&files[1], b"fw/kernel", -20, "in the cpio archive, the header at byte"),
        (&files[2], b"fw/kernel", -12, "the size in the local header of fw/kernel"),
        (&files[2], b"fw/kernel", -30, "the offset of fw/kernel"),
        (&files[2], b"PK\x01\x02", 0, "the directory entry at byte"),
        (&files[2], b"PK\x05\x06", 4, "one of several parts"),
    ] {
        let mut file = file.clone();
        let at = position_of(&file, landmark).checked_add_signed(distance).unwrap();
        file[at] = b'x';
        assert!(refusal(&file).contains(fault), "{fault}: {}", refusal(&file));
    }
}

#[test]
fn a_zip_member_that_is_out_of_reach_is_named() {
    let [small, ..] = filesystems();
    for (form, fault) in [
        (ZipForm { is_encrypted: true, ..PLAIN }, "fw.bin is encrypted"),
        (ZipForm { method: 12, ..PLAIN }, "fw.bin has compression method 12"),
    ] {
        let message = Image::from_bytes(zip(&[("fw.bin", &small)], form)).unwrap_err().to_string();
        assert!(message.contains(fault), "{message}");
    }
}

#[test]
fn a_deflated_zip_member_and_its_digest_list_are_deflated_again() {
    let [small, _, large] = filesystems();
    for has_descriptors in [false, true] {
        let file = listed(&small, |it| zip(it, ZipForm { method: 8, has_descriptors, ..PLAIN }));
        assert!(wrap(&open(&file), &small).unwrap().0 == file);
        let (written, _) = wrap(&open(&file), &large).unwrap();
        assert_eq!(
            Image::from_bytes(&written).unwrap().superblock().bytes_used,
            large.len() as u64
        );
        assert_eq!(open(&written).checksums().unwrap().len(), 2);
        assert_eq!(wrong_checksums(&written), [""; 0]);
    }
}

#[test]
fn a_zip_is_found_behind_unknown_bytes_and_before_long_padding() {
    let [small, _, large] = filesystems();
    let archive = |it: &[u8]| zip(&[("root", &paged(it))], PLAIN);
    type Build<'b> = &'b dyn Fn(&[u8]) -> Vec<u8>;
    let builds: [Build; 2] =
        [&|it| join(&[&KERNEL, &archive(it)]), &|it| pad(archive(it), 1 << 20, 0xff)];
    for build in builds {
        assert!(wrap(&open(&build(&small)), &large).unwrap().0 == build(&large));
    }
}

#[test]
fn a_manifest_with_a_digest_of_the_old_member_is_named() {
    let [small, _, large] = filesystems();
    let root = paged(&small);
    let stale = format!(r#"{{"sha256": "{}"}}"#, hex::encode(sha2::Sha256::digest(&root)));
    let other = format!("sha256 = {}", hex::encode(sha2::Sha256::digest(b"kernel")));
    for archiver in ARCHIVERS {
        let file = archiver(&[
            ("manifest.json", stale.as_bytes()),
            ("notes", other.as_bytes()),
            ("root", &root),
        ]);
        let firmware = open(&file);
        wrap(&firmware, &small).unwrap();
        assert_eq!(firmware.notes(), [""; 0]);
        wrap(&firmware, &large).unwrap();
        let notes = firmware.notes();
        assert!(
            notes.len() == 1 && notes[0].starts_with("manifest.json still has the SHA-256"),
            "{notes:?}"
        );
        assert!(
            wrap(&firmware.strict(), &large).unwrap_err().to_string().contains("manifest.json")
        );
    }
}
