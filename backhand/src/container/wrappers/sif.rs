//! The Singularity Image Format of Apptainer: a header, a table of descriptors, and their objects.
//!
//! All numbers are little endian. There is no checksum, but a signature holds the digests of objects.

use std::ops::Range;
use std::sync::Arc;

use crate::container::fields::{damaged, little_endian};
use crate::container::{Layer, Offer, Payload, Rebuild, Wrapper};
use crate::error::{BackhandError, Result};
use crate::source::Region;

const NAME: &str = "SIF image";
const MAGIC: &[u8] = b"SIF_MAGIC";
const MAGIC_POSITION: usize = 32;
const FREE_COUNT: usize = 80;
const DESCRIPTOR_COUNT: usize = 88;
const TABLE_OFFSET: usize = 96;
const DATA_OFFSET: usize = 112;
const DATA_LEN: usize = 120;
const HEADER_LEN: usize = 128;

const DESCRIPTOR_LEN: usize = 585;
const IS_USED: usize = 4;
const ID: usize = 5;
const GROUP: usize = 9;
const LINK: usize = 13;
const OFFSET: usize = 17;
const LEN: usize = 25;
const PADDED_LEN: usize = 33;
const OBJECT_NAME: Range<usize> = 73..201;
const FILESYSTEM_TYPE: usize = 201;

const PARTITION: u64 = 0x4004;
const SIGNATURE: u64 = 0x4005;
const OCI_BLOB: u64 = 0x400b;
const SQUASHFS: u64 = 1;
const ENCRYPTED_SQUASHFS: u64 = 5;
const ALIGNMENT: u64 = 4096;
/// The usual table has 48.
const MAX_DESCRIPTORS: u64 = 4096;

pub(super) struct Sif;

struct SifObject {
    /// Where its descriptor stands in the table.
    descriptor: usize,
    kind: u64,
    id: u64,
    group: u64,
    link: u64,
    range: Range<u64>,
    /// How much of the space before it counts as its own.
    padding_len: u64,
    name: String,
    filesystem_type: Option<u64>,
}

struct SifLayout {
    header: [u8; HEADER_LEN],
    table_offset: u64,
    table: Vec<u8>,
    data: Range<u64>,
    /// In the order of their offsets.
    objects: Vec<SifObject>,
}

impl SifObject {
    fn parse(descriptor: usize, bytes: &[u8]) -> Self {
        let word = |at: usize| little_endian(&bytes[at..][..4]);
        let name = bytes[OBJECT_NAME].split(|it| *it == 0).next().unwrap_or_default();
        Self {
            descriptor,
            kind: word(0),
            id: word(ID),
            group: word(GROUP),
            link: word(LINK),
            range: long(bytes, OFFSET)..long(bytes, OFFSET).saturating_add(long(bytes, LEN)),
            padding_len: long(bytes, PADDED_LEN).saturating_sub(long(bytes, LEN)),
            name: String::from_utf8_lossy(name).into_owned(),
            filesystem_type: (word(0) == PARTITION).then(|| word(FILESYSTEM_TYPE)),
        }
    }

    fn signs(&self, other: &Self) -> bool {
        self.kind == SIGNATURE
            && other.kind != SIGNATURE
            && [other.id, other.group].contains(&self.link)
    }
}

impl SifLayout {
    fn read(image: &Region<'_>) -> Result<Self> {
        let header: [u8; HEADER_LEN] =
            image.array(0)?.ok_or_else(|| damaged(NAME, "the header is cut short"))?;
        let count = long(&header, DESCRIPTOR_COUNT);
        if count > MAX_DESCRIPTORS {
            let fault = format!("the number of descriptors is over the limit of {MAX_DESCRIPTORS}");
            return Err(damaged(NAME, fault));
        }
        let table_offset = long(&header, TABLE_OFFSET);
        let table_end = table_offset.saturating_add(count * DESCRIPTOR_LEN as u64);
        let data_offset = long(&header, DATA_OFFSET);
        if table_offset < HEADER_LEN as u64 || table_end > data_offset {
            return Err(damaged(NAME, "the descriptors' offset is not between header and data"));
        }
        let table = image.slice(table_offset..table_end).to_vec()?;
        let descriptors = (0..).step_by(DESCRIPTOR_LEN).zip(table.chunks_exact(DESCRIPTOR_LEN));
        let used = descriptors.filter(|(_, bytes)| bytes[IS_USED] != 0);
        let mut objects: Vec<_> = used.map(|(at, bytes)| SifObject::parse(at, bytes)).collect();
        objects.sort_by_key(|it| (it.range.start, it.range.end));
        let data = data_offset..data_offset.saturating_add(long(&header, DATA_LEN));
        let mut end = data.start;
        for SifObject { id, range, .. } in &objects {
            if range.start < end {
                return Err(damaged(
                    NAME,
                    format!("the offset of object {id} lies within another"),
                ));
            }
            if range.end > data.end {
                return Err(damaged(NAME, format!("the size of object {id} passes the data size")));
            }
            end = range.end;
        }
        Ok(Self { header, table_offset, table, data, objects })
    }

    /// Where each object lies once the one at `changed` has `len` bytes, and where the data then
    /// ends. Its signatures have no place.
    fn places(&self, changed: usize, len: u64) -> (Vec<Option<Range<u64>>>, u64) {
        let mut old_end = self.data.start;
        let mut end = self.data.start;
        let place = |(index, object): (usize, &SifObject)| {
            let gap = object.range.start - old_end;
            old_end = object.range.end;
            if object.signs(&self.objects[changed]) {
                return None;
            }
            let is_aligned = object.range.start.is_multiple_of(ALIGNMENT)
                && (gap > 0 || object.kind == PARTITION);
            let start = match is_aligned {
                true => (end + gap / ALIGNMENT * ALIGNMENT).next_multiple_of(ALIGNMENT),
                false => end + gap,
            };
            end =
                start + if index == changed { len } else { object.range.end - object.range.start };
            Some(start..end)
        };
        let places = self.objects.iter().enumerate().map(place).collect();
        (places, end + (self.data.end - old_end))
    }

    /// The objects that are payloads, with their indexes.
    fn contents(&self) -> impl Iterator<Item = (usize, &SifObject)> {
        self.objects.iter().enumerate().filter(|(_, it)| it.kind != SIGNATURE)
    }
}

impl Wrapper for Sif {
    fn open<'a>(&self, offer: &Offer<'_, 'a>) -> Result<Option<Layer<'a>>> {
        if !offer.head().get(MAGIC_POSITION..).is_some_and(|it| it.starts_with(MAGIC)) {
            return Ok(None);
        }
        let layout = Arc::new(SifLayout::read(offer.region())?);
        let objects = &layout.objects;
        let of_type = |wanted| objects.iter().find(|it| it.filesystem_type == Some(wanted));
        let mut layer = Layer::new("sif", NAME, layout.data.end);
        if let Some(SifObject { id, .. }) = of_type(ENCRYPTED_SQUASHFS) {
            if of_type(SQUASHFS).is_none() {
                let sentence = format!("partition {id} of the {NAME} is encrypted");
                return Err(BackhandError::Unsupported(sentence));
            }
            layer = layer.with_fact("encrypted_partition", id);
        }
        if objects.iter().any(|it| it.kind == OCI_BLOB) {
            layer = layer.read_only(
                "the SIF image holds an OCI image, whose manifests name each layer by its digest: \
                 write the filesystem alone with --bare",
            );
        }
        for (index, object) in layout.contents() {
            let holds_filesystem =
                object.kind == PARTITION || offer.filesystem_len(object.range.start)?.is_some();
            let mut payload = Payload::at(object.range.clone()).at_address(0);
            if !object.name.is_empty() {
                payload = payload.named(&object.name);
            }
            if objects.iter().any(|it| it.signs(object)) {
                payload = payload.with_caveat(
                    "the SIF image's signature is removed: it no longer runs where signatures are \
                 demanded, until it is signed again",
                );
            }
            let layout = Arc::clone(&layout);
            payload = payload
                .named(object.id.to_string())
                .with_layer_len(move |len| layout.places(index, len).1);
            layer = layer.with_payload(if holds_filesystem { payload } else { payload.unlikely() });
        }
        Ok(Some(layer))
    }

    fn rebuild<'a>(&self, change: &Rebuild<'_, 'a>) -> Result<Region<'a>> {
        let image = change.layer();
        if change.is_unchanged()? {
            return Ok(image.clone());
        }
        let layout = SifLayout::read(image)?;
        let (changed, _) = (layout.contents().nth(change.payload_index()))
            .ok_or_else(|| damaged(NAME, "the descriptors have changed"))?;
        let (places, data_end) = layout.places(changed, change.payload().len());
        let SifLayout { mut header, table_offset, mut table, data, objects } = layout;
        let mut parts = vec![image.slice(..data.start)];
        let mut old_end = data.start;
        let mut end = data.start;
        for (index, (object, place)) in objects.iter().zip(places).enumerate() {
            let old_gap = image.slice(old_end..object.range.start);
            old_end = object.range.end;
            let descriptor = &mut table[object.descriptor..][..DESCRIPTOR_LEN];
            let Some(place) = place else {
                descriptor.fill(0);
                let free_count = long(&header, FREE_COUNT).saturating_add(1);
                put_long(&mut header, FREE_COUNT, free_count);
                continue;
            };
            let gap_len = place.start - end;
            let owns_gap = object.padding_len == old_gap.len();
            let padding_len = if owns_gap { gap_len } else { object.padding_len.min(gap_len) };
            put_long(descriptor, OFFSET, place.start);
            put_long(descriptor, LEN, place.end - place.start);
            put_long(descriptor, PADDED_LEN, place.end - place.start + padding_len);
            parts.push(if gap_len == old_gap.len() { old_gap } else { Region::filled(0, gap_len) });
            parts.push(match index == changed {
                true => change.payload().clone(),
                false => image.slice(object.range.clone()),
            });
            end = place.end;
        }
        parts.push(image.slice(old_end..));
        put_long(&mut header, DATA_LEN, data_end - data.start);
        Ok(Region::join(parts).patched(0, &header).patched(table_offset, &table))
    }
}

fn long(bytes: &[u8], position: usize) -> u64 {
    little_endian(&bytes[position..][..8])
}

fn put_long(bytes: &mut [u8], position: usize, value: u64) {
    bytes[position..][..8].copy_from_slice(&value.to_le_bytes());
}
