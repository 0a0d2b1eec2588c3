//! What the tests of all wrappers share.

use std::io::Cursor;

use backhand::{BackhandError, Firmware, FirmwareSizes, Image};

/// One way to wrap a filesystem, written from the format's description. `every_style.rs` tests each.
#[derive(Debug)]
pub struct Style {
    pub name: &'static str,
    /// The ids of its layers, outermost first.
    pub layers: &'static [&'static str],
    /// The file around an unpadded filesystem of up to 400 KiB.
    pub build: fn(&[u8]) -> Vec<u8>,
}

pub const MARKER: [u8; 4] = [0xde, 0xad, 0xc0, 0xde];

pub const KERNEL: [u8; 1000] = [0x4b; 1000];

pub fn filesystem(name: &str) -> Vec<u8> {
    let file =
        std::fs::read(format!("{}/../test-assets/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap();
    let image = Image::from_bytes(&file).unwrap();
    file[image.offset() as usize..][..image.superblock().bytes_used as usize].to_vec()
}

pub fn filesystems() -> [Vec<u8>; 3] {
    ["xz.sqfs", "dialects/v4.0-be-xz-avm-gen.bin", "firmware.bin"].map(filesystem)
}

pub fn pad(mut bytes: Vec<u8>, unit: usize, fill: u8) -> Vec<u8> {
    bytes.resize(bytes.len().next_multiple_of(unit), fill);
    bytes
}

pub fn join(parts: &[&[u8]]) -> Vec<u8> {
    parts.concat()
}

pub fn paged(filesystem: &[u8]) -> Vec<u8> {
    pad(filesystem.to_vec(), 4096, 0)
}

pub fn marked(bytes: Vec<u8>, erase_block: usize, fill: u8) -> Vec<u8> {
    join(&[&pad(bytes, erase_block, fill), &MARKER])
}

pub fn put(file: &mut [u8], position: usize, bytes: &[u8]) {
    file[position..][..bytes.len()].copy_from_slice(bytes);
}

pub fn be(value: usize) -> [u8; 4] {
    (value as u32).to_be_bytes()
}

pub fn open(file: &[u8]) -> Firmware<'_> {
    Firmware::new(&Image::from_bytes(file).unwrap()).unwrap()
}

pub fn wrap(
    firmware: &Firmware,
    filesystem: &[u8],
) -> Result<(Vec<u8>, FirmwareSizes), BackhandError> {
    let mut output = Cursor::new(Vec::new());
    let sizes = firmware.wrap(&Image::from_bytes(filesystem).unwrap(), &mut output)?;
    Ok((output.into_inner(), sizes))
}

/// The names of the checksums that do not hold, innermost first.
pub fn wrong_checksums(file: &[u8]) -> Vec<String> {
    let checksums = open(file).checksums().unwrap();
    checksums.iter().filter(|it| !it.is_valid()).map(ToString::to_string).collect()
}

/// Why `file` is not written back with `filesystem` in it.
pub fn refusal_of(file: &[u8], filesystem: &[u8]) -> String {
    let firmware = Image::from_bytes(file).and_then(|image| Firmware::new(&image));
    firmware.and_then(|it| wrap(&it, filesystem)).map(|it| it.1).unwrap_err().to_string()
}

/// `filesystem` with unused bytes at its end, so that it states a length of `len`.
pub fn lengthened(filesystem: &[u8], len: usize) -> Vec<u8> {
    let mut longer = pad(filesystem.to_vec(), len, b'L');
    put(&mut longer, 40, &(len as u64).to_le_bytes());
    longer
}
