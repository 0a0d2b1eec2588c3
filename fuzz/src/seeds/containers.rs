//! A small filesystem in each container. The target puts the checksums right.

use crate::firmware::RUN;

const MARKER: [u8; 4] = [0xde, 0xad, 0xc0, 0xde];

fn padded(parts: &[&[u8]], unit: usize, fill: u8) -> Vec<u8> {
    let mut file = parts.concat();
    file.resize(file.len().next_multiple_of(unit), fill);
    file
}

fn with(mut file: Vec<u8>, to_bytes: fn(u32) -> [u8; 4], fields: &[(usize, usize)]) -> Vec<u8> {
    for &(position, value) in fields {
        file[position..][..4].copy_from_slice(&to_bytes(value as u32));
    }
    file
}

fn shortened(file: &[u8]) -> Vec<u8> {
    let token = |run: &[u8]| match run.len() {
        ..160 => run.to_vec(),
        len => [&RUN, &run[..1], &len.to_le_bytes()[..3]].concat(),
    };
    file.chunk_by(u8::eq).flat_map(token).collect()
}

pub fn containers() -> Vec<Vec<u8>> {
    let image = &super::one_file(10)[..];
    let be = u32::to_be_bytes;
    let le = u32::to_le_bytes;
    let marked =
        |start: &[u8], fill| [padded(&[start, image], 64 << 10, fill), MARKER.into()].concat();
    let trx = |file: Vec<u8>, third| {
        let len = file.len();
        with(
            file,
            le,
            &[(0, 0x3052_4448), (4, len), (12, 1 << 16), (16, 28), (20, 40), (24, third)],
        )
    };
    let tplink = |file, flash| {
        let fields = [(0, 1 << 24), (0x7c, flash), (0x80, 512), (0x88, 512), (0x8c, image.len())];
        with(file, be, &fields)
    };
    let uimage = |file: Vec<u8>, image_type: usize| {
        let len = file.len() - 64;
        with(file, be, &[(0, 0x2705_1956), (12, len), (28, image_type << 8)])
    };
    let flash = tplink(padded(&[&[0; 512], image], 32 << 10, 0xff), 32 << 10);
    let sections = [(32, 64), (44, 40 << 16), (48, 2), (64, 20), (80, 144), (120, 156)];
    let elf = [&b"\x7fELF\x01\x01\x01\0AI\x02"[..], &[0; 133], b".sha256_sig\0signed!!", image];
    let mut streamed = Vec::new();
    super::plain_writer("le_v4_0").write_streamed(&mut streamed).unwrap();
    let files = [
        padded(&[image], 4096, 0),
        [&marked(b"", 0xff)[..], &[0xff; (64 << 10) - 4], &MARKER].concat(),
        [b"hsqs stray", &image[..120], image, b"gap", &super::version_1(), b"trailer"].concat(),
        [b"prefix", &streamed[..]].concat(),
        trx(padded(&[&[1; 40], image], 4096, 0), 0),
        [&[b'W'; 32], &trx(padded(&[&marked(&[1; 40], 0)], 4096, 0), 64 << 10)[..]].concat(),
        padded(&[&trx(padded(&[&[1; 40], image], 4096, 0), 0)], 32 << 10, 0xff),
        tplink(marked(&[0; 512], 0xff), 256 << 10),
        tplink([&[0; 0x20200], &flash[..]].concat(), 0x28200),
        flash,
        uimage(padded(&[&[0; 64], image], 4, 0), 7),
        with(uimage([&[0; 80], image].concat(), 4), be, &[(64, 4), (68, image.len())]),
        uimage([vec![0; 64], trx(padded(&[&[1; 40], image], 4096, 0), 0)].concat(), 2),
        trx(padded(&[&[1; 40], &uimage([&[0; 64], image].concat(), 7)], 4096, 0), 0),
        [uimage([&[0; 64], image].concat(), 7), padded(&[&[0xff; 9]], 4096, 0xff), MARKER.into()]
            .concat(),
        [padded(&[&[1; 256], image], 256, 0), b"\x23\xde\x53\xc4sum!".into()].concat(),
        with(elf.concat(), le, &sections),
    ];
    let styles = crate::wrappers::styles()
        .chain(crate::wrappers::compressed::STREAMS)
        .map(|style| (style.build)(image));
    files.into_iter().chain(styles).map(|file| shortened(&file)).collect()
}
