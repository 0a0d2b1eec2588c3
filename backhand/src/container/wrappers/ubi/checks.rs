//! The CRCs of all headers, volume records and data.

use super::flash::{Flash, data_crc};
use super::headers::{DATA_CRC, HEADER_CRC, USED_LEBS, closing_crc, is_sealed};
use super::table::{self, RECORD_LEN, VolumeRecord};
use super::volume::Volume;
use crate::container::Checksum;
use crate::error::Result;

const MAX_WRONG_OF_A_KIND: usize = 16;

/// There may be thousands of a kind, so this keeps the first wrong ones, or else one that holds.
#[derive(Default)]
struct Shortlist {
    wrong: Vec<Checksum>,
    sound: Option<Checksum>,
}

impl Shortlist {
    fn add(&mut self, checksum: Checksum, subject: impl FnOnce() -> String) {
        if checksum.is_valid() {
            self.sound.get_or_insert(checksum);
        } else if self.wrong.len() < MAX_WRONG_OF_A_KIND {
            self.wrong.push(checksum.of(subject()));
        }
    }

    fn into_list(self) -> Vec<Checksum> {
        if self.wrong.is_empty() { self.sound.into_iter().collect() } else { self.wrong }
    }
}

pub(super) fn all(flash: &Flash<'_>, table: &[VolumeRecord]) -> Result<Vec<Checksum>> {
    let [mut data, mut vids, mut counters, mut records] = <[Shortlist; 4]>::default();
    for (index, block) in flash.blocks.iter().enumerate() {
        let start = flash.start_of(index);
        let subject = || format!("erase block {index}");
        let of_header = |name, position: u64, bytes: &[u8]| {
            let stored = bytes[HEADER_CRC..].to_vec();
            Checksum::new(name, position + HEADER_CRC as u64, stored, closing_crc(bytes).into())
        };
        if let Some(header) = block.header {
            counters.add(of_header("UBI erase-counter header CRC-32", start, &header.0), subject);
        }
        let Some(vid) = block.vid() else { continue };
        let vid_start = start + flash.first.vid_offset();
        vids.add(of_header("UBI volume header CRC-32", vid_start, &vid.0), subject);
        if let Some(stored) = vid.data_crc().filter(|_| !flash.is_outdated(index)) {
            let [stored, computed] =
                [stored, data_crc(&flash.data(index), &vid)?].map(|it| it.to_be_bytes().to_vec());
            let position = vid_start + DATA_CRC.start as u64;
            data.add(Checksum::new("UBI data CRC-32", position, stored, computed), subject);
        }
    }
    for index in table::copies(flash) {
        let start = flash.start_of(index) + flash.first.data_offset();
        for (id, (record, wanted)) in table::read_copy(flash, index)?.iter().zip(table).enumerate()
        {
            // A sound record must also be the one that counts.
            let computed = closing_crc(if is_sealed(&record.0) { &wanted.0 } else { &record.0 });
            let crc = RECORD_LEN - computed.len();
            let position = start + (id * RECORD_LEN + crc) as u64;
            let stored = record.0[crc..].to_vec();
            records.add(
                Checksum::new("UBI volume table CRC-32", position, stored, computed.into()),
                || format!("record {id} in erase block {index}"),
            );
        }
    }
    let mut all: Vec<_> =
        [data, vids, counters, records].into_iter().flat_map(Shortlist::into_list).collect();
    for volume in Volume::candidates(flash, table)? {
        let Some((index, vid)) = volume.miscounted_block() else { continue };
        let position = flash.start_of(index) + flash.first.vid_offset() + USED_LEBS.start as u64;
        let present = (volume.block_count() as u32).to_be_bytes();
        let count = Checksum::new(
            "UBI used-LEBs field",
            position,
            vid.0[USED_LEBS].to_vec(),
            present.into(),
        );
        all.push(count.of(format!("erase block {index}")));
    }
    Ok(all)
}
