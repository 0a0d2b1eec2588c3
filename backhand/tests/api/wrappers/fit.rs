//! FITs with their data in each of the three places.

use backhand::{Firmware, Image};
use sha2::Digest;

use super::support::*;
use super::ubi;

#[derive(Default)]
struct TreeWriter {
    structure: Vec<u8>,
    strings: Vec<u8>,
}

impl TreeWriter {
    fn node(&mut self, name: &str, fill: impl FnOnce(&mut Self)) {
        self.structure.extend(pad(join(&[&be(1), name.as_bytes(), &[0]]), 4, 0));
        fill(self);
        self.structure.extend(be(2));
    }

    fn property(&mut self, name: &str, value: &[u8]) {
        let header = [be(3), be(value.len()), be(self.strings.len())];
        self.structure.extend(pad(join(&[header.as_flattened(), value]), 4, 0));
        self.strings.extend(join(&[name.as_bytes(), &[0]]));
    }

    fn text(&mut self, name: &str, value: &str) {
        self.property(name, &join(&[value.as_bytes(), &[0]]));
    }

    /// The whole tree, with a total size that is a multiple of `unit`.
    fn finish(self, unit: usize) -> Vec<u8> {
        let structure = join(&[&self.structure, &be(9)]);
        let strings = 56 + structure.len();
        let total = (strings + self.strings.len()).next_multiple_of(unit);
        let header =
            [0xd00dfeed, total, 56, strings, 40, 17, 16, 0, self.strings.len(), structure.len()];
        pad(join(&[header.map(be).as_flattened(), &[0; 16], &structure, &self.strings]), total, 0)
    }
}

fn hash(algorithm: &str, data: &[u8]) -> Vec<u8> {
    let crc16 = |crc: u16, byte: &u8| {
        (0..8).fold(crc ^ u16::from(*byte) << 8, |crc, _| (crc << 1) ^ ((crc >> 15) * 0x1021))
    };
    match algorithm {
        "crc16-ccitt" => data.iter().fold(0, crc16).to_be_bytes().to_vec(),
        "md5" => md5::Md5::digest(data).to_vec(),
        "sha1" => sha1::Sha1::digest(data).to_vec(),
        "sha256" => sha2::Sha256::digest(data).to_vec(),
        "sha384" => sha2::Sha384::digest(data).to_vec(),
        "sha512" => sha2::Sha512::digest(data).to_vec(),
        _ => crc32fast::hash(data).to_be_bytes().to_vec(),
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Place {
    Embedded,
    Position,
    Offset,
}

#[derive(Clone, Copy)]
struct Part<'a> {
    /// Its type too.
    name: &'a str,
    data: &'a [u8],
    place: Place,
    hashes: &'a [&'a str],
    more: fn(&mut TreeWriter),
}

fn part<'a>(name: &'a str, data: &'a [u8], place: Place) -> Part<'a> {
    Part { name, data, place, hashes: &["crc32"], more: |_| () }
}

/// External data is aligned to `unit`.
fn fit(parts: &[Part], unit: usize, configuration: fn(&mut TreeWriter)) -> Vec<u8> {
    let build = |tree_len: usize| {
        let mut external = Vec::new();
        let mut image = |tree: &mut TreeWriter, part: &Part| {
            if part.place == Place::Embedded {
                tree.property("data", part.data);
            } else {
                external.resize((tree_len + external.len()).next_multiple_of(unit) - tree_len, 0);
                tree.property("data-size", &be(part.data.len()));
                match part.place {
                    Place::Offset => tree.property("data-offset", &be(external.len())),
                    _ => tree.property("data-position", &be(tree_len + external.len())),
                }
                external.extend(part.data);
            }
            tree.text("type", part.name);
            for (number, algorithm) in part.hashes.iter().enumerate() {
                tree.node(&format!("hash-{number}"), |tree| {
                    tree.property("value", &hash(algorithm, part.data));
                    tree.text("algo", algorithm);
                });
            }
            (part.more)(tree);
        };
        let mut tree = TreeWriter::default();
        tree.node("", |tree| {
            tree.node("images", |tree| {
                parts.iter().for_each(|part| tree.node(part.name, |tree| image(tree, part)));
            });
            tree.node("configurations", |tree| tree.node("config-1", configuration));
        });
        let has_embedded = parts.iter().any(|part| part.place == Place::Embedded);
        [tree.finish(if has_embedded { unit.min(4) } else { unit }), external]
    };
    build(build(0)[0].len()).concat()
}

/// The filesystem between two other images.
fn between(root: Part, others: Place, unit: usize) -> Vec<u8> {
    fit(&[part("kernel", &KERNEL, others), root, part("flat_dt", &[7; 33], others)], unit, |_| ())
}

fn embedded(filesystem: &[u8]) -> Vec<u8> {
    let hashes = &["crc32", "crc16-ccitt", "md5", "sha1", "sha256", "sha384", "sha512"];
    between(Part { hashes, ..part("ramdisk", filesystem, Place::Embedded) }, Place::Embedded, 1)
}

fn external(filesystem: &[u8], place: Place) -> Vec<u8> {
    between(part("filesystem", &paged(filesystem), place), place, 4096)
}

fn with_markers(filesystem: &[u8]) -> Vec<u8> {
    let root = paged(filesystem);
    let parts = [part("kernel", &KERNEL, Place::Offset), part("filesystem", &root, Place::Offset)];
    marked(fit(&parts, 4096, |_| ()), 64 << 10, 0xff)
}

fn mixed(filesystem: &[u8]) -> Vec<u8> {
    let parts = [
        part("kernel", &KERNEL, Place::Position),
        part("ramdisk", filesystem, Place::Embedded),
        part("flat_dt", &[7; 33], Place::Offset),
    ];
    fit(&parts, 4096, |_| ())
}

fn around_ubi(filesystem: &[u8]) -> Vec<u8> {
    let image = ubi::NAND.blocks(&[ubi::dynamic("rootfs", filesystem)]).concat();
    between(part("firmware", &image, Place::Embedded), Place::Embedded, 1)
}

fn in_ubi(filesystem: &[u8]) -> Vec<u8> {
    // Its last bytes look like the erased rest of the volume.
    let parts =
        [part("ramdisk", filesystem, Place::Offset), part("script", &[0xff; 9], Place::Offset)];
    ubi::NAND.blocks(&[ubi::dynamic("fit", &fit(&parts, 4096, |_| ()))]).concat()
}

pub const STYLES: &[Style] = &[
    Style { name: "fit-embedded", layers: &["fit"], build: embedded },
    Style { name: "fit-position", layers: &["fit"], build: |fs| external(fs, Place::Position) },
    Style { name: "fit-offset", layers: &["fit"], build: |fs| external(fs, Place::Offset) },
    Style { name: "fit-markers", layers: &["fit"], build: with_markers },
    Style { name: "fit-mixed", layers: &["fit"], build: mixed },
    Style { name: "fit-ubi", layers: &["fit", "ubi"], build: around_ubi },
    Style { name: "ubi-fit", layers: &["ubi", "fit"], build: in_ubi },
];

fn refusal(file: &[u8]) -> String {
    let edit = |image: Image| wrap(&Firmware::new(&image)?, &filesystem("gzip.sqfs"));
    Image::from_bytes(file).and_then(edit).map(drop).unwrap_err().to_string()
}

fn find(file: &[u8], bytes: &[u8]) -> usize {
    memchr::memmem::find(file, bytes).unwrap()
}

#[test]
fn a_kernel_in_front_is_known_and_a_plain_device_tree_is_not() {
    let root = paged(&filesystem("xz.sqfs"));
    let kernel = fit(&[part("kernel", &KERNEL, Place::Embedded)], 1, |_| ());
    let mut plain = TreeWriter::default();
    plain.node("", |tree| tree.node("cpus", |tree| tree.property("data", &KERNEL)));
    for (start, warnings) in [(kernel, 0), (plain.finish(1), 1)] {
        let file = join(&[&paged(&start), &root]);
        assert!(open(&file).layers().is_empty());
        assert_eq!(open(&file).warnings().unwrap().len(), warnings);
    }
}

#[test]
fn each_wrong_hash_is_named_and_renewed() {
    let root = filesystem("xz.sqfs");
    let file = embedded(&root);
    assert_eq!(open(&file).checksums().unwrap().len(), 9);
    for checksum in open(&file).checksums().unwrap() {
        let mut changed = file.clone();
        changed[checksum.position() as usize] ^= 1;
        let warnings = open(&changed).warnings().unwrap();
        assert!(warnings.len() == 1 && warnings[0].contains(&checksum.to_string()), "{warnings:?}");
        assert!(wrap(&open(&changed), &root).unwrap().0 == file);
    }
}

#[test]
fn an_unknown_hash_stops_only_the_edit_of_its_image() {
    let root = filesystem("xz.sqfs");
    let unknown = |part| Part { hashes: &["sm3"], ..part };
    let kernel = part("kernel", &KERNEL, Place::Embedded);
    let ramdisk = part("ramdisk", &root, Place::Embedded);
    let file = fit(&[kernel, unknown(ramdisk)], 1, |_| ());
    Image::from_bytes(&file).unwrap();
    assert!(refusal(&file).contains("image ramdisk has a hash of the unknown algorithm `sm3`"));
    let file = fit(&[unknown(kernel), ramdisk], 1, |_| ());
    assert!(wrap(&open(&file), &root).unwrap().0 == file);
}

#[test]
fn only_a_signature_that_covers_the_image_is_a_caveat() {
    fn sign(tree: &mut TreeWriter, nodes: &str) {
        tree.node("signature-1", |tree| {
            tree.property("value", &[1; 256]);
            tree.text("hashed-nodes", nodes);
        });
    }
    let root = filesystem("xz.sqfs");
    let signed = |part| Part { more: |tree| sign(tree, ""), ..part };
    let kernel = part("kernel", &KERNEL, Place::Embedded);
    let ramdisk = part("ramdisk", &root, Place::Embedded);
    for (file, count) in [
        (fit(&[kernel, signed(ramdisk)], 1, |_| ()), 1),
        (fit(&[signed(kernel), ramdisk], 1, |_| ()), 0),
        (fit(&[kernel, ramdisk], 1, |tree| sign(tree, "/\0/images/ramdisk")), 1),
        (fit(&[kernel, ramdisk], 1, |tree| sign(tree, "/\0/images/kernel")), 0),
        (fit(&[kernel, ramdisk], 1, |tree| tree.node("signature-1", |_| ())), 0),
    ] {
        let warnings = open(&file).warnings().unwrap();
        assert_eq!(warnings.len(), count, "{warnings:?}");
        assert!(warnings.iter().all(|it| it.contains("signature") && it.contains("U-Boot")));
    }
}

#[test]
fn an_encrypted_image_is_named() {
    let more = |tree: &mut TreeWriter| tree.node("cipher", |tree| tree.text("algo", "aes256"));
    let file = fit(&[Part { more, ..part("ramdisk", &KERNEL, Place::Embedded) }], 1, |_| ());
    assert!(refusal(&file).contains("image ramdisk is encrypted (cipher `aes256`)"));
}

#[test]
fn damage_is_named() {
    let file = external(&filesystem("xz.sqfs"), Place::Position);
    // The kernel's `data-size` is its first property, and `data-position` its second.
    let size = find(&file, b"kernel") + 8 + 12;
    let position = size + 16;
    let root = find(&file, b"hsqs");
    for (at, value, wanted) in [
        (position, 8, "image kernel has a data-position within the tree"),
        (position, root + 4, "shares its bytes"),
        (size - 4, 0x7000, "name offset 28672"),
        (size - 8, 2, "data-size that is not 32 bits long"),
        (size - 12, 7, "token"),
        (size, file.len(), "cut short by 4096 bytes"),
        (36, 100, "structure's size"),
        (32, 5000, "beyond the total size"),
    ] {
        let mut changed = file.clone();
        put(&mut changed, at, &be(value));
        let message = refusal(&changed);
        assert!(message.contains("FIT image") && message.contains(wanted), "{wanted}: {message}");
    }
    let whole = embedded(&filesystem("xz.sqfs"));
    assert!(refusal(&whole[..whole.len() - 5]).contains("the FIT image is cut short by 5 bytes"));
}
