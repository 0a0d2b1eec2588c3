//! UBI images as `ubinize` lays them out, and dumps as a device leaves them.

use backhand::{BackhandError, Checksum, Firmware, Image, OpenOptions};

use super::older::uimage;
use super::support::*;

const LAYOUT: usize = 0x7fff_efff;
const SEQUENCE: usize = 40;

#[derive(Clone, Copy)]
pub struct Geometry {
    block: usize,
    vid: usize,
    data: usize,
}

pub const NAND: Geometry = Geometry { block: 128 << 10, vid: 2048, data: 4096 };
const SMALL_NAND: Geometry = Geometry { block: 16 << 10, vid: 256, data: 512 };
const NOR: Geometry = Geometry { block: 4 << 10, vid: 64, data: 128 };
const DATAFLASH: Geometry = Geometry { block: 8448, vid: 64, data: 128 };
const LEB: usize = SMALL_NAND.block - SMALL_NAND.data;

#[derive(Clone, Copy)]
pub struct Volume<'a> {
    name: &'a str,
    content: &'a [u8],
    is_static: bool,
    alignment: usize,
    /// The least number of blocks that it reserves.
    reserved: usize,
}

pub fn dynamic<'a>(name: &'a str, content: &'a [u8]) -> Volume<'a> {
    Volume { name, content, is_static: false, alignment: 1, reserved: 1 }
}

fn fixed<'a>(name: &'a str, content: &'a [u8]) -> Volume<'a> {
    Volume { is_static: true, ..dynamic(name, content) }
}

fn crc(bytes: &[u8]) -> [u8; 4] {
    (!crc32fast::hash(bytes)).to_be_bytes()
}

fn seal(record: &mut [u8]) {
    let (body, field) = record.split_at_mut(record.len() - 4);
    field.copy_from_slice(&crc(body));
}

impl Geometry {
    fn free(self) -> Vec<u8> {
        let fields = join(&[b"UBI#\x01", &[0; 11], &be(self.vid), &be(self.data), &be(77)]);
        let mut header = pad(fields, 64, 0);
        seal(&mut header);
        pad(header, self.block, 0xff)
    }

    fn eof(self) -> Vec<u8> {
        let mut block = self.free();
        put(&mut block, 5, b"EOF");
        seal(&mut block[..64]);
        block
    }

    fn set_vid(self, block: &mut [u8], field: usize, value: &[u8]) {
        put(block, self.vid + field, value);
        seal(&mut block[self.vid..][..64]);
    }

    fn leb(self, id: usize, number: usize, data: &[u8]) -> Vec<u8> {
        let mut block = self.free();
        let compatibility = if id == LAYOUT { 5 } else { 0 };
        let vid = join(&[b"UBI!\x01\x01\0", &[compatibility], &be(id), &be(number), &[0; 48]]);
        self.set_vid(&mut block, 0, &vid);
        put(&mut block, self.data, data);
        block
    }

    pub fn blocks(self, volumes: &[Volume]) -> Vec<Vec<u8>> {
        let leb_len = self.block - self.data;
        let mut table = vec![0; (leb_len / 172).min(128) * 172];
        let mut blocks = Vec::new();
        for (id, volume) in volumes.iter().enumerate() {
            let data_pad = leb_len % volume.alignment;
            let count = volume.content.len().div_ceil(leb_len - data_pad);
            let record = join(&[
                &be(count.max(volume.reserved)),
                &be(volume.alignment),
                &be(data_pad),
                &[1 + u8::from(volume.is_static), 0, 0, volume.name.len() as u8],
                volume.name.as_bytes(),
            ]);
            put(&mut table, id * 172, &record);
            for (number, data) in volume.content.chunks(leb_len - data_pad).enumerate() {
                let mut block = self.leb(id, number, data);
                self.set_vid(&mut block, 28, &be(data_pad));
                if volume.is_static {
                    self.set_vid(&mut block, 5, &[2]);
                    let fields = [be(data.len()), be(count), be(data_pad), crc(data)];
                    self.set_vid(&mut block, 20, fields.as_flattened());
                }
                blocks.push(block);
            }
        }
        table.chunks_mut(172).for_each(seal);
        [vec![self.leb(LAYOUT, 0, &table), self.leb(LAYOUT, 1, &table)], blocks].concat()
    }

    /// The volumes as after some use, with free blocks among them to make up `count`.
    fn dump(self, volumes: &[Volume], count: usize) -> Vec<Vec<u8>> {
        let mut blocks = self.blocks(volumes);
        for (index, block) in blocks.iter_mut().enumerate() {
            self.set_vid(block, SEQUENCE + 4, &be(10 + index));
        }
        blocks.reverse();
        (0..count - blocks.len())
            .for_each(|index| blocks.insert(index * 2 % blocks.len(), self.free()));
        blocks
    }
}

fn openwrt(filesystem: &[u8]) -> Vec<u8> {
    let volumes = [dynamic("kernel", &KERNEL), dynamic("rootfs", filesystem), dynamic("data", &[])];
    [NAND.blocks(&volumes), vec![NAND.eof(); 2]].concat().concat()
}

fn static_first(geometry: Geometry, filesystem: &[u8]) -> Vec<u8> {
    geometry.blocks(&[fixed("rootfs", &paged(filesystem)), fixed("kernel", &KERNEL)]).concat()
}

fn with_data_pad(filesystem: &[u8]) -> Vec<u8> {
    NOR.blocks(&[Volume { alignment: 1024, ..dynamic("rootfs", &paged(filesystem)) }]).concat()
}

fn with_marker(geometry: Geometry, filesystem: &[u8]) -> Vec<u8> {
    join(&[&geometry.blocks(&[dynamic("rootfs", filesystem)]).concat(), &MARKER])
}

fn behind_kernel(filesystem: &[u8]) -> Vec<u8> {
    join(&[&pad(uimage(&KERNEL, 2), 16 << 10, 0), &static_first(SMALL_NAND, filesystem)])
}

fn in_a_volume(filesystem: &[u8]) -> Vec<u8> {
    SMALL_NAND.blocks(&[fixed("inner", &static_first(SMALL_NAND, filesystem))]).concat()
}

pub const STYLES: &[Style] = &[
    Style { name: "ubi", layers: &["ubi"], build: openwrt },
    Style { name: "ubi-static", layers: &["ubi"], build: |fs| static_first(DATAFLASH, fs) },
    Style { name: "ubi-data-pad", layers: &["ubi"], build: with_data_pad },
    Style { name: "ubi-marker", layers: &["ubi"], build: |fs| with_marker(NAND, fs) },
    Style { name: "ubi-small-marker", layers: &["ubi"], build: |fs| with_marker(DATAFLASH, fs) },
    Style { name: "ubi-behind-kernel", layers: &["ubi"], build: behind_kernel },
    Style { name: "ubi-in-ubi", layers: &["ubi", "ubi"], build: in_a_volume },
];

fn large() -> Vec<u8> {
    filesystem("firmware.bin")
}

fn small() -> Vec<u8> {
    filesystem("xz.sqfs")
}

/// The filesystem in `file`, which must be sound.
fn content(file: &[u8]) -> Vec<u8> {
    assert_eq!(open(file).warnings().unwrap(), [""; 0]);
    let image = Image::from_bytes(file).unwrap();
    let mut bare = std::io::Cursor::new(Vec::new());
    Firmware::bare().wrap(&image, &mut bare).unwrap();
    bare.into_inner()[..image.superblock().bytes_used as usize].to_vec()
}

fn refusal(file: &[u8]) -> String {
    let edit = |image: Image| wrap(&Firmware::new(&image)?, &small());
    Image::from_bytes(file).and_then(edit).map(drop).unwrap_err().to_string()
}

fn holds(file: &[u8], bytes: &[u8]) -> bool {
    memchr::memmem::find(file, bytes).is_some()
}

#[test]
fn a_dump_keeps_its_size_and_nothing_of_the_old_content() {
    let old = large();
    for volume in [dynamic("rootfs", &old), fixed("rootfs", &old)] {
        let mut blocks = SMALL_NAND.dump(&[volume, dynamic("data", b"settings")], 64);
        blocks.insert(0, SMALL_NAND.leb(0, 1, b"an outdated secret"));
        let file = blocks.concat();
        assert!(wrap(&open(&file), &old).unwrap().0 == file);

        let shrunk = wrap(&open(&file), &small()).unwrap().0;
        assert!(shrunk.len() == file.len() && content(&shrunk) == small());
        assert!(!holds(&shrunk, b"secret") && holds(&shrunk, b"settings"));
        assert!(old.chunks_exact(LEB).all(|leb| !holds(&shrunk, &leb[LEB - 64..])));
        let grown = wrap(&open(&shrunk), &old).unwrap().0;
        assert!(grown.len() == file.len() && content(&grown) == old);
    }
}

#[test]
fn erased_and_bad_blocks_may_lie_anywhere() {
    let erased = vec![0xff; SMALL_NAND.block];
    let bad = vec![0; SMALL_NAND.block];
    let small = small();
    let volumes = [dynamic("rootfs", &small), Volume { reserved: 500, ..dynamic("data", &[]) }];
    let needed = large().len().div_ceil(LEB);
    let mut blocks = SMALL_NAND.dump(&volumes, needed);
    for (index, block) in [(0, &erased), (2, &bad), (4, &erased), (6, &bad), (8, &bad)] {
        blocks.insert(index, block.clone());
    }
    let too_small = blocks.concat();
    assert!(matches!(wrap(&open(&too_small), &large()), Err(BackhandError::TooLarge { .. })));

    let file = join(&[&too_small, &erased]);
    let from_first_header = &file[SMALL_NAND.block..];
    assert_eq!(open(from_first_header).room(), Some((needed * LEB - small.len()) as u64));
    let grown = wrap(&open(from_first_header), &large()).unwrap().0;
    assert!(grown.len() == from_first_header.len() && content(&grown) == large());
    assert_eq!(grown.chunks(SMALL_NAND.block).filter(|it| *it == bad).count(), 3);
    assert!(content(&file) == small);
}

#[test]
fn a_dump_has_only_the_room_that_no_other_volume_reserves() {
    let small = small();
    let volumes = [dynamic("rootfs", &small), Volume { reserved: 30, ..dynamic("data", &[]) }];
    // The kernel keeps four blocks, and one of these forty in case another goes bad.
    let file = SMALL_NAND.dump(&volumes, 40).concat();
    assert_eq!(open(&file).room(), Some((5 * LEB - small.len()) as u64));
}

#[test]
fn an_image_in_a_partition_has_the_room_of_whole_blocks() {
    let image = SMALL_NAND.blocks(&[dynamic("rootfs", &small())]).concat();
    let file = pad(image, 10 * SMALL_NAND.block + 5000, 0xff);
    assert_eq!(open(&file).room(), Some((8 * LEB - small().len()) as u64));
    assert_eq!(open(&openwrt(&small())).room(), None);
}

#[test]
fn a_copy_counts_only_if_it_is_whole() {
    let small = small();
    let data = &small[..small.len().min(LEB)];
    let copy = |written: &[u8]| {
        let mut block = SMALL_NAND.leb(0, 0, written);
        let fields = [(6, &[1][..]), (20, &be(data.len())), (32, &crc(data)), (44, &be(99))];
        fields.into_iter().for_each(|(field, value)| SMALL_NAND.set_vid(&mut block, field, value));
        block
    };
    let blocks = SMALL_NAND.dump(&[dynamic("rootfs", &small)], 64);
    let interrupted = join(&[&blocks.concat(), &copy(&data[..50])]);
    assert!(content(&interrupted) == small);

    let mut finished = join(&[&blocks.concat(), &copy(data)]);
    let original = memchr::memmem::find(&finished, b"hsqs").unwrap();
    put(&mut finished, original, b"gone");
    assert!(content(&finished) == small);
    assert!(wrap(&open(&finished), &small).unwrap().0 == finished);
    for file in [interrupted, finished] {
        assert!(content(&wrap(&open(&file), &large()).unwrap().0) == large());
    }
}

#[test]
fn a_hole_reads_as_erased_flash_and_stays() {
    let volume = join(&[&[0xff; 2 * LEB], &small()]);
    let mut blocks = SMALL_NAND.blocks(&[dynamic("rootfs", &volume)]);
    blocks.drain(2..4);
    let file = blocks.concat();
    assert!(wrap(&open(&file), &small()).unwrap().0 == file);
    let grown = wrap(&open(&file), &large()).unwrap().0;
    assert_eq!(grown.len(), (2 + large().len().div_ceil(LEB)) * SMALL_NAND.block);
    assert!(content(&grown) == large());
}

#[test]
fn a_volume_is_chosen_by_name_or_id() {
    let build = |second: &[u8]| NOR.blocks(&[dynamic("a", &large()), fixed("b", second)]).concat();
    for name in ["b", "1"] {
        let image = OpenOptions::new().select(name).open_source(build(&small())).unwrap();
        let firmware = Firmware::new(&image).unwrap();
        assert_eq!(firmware.layers()[0].payload_name.as_deref(), Some("b"));
        assert!(wrap(&firmware, &large()).unwrap().0 == build(&large()));
    }
}

#[test]
fn two_images_in_a_row_are_two_layers() {
    let first = static_first(SMALL_NAND, &large());
    let file = join(&[&first, &static_first(SMALL_NAND, &small())]);
    assert_eq!(open(&file).layers()[0].len, first.len() as u64);
}

#[test]
fn each_wrong_checksum_is_named_and_renewed() {
    let file = static_first(SMALL_NAND, &small());
    let Geometry { block, vid, data } = SMALL_NAND;
    for (position, name) in [
        (60, "UBI erase-counter header CRC-32 of erase block 0"),
        (2 * block + vid + 61, "UBI volume header CRC-32 of erase block 2"),
        (data + 20, "UBI volume table CRC-32 of record 0 in erase block 0"),
        (block + data + 172 + 170, "UBI volume table CRC-32 of record 1 in erase block 1"),
        (2 * block + data + 8, "UBI data CRC-32 of erase block 2"),
    ] {
        let mut changed = file.clone();
        changed[position] ^= 1;
        let checksums = open(&changed).checksums().unwrap();
        let wrong: Vec<_> =
            checksums.iter().filter(|it| !it.is_valid()).map(Checksum::to_string).collect();
        assert_eq!(wrong, [name]);
        assert!(wrap(&open(&changed), &small()).unwrap().0 == file, "{name}");
    }
}

#[test]
fn damage_is_named() {
    let blocks = SMALL_NAND.blocks(&[fixed("rootfs", &large())]);
    let check = |wanted: &str, change: &dyn Fn(&mut Vec<Vec<u8>>)| {
        let mut blocks = blocks.clone();
        change(&mut blocks);
        let message = refusal(&blocks.concat());
        assert!(message.contains("UBI image") && message.contains(wanted), "{wanted}: {message}");
    };
    let in_tables = |blocks: &mut Vec<Vec<u8>>, field: usize, value: &[u8]| {
        for record in blocks[..2].iter_mut().map(|it| &mut it[SMALL_NAND.data..][..172]) {
            put(record, field, value);
            seal(record);
        }
    };
    check("cut short by 100 bytes", &|it| it.last_mut().unwrap().truncate(SMALL_NAND.block - 100));
    check("no second erase block", &|it| it.truncate(1));
    check("used-LEBs field", &|it| drop(it.remove(3)));
    check("same sequence number", &|it| it.push(it[3].clone()));
    check("no block holds the volume table", &|it| drop(it.drain(..2)));
    check("lacks one copy", &|it| drop(it.remove(0)));
    check("CRC of record 0", &|it| it[..2].iter_mut().for_each(|it| it[SMALL_NAND.data] ^= 1));
    check("data size of 5 in LEB 1", &|it| SMALL_NAND.set_vid(&mut it[3], 20, &be(5)));
    check("volume type in LEB 1", &|it| SMALL_NAND.set_vid(&mut it[3], 5, &[1]));
    check("update marker", &|it| in_tables(it, 13, &[1]));
    check("data pad", &|it| in_tables(it, 8, &be(LEB)));
    check("beyond its reserved blocks", &|it| in_tables(it, 0, &be(1)));
    check("VID offset 0", &|it| {
        put(&mut it[0], 16, &be(0));
        seal(&mut it[0][..64]);
    });
}

#[test]
fn damage_in_another_volume_is_reported_and_not_hidden() {
    let blocks = NOR.blocks(&[dynamic("rootfs", &small()), fixed("kernel", &[7; 9000])]);
    let cut = blocks[..blocks.len() - 1].concat();
    assert!(has_wrong_checksum(&cut, "UBI used-LEBs field"));
    assert!(refusal(&cut).contains("volume kernel lacks some of its blocks"));

    let mut torn = blocks.concat();
    torn[(blocks.len() - 1) * NOR.block + NOR.vid + 50] ^= 1;
    assert!(has_wrong_checksum(&torn, "UBI volume header CRC-32"));
    assert!(wrap(&open(&torn), &small()).unwrap().0 == torn);
}

fn has_wrong_checksum(file: &[u8], name: &str) -> bool {
    open(file).checksums().unwrap().iter().any(|it| !it.is_valid() && it.name() == name)
}

#[test]
fn a_volume_that_is_nearly_all_holes_is_not_searched() {
    let mut blocks = NOR.blocks(&[Volume { reserved: 0xffff_ffff, ..dynamic("rootfs", b"a") }]);
    blocks.push(NOR.leb(0, 0xffff_fff0, b"z"));
    assert!(refusal(&blocks.concat()).contains("volume rootfs lacks"));
}

#[test]
fn a_dump_with_spare_bytes_is_told_apart() {
    let file = openwrt(&large());
    let raw: Vec<_> = file.chunks(2048).flat_map(|page| join(&[page, &[0xff; 64]])).collect();
    assert!(refusal(&raw).contains("spare (OOB) bytes"), "{}", refusal(&raw));
}
