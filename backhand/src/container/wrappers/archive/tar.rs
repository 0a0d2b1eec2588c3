//! tar, as in OpenWrt's sysupgrade files for NAND flash. `ustar` describes its headers.

use super::manifests::tell_of_stale_digests;
use super::members::{DetachedSignatures, MIN_PAYLOAD_LEN, Replacements, file_name};
use super::tar_index::{BLOCK, END_MARK_LEN, NAME, TarFile, TarIndex};
use crate::container::digest_list::DigestLists;
use crate::container::fields::damaged;
use crate::container::{Checksum, Layer, Offer, Payload, Rebuild, Wrapper};
use crate::error::Result;
use crate::source::Region;
use crate::ustar::{TarHeader, field, padding, pax};

/// OpenWrt pads the member `root` to a multiple of this.
const ROOT_UNIT: u64 = 1 << 10;

pub(in crate::container::wrappers) struct Tar;

impl Wrapper for Tar {
    fn open<'a>(&self, offer: &Offer<'_, 'a>) -> Result<Option<Layer<'a>>> {
        let magic = offer.head().get(field::MAGIC.range());
        // The first file of a filesystem that is not compressed could have these bytes there.
        if !magic.is_some_and(|it| it.starts_with(b"ustar\0") || it == b"ustar  \0")
            || offer.filesystem_len(0)?.is_some()
        {
            return Ok(None);
        }
        let index = TarIndex::read(offer.region())?;
        let signatures = DetachedSignatures::among(index.files.iter().map(|it| &it.path[..]));
        let mut layer = Layer::new("tar", NAME, index.archive_len());
        for file in payload_files(&index).map(|number| &index.files[number]) {
            let old_len = file.data.end - file.data.start;
            let mut payload = Payload::at(file.data.clone()).at_address(0);
            if file_name(&file.path) == b"root" && old_len.is_multiple_of(ROOT_UNIT) {
                payload = payload.aligned(ROOT_UNIT);
            }
            let records_len = file.size_records.as_ref().map(|it| it.end - it.start);
            let blocks_len = move |len: u64| {
                let records_len = records_len.map_or(0, |it| {
                    (it + size_record_len(len)).saturating_sub(size_record_len(old_len))
                });
                records_len.next_multiple_of(BLOCK) + len.next_multiple_of(BLOCK)
            };
            let rest = index.members_end + END_MARK_LEN - blocks_len(old_len);
            let record_len = index.record_len;
            let layer_len = move |len| (rest + blocks_len(len)).next_multiple_of(record_len);
            layer = layer
                .with_payload(signatures.member(&file.path, payload.with_layer_len(layer_len)));
        }
        Ok(Some(layer))
    }

    fn checksums(&self, layer: &Region<'_>) -> Result<Vec<Checksum>> {
        let index = TarIndex::read(layer)?;
        let longest = index.files.iter().max_by_key(|it| it.data.end - it.data.start);
        let sound = longest.map(|it| it.header).filter(|_| index.wrong_headers.is_empty());
        let mut checksums =
            digest_lists(&index, layer).checksums(|it| index.files[it].data.start)?;
        for position in index.wrong_headers.iter().copied().chain(sound) {
            let header = sound_header(layer, position)?;
            let at = position + field::CHECKSUM.range().start as u64;
            let computed = &header.0[field::CHECKSUM.range()];
            let checksum = Checksum::read("tar header checksum", layer, at, computed)?;
            checksums.push(checksum.of(String::from_utf8_lossy(&header.path())));
        }
        Ok(checksums)
    }

    fn rebuild<'a>(&self, change: &Rebuild<'_, 'a>) -> Result<Region<'a>> {
        let mut old = change.layer().clone();
        let index = TarIndex::read(&old)?;
        let number = payload_files(&index).nth(change.payload_index());
        let number = number.ok_or_else(|| damaged(NAME, "the member is gone"))?;
        let mut repairs = Replacements::default();
        for &position in &index.wrong_headers {
            repairs.patch(position, &sound_header(&old, position)?.0);
        }
        old = repairs.apply(&old);

        let changed = (number, change.payload().clone());
        let lists = digest_lists(&index, &old).renewed([changed.clone()])?;
        let members = index.files.iter().map(|it| (&it.path[..], it.data.end - it.data.start));
        tell_of_stale_digests(
            change,
            members,
            |it| Ok(old.slice(index.files[it].data.clone())),
            &lists,
        )?;
        let mut replacements = Replacements::default();
        for (number, content) in lists.into_iter().chain([changed]) {
            replace_file(&old, &index.files[number], content, &mut replacements)?;
        }
        let members = replacements.apply(&old.slice(..index.members_end));
        let len = (members.len() + END_MARK_LEN).next_multiple_of(index.record_len);
        let end = Region::filled(0, len - members.len());
        Ok(Region::join([members, end]))
    }
}

/// The numbers of the files that are payloads.
fn payload_files(index: &TarIndex) -> impl Iterator<Item = usize> {
    let is_payload = |file: &TarFile| file.data.end - file.data.start >= MIN_PAYLOAD_LEN;
    (0..index.files.len()).filter(move |number| is_payload(&index.files[*number]))
}

fn digest_lists<'m, 'a: 'm>(index: &'m TarIndex, layer: &'m Region<'a>) -> DigestLists<'m, 'a> {
    let content = |number: usize| Ok(layer.slice(index.files[number].data.clone()));
    DigestLists::new(index.files.iter().map(|it| &it.path[..]), content)
}

/// The header at `position`, with its checksum renewed if that is wrong.
fn sound_header(layer: &Region<'_>, position: u64) -> Result<TarHeader> {
    let block = layer.array(position)?.ok_or_else(|| damaged(NAME, "a header is cut short"))?;
    let mut header = TarHeader(block);
    if !header.checksum_matches() {
        header.renew_checksum();
    }
    Ok(header)
}

fn replace_file<'a>(
    layer: &Region<'a>,
    file: &TarFile,
    content: Region<'a>,
    replacements: &mut Replacements<'a>,
) -> Result<()> {
    let old_len = file.data.end - file.data.start;
    if content.len() == old_len {
        replacements.replace(file.data.clone(), content);
        return Ok(());
    }
    let mut resize = |header_at: u64, old_end: u64, data: Region<'a>, states_size| -> Result<()> {
        let mut header = sound_header(layer, header_at)?;
        if states_size {
            set_size(&mut header, data.len());
        }
        let zeros = Region::filled(0, padding(data.len()) as u64);
        let member = Region::join([Region::from_bytes(header.0), data, zeros]);
        replacements.replace(header_at..old_end.next_multiple_of(BLOCK), member);
        Ok(())
    };
    if let Some(records) = &file.size_records {
        let old_records = layer.slice(records.clone()).to_vec()?;
        let new = pax::with_value(&old_records, b"size", content.len().to_string().as_bytes());
        resize(records.start - BLOCK, records.end, Region::from_bytes(new), true)?;
    }
    // Beside a pax record, the header may have left its own field at zero.
    let stated = sound_header(layer, file.header)?.number::<u64>(field::SIZE).ok();
    resize(file.header, file.data.end, content, stated == Some(old_len))
}

/// In octal, or in GNU's base 256 if it was so or has to be.
fn set_size(header: &mut TarHeader, size: u64) {
    let digits = &mut header.0[field::SIZE.range()];
    if digits[0] >= 0x80 || !field::SIZE.holds(size) {
        digits.copy_from_slice(&[&[0x80, 0, 0, 0][..], &size.to_be_bytes()].concat());
    } else {
        header.set_number(field::SIZE, size);
    }
    header.renew_checksum();
}

fn size_record_len(size: u64) -> u64 {
    let mut record = Vec::new();
    pax::push_record(&mut record, b"size", size.to_string().as_bytes());
    record.len() as u64
}
