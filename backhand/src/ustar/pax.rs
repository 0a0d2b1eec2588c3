//! Pax records, which replace and extend the fields of a header.

use std::collections::{BTreeMap, BTreeSet};
use std::str::FromStr;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_PAD_INDIFFERENT as BASE64;

use super::field::damaged;
use crate::error::Result;
use crate::model::Xattr;

/// What records and GNU's long names say about one member. Each value overrides the header's field.
#[derive(Clone, Default)]
pub(crate) struct PaxFields {
    pub path: Option<Vec<u8>>,
    pub link: Option<Vec<u8>>,
    pub size: Option<u64>,
    pub uid: Option<u64>,
    pub gid: Option<u64>,
    pub user: Option<Vec<u8>>,
    pub group: Option<Vec<u8>>,
    pub mtime: Option<i64>,
    pub major: Option<u32>,
    pub minor: Option<u32>,
    xattrs: BTreeMap<Vec<u8>, Vec<u8>>,
    /// The `SCHILY.xattr` records, by their names as written.
    schily_xattrs: BTreeMap<Vec<u8>, Vec<u8>>,
    /// The names of the `LIBARCHIVE.xattr` records, as written.
    libarchive_names: BTreeSet<Vec<u8>>,
    /// The true path of a sparse member, which wins over `path`.
    pub sparse_path: Option<Vec<u8>>,
    /// The length of a sparse member, holes included.
    pub real_size: Option<u64>,
    /// Offsets and lengths in turn, in GNU's sparse formats 0.0 and 0.1.
    pub sparse_map: Vec<u64>,
    /// Format 1.0 has the map before the data.
    pub sparse_version: Option<u64>,
}

impl PaxFields {
    /// Takes in records of the form `LENGTH KEY=VALUE\n`.
    pub fn read(&mut self, mut records: &[u8]) -> Result<()> {
        while !matches!(records, [] | [0, ..]) {
            let (key, value, rest) = split(records).ok_or_else(|| damaged("a bad pax record"))?;
            self.set(key, value).ok_or_else(|| {
                damaged(format_args!("a bad value in the pax record {}", key.escape_ascii()))
            })?;
            records = rest;
        }
        Ok(())
    }

    /// `None` means that the value is malformed. Unknown keys are ignored.
    fn set(&mut self, key: &[u8], value: &[u8]) -> Option<()> {
        // An empty value takes back an earlier record.
        let text = || Some(value.to_vec()).filter(|value| !value.is_empty());
        match key {
            b"path" => self.path = text(),
            b"linkpath" => self.link = text(),
            b"uname" => self.user = text(),
            b"gname" => self.group = text(),
            b"size" => self.size = optional(value)?,
            b"uid" => self.uid = optional(value)?,
            b"gid" => self.gid = optional(value)?,
            b"mtime" => self.mtime = optional(value.split(|&byte| byte == b'.').next()?)?,
            b"SCHILY.devmajor" => self.major = optional(value)?,
            b"SCHILY.devminor" => self.minor = optional(value)?,
            b"GNU.sparse.name" => self.sparse_path = text(),
            b"GNU.sparse.size" | b"GNU.sparse.realsize" => self.real_size = optional(value)?,
            b"GNU.sparse.major" => self.sparse_version = optional(value)?,
            b"GNU.sparse.offset" | b"GNU.sparse.numbytes" => self.sparse_map.push(decimal(value)?),
            b"GNU.sparse.map" if !value.is_empty() => {
                self.sparse_map =
                    value.split(|&b| b == b',').map(decimal).collect::<Option<_>>()?;
            }
            _ => return self.set_xattr(key, value),
        }
        Some(())
    }

    /// bsdtar writes each xattr in both forms, under a name in which it escapes much. GNU tar writes
    /// only the `SCHILY` form, and escapes only `%` and `=`.
    pub fn take_xattrs(&mut self) -> Vec<Xattr> {
        let mut xattrs = std::mem::take(&mut self.xattrs);
        for (name, value) in std::mem::take(&mut self.schily_xattrs) {
            if !self.libarchive_names.contains(&name) {
                xattrs.insert(percent_decode(&name, |it| it == b"25" || it == b"3D"), value);
            }
        }
        xattrs.into_iter().map(|(name, value)| Xattr { name, value }).collect()
    }

    fn set_xattr(&mut self, key: &[u8], value: &[u8]) -> Option<()> {
        if let Some(name) = key.strip_prefix(b"SCHILY.xattr.") {
            self.schily_xattrs.insert(name.to_vec(), value.to_vec());
        } else if let Some(name) = key.strip_prefix(b"LIBARCHIVE.xattr.") {
            self.libarchive_names.insert(name.to_vec());
            self.xattrs.insert(percent_decode(name, |_| true), BASE64.decode(value).ok()?);
        } else {
            // SquashFS cannot hold ACLs. They get their xattr names so that their loss is reported.
            let name: &[u8] = match key {
                b"RHT.security.selinux" => b"security.selinux",
                b"SCHILY.acl.access" => b"system.posix_acl_access",
                b"SCHILY.acl.default" if !value.is_empty() => b"system.posix_acl_default",
                _ => return Some(()),
            };
            self.xattrs.entry(name.to_vec()).or_insert_with(|| value.to_vec());
        }
        Some(())
    }
}

/// The key and value of the first record, and the records after it.
fn split(records: &[u8]) -> Option<(&[u8], &[u8], &[u8])> {
    let space = memchr::memchr(b' ', records)?;
    let (record, rest) = records.split_at_checked(decimal(&records[..space])?)?;
    let pair = record.get(space + 1..)?.strip_suffix(b"\n")?;
    let equals = memchr::memchr(b'=', pair)?;
    Some((&pair[..equals], &pair[equals + 1..], rest))
}

pub(crate) fn decimal<T: FromStr>(digits: &[u8]) -> Option<T> {
    str::from_utf8(digits).ok()?.parse().ok()
}

/// `Some(None)` for an empty value, and `None` for a malformed one.
fn optional<T: FromStr>(digits: &[u8]) -> Option<Option<T>> {
    if digits.is_empty() { Some(None) } else { decimal(digits).map(Some) }
}

/// Decodes each `%` and two hex digits that `is_escape` accepts.
fn percent_decode(mut text: &[u8], is_escape: fn(&[u8]) -> bool) -> Vec<u8> {
    let mut decoded = Vec::with_capacity(text.len());
    while let [first, rest @ ..] = text {
        let mut byte = [0];
        if *first == b'%'
            && let Some(digits) = rest.get(..2)
            && is_escape(digits)
            && hex::decode_to_slice(digits, &mut byte).is_ok()
        {
            decoded.extend(byte);
            text = &rest[2..];
        } else {
            decoded.push(*first);
            text = rest;
        }
    }
    decoded
}

/// Appends `LENGTH KEY=VALUE`, where the length counts its own digits.
pub(crate) fn push_record(out: &mut Vec<u8>, key: &[u8], value: &[u8]) {
    let digits = |number: usize| number.ilog10() as usize + 1;
    let rest = key.len() + value.len() + 3;
    let len = rest + digits(rest + digits(rest));
    out.extend([len.to_string().as_bytes(), b" ", key, b"=", value, b"\n"].concat());
}

/// `records` with `value` in each that has `key`. All other bytes stay.
pub(crate) fn with_value(mut records: &[u8], key: &[u8], value: &[u8]) -> Vec<u8> {
    let mut out = Vec::new();
    while let Some((found, _, rest)) = split(records) {
        if found == key {
            push_record(&mut out, key, value);
        } else {
            out.extend(&records[..records.len() - rest.len()]);
        }
        records = rest;
    }
    out.extend(records);
    out
}

/// The key of an xattr's record. An `=` would end the key, so it is escaped as GNU tar does.
pub(crate) fn xattr_key(name: &[u8]) -> Vec<u8> {
    let mut key = b"SCHILY.xattr.".to_vec();
    for &byte in name {
        match byte {
            b'=' => key.extend(b"%3D"),
            b'%' => key.extend(b"%25"),
            _ => key.push(byte),
        }
    }
    key
}

#[test]
fn a_record_counts_its_own_length() {
    for len in 0..1100 {
        let mut record = Vec::new();
        push_record(&mut record, b"k", &vec![b'v'; len]);
        assert!(record.starts_with(format!("{} k=", record.len()).as_bytes()), "{len}");
    }
}
