//! What precedes a member's data in a pax archive.

use crate::model::{Device, NodeHeader, Xattr};
use crate::ustar::pax::{push_record, xattr_key};
use crate::ustar::{TarHeader, field, padding, type_flag};

#[derive(Default)]
pub(super) struct MemberHeader<'a> {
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

impl MemberHeader<'_> {
    /// Appends the header, after an extended one if anything does not fit.
    pub fn write(&self, out: &mut Vec<u8>) {
        let mut records = Vec::new();
        let mut add = |key: &[u8], value: &[u8]| push_record(&mut records, key, value);
        let mut name = self.name;
        // Paths in records are UTF-8 unless this says otherwise, and bsdtar fails on one that is not.
        let name_is_recorded = self.real_size.is_some() || name.len() > field::NAME.len;
        let texts = [(name, name_is_recorded), (self.link, self.link.len() > field::LINK.len)];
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
        } else if name.len() > field::NAME.len {
            add(b"path", name);
        }
        if self.link.len() > field::LINK.len {
            add(b"linkpath", self.link);
        }
        let NodeHeader { uid, gid, .. } = self.header;
        for (field, value) in
            [(field::UID, uid.into()), (field::GID, gid.into()), (field::SIZE, self.size)]
        {
            if !field.holds(value) {
                // The labels of these fields are also their pax keys.
                add(field.label.as_bytes(), value.to_string().as_bytes());
            }
        }
        for xattr in self.xattrs {
            add(&xattr_key(&xattr.name), &xattr.value);
        }
        if !records.is_empty() {
            let header = NodeHeader::new(0o644, 0, 0, self.header.mtime);
            let size = records.len() as u64;
            MemberHeader {
                type_flag: type_flag::EXTENDED,
                header,
                size,
                ..MemberHeader::default()
            }
            .write_block(b"./PaxHeader", out);
            out.extend_from_slice(&records);
            out.resize(out.len() + padding(size), 0);
        }
        self.write_block(name, out);
    }

    fn write_block(&self, name: &[u8], out: &mut Vec<u8>) {
        let mut block = TarHeader::new(self.type_flag);
        block.set_text(field::NAME, name);
        block.set_text(field::LINK, self.link);
        block.set_number(field::MODE, self.header.permissions.into());
        block.set_number(field::UID, self.header.uid.into());
        block.set_number(field::GID, self.header.gid.into());
        block.set_number(field::SIZE, self.size);
        block.set_number(field::MTIME, self.header.mtime.into());
        block.set_number(field::MAJOR, self.device.map_or(0, Device::major).into());
        block.set_number(field::MINOR, self.device.map_or(0, Device::minor).into());
        block.renew_checksum();
        out.extend_from_slice(&block.0);
    }
}
