//! cpio in the form of an initramfs: a magic and thirteen numbers of eight hex digits, the name, and the
//! data, the last two padded to four bytes. Further archives may follow the trailer, also compressed.

use std::ops::Range;

use super::manifests::tell_of_stale_digests;
use super::members::{
    DetachedSignatures, IndexBudget, MIN_PAYLOAD_LEN, Replacements, telling_checksums,
};
use crate::container::checksum::feed;
use crate::container::digest_list::DigestLists;
use crate::container::fields::{damaged, length_field};
use crate::container::{Checksum, Layer, Offer, Payload, Rebuild, Wrapper};
use crate::error::Result;
use crate::source::Region;
use crate::stream::StreamFormat;
use crate::ustar::field::until_nul;

const NAME: &str = "cpio archive";
const MAGIC: [u8; 6] = *b"070701";
const MAGIC_WITH_SUMS: [u8; 6] = *b"070702";
const HEADER_LEN: usize = 110;
const MODE: usize = 14;
const SIZE: usize = 54;
const NAME_LEN: usize = 94;
const SUM: usize = 102;
const FIELD_LEN: usize = 8;
const MAX_NAME_LEN: u64 = 64 << 10;
const REGULAR_FILE: u64 = 8;
const TRAILER: &[u8] = b"TRAILER!!!";
const ALIGNMENT: u64 = 4;
/// What archives are padded to: by `cpio`, by `cpio -B`, and by `bsdtar` on a pipe.
const BLOCK_LENS: [u64; 3] = [512, 5120, 10240];

pub(in crate::container::wrappers) struct Cpio;

struct CpioFile {
    path: Vec<u8>,
    header: u64,
    data: Range<u64>,
    /// The sum of its bytes as stored, if the archive has sums.
    sum: Option<u64>,
    /// Which of the archives holds it.
    archive: usize,
}

/// One archive, from its first header to the end of its trailer.
#[derive(Clone, Copy)]
struct CpioArchive {
    start: u64,
    len: u64,
    /// Zeros pad it to a multiple of this.
    unit: u64,
}

impl CpioArchive {
    fn padded_len(self) -> u64 {
        self.len.next_multiple_of(self.unit)
    }
}

#[derive(Default)]
struct CpioIndex {
    files: Vec<CpioFile>,
    archives: Vec<CpioArchive>,
    /// Where compressed archives begin, if some follow. They reach to the end.
    compressed: Option<u64>,
    /// GNU cpio writes hex digits in upper case, and libarchive in lower.
    is_lower_case: bool,
    /// Beyond the region if the archive is cut short.
    len: u64,
}

impl Wrapper for Cpio {
    fn open<'a>(&self, offer: &Offer<'_, 'a>) -> Result<Option<Layer<'a>>> {
        if !offer.head().first_chunk().is_some_and(is_header) {
            return Ok(None);
        }
        let index = CpioIndex::read(offer.region())?;
        let signatures = DetachedSignatures::among(index.files.iter().map(|it| &it.path[..]));
        let mut layer = Layer::new("cpio", NAME, index.len);
        for file in index.payload_files().map(|number| &index.files[number]) {
            let Some(&archive) = index.archives.get(file.archive) else { break };
            let others = index.len - archive.padded_len();
            let rest = archive.len - file.len().next_multiple_of(ALIGNMENT);
            let layer_len = move |len: u64| {
                others + (rest + len.next_multiple_of(ALIGNMENT)).next_multiple_of(archive.unit)
            };
            let payload = Payload::at(file.data.clone()).at_address(0);
            layer = layer
                .with_payload(signatures.member(&file.path, payload.with_layer_len(layer_len)));
        }
        if let Some(start) = index.compressed {
            layer = layer.with_payload(Payload::at(start..index.len));
        }
        Ok(Some(layer))
    }

    fn checksums(&self, layer: &Region<'_>) -> Result<Vec<Checksum>> {
        let index = CpioIndex::read(layer)?;
        let mut checksums = index.digest_lists(layer).checksums(|it| index.files[it].data.start)?;
        let summed = index.files.iter().filter_map(|file| Some((file, file.sum? as u32)));
        checksums.extend(telling_checksums(summed.map(|(file, stored)| {
            let computed = byte_sum(&layer.slice(file.data.clone()))?;
            let [stored, computed] = [stored, computed].map(|it| it.to_be_bytes().to_vec());
            let checksum =
                Checksum::new("cpio checksum", file.header + SUM as u64, stored, computed);
            Ok((file.len(), checksum.of(String::from_utf8_lossy(&file.path))))
        }))?);
        Ok(checksums)
    }

    fn rebuild<'a>(&self, change: &Rebuild<'_, 'a>) -> Result<Region<'a>> {
        let old = change.layer();
        let index = CpioIndex::read(old)?;
        let Some(number) = index.payload_files().nth(change.payload_index()) else {
            return Ok(change.spliced());
        };
        let changed = (number, change.payload().clone());
        let lists = index.digest_lists(old).renewed([changed.clone()])?;
        let members = index.files.iter().map(|it| (&it.path[..], it.data.end - it.data.start));
        tell_of_stale_digests(
            change,
            members,
            |it| Ok(old.slice(index.files[it].data.clone())),
            &lists,
        )?;
        let mut replacements = Replacements::default();
        for (number, content) in lists.into_iter().chain([changed]) {
            let file = &index.files[number];
            let mut set = |field: usize, value: u32| {
                let digits = if index.is_lower_case {
                    format!("{value:08x}")
                } else {
                    format!("{value:08X}")
                };
                replacements.patch(file.header + field as u64, digits.as_bytes());
            };
            set(SIZE, length_field(content.len())?);
            if file.sum.is_some() {
                set(SUM, byte_sum(&content)?);
            }
            if content.len() == file.len() {
                replacements.replace(file.data.clone(), content);
                continue;
            }
            // Only the payload gets here, since a digest list keeps its length.
            let [old_len, new_len] =
                [file.len(), content.len()].map(|it| it.next_multiple_of(ALIGNMENT));
            let zeros = Region::filled(0, new_len - content.len());
            let data = file.data.start..file.data.start + old_len;
            replacements.replace(data, Region::join([content, zeros]));
            let archive = index.archives.get(file.archive);
            let archive = *archive.ok_or_else(|| damaged(NAME, "the trailer is missing"))?;
            let new = CpioArchive { len: archive.len - old_len + new_len, ..archive };
            let padding = archive.start + archive.len..archive.start + archive.padded_len();
            replacements.replace(padding, Region::filled(0, new.padded_len() - new.len));
        }
        Ok(replacements.apply(old))
    }
}

impl CpioFile {
    fn len(&self) -> u64 {
        self.data.end - self.data.start
    }
}

impl CpioIndex {
    fn read(region: &Region<'_>) -> Result<Self> {
        let mut index = Self::default();
        let mut budget = IndexBudget::default();
        let mut start = 0;
        while let Some(len) = index.read_archive(region, start, &mut budget)? {
            let next = region.run_end(0, start + len)?;
            let end_with = |unit: &u64| start + len.next_multiple_of(*unit);
            let exact = BLOCK_LENS.into_iter().find(|unit| end_with(unit) == next);
            let least = Some(BLOCK_LENS[0]).filter(|unit| end_with(unit) <= next);
            let archive = CpioArchive { start, len, unit: exact.or(least).unwrap_or(ALIGNMENT) };
            index.archives.push(archive);
            index.len = start + archive.padded_len();
            let head = region.slice(next..next + HEADER_LEN as u64).to_vec()?;
            if !head.first_chunk().is_some_and(is_header) {
                if StreamFormat::detect(&head).is_some() {
                    index.compressed = Some(next);
                    index.len = region.len();
                }
                break;
            }
            start = next;
        }
        Ok(index)
    }

    /// Adds the files of the archive at `start`, and returns its length unless it is cut short.
    fn read_archive(
        &mut self,
        region: &Region<'_>,
        start: u64,
        budget: &mut IndexBudget,
    ) -> Result<Option<u64>> {
        let aligned = |position: u64| start + (position - start).next_multiple_of(ALIGNMENT);
        let mut position = start;
        loop {
            self.len = position + HEADER_LEN as u64;
            let Some(header) = region.array(position)? else { return Ok(None) };
            let bad = |what| damaged(NAME, format!("the {what} at byte {position} is not valid"));
            if !is_header(&header) {
                return Err(bad("header"));
            }
            self.is_lower_case |= header.iter().any(u8::is_ascii_lowercase);
            let name_len = number(&header, NAME_LEN);
            if name_len > MAX_NAME_LEN {
                return Err(bad("length of the name"));
            }
            let name = self.len..self.len + name_len;
            let data = aligned(name.end)..aligned(name.end) + number(&header, SIZE);
            self.len = aligned(data.end);
            if self.len > region.len() {
                return Ok(None);
            }
            let path = until_nul(&region.slice(name).to_vec()?).to_vec();
            budget.add(NAME, &path)?;
            if path == TRAILER {
                return Ok(Some(self.len - start));
            }
            if number(&header, MODE) >> 12 == REGULAR_FILE {
                let sum = header.starts_with(&MAGIC_WITH_SUMS).then(|| number(&header, SUM));
                let archive = self.archives.len();
                self.files.push(CpioFile { path, header: position, data, sum, archive });
            }
            position = self.len;
        }
    }

    /// The numbers of the files that are payloads.
    fn payload_files(&self) -> impl Iterator<Item = usize> {
        (0..self.files.len()).filter(|number| self.files[*number].len() >= MIN_PAYLOAD_LEN)
    }

    fn digest_lists<'m, 'a: 'm>(&'m self, layer: &'m Region<'a>) -> DigestLists<'m, 'a> {
        let content = |number: usize| Ok(layer.slice(self.files[number].data.clone()));
        DigestLists::new(self.files.iter().map(|it| &it.path[..]), content)
    }
}

fn is_header(header: &[u8; HEADER_LEN]) -> bool {
    (header.starts_with(&MAGIC) || header.starts_with(&MAGIC_WITH_SUMS))
        && header.iter().all(u8::is_ascii_hexdigit)
}

fn number(header: &[u8; HEADER_LEN], field: usize) -> u64 {
    let digits = header[field..][..FIELD_LEN].iter().filter_map(|it| char::from(*it).to_digit(16));
    digits.fold(0, |value, digit| value << 4 | u64::from(digit))
}

fn byte_sum(data: &Region<'_>) -> Result<u32> {
    let mut sum = 0_u32;
    feed(data, |chunk| sum = chunk.iter().fold(sum, |sum, byte| sum.wrapping_add((*byte).into())))?;
    Ok(sum)
}
