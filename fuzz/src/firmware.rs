//! The search for filesystems, and the containers around them.

use std::io::Cursor;
use std::sync::LazyLock;

use backhand::{BackhandError, Firmware, Image};

/// Followed by a byte and a 24-bit count, this stands for a run, which keeps padded files short.
pub const RUN: [u8; 4] = *b"RUN!";
const MAX_LEN: usize = 512 << 10;

static REPLACEMENTS: LazyLock<[Vec<u8>; 2]> =
    LazyLock::new(|| [0, 70_000].map(crate::seeds::one_file));

fn expand(mut input: &[u8]) -> Vec<u8> {
    let mut file = Vec::new();
    while let Some(byte) = input.split_off_first() {
        match input.strip_prefix(&RUN[1..]) {
            Some(&[fill, a, b, c, ref rest @ ..]) if *byte == RUN[0] => {
                let len = u32::from_le_bytes([a, b, c, 0]) as usize;
                file.resize((file.len() + len).min(MAX_LEN), fill);
                input = rest;
            }
            _ => file.push(*byte),
        }
    }
    file
}

pub fn run(input: &[u8]) {
    let mut file = expand(input);
    let _ = crate::options().open_source(&file);
    // No mutation keeps an MD5 right, so a second pass gets the checksums that the first computed.
    let repairs = search(&file);
    for (position, bytes) in &repairs {
        file[*position as usize..][..bytes.len()].copy_from_slice(bytes);
    }
    if !repairs.is_empty() {
        search(&file);
    }
}

/// Returns the right value of each wrong checksum, by position.
fn search(file: &[u8]) -> Vec<(u64, Vec<u8>)> {
    let mut repairs = Vec::new();
    let mut reached = 0;
    for image in crate::options().scan(file).map_while(Result::ok).take(3) {
        assert!(image.offset() >= reached, "filesystems overlap");
        reached = image.offset() + image.superblock().bytes_used;
        let firmware = Firmware::new(&image).unwrap();
        let wrong = firmware.checksums().unwrap().into_iter().filter(|it| !it.is_valid());
        repairs.extend(wrong.map(|it| (it.position(), it.computed().to_vec())));
        rewrap(&firmware, image.offset(), &REPLACEMENTS[file.len() / 4 % 2]);
    }
    repairs
}

fn rewrap(firmware: &Firmware<'_>, offset: u64, filesystem: &[u8]) {
    let mut output = Cursor::new(Vec::new());
    let sizes = match firmware.wrap(&Image::from_bytes(filesystem).unwrap(), &mut output) {
        Err(BackhandError::TooLarge { .. }) => return assert!(firmware.room().is_some()),
        other => other.unwrap(),
    };
    let output = output.into_inner();
    assert_eq!(sizes.file, output.len() as u64);
    assert!(output[offset as usize..].starts_with(filesystem), "the filesystem was damaged");
    let image = crate::options().offset(offset).open_source(&output).unwrap();
    let again = Firmware::new(&image).unwrap();
    if !firmware.checksums().unwrap().is_empty() && firmware.caveat().is_none() {
        assert_eq!(again.container(), firmware.container());
        assert!(again.checksums().unwrap().iter().all(|it| it.is_valid()), "{again:?}");
    }
}
