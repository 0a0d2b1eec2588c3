//! Images whose filesystem is hashed or signed: dm-verity, RAUC, SIF and AppImage.

use backhand::Image;
use sha2::{Digest, Sha256, Sha512};

use super::disk_support::*;
use super::support::*;

const SALT: &[u8] = b"pepper";

/// The tree, top level first, and the root hash.
fn hash_tree<D: Digest>(data: &[u8], hash_type: usize, sizes: [usize; 2]) -> (Vec<u8>, Vec<u8>) {
    let digest = |block: &[u8]| match hash_type {
        0 => D::digest(join(&[block, SALT])).to_vec(),
        _ => D::digest(join(&[SALT, block])).to_vec(),
    };
    let slot = <D as Digest>::output_size().next_power_of_two();
    let mut tree = Vec::new();
    let mut level = data.to_vec();
    let mut block_len = sizes[0];
    while level.len() > block_len {
        let entry = |block| pad(digest(block), if hash_type == 0 { 1 } else { slot }, 0);
        let hash_block =
            |blocks| pad(<[u8]>::chunks(blocks, block_len).flat_map(entry).collect(), sizes[1], 0);
        level = level.chunks(block_len * (sizes[1] / slot)).flat_map(hash_block).collect();
        tree = join(&[&level, &tree]);
        block_len = sizes[1];
    }
    (tree, digest(&level))
}

fn verity_at<D: Digest>(
    data: &[u8],
    hash_offset: usize,
    name: &str,
    hash_type: usize,
    sizes: [usize; 2],
) -> Vec<u8> {
    let mut superblock = join(&[b"verity\0\0", &le(1), &le(hash_type), &[5; 16], name.as_bytes()]);
    superblock.resize(64, 0);
    superblock.extend(join(&[&le(sizes[0]), &le(sizes[1]), &le64(data.len() / sizes[0])]));
    superblock.extend(join(&[&le64(SALT.len()), SALT]));
    let head = pad(join(&[&pad(data.to_vec(), hash_offset, 0), &superblock]), sizes[1], 0);
    join(&[&head, &hash_tree::<D>(data, hash_type, sizes).0])
}

pub fn verity<D: Digest>(root: &[u8], name: &str, hash_type: usize, sizes: [usize; 2]) -> Vec<u8> {
    let data = pad(paged(root), sizes[0], 0);
    verity_at::<D>(&data, data.len().next_multiple_of(sizes[1]), name, hash_type, sizes)
}

fn usual_verity(root: &[u8]) -> Vec<u8> {
    verity::<Sha256>(root, "sha256", 1, [4096; 2])
}

const TABLE: usize = 4096;
const DATA: usize = 8192;
const PARTITION: usize = 0x4004;
const SIGNATURE: usize = 0x4005;

/// Each object is its type, the id that it links to, and its content.
fn sif(objects: &[(usize, usize, &[u8])]) -> Vec<u8> {
    let mut file = vec![0; DATA];
    for (index, (kind, link, content)) in objects.iter().enumerate() {
        let end = file.len();
        file = pad(file, if *kind == PARTITION { 4096 } else { 1 }, 0);
        let start = file.len();
        file.extend(*content);
        let place = [start, content.len(), file.len() - end].map(le64).concat();
        let descriptor = join(&[&le(*kind), &[1], &le(index + 1), &le(0xf000_0001), &le(*link)]);
        put(&mut file, TABLE + 585 * index, &join(&[&descriptor, &place]));
        put(&mut file, TABLE + 585 * index + 201, &le(usize::from(*kind == PARTITION)));
    }
    let fields = [6 - objects.len(), 6, TABLE, 6 * 585, DATA, file.len() - DATA].map(le64);
    put(&mut file, 32, b"SIF_MAGIC\x0001");
    put(&mut file, 80, &fields.concat());
    file
}

fn sif_with(root: &[u8], more: &[(usize, usize, &[u8])]) -> Vec<u8> {
    let root = paged(root);
    let objects = [
        (0x4001, 0, &b"Bootstrap: scratch"[..]),
        (PARTITION, 0, &root),
        (0x4006, 0, b"{}"),
        (PARTITION, 0, &KERNEL),
    ];
    sif(&[&objects, more].concat())
}

/// A 64-bit runtime whose three sections hold these bytes.
fn appimage(root: &[u8], [digest, signature, key]: [u8; 3]) -> Vec<u8> {
    let names = b"\0.digest_md5\0.sha256_sig\0.sig_key\0";
    let mut file = pad(join(&[&pad(b"\x7fELF\x02\x01\x01\0AI\x02".into(), 64, 0), names]), 128, 0);
    file.extend(join(&[&[digest; 16], &[signature; 48], &[key; 64]]));
    for (name, start, len) in [(0, 64, names.len()), (1, 128, 16), (13, 144, 48), (25, 192, 64)] {
        file.extend(join(&[&le(name), &[0; 20], &le64(start), &le64(len), &[0; 24]]));
    }
    put(&mut file, 40, &le64(256));
    put(&mut file, 58, &[64, 0, 4, 0, 0, 0]);
    join(&[&file, &paged(root)])
}

pub const STYLES: &[Style] = &[
    Style { name: "dm-verity", layers: &["verity"], build: usual_verity },
    Style {
        name: "dm-verity of type 0",
        layers: &["verity"],
        build: |root| verity::<sha1::Sha1>(root, "sha1", 0, [4096, 512]),
    },
    Style {
        name: "dm-verity with many levels",
        layers: &["verity"],
        build: |root| verity::<Sha512>(root, "sha512", 1, [512, 1024]),
    },
    Style {
        name: "dm-verity at a fixed offset",
        layers: &["verity"],
        build: |root| verity_at::<sha1::Sha1>(&paged(root), 448 << 10, "sha1", 1, [4096; 2]),
    },
    Style { name: "SIF", layers: &["sif"], build: |root| sif_with(root, &[]) },
];

#[test]
fn verity_states_its_root_hash_before_and_after() {
    let [small, _, large] = filesystems();
    let root_hash = |root| hex::encode(hash_tree::<Sha256>(&paged(root), 1, [4096; 2]).1);
    let file = usual_verity(&small);
    let firmware = open(&file);
    let offset = paged(&small).len().to_string();
    assert_eq!(
        firmware.layers()[0].facts,
        [("root_hash", root_hash(&small)), ("hash_offset", offset)]
    );
    assert!(firmware.caveat().unwrap().contains("root hash changes"));
    wrap(&firmware, &large).unwrap();
    let wanted = format!("{}, with hash offset {}", root_hash(&large), paged(&large).len());
    assert!(firmware.notes().concat().contains(&wanted), "{:?}", firmware.notes());
}

#[test]
fn verity_names_a_wrong_block_and_a_wrong_field() {
    let root = stretched(&filesystem("xz.sqfs"), 256 << 10);
    let mut file = usual_verity(&root);
    file[(252 << 10) + 7] ^= 1;
    assert_eq!(wrong(&file), ["dm-verity digest of data block 63"]);
    for (at, bytes, wanted) in [
        (8, &le(2)[..], "version"),
        (12, &le(2), "hash type"),
        (32, b"sm3\0", "unknown hash algorithm sm3"),
        (64, &le(1000), "data block size"),
        (68, &le(0), "hash block size"),
        (72, &le(65), "number of data blocks of 65"),
        (72, &le(1), "does not cover the filesystem"),
        (80, &le(999), "salt size"),
    ] {
        let mut file = usual_verity(&root);
        put(&mut file, root.len() + at, bytes);
        assert!(refusal(&file).contains(wanted), "{}", refusal(&file));
    }
    assert!(refusal(&file[..file.len() - 5]).contains("dm-verity image is cut short by 5"));
}

fn rauc(body: &[u8], content_type: u8, signed: &[u8]) -> Vec<u8> {
    let start = b"\x30\x82\x01\x00\x06\x09\x2a\x86\x48\x86\xf7\x0d\x01\x07";
    let signature = pad(join(&[start, &[content_type], signed]), 260, 0);
    join(&[body, &signature, &(signature.len() as u64).to_be_bytes()])
}

#[test]
fn a_rauc_bundle_is_checked_but_not_written() {
    let root = stretched(&filesystem("xz.sqfs"), 256 << 10);
    let attribute = b"\x06\x09\x2a\x86\x48\x86\xf7\x0d\x01\x09\x04\x31\x22\x04\x20";
    let plain = rauc(&root, 2, &join(&[attribute, &Sha256::digest(&root)]));
    let (tree, root_hash) = hash_tree::<Sha256>(&root, 1, [4096; 2]);
    let [root_hash, salt] = [&root_hash[..], SALT].map(hex::encode);
    let manifest = format!("\nverity-hash={root_hash}\nverity-salt={salt}\nverity-size=4096\n");
    let with_tree = rauc(&join(&[&root, &tree]), 2, manifest.as_bytes());
    for (mut file, id, checksum) in [
        (plain, "rauc-plain", "RAUC signed digest"),
        (with_tree, "rauc-verity", "dm-verity digest of data block 63"),
    ] {
        assert_eq!(open(&file).layers()[0].id, id);
        assert_eq!(wrong(&file), [""; 0]);
        assert!(refusal(&file).contains("--bare"));
        file[root.len() - 1] ^= 1;
        assert_eq!(wrong(&file), [checksum]);
    }
    let error = Image::from_bytes(rauc(&KERNEL, 3, b"")).unwrap_err().to_string();
    assert!(error.contains("RAUC bundle is encrypted"), "{error}");
}

#[test]
fn a_sif_loses_only_the_signatures_of_what_changes() {
    let [small, _, large] = filesystems();
    let of_another = (SIGNATURE, 1, &b"of the definition"[..]);
    assert_eq!(open(&sif_with(&small, &[of_another])).caveat(), None);
    for link in [2, 0xf000_0001] {
        let signed = sif_with(&small, &[of_another, (SIGNATURE, link, b"of the filesystem")]);
        let firmware = open(&signed);
        assert!(firmware.caveat().unwrap().contains("signature is removed"));
        assert!(wrap(&firmware, &small).unwrap().0 == signed);
        assert!(wrap(&firmware, &large).unwrap().0 == sif_with(&large, &[of_another]));
    }
}

#[test]
fn a_sif_that_cannot_be_edited_says_why() {
    let small = filesystem("xz.sqfs");
    for (at, value, wanted) in [
        (88, 1 << 20, "number of descriptors"),
        (96, DATA, "descriptors' offset"),
        (120, 100, "size of object 2"),
        (TABLE + 25, 5000, "offset of object 2"),
        (TABLE, 0x400b, "OCI image"),
    ] {
        let mut file = sif_with(&small, &[]);
        put(&mut file, at, &le(value));
        assert!(refusal(&file).contains(wanted), "{}", refusal(&file));
    }
    let mut encrypted = sif(&[(PARTITION, 0, &KERNEL)]);
    put(&mut encrypted, TABLE + 201, &le(5));
    let error = Image::from_bytes(encrypted).unwrap_err().to_string();
    assert!(error.contains("partition 1 of the SIF image is encrypted"), "{error}");
}

#[test]
fn an_appimage_loses_its_digest_and_signature() {
    let [small, _, large] = filesystems();
    for (sections, is_signed) in [([0, 0, 0], false), ([1, 0, 0], false), ([1, 2, 3], true)] {
        let file = appimage(&small, sections);
        let firmware = open(&file);
        assert_eq!(firmware.caveat().is_some(), is_signed);
        assert!(wrap(&firmware, &small).unwrap().0 == file);
        assert!(wrap(&firmware, &large).unwrap().0 == appimage(&large, [0; 3]));
    }
}
