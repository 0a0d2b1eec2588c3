//! An AppImage: an ELF runtime, with the filesystem right behind its section table.

use crate::container::fields::{big_endian, little_endian};
use crate::container::layer::MissingProof;
use crate::container::{Container, Layer, Offer, Payload, Rebuild, Wrapper};
use crate::error::Result;
use crate::source::Region;

const HEADER_LEN: usize = 64;
const SIGNATURE_SECTION: [u8; 12] = *b".sha256_sig\0";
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
        layer.is_inert = true;
        layer.missing_proof =
            (!header[8..].starts_with(TYPE_2_MAGIC)).then_some(MissingProof::UnlessPayloadFollows);
        if sections.has_signature(&offer.region().slice(..runtime_len))? {
            layer = layer.with_caveat("the AppImage's signature no longer holds");
        }
        Ok(Some(layer))
    }

    fn rebuild<'a>(&self, change: &Rebuild<'_, 'a>) -> Result<Region<'a>> {
        Ok(change.spliced())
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

    /// A runtime always has the section, which is zeros until it is signed.
    fn has_signature(&self, runtime: &Region<'_>) -> Result<bool> {
        let table = runtime.slice(self.start..).slice(..MAX_SECTIONS * 64).to_vec()?;
        // The position of a section's name among the names, and of its content in the file.
        let section = |index: u64| {
            let entry = table.get(usize::try_from(index * self.entry_len).ok()?..)?.get(..32)?;
            Some((
                (self.number)(&entry[..4]),
                (self.number)(&entry[8 + 2 * self.word..][..self.word]),
            ))
        };
        let Some((_, names)) = section(self.names_index) else { return Ok(false) };
        let names = runtime.slice(names..).slice(..MAX_SECTIONS * 64).to_vec()?;
        let is_signature = |name: u64| {
            names.get(name as usize..).is_some_and(|it| it.starts_with(&SIGNATURE_SECTION))
        };
        let found = (0..self.count).map_while(section).find(|(name, _)| is_signature(*name));
        let Some((_, content)) = found else { return Ok(false) };
        Ok(runtime.array(content)?.is_some_and(|start| start != [0; 8]))
    }
}
