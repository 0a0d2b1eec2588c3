//! What the JSON reports share.

use std::io::{self, Write};

use backhand::inspect::ListedEntry;
use backhand::{Image, Xattr};
use serde_json::{Value, json};

use super::text::hex;

/// Sets `key` to the bytes as text. If they are not UTF-8, `KEY_hex` holds them exactly.
pub fn set_bytes(object: &mut Value, key: &str, bytes: &[u8]) {
    object[key] = String::from_utf8_lossy(bytes).into();
    if str::from_utf8(bytes).is_err() {
        object[format!("{key}_hex")] = hex(bytes).into();
    }
}

pub fn print(out: &mut impl Write, value: &Value) -> io::Result<()> {
    serde_json::to_writer_pretty(&mut *out, value)?;
    writeln!(out)?;
    out.flush()
}

/// An array that is written as it grows, an element to a line.
#[derive(Default)]
pub struct Array {
    is_open: bool,
}

impl Array {
    pub fn push(&mut self, out: &mut impl Write, element: &Value) -> io::Result<()> {
        out.write_all(if std::mem::replace(&mut self.is_open, true) { b",\n" } else { b"[\n" })?;
        Ok(serde_json::to_writer(out, element)?)
    }

    pub fn close(self, out: &mut impl Write) -> io::Result<()> {
        out.write_all(if self.is_open { b"\n]" } else { b"[]" })
    }
}

/// Where a filesystem lies and what it is.
pub fn filesystem(image: &Image<'_>) -> Value {
    json!({
        "offset": image.offset(),
        "size": image.superblock().bytes_used,
        "dialect": image.kind().to_string(),
        "compressor": image.compressor().name(),
        "block_size": image.superblock().block_size,
        "inodes": image.superblock().inode_count,
    })
}

/// Everything about an entry but its path.
pub fn entry(listed: &ListedEntry) -> Value {
    let (metadata, xattrs) = (listed.entry.metadata(), &listed.xattrs);
    let header = metadata.header();
    let mut object = json!({
        "type": metadata.file_type().name(),
        "mode": format!("{:04o}", header.permissions),
        "uid": header.uid,
        "gid": header.gid,
        "mtime": header.mtime,
        "links": metadata.nlink(),
        "xattrs": xattrs.iter().map(xattr).collect::<Value>(),
    });
    if metadata.is_file() {
        object["size"] = metadata.len().into();
    }
    if let Some(target) = metadata.link_target_bytes() {
        set_bytes(&mut object, "target", target);
    }
    if let Some(device) = metadata.device() {
        object["device"] = json!({ "major": device.major(), "minor": device.minor() });
    }
    if let Some(first) = &listed.hard_link_to {
        set_bytes(&mut object, "hard_link_to", first);
    }
    if let Some(digest) = listed.sha256 {
        object["sha256"] = hex(&digest).into();
    }
    object
}

fn xattr(xattr: &Xattr) -> Value {
    let mut object = json!({});
    set_bytes(&mut object, "name", &xattr.name);
    set_bytes(&mut object, "value", &xattr.value);
    if let Some(capabilities) = xattr.capabilities() {
        object["capabilities"] = capabilities.into();
    }
    object
}
