//! A disk image with an MBR or a GPT. An edit stays within its partition, so no table changes.

pub(super) mod gpt;
pub(super) mod mbr;
pub(super) mod partition;

use std::ops::Range;

use self::gpt::Gpt;
use self::mbr::MbrEntry;
use self::partition::Partition;
use crate::container::fields::{VERITY_MAGIC, damaged};
use crate::container::{Checksum, Layer, Offer, Payload, Rebuild, Wrapper};
use crate::error::Result;
use crate::source::Region;

pub(super) struct GptDisk;
pub(super) struct MbrDisk;

impl Wrapper for GptDisk {
    fn open<'a>(&self, offer: &Offer<'_, 'a>) -> Result<Option<Layer<'a>>> {
        let entries = mbr::entries(offer.head());
        let is_protected = entries.iter().flatten().any(MbrEntry::is_protective);
        // Beside an ordinary MBR, a GPT is a leftover.
        let may_be_gpt = match &entries {
            Some(entries) => is_protected || entries.is_empty(),
            None => offer.head().get(512..).is_some_and(|it| it.starts_with(gpt::MAGIC)),
        };
        if !may_be_gpt {
            return Ok(None);
        }
        let copies = Gpt::read_all(offer.region())?;
        let Some(primary) = copies.first() else {
            let missing = || damaged(gpt::NAME, "the header's signature is missing");
            return if is_protected { Err(missing()) } else { Ok(None) };
        };
        // A table that fails its checks cannot be trusted to say where the next partition begins.
        if let Some(wrong) = primary.checksums().iter().rfind(|it| !it.is_valid()) {
            return Err(damaged(gpt::NAME, format!("the {wrong} is wrong")));
        }
        let partitions = primary.partitions();
        let is_unusable =
            |it: &&Partition| it.range.is_empty() || it.range.end > primary.usable_end();
        if let Some(Partition { number, .. }) = partitions.iter().find(is_unusable) {
            let fault = format!("the last sector of partition {number} is out of range");
            return Err(damaged(gpt::NAME, fault));
        }
        let boot_sector = 0..primary.sector_len();
        let tables = copies.iter().flat_map(Gpt::ranges).chain([boot_sector]).collect();
        let layer = Layer::new("gpt", gpt::NAME, offer.region().len());
        with_partitions(layer, offer.region(), &partitions, tables).map(Some)
    }

    fn checksums(&self, layer: &Region<'_>) -> Result<Vec<Checksum>> {
        Ok(Gpt::read_all(layer)?.iter().flat_map(Gpt::checksums).collect())
    }

    fn rebuild<'a>(&self, change: &Rebuild<'_, 'a>) -> Result<Region<'a>> {
        let mut disk = change.spliced();
        // Only the backup's checksums can be wrong here.
        for mut copy in Gpt::read_all(change.layer())? {
            if !copy.checksums().iter().all(Checksum::is_valid) {
                copy.relocate(Ok)?;
                disk = disk.patched(copy.position, &copy.header);
            }
        }
        Ok(disk)
    }
}

impl Wrapper for MbrDisk {
    fn open<'a>(&self, offer: &Offer<'_, 'a>) -> Result<Option<Layer<'a>>> {
        let Some(entries) = mbr::entries(offer.head()) else { return Ok(None) };
        let len = offer.region().len();
        // The boot sector of a FAT volume or of a kernel has the same signature.
        let first_start = entries.iter().map(|it| it.range.start).min();
        if !first_start.is_some_and(|start| (1..len).contains(&start)) {
            return Ok(None);
        }
        let (partitions, tables) = mbr::partitions(offer.region(), &entries)?;
        with_partitions(Layer::new("mbr", mbr::NAME, len), offer.region(), &partitions, tables)
            .map(Some)
    }

    fn rebuild<'a>(&self, change: &Rebuild<'_, 'a>) -> Result<Region<'a>> {
        Ok(change.spliced())
    }
}

/// Adds the partitions, and the gaps between them and the `tables`, where boot loaders lie.
fn with_partitions<'a>(
    mut layer: Layer<'a>,
    disk: &Region<'_>,
    partitions: &[Partition],
    tables: Vec<Range<u64>>,
) -> Result<Layer<'a>> {
    let len = layer.len;
    let tables = tables.into_iter().filter(|it| !it.is_empty()).map(|range| (range, None));
    let mut parts: Vec<_> =
        partitions.iter().map(|it| (it.range.clone(), Some(it))).chain(tables).collect();
    parts.sort_by_key(|(range, _)| range.start);
    let describe = |part: Option<&Partition>| {
        part.map_or("a partition table".into(), |it| format!("partition {}", it.number))
    };
    if let Some(pair) = parts.windows(2).find(|pair| pair[0].0.end > pair[1].0.start) {
        let fault = format!("{} overlaps {}", describe(pair[0].1), describe(pair[1].1));
        return Err(damaged(layer.name, fault));
    }
    let mut position = 0;
    for (range, partition) in parts.into_iter().chain([(len..len, None)]) {
        let gap = position..range.start.min(len);
        if !gap.is_empty() {
            layer = layer.with_payload(Payload::at(gap).fixed().unlikely());
        }
        if let Some(partition) = partition.filter(|_| range.start < len) {
            layer = layer.with_payload(partition.payload(len));
        }
        position = range.end;
    }
    for Partition { number, range, .. } in partitions {
        if disk.array(range.start)? == Some(*VERITY_MAGIC) {
            layer = layer.with_caveat(format!(
                "partition {number} holds a dm-verity hash tree, which is not renewed: if it covers \
                 this filesystem, the device cannot read it until veritysetup has made a new one"
            ));
        }
    }
    layer.is_inert = true;
    Ok(layer)
}
