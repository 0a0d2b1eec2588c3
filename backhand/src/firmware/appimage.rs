//! An ELF runtime with the filesystem right behind it.

use super::Container;
use super::bytes::{array, big_endian, little_endian, run_end};
use super::wrapper::{Extent, Plain, Site};
use crate::error::Result;

const SIGNATURE_SECTION: [u8; 12] = *b".sha256_sig\0";
const TYPE_2_MAGIC: &[u8] = b"AI\x02";

/// The section table of an ELF file.
struct Sections {
    number: fn(&[u8]) -> u64,
    /// The length of an address: 4 or 8.
    word: usize,
    start: u64,
    entry_len: u64,
    count: u64,
    names_index: u64,
}

impl Sections {
    fn of(header: &[u8; 64]) -> Self {
        let number = if header[5] == 2 { big_endian } else { little_endian };
        let word = if header[4] == 2 { 8 } else { 4 };
        let half = |index: usize| number(&header[34 + 3 * word + 2 * index..][..2]);
        let start = number(&header[24 + 2 * word..][..word]);
        Self { number, word, start, entry_len: half(0), count: half(1), names_index: half(2) }
    }

    fn position(&self, index: u64) -> u64 {
        self.start.saturating_add(index * self.entry_len)
    }

    /// The position of a section's name among the names, and of its content in the file.
    fn entry(&self, site: &Site<'_>, index: u64) -> Result<Option<(u64, u64)>> {
        let (number, word) = (self.number, self.word);
        let entry = bytes_before::<32>(site, self.position(index))?;
        Ok(entry.map(|entry| (number(&entry[..4]), number(&entry[8 + 2 * word..][..word]))))
    }

    fn has_signature(&self, site: &Site<'_>) -> Result<bool> {
        let Some((_, names)) = self.entry(site, self.names_index)? else { return Ok(false) };
        for index in 0..self.count {
            if let Some((name, content)) = self.entry(site, index)?
                && bytes_before(site, names.saturating_add(name))? == Some(SIGNATURE_SECTION)
            {
                return Ok(bytes_before(site, content)?.is_some_and(|start| start != [0; 8]));
            }
        }
        Ok(false)
    }
}

fn bytes_before<const N: usize>(site: &Site<'_>, position: u64) -> Result<Option<[u8; N]>> {
    if position < site.offset { array(site.input, position) } else { Ok(None) }
}

pub(super) fn detect(site: &Site<'_>) -> Result<Option<Plain>> {
    let header = bytes_before::<64>(site, 0)?.filter(|header| header.starts_with(b"\x7fELF"));
    let Some(header) = header else { return Ok(None) };
    let sections = Sections::of(&header);
    let follows = sections.position(sections.count) == site.offset;
    if !follows && !header[8..].starts_with(TYPE_2_MAGIC)
        || run_end(site.input, 0, site.end..site.size)? < site.size
    {
        return Ok(None);
    }
    let caveat =
        sections.has_signature(site)?.then_some("the AppImage's signature no longer holds");
    Ok(Some(Plain { container: Container::AppImage, extent: Extent::movable(site.size), caveat }))
}
