//! Builds a small root filesystem with no file on the host and no privileges, and lists it.
//!
//!     cargo run --example build_from_memory

use std::io::Cursor;

use backhand::compression::Compressor;
use backhand::{BackhandError, Device, FilesystemCompressor, FilesystemWriter, Image, NodeHeader};

fn main() -> Result<(), BackhandError> {
    let owned_by_root = |permissions| NodeHeader::new(permissions, 0, 0, 1_700_000_000);

    let mut writer = FilesystemWriter::default();
    writer.set_compressor(FilesystemCompressor::new(Compressor::Gzip, None)?);
    writer.push_dir_all("usr/bin", owned_by_root(0o755))?;
    writer.push_file(&b"#!/bin/sh\necho hello\n"[..], "usr/bin/hello", owned_by_root(0o755))?;
    writer.set_xattr("usr/bin/hello", "user.origin", "example")?;
    writer.push_hard_link("usr/bin/hello", "init")?;
    writer.push_symlink("usr/bin", "bin", owned_by_root(0o777))?;
    writer.push_dir("dev", owned_by_root(0o755))?;
    writer.push_char_device(Device::new(5, 1)?.into(), "dev/console", owned_by_root(0o600))?;

    let mut bytes = Cursor::new(Vec::new());
    writer.write(&mut bytes)?;

    for entry in Image::from_bytes(bytes.into_inner())?.walk() {
        let entry = entry?;
        let permissions = entry.metadata().header().permissions;
        println!("{permissions:04o} {:?} {}", entry.file_type(), entry.path().display());
    }
    Ok(())
}
