//! An ISO 9660 image, as live systems come.
//!
//! A file lies in whole sectors, one after the other. When it needs more or fewer, all behind it
//! moves, and each field that leads there is renewed: in every directory tree, in the boot catalog and
//! in the partition tables. Lists of digests come next, and the MD5 of the whole image last.

mod descriptors;
mod directories;
mod el_torito;
mod fields;
mod hybrid;
mod implanted;
mod shift;

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

use self::descriptors::VolumeDescriptors;
use self::directories::{IsoDirectories, IsoFile};
use self::fields::{FieldOrder, NAME, SECTOR};
use self::hybrid::HybridTables;
use self::implanted::ApplicationText;
use self::shift::SectorShift;
use crate::container::digest_list::{DigestLists, is_list_name};
use crate::container::fields::damaged;
use crate::container::{Checksum, Layer, Offer, Payload, Rebuild, Wrapper};
use crate::error::{BackhandError, Result};
use crate::escape::escape;
use crate::source::Region;

const SIGNATURE_SUFFIXES: [&str; 6] = [".cms.sig", ".sig", ".gpg", ".asc", ".sign", ".p7s"];
/// Up to so many zeros behind the volume round it to a cylinder, and move with it.
const MAX_PADDING_LEN: u64 = 16 << 20;

pub(super) struct Iso;

fn read_tables(image: &Region<'_>) -> Result<(HybridTables, VolumeDescriptors)> {
    let hybrid = HybridTables::read(image)?;
    let starts: Vec<_> = hybrid.partitions().iter().map(|it| it.range.start).collect();
    Ok((hybrid, VolumeDescriptors::read(image, &starts)?))
}

impl Wrapper for Iso {
    fn open<'a>(&self, offer: &Offer<'_, 'a>) -> Result<Option<Layer<'a>>> {
        let image = offer.region();
        // A filesystem may hold an ISO's descriptors uncompressed at the very place.
        if offer.filesystem_len(0)?.is_some() || !descriptors::begins_at(image, 0)? {
            return Ok(None);
        }
        let (hybrid, descriptors) = read_tables(image)?;
        let mut len = descriptors.volume_end().max(hybrid.end());
        if len > image.len() {
            return Ok(Some(Layer::new("iso9660", NAME, len)));
        }
        if image.len() - len <= MAX_PADDING_LEN && image.run_end(0, len)? == image.len() {
            len = image.len();
        }
        let files = IsoDirectories::read(&image.slice(..len), &descriptors.trees)?.files;
        let is_file = |start| files.binary_search_by_key(&start, |it| it.range.start).is_ok();
        let foreign_table = descriptors.foreign_table.or(hybrid.foreign_table(image, is_file)?);
        let mut filesystems = HashSet::new();
        for file in &files {
            filesystems.extend(offer.filesystem_len(file.range.start)?.map(|_| file.range.start));
        }
        let is_likely =
            |it: &IsoFile| filesystems.is_empty() || filesystems.contains(&it.range.start);

        let paths: HashSet<_> = files.iter().map(|file| &file.path[..]).collect();
        let signature_caveat = |file: &IsoFile| {
            let mut names =
                SIGNATURE_SUFFIXES.iter().map(|it| [&file.path, it.as_bytes()].concat());
            let signature = escape(&names.find(|name| paths.contains(&name[..]))?);
            Some(format!(
                "the signature {signature} in the ISO image no longer holds: the system does not \
                 boot if it is told to verify it"
            ))
        };

        let mut layer = Layer::new("iso9660", NAME, len);
        for links in files.chunk_by(|one, other| one.range == other.range) {
            let range = links[0].range.clone();
            let others_len = len.saturating_sub((range.end - range.start).next_multiple_of(SECTOR));
            let mut payload = Payload::at(range).at_address(0);
            for link in links {
                payload = payload.named(String::from_utf8_lossy(&link.path));
            }
            if let Some(caveat) = links.iter().find_map(signature_caveat) {
                payload = payload.with_caveat(caveat);
            }
            payload = match foreign_table {
                Some(_) => payload.fixed(),
                None => {
                    payload.with_layer_len(move |len| others_len + len.next_multiple_of(SECTOR))
                }
            };
            layer =
                layer.with_payload(if is_likely(&links[0]) { payload } else { payload.unlikely() });
        }
        // Partitions may be appended behind the files.
        let mut end = files.last().map_or(descriptors.volume_end(), |file| file.range.end);
        let mut partitions = hybrid.partitions();
        partitions.sort_by_key(|it| it.range.start);
        for partition in partitions.iter().filter(|it| !it.range.is_empty()) {
            if partition.range.start >= end {
                let payload = partition.payload(len);
                layer = layer.with_payload(if filesystems.is_empty() {
                    payload
                } else {
                    payload.unlikely()
                });
                end = partition.range.end;
            }
        }

        if let Some(table) = foreign_table {
            layer = layer.with_fact("files_fixed_by", table);
        }
        let mut lists = files.iter().filter(|file| is_list_name(&file.path));
        if let Some(caveat) = lists.find_map(signature_caveat) {
            layer = layer.with_caveat(caveat);
        }
        if descriptors.has_session_md5 {
            layer = layer.with_caveat(
                "the MD5 sums that xorriso recorded in the ISO image no longer hold: it still \
                 boots, but fails xorriso's check",
            );
        }
        if ApplicationText::read(image)?.has_foreign_digest() {
            layer = layer.with_caveat(
                "the digest that tagmedia recorded in the ISO image no longer holds: it still \
                 boots, but fails the media check",
            );
        }
        Ok(Some(layer))
    }

    fn checksums(&self, layer: &Region<'_>) -> Result<Vec<Checksum>> {
        let (hybrid, descriptors) = read_tables(layer)?;
        let mut files = IsoDirectories::read(layer, &descriptors.trees)?.files;
        files.retain(|file| file.is_plain);
        let mut checksums = hybrid.checksums();
        checksums.extend(digest_lists(&files, layer).checksums(|list| files[list].range.start)?);
        checksums.extend(ApplicationText::read(layer)?.checksums(layer)?);
        Ok(checksums)
    }

    fn rebuild<'a>(&self, change: &Rebuild<'_, 'a>) -> Result<Region<'a>> {
        let (hybrid, descriptors) = read_tables(change.layer())?;
        let directories = IsoDirectories::read(change.layer(), &descriptors.trees)?;
        let edited =
            directories.files.iter().find(|it| Some(&it.range) == change.old_range.as_ref());
        let image = match edited {
            Some(file) => {
                let new_len = change.payload().len();
                let mut shift =
                    SectorShift::new(change.layer().clone(), file.range.clone(), new_len);
                renew_directories(&mut shift, &directories, file, new_len)?;
                for tree in &descriptors.trees {
                    shift.renew(tree.volume_len)?;
                }
                for catalog in &descriptors.boot_catalogs {
                    el_torito::renew(&mut shift, *catalog)?;
                }
                hybrid.renew(&mut shift)?;
                let range = file.range.clone();
                with_new_content(shift, directories.files, range, change.payload())?
            }
            // An appended partition keeps its length.
            None => change.spliced(),
        };
        ApplicationText::read(&image)?.renew_in(image)
    }
}

fn digest_lists<'m, 'a>(files: &'m [IsoFile], image: &'m Region<'a>) -> DigestLists<'m, 'a> {
    let paths = files.iter().map(|file| &file.path[..]);
    DigestLists::new(paths, |index| Ok(image.slice(files[index].range.clone())))
}

fn renew_directories(
    shift: &mut SectorShift<'_>,
    directories: &IsoDirectories,
    file: &IsoFile,
    new_len: u64,
) -> Result<()> {
    let path = escape(&file.path);
    let refusal = |why| BackhandError::Unsupported(format!("{path} in the {NAME} {why}"));
    if !file.is_plain {
        return Err(refusal("is compressed, interleaved or has scattered extents"));
    }
    for field in &directories.table_fields {
        if file.range.contains(&field.target) {
            return Err(damaged(NAME, format!("the extent of {path} overlaps a directory")));
        }
        shift.renew(*field)?;
    }
    for extent in &directories.extents {
        shift.renew(extent.first_sector)?;
        // Of a file in several extents, the last takes up the change.
        if extent.range.end == file.range.end && !extent.range.is_empty() {
            let len = (file.range.start + new_len).saturating_sub(extent.range.start);
            let len = u32::try_from(len).ok().filter(|len| *len > 0);
            let len = len.ok_or_else(|| refusal("would need another number of extents"))?;
            shift.write(extent.len_position(), &FieldOrder::Both.encode(len))?;
        } else if extent.range.start == file.range.start
            && !extent.range.is_empty()
            && !extent.is_continued
        {
            return Err(damaged(NAME, format!("the directory trees differ on the size of {path}")));
        }
    }
    Ok(())
}

/// The image with the fields in `shift`, with `content` for the file at `edited`, and with the digests
/// of all that has changed.
fn with_new_content<'a>(
    shift: SectorShift<'a>,
    mut files: Vec<IsoFile>,
    edited: Range<u64>,
    content: &Region<'a>,
) -> Result<Region<'a>> {
    files.retain(|file| file.is_plain);
    let is_changed =
        |it: &usize| files[*it].range == edited || shift.has_patched(&files[*it].range);
    let changed: Vec<_> = (0..files.len()).filter(is_changed).collect();
    let image = shift.into_patched();
    let changed = changed.into_iter().map(|index| match files[index].range.clone() {
        range if range == edited => (index, content.clone()),
        range => (index, image.slice(range)),
    });
    let mut replacements = BTreeMap::new();
    for (list, text) in digest_lists(&files, &image).renewed(changed)? {
        replacements.insert(files[list].range.start, (files[list].range.clone(), text));
    }
    let replacement = if content.len() == edited.end - edited.start {
        (edited, content.clone())
    } else {
        let padding = Region::filled(0, content.len().next_multiple_of(SECTOR) - content.len());
        (
            edited.start..edited.end.next_multiple_of(SECTOR),
            Region::join([content.clone(), padding]),
        )
    };
    replacements.insert(replacement.0.start, replacement);
    Ok(image.replaced_all(replacements.into_values()))
}
