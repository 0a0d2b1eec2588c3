//! The headers of a pax archive.

use crate::model::{Device, NodeHeader, Xattr};

pub(super) const BLOCK_LEN: u64 = 512;
const NAME_LEN: usize = 100;

/// The byte that tells a member's type.
pub(super) mod type_flag {
    pub const FILE: u8 = b'0';
    pub const HARD_LINK: u8 = b'1';
    pub const SYMLINK: u8 = b'2';
    pub const CHAR_DEVICE: u8 = b'3';
    pub const BLOCK_DEVICE: u8 = b'4';
    pub const DIRECTORY: u8 = b'5';
    pub const FIFO: u8 = b'6';
    pub const EXTENDED: u8 = b'x';
}

#[derive(Default)]
pub(super) struct Member<'a> {
    pub name: &'a [u8],
    pub type_flag: u8,
    pub header: NodeHeader,
    /// The bytes that follow the header.
    pub size: u64,
    pub link: &'a [u8],
    pub device: Option<Device>,
    pub xattrs: &'a [Xattr],
    /// For a file in GNU's sparse format 1.0, its size with the holes.
    pub real_size: Option<u64>,
}

impl Member<'_> {
    /// Appends the header, after an extended one if anything does not fit.
    pub fn write(&self, out: &mut Vec<u8>) {
        let mut records = Vec::new();
        let mut add = |key: &[u8], value: &[u8]| push_record(&mut records, key, value);
        let mut name = self.name;
        // Paths in records are UTF-8 unless this says otherwise, and bsdtar fails on one that is not.
        let name_is_recorded = self.real_size.is_some() || name.len() > NAME_LEN;
        let texts = [(name, name_is_recorded), (self.link, self.link.len() > NAME_LEN)];
        if texts.iter().any(|(text, is_recorded)| *is_recorded && str::from_utf8(text).is_err()) {
            add(b"hdrcharset", b"BINARY");
        }
        if let Some(real_size) = self.real_size {
            add(b"GNU.sparse.major", b"1");
            add(b"GNU.sparse.minor", b"0");
            add(b"GNU.sparse.name", name);
            add(b"GNU.sparse.realsize", real_size.to_string().as_bytes());
            // A reader that lacks the format must not take the map for the file.
            name = b"./GNUSparseFile.0/content";
        } else if name.len() > NAME_LEN {
            add(b"path", name);
        }
        if self.link.len() > NAME_LEN {
            add(b"linkpath", self.link);
        }
        let (uid, gid) = (self.header.uid.into(), self.header.gid.into());
        for (key, value, digits) in [("uid", uid, 7), ("gid", gid, 7), ("size", self.size, 11)] {
            if !fits(value, digits) {
                add(key.as_bytes(), value.to_string().as_bytes());
            }
        }
        for xattr in self.xattrs {
            add(&xattr_key(&xattr.name), &xattr.value);
        }
        if !records.is_empty() {
            let header = NodeHeader::new(0o644, 0, 0, self.header.mtime);
            let (type_flag, size) = (type_flag::EXTENDED, records.len() as u64);
            Member { type_flag, header, size, ..Member::default() }
                .write_block(b"./PaxHeader", out);
            out.extend_from_slice(&records);
            out.resize(out.len() + padding(size), 0);
        }
        self.write_block(name, out);
    }

    fn write_block(&self, name: &[u8], out: &mut Vec<u8>) {
        let mut block = [0; BLOCK_LEN as usize];
        for (at, text) in [(0, name), (157, self.link), (257, b"ustar\x0000")] {
            let len = text.len().min(NAME_LEN);
            block[at..at + len].copy_from_slice(&text[..len]);
        }
        let NodeHeader { permissions, uid, gid, mtime } = self.header;
        let (major, minor) = self.device.map_or((0, 0), |it| (it.major(), it.minor()));
        for (at, value) in
            [(100, permissions.into()), (108, uid), (116, gid), (329, major), (337, minor)]
        {
            put_octal(&mut block[at..at + 7], value.into());
        }
        put_octal(&mut block[124..135], self.size);
        put_octal(&mut block[136..147], mtime.into());
        block[156] = self.type_flag;
        block[148..156].fill(b' ');
        let sum = block.iter().map(|byte| u64::from(*byte)).sum();
        put_octal(&mut block[148..154], sum);
        block[154] = 0;
        out.extend_from_slice(&block);
    }
}

/// The zeros that follow `len` bytes.
pub(super) fn padding(len: u64) -> usize {
    (len.wrapping_neg() % BLOCK_LEN) as usize
}

fn fits(value: u64, digits: usize) -> bool {
    value >> (3 * digits) == 0
}

/// A value that is too large becomes the largest, never 0, which as an owner would be root.
fn put_octal(field: &mut [u8], value: u64) {
    let mut rest = if fits(value, field.len()) { value } else { u64::MAX };
    for digit in field.iter_mut().rev() {
        *digit = b'0' + (rest & 7) as u8;
        rest >>= 3;
    }
}

/// Appends `LENGTH KEY=VALUE`, where the length counts its own digits.
fn push_record(out: &mut Vec<u8>, key: &[u8], value: &[u8]) {
    let digits = |number: usize| number.ilog10() as usize + 1;
    let rest = key.len() + value.len() + 3;
    let len = rest + digits(rest + digits(rest));
    out.extend([len.to_string().as_bytes(), b" ", key, b"=", value, b"\n"].concat());
}

/// An `=` would end the key, so it is escaped as GNU tar does.
fn xattr_key(name: &[u8]) -> Vec<u8> {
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
