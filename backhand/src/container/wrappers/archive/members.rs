//! What all archives share: names, detached signatures, and the bound on an index.

use std::collections::HashMap;
use std::ops::Range;

use crate::container::digest_list::is_list_name;
use crate::container::{Checksum, Payload};
use crate::error::{BackhandError, Result};
use crate::escape::escape;
use crate::source::Region;

/// No filesystem is shorter, even compressed.
pub(super) const MIN_PAYLOAD_LEN: u64 = 64;
pub(super) const MAX_WRONG_CHECKSUMS: usize = 64;
const MAX_INDEX_LEN: usize = 24 << 20;
/// About what a member and its payload take in memory, beside the copies of its path.
const MEMBER_COST: usize = 384;
const SIGNATURE_ENDINGS: [&[u8]; 6] = [b"sig", b"asc", b"sign", b"gpg", b"p7s", b"minisig"];

/// Bounds the memory that the list of an archive's members takes.
#[derive(Default)]
pub(super) struct IndexBudget(usize);

impl IndexBudget {
    pub fn add(&mut self, archive: &str, path: &[u8]) -> Result<()> {
        self.0 += MEMBER_COST + 3 * path.len();
        if self.0 > MAX_INDEX_LEN {
            return Err(BackhandError::Unsupported(format!(
                "the {archive} has more members than an index of {MAX_INDEX_LEN} bytes holds"
            )));
        }
        Ok(())
    }
}

/// The detached signatures among the members of an archive.
pub(super) struct DetachedSignatures<'m> {
    by_signed_path: HashMap<&'m [u8], &'m [u8]>,
    /// One that signs a digest list, and with it the members that the list names.
    of_a_list: Option<&'m [u8]>,
}

impl<'m> DetachedSignatures<'m> {
    pub fn among(paths: impl Iterator<Item = &'m [u8]>) -> Self {
        let mut signatures = Self { by_signed_path: HashMap::new(), of_a_list: None };
        for path in paths {
            let (signed, ending) = split_ending(path);
            if SIGNATURE_ENDINGS.iter().any(|it| it.eq_ignore_ascii_case(ending)) {
                signatures.by_signed_path.insert(signed, path);
                signatures.of_a_list =
                    signatures.of_a_list.or(is_list_name(signed).then_some(path));
            }
        }
        signatures
    }

    /// `payload` as the member at `path`, which can be selected by its file name too.
    pub fn member<'a>(&self, path: &[u8], mut payload: Payload<'a>) -> Payload<'a> {
        let name = file_name(path);
        payload = payload.named(String::from_utf8_lossy(path));
        if name != path {
            payload = payload.named(String::from_utf8_lossy(name));
        }
        if matches!(name, b"kernel" | b"dtb") {
            payload = payload.unlikely();
        }
        let own =
            [path, split_ending(path).0].into_iter().find_map(|it| self.by_signed_path.get(it));
        match own.copied().or(self.of_a_list) {
            Some(signature) => payload.with_caveat(format!(
                "the signature {} is kept but cannot be renewed: a device that checks it will refuse \
                 the file",
                escape(signature)
            )),
            None => payload,
        }
    }
}

pub(super) fn file_name(path: &[u8]) -> &[u8] {
    &path[memchr::memrchr(b'/', path).map_or(0, |slash| slash + 1)..]
}

/// What stands before and behind the last dot of the file name.
fn split_ending(path: &[u8]) -> (&[u8], &[u8]) {
    let name = file_name(path);
    let Some(dot) = memchr::memrchr(b'.', name) else { return (path, &[]) };
    (&path[..path.len() - name.len() + dot], &name[dot + 1..])
}

/// The wrong ones of `checksums`, or else that of the longest member. Each comes with that length.
pub(super) fn telling_checksums(
    checksums: impl Iterator<Item = Result<(u64, Checksum)>>,
) -> Result<Vec<Checksum>> {
    let mut wrong = Vec::new();
    let mut longest: Option<(u64, Checksum)> = None;
    for checksum in checksums {
        let (len, checksum) = checksum?;
        if !checksum.is_valid() {
            wrong.extend((wrong.len() < MAX_WRONG_CHECKSUMS).then_some(checksum));
        } else if longest.as_ref().is_none_or(|(other, _)| len > *other) {
            longest = Some((len, checksum));
        }
    }
    Ok(if wrong.is_empty() { longest.into_iter().map(|it| it.1).collect() } else { wrong })
}

/// Changes to an archive, all at their old positions, to be made in one pass.
#[derive(Default)]
pub(super) struct Replacements<'a>(Vec<(Range<u64>, Region<'a>)>);

impl<'a> Replacements<'a> {
    pub fn replace(&mut self, range: Range<u64>, new: Region<'a>) {
        self.0.push((range, new));
    }

    pub fn patch(&mut self, position: u64, bytes: &[u8]) {
        self.replace(position..position + bytes.len() as u64, Region::from_bytes(bytes));
    }

    /// No two of them may overlap.
    pub fn apply(mut self, old: &Region<'a>) -> Region<'a> {
        self.0.sort_by_key(|(range, _)| (range.start, range.end));
        old.replaced_all(self.0)
    }
}
