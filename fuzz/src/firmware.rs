//! The search for filesystems, and the containers around them.

use std::io::Cursor;
use std::sync::LazyLock;

use backhand::{BackhandError, Firmware, Image};

/// Followed by a byte and a 24-bit count, this stands for a run, which keeps padded files short.
pub const RUN: [u8; 4] = *b"RUN!";
const MAX_LEN: usize = 2 << 20;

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
        let field = file.get_mut(*position as usize..).and_then(|it| it.get_mut(..bytes.len()));
        field.into_iter().for_each(|field| field.copy_from_slice(bytes));
    }
    if !repairs.is_empty() {
        search(&file);
    }
}

/// Returns the right value of each wrong checksum, by position.
fn search(file: &[u8]) -> Vec<(u64, Vec<u8>)> {
    let mut repairs = Vec::new();
    let mut previous = 0..0;
    for image in crate::options().scan(file).map_while(Result::ok).take(3) {
        if !image.is_decoded() {
            assert!(!previous.contains(&image.offset()), "filesystems overlap");
            previous = image.offset()..image.offset() + image.superblock().bytes_used;
        }
        let firmware = Firmware::new(&image).unwrap();
        let Ok(checksums) = firmware.checksums() else { continue };
        let wrong = checksums.into_iter().filter(|it| !it.is_valid() && !image.is_decoded());
        repairs.extend(wrong.map(|it| (it.position(), it.computed().to_vec())));
        rewrap(&firmware, &image, &REPLACEMENTS[file.len() / 4 % 2]);
    }
    repairs
}

/// An edit is right or refused.
fn rewrap(firmware: &Firmware<'_>, old: &Image<'_>, filesystem: &[u8]) {
    let new = Image::from_bytes(filesystem).unwrap();
    let mut output = Cursor::new(Vec::new());
    let sizes = match firmware.wrap(&new, &mut output) {
        Ok(sizes) => sizes,
        Err(error) => return assert!(!matches!(error, BackhandError::Io(_)), "{error}"),
    };
    let output = output.into_inner();
    assert_eq!(sizes.file, output.len() as u64);
    if !old.is_decoded() {
        assert!(memchr::memmem::find(&output, filesystem).is_some(), "the filesystem was damaged");
    }
    // Unknown bytes may come to mean something else beside new ones.
    if firmware.caveat().is_some() {
        return;
    }
    let image = crate::options().select(old.selector()).open_source(&output).unwrap();
    assert_eq!(image.read("f").unwrap(), new.read("f").unwrap());
    let again = Firmware::new(&image).unwrap();
    let ids =
        |firmware: &Firmware<'_>| firmware.layers().iter().map(|it| it.id).collect::<Vec<_>>();
    assert_eq!(ids(&again), ids(firmware));
    if firmware.warnings().unwrap().is_empty() {
        assert_eq!(again.warnings().unwrap(), [""; 0]);
    }
}
