//! zip: members, a directory of them, and end records that lead to the directory.

mod content;
mod directory;
mod end;
mod field;

use std::io::{self, Write};
use std::sync::Arc;

use self::content::MemberCoding;
use self::directory::{LOCAL_MAGIC, NAME, ZipMember};
use self::end::ZipEnd;
use super::manifests::tell_of_stale_digests;
use super::members::{DetachedSignatures, MIN_PAYLOAD_LEN, Replacements, telling_checksums};
use crate::container::checksum::crc32;
use crate::container::decoding::DecodedStore;
use crate::container::digest_list::{DigestLists, is_list_name};
use crate::container::fields::damaged;
use crate::container::{Checksum, Layer, Offer, Payload, Rebuild, Wrapper};
use crate::error::{BackhandError, Damage, Result};
use crate::limits::Limits;
use crate::source::Region;
use crate::stream;

pub(in crate::container::wrappers) struct Zip;

struct ZipIndex {
    end: ZipEnd,
    members: Vec<ZipMember>,
}

impl Wrapper for Zip {
    fn magic(&self) -> Option<&[u8]> {
        Some(LOCAL_MAGIC)
    }

    fn open<'a>(&self, offer: &Offer<'_, 'a>) -> Result<Option<Layer<'a>>> {
        if !offer.head().starts_with(LOCAL_MAGIC) {
            return Ok(None);
        }
        let index = match ZipIndex::read(offer.region(), offer.is_expected()) {
            Err(BackhandError::Corrupt { .. }) if !offer.is_expected() => return Ok(None),
            index => index?,
        };
        let signatures = DetachedSignatures::among(index.members.iter().map(|it| &it.path[..]));
        let mut layer = Layer::new("zip", NAME, index.end.archive_len);
        for member in index.members.iter().filter(|it| is_payload(it)) {
            let coding = MemberCoding::of(member);
            let data = member.data.clone();
            let payload = if coding.is_stored() {
                Payload::at(data).at_address(0)
            } else {
                Payload::encoded(data, Arc::new(move |data, store| coding.decode(data, store)))
            };
            layer = layer.with_payload(signatures.member(&member.path, payload));
        }
        let is_jar_signature =
            |path: &[u8]| path.starts_with(b"META-INF/") && path.ends_with(b".SF");
        if index.members.iter().any(|it| is_jar_signature(&it.path)) {
            layer = layer.with_caveat(
                "the signature in META-INF is kept but cannot be renewed: a device that checks it will \
                 refuse the file",
            );
        }
        Ok(Some(layer))
    }

    fn checksums(&self, layer: &Region<'_>) -> Result<Vec<Checksum>> {
        let index = ZipIndex::read(layer, false)?;
        let listed = index.listable();
        let mut checksums = digest_lists(&listed, layer).checksums(|it| listed[it].data.start)?;
        let readable = index.members.iter().filter(|it| MemberCoding::of(it).is_readable());
        checksums.extend(telling_checksums(readable.map(|member| member_crc(member, layer)))?);
        Ok(checksums)
    }

    fn rebuild<'a>(&self, change: &Rebuild<'_, 'a>) -> Result<Region<'a>> {
        let old = change.layer();
        let index = ZipIndex::read(old, false)?;
        let listed = index.listable();
        let edited = index.members.iter().filter(|it| is_payload(it)).nth(change.payload_index());
        let number =
            edited.and_then(|edited| listed.iter().position(|it| std::ptr::eq(*it, edited)));
        let number = number.ok_or_else(|| damaged(NAME, "the member is gone"))?;
        let changed = (number, change.payload().clone());
        let lists = digest_lists(&listed, old);
        let mut contents = lists.renewed([changed.clone()])?;
        let members = listed.iter().map(|it| (&it.path[..], it.central.len.value));
        tell_of_stale_digests(change, members, |it| lists.member(it), &contents)?;
        contents.extend([changed]);

        let mut replacements = Replacements::default();
        // The old end of each new member's data, and how far all that follows has moved by then.
        let mut moves = vec![(0, 0_i64)];
        for (changed, content) in contents {
            let member = listed[changed];
            let old_data = old.slice(member.data.clone());
            let mut crc = 0;
            let data = if MemberCoding::of(member).is_stored() {
                crc = crc32(&content)?;
                content.clone()
            } else if changed == number && change.is_unchanged()? {
                crc = crc32(&content)?;
                old_data.clone()
            } else {
                change.encode(|sink| {
                    crc = stream::deflate(&content, &change.context.parallelism, sink)?;
                    Ok(())
                })?
            };
            renew_fields(member, crc, [data.len(), content.len()], &mut replacements)?;
            let growth = data.len().cast_signed() - old_data.len().cast_signed();
            moves.push((member.data.end, moves.last().map_or(0, |it| it.1) + growth));
            replacements.replace(member.data.clone(), data);
        }
        for offset in
            index.members.iter().map(|it| it.local_offset).chain(index.end.offsets.iter().copied())
        {
            let (_, distance) = moves[moves.partition_point(|(end, _)| *end <= offset.value) - 1];
            offset.set(offset.value.saturating_add_signed(distance), &mut replacements)?;
        }
        Ok(replacements.apply(old))
    }
}

impl ZipIndex {
    fn read(region: &Region<'_>, is_thorough: bool) -> Result<Self> {
        let end = ZipEnd::find(region, is_thorough)?.ok_or_else(|| {
            let fault = format!("the {NAME} is cut short, or its end record is wrong");
            BackhandError::damaged(Damage::Truncated, fault)
        })?;
        if end.is_split {
            return Err(BackhandError::Unsupported(format!("the {NAME} is one of several parts")));
        }
        Ok(Self { members: directory::members(region, end.directory.clone())?, end })
    }

    /// The members that take part in digest lists. A list that cannot be read is an error.
    fn listable(&self) -> Vec<&ZipMember> {
        let takes_part =
            |it: &&ZipMember| MemberCoding::of(it).is_readable() || is_list_name(&it.path);
        self.members.iter().filter(takes_part).collect()
    }
}

fn is_payload(member: &ZipMember) -> bool {
    member.central.len.value >= MIN_PAYLOAD_LEN
}

fn digest_lists<'m, 'a: 'm>(
    members: &'m [&ZipMember],
    layer: &'m Region<'a>,
) -> DigestLists<'m, 'a> {
    let store = DecodedStore::new(Limits::default().decoded(layer.len()));
    DigestLists::new(members.iter().map(|it| &it.path[..]), move |number| {
        let coding = MemberCoding::of(members[number]);
        let data = layer.slice(members[number].data.clone());
        if coding.is_stored() { Ok(data) } else { coding.decode(&data, &store) }
    })
}

/// The member's length, and the copy of its CRC-32 that is wrong, if one is.
fn member_crc(member: &ZipMember, layer: &Region<'_>) -> Result<(u64, Checksum)> {
    let coding = MemberCoding::of(member);
    let data = layer.slice(member.data.clone());
    let computed = if coding.is_stored() {
        crc32(&data)?
    } else {
        let mut sink = CrcSink::default();
        coding.read(&data, |decoder| Ok(io::copy(decoder, &mut sink)?))?;
        sink.0.finalize()
    };
    let other = member.descriptor.unwrap_or(member.local).crc;
    let field = if other.value == computed.into() { member.central.crc } else { other };
    let checksum = Checksum::read("zip CRC-32", layer, field.position, computed.to_le_bytes())?;
    Ok((member.central.len.value, checksum.of(String::from_utf8_lossy(&member.path))))
}

fn renew_fields(
    member: &ZipMember,
    crc: u32,
    [stored_len, len]: [u64; 2],
    replacements: &mut Replacements<'_>,
) -> Result<()> {
    let local = (member.local, member.descriptor.is_some());
    let others = [member.central].into_iter().chain(member.descriptor).map(|it| (it, false));
    for (fields, keeps_zeros) in others.chain([local]) {
        if !keeps_zeros || fields.crc.value != 0 {
            replacements.patch(fields.crc.position, &crc.to_le_bytes());
        }
        for (field, value) in [(fields.stored_len, stored_len), (fields.len, len)] {
            if !keeps_zeros || !matches!(field.value, 0 | field::ESCAPE) {
                field.set(value, replacements)?;
            }
        }
    }
    Ok(())
}

#[derive(Default)]
struct CrcSink(crc32fast::Hasher);

impl Write for CrcSink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.update(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
