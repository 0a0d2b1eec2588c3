//! An AppImage: an ELF runtime, with the filesystem right behind its section table.

use std::ops::Range;

use crate::container::fields::{big_endian, little_endian};
use crate::container::layer::MissingProof;
use crate::container::{Container, Layer, Offer, Payload, Rebuild, Wrapper};
use crate::error::Result;
use crate::source::Region;

const HEADER_LEN: usize = 64;
const SIGNATURE_SECTION: &[u8] = b".sha256_sig\0";
/// A runtime has these sections as zeros until they are filled in for one filesystem. The digest
/// serves as an identity, which launchers compute themselves where it is zero.
const FILLED_SECTIONS: [&[u8]; 3] = [b".digest_md5\0", SIGNATURE_SECTION, b".sig_key\0"];
/// It stands at byte 8, in the padding of the ELF header. Older runtimes lack it.
const TYPE_2_MAGIC: &[u8] = b"AI\x02";
/// A runtime has a few dozen.
const MAX_SECTIONS: u64 = 1024;

pub(super) struct AppImage;

impl Wrapper for AppImage {
    fn open<'a>(&self, offer: &Offer<'_, 'a>) -> Result<Option<Layer<'a>>> {
        let header = offer.head().first_chunk().filter(|header| header.starts_with(b"\x7fELF"));
        let Some(header) = header else { return Ok(None) };
        let sections = SectionTable::of(header);
        let len = offer.region().len();
        let runtime_len = sections.position(sections.count).max(HEADER_LEN as u64);
        if runtime_len >= len {
            return Ok(None);
        }
        let payload = Payload::at(runtime_len..len).behind_kernel(u64::MAX);
        let mut layer = Layer::of(Container::AppImage, len).with_payload(payload);
        let filled = sections.filled(&offer.region().slice(..runtime_len))?;
        layer.is_inert = filled.is_empty();
        layer.missing_proof =
            (!header[8..].starts_with(TYPE_2_MAGIC)).then_some(MissingProof::UnlessPayloadFollows);
        if filled.iter().any(|(name, _)| *name == SIGNATURE_SECTION) {
            layer = layer.with_caveat(
                "the AppImage's signature no longer holds and is removed: it runs, but updaters \
                 that check signatures refuse it",
            );
        }
        Ok(Some(layer))
    }

    fn rebuild<'a>(&self, change: &Rebuild<'_, 'a>) -> Result<Region<'a>> {
        let mut file = change.spliced();
        let runtime = change.layer().slice(..change.old_range.as_ref().map_or(0, |it| it.start));
        let Some(header) = runtime.array(0)? else { return Ok(file) };
        let filled = SectionTable::of(&header).filled(&runtime)?;
        if !filled.is_empty() && !change.is_unchanged()? {
            for (_, range) in filled {
                file = file.replaced(range.clone(), Region::filled(0, range.end - range.start));
            }
        }
        Ok(file)
    }
}

struct SectionTable {
    /// Reads a number in the file's byte order.
    number: fn(&[u8]) -> u64,
    /// The length of an address: 4 or 8.
    word: usize,
    start: u64,
    entry_len: u64,
    count: u64,
    /// Which section holds the names of all.
    names_index: u64,
}

impl SectionTable {
    fn of(header: &[u8; HEADER_LEN]) -> Self {
        let number = if header[5] == 2 { big_endian } else { little_endian };
        let word = if header[4] == 2 { 8 } else { 4 };
        let half = |index: usize| number(&header[34 + 3 * word + 2 * index..][..2]);
        let start = number(&header[24 + 2 * word..][..word]);
        Self { number, word, start, entry_len: half(0), count: half(1), names_index: half(2) }
    }

    fn position(&self, index: u64) -> u64 {
        self.start.saturating_add(index * self.entry_len)
    }

    /// Those of the [`FILLED_SECTIONS`] that are not zeros, and where they lie.
    fn filled(&self, runtime: &Region<'_>) -> Result<Vec<(&'static [u8], Range<u64>)>> {
        let table = runtime.slice(self.start..).slice(..MAX_SECTIONS * 64).to_vec()?;
        // The position of a section's name among the names, and of its content in the file.
        let section = |index: u64| {
            let entry = table.get(usize::try_from(index * self.entry_len).ok()?..)?;
            let word =
                |at: usize| entry.get(8 + at * self.word..)?.get(..self.word).map(self.number);
            let start = word(2)?;
            Some(((self.number)(entry.get(..4)?), start..start.saturating_add(word(3)?)))
        };
        let Some((_, names)) = section(self.names_index) else { return Ok(Vec::new()) };
        let names = runtime.slice(names.start..).slice(..MAX_SECTIONS * 64).to_vec()?;
        let mut filled = Vec::new();
        for wanted in FILLED_SECTIONS {
            let is_wanted =
                |name: u64| names.get(name as usize..).is_some_and(|it| it.starts_with(wanted));
            let found = (0..self.count).map_while(section).find(|(name, _)| is_wanted(*name));
            // Content lies between the header and the section table.
            if let Some((_, range)) = found
                && range.start >= HEADER_LEN as u64
                && range.end <= self.start
                && runtime.slice(..range.end).run_end(0, range.start)? < range.end
            {
                filled.push((wanted, range));
            }
        }
        Ok(filled)
    }
}
