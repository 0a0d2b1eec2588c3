//! Wrappers that a program brings, nested in any order.

use std::io::Cursor;

use backhand::compression::Compressor;
use backhand::container::{Layer, Offer, Payload, Rebuild, Wrapper};
use backhand::{BackhandError, Checksum, Damage, Editor, Firmware, Image, OpenOptions, Region};

use crate::support::{FILE, bytes_of, noise, writer_with};

const ROOM: u64 = 64 << 10;

/// `SUMS`, the payload's length and its CRC-32, then the payload.
struct Summed;

fn summed(payload: &[u8]) -> Vec<u8> {
    let fields = [payload.len() as u32, crc32fast::hash(payload)].map(u32::to_le_bytes);
    [b"SUMS", fields.as_flattened(), payload].concat()
}

impl Wrapper for Summed {
    fn magic(&self) -> Option<&[u8]> {
        Some(b"SUMS")
    }

    fn open<'a>(&self, offer: &Offer<'_, 'a>) -> Result<Option<Layer<'a>>, BackhandError> {
        let &[b'S', b'U', b'M', b'S', a, b, c, d, ..] = offer.head() else { return Ok(None) };
        let end = match u32::from_le_bytes([a, b, c, d]) {
            0 => return Err(BackhandError::damaged(Damage::Wrapper, "the summed length is 0")),
            len => 12 + u64::from(len),
        };
        let payload = Payload::at(12..end).named("root").room(ROOM).aligned(4);
        Ok(Some(Layer::new("summed", "summed file", end).with_payload(payload)))
    }

    fn checksums(&self, layer: &Region<'_>) -> Result<Vec<Checksum>, BackhandError> {
        let computed = crc32fast::hash(&layer.slice(12..).to_vec()?);
        Ok(vec![Checksum::read("summed CRC", layer, 8, computed.to_le_bytes())?])
    }

    fn rebuild<'a>(&self, change: &Rebuild<'_, 'a>) -> Result<Region<'a>, BackhandError> {
        Ok(Region::from_bytes(summed(&change.payload().to_vec()?)))
    }
}

/// `FLIP`, then the payload with every bit inverted.
struct Flipped;

fn invert(bytes: &[u8]) -> Vec<u8> {
    bytes.iter().map(|byte| !byte).collect()
}

fn flipped(payload: &[u8]) -> Vec<u8> {
    [b"FLIP", &invert(payload)[..]].concat()
}

impl Wrapper for Flipped {
    fn open<'a>(&self, offer: &Offer<'_, 'a>) -> Result<Option<Layer<'a>>, BackhandError> {
        if !offer.head().starts_with(b"FLIP") {
            return Ok(None);
        }
        let decoded = offer.decode(&invert(&offer.region().slice(4..).to_vec()?)[..])?;
        let layer = Layer::new("flipped", "flipped file", offer.region().len());
        Ok(Some(layer.with_payload(Payload::decoded(decoded)).with_caveat("the seal is broken")))
    }

    fn rebuild<'a>(&self, change: &Rebuild<'_, 'a>) -> Result<Region<'a>, BackhandError> {
        change.encode(|out| Ok(out.write_all(&flipped(&change.payload().to_vec()?))?))
    }
}

fn filesystem(content_len: usize) -> Vec<u8> {
    let mut writer = writer_with(Compressor::Lz4, 4096);
    writer.push_file(&noise(1, content_len)[..], "file", FILE).unwrap();
    bytes_of(&mut writer)
}

fn options() -> OpenOptions {
    OpenOptions::new().wrapper(Summed).wrapper(Flipped)
}

fn wrap(file: &[u8], filesystem: &[u8]) -> Result<Vec<u8>, BackhandError> {
    let mut output = Cursor::new(Vec::new());
    Firmware::new(&options().open_source(file)?)?
        .wrap(&Image::from_bytes(filesystem)?, &mut output)?;
    Ok(output.into_inner())
}

#[test]
fn layers_open_from_the_outside_in_and_are_rebuilt_from_the_inside_out() {
    type Build = fn(&[u8]) -> Vec<u8>;
    let stacks: [(Build, &[&str]); 3] = [
        (summed, &["summed"]),
        (|it| flipped(&summed(it)), &["flipped", "summed"]),
        (|it| summed(&flipped(&flipped(it))), &["summed", "flipped", "flipped"]),
    ];
    for (build, ids) in stacks {
        let file = build(&filesystem(10_000));
        let image = options().open_source(&file[..]).unwrap();
        assert_eq!(image.read("file").unwrap(), noise(1, 10_000));
        assert_eq!(image.is_decoded(), ids.len() > 1);
        let firmware = Firmware::new(&image).unwrap();
        assert_eq!(firmware.layers().iter().map(|layer| layer.id).collect::<Vec<_>>(), ids);
        for len in [10, 10_000, 30_000] {
            assert!(
                wrap(&file, &filesystem(len)).unwrap() == build(&filesystem(len)),
                "{ids:?} {len}"
            );
        }
        let refusal = wrap(&file, &filesystem(ROOM as usize)).unwrap_err();
        assert!(matches!(refusal, BackhandError::TooLarge { .. }), "{refusal}");
    }
}

#[test]
fn saving_tells_what_is_wrong_or_out_of_date_at_any_depth() {
    let mut inner = summed(&[b"vendor header", &filesystem(100)[..], b"sum"].concat());
    inner[8] ^= 1;
    let image = options().open_source(flipped(&inner)).unwrap();
    let mut editor = Editor::new(&image).unwrap();
    editor.write_file("/motd", "hello").unwrap();
    let output = tempfile::NamedTempFile::new().unwrap().into_temp_path();
    let warnings = editor.save(&output).unwrap().warnings;
    let expected = [
        "summed CRC is wrong",
        "the seal is broken",
        "filesystem in the summed file belong to an unknown",
    ];
    assert_eq!(warnings.len(), 3, "{warnings:?}");
    assert!(
        warnings.iter().zip(expected).all(|(found, part)| found.contains(part)),
        "{warnings:?}"
    );

    let saved = options().open(&output).unwrap();
    assert_eq!(saved.read("/motd").unwrap(), b"hello");
    assert!(Firmware::new(&saved).unwrap().checksums().unwrap().iter().all(Checksum::is_valid));
}

#[test]
fn a_wrapper_is_found_by_its_magic_behind_unknown_bytes() {
    let build = |len| [&noise(2, 70_000)[..], &summed(&filesystem(len))].concat();
    assert!(wrap(&build(100), &filesystem(20_000)).unwrap().starts_with(&build(20_000)));
    let firmware = Firmware::new(&options().open_source(build(100)).unwrap()).unwrap();
    assert!(firmware.caveat().unwrap().contains("around the summed file belong to an unknown"));
}

#[test]
fn a_damaged_layer_is_named_if_no_filesystem_is_found() {
    let error = options().open_source(summed(b"")).unwrap_err();
    assert_eq!(error.damage(), Some(Damage::Wrapper), "{error}");
    let error = options().open_source(&summed(&[0; 1000])[..900]).unwrap_err();
    assert_eq!(error.damage(), Some(Damage::Truncated), "{error}");
    assert!(error.to_string().contains("the summed file is cut short by 112 bytes"), "{error}");
}

#[test]
fn nesting_ends_at_sixteen_layers() {
    let nested = |depth| (0..depth).fold(filesystem(10), |file, _| flipped(&file));
    assert!(options().open_source(nested(16)).is_ok());
    assert!(options().open_source(nested(17)).is_err());
}

#[test]
fn a_region_is_cut_joined_and_patched_like_a_vector() {
    let bytes = noise(3, 1000);
    let region = Region::join([Region::new(&bytes[..]).unwrap(), Region::filled(7, 50)]);
    let model = [&bytes[..], &[7; 50]].concat();
    for start in [0, 1, 999, 1000, 1001, 1050] {
        for end in [start, 1000.max(start), 1050] {
            let range = start as u64..end as u64;
            assert_eq!(region.slice(range.clone()).to_vec().unwrap(), model[start..end]);
            let replaced = region.replaced(range, Region::from_bytes("new")).to_vec().unwrap();
            assert_eq!(replaced, [&model[..start], b"new", &model[end..]].concat());
        }
    }
    assert_eq!(region.patched(999, b"ab").array(998).unwrap(), Some([bytes[998], b'a', b'b', 7]));
    assert_eq!(region.array::<4>(1047).unwrap(), None);
    assert!(region.slice(2000..u64::MAX).is_empty());
}
