use super::*;
use crate::codec::samples::{noise, prose, table};
use crate::codec::{XzHeader, ZstdFrame, lzma};
use crate::compression::{Compressor, Gzip};
use crate::kind::Framing;

const BLOCK_SIZE: u32 = 16 << 10;

fn encoder(kind: &Kind, options: CompressionOptions) -> Option<Encoder> {
    let encoder = || Encoder::new(kind, options, BLOCK_SIZE, None).unwrap();
    options.compressor().can_write().then(encoder)
}

fn sample(role: BlockRole) -> Vec<u8> {
    let half = if role == BlockRole::Data { BLOCK_SIZE as usize } else { METADATA_SIZE } / 2;
    [prose(half), table(half)].concat()
}

fn decoded(compressor: Compressor, stored: &[u8]) -> Vec<u8> {
    let mut plain = vec![0; BLOCK_SIZE as usize];
    let len = match compressor {
        Compressor::Gzip => gzip::decode(stored, &mut plain).ok(),
        Compressor::Lzma => lzma::decode(&Framing::LZMA13, stored, &mut plain).map(|it| it.written),
        Compressor::Lzo => lzo::decode(stored, &mut plain).ok(),
        Compressor::Xz => xz::decode(stored, &mut plain).ok(),
        Compressor::Lz4 => lz4::decode(stored, &mut plain).ok(),
        Compressor::Zstd => zstd::decode(stored, &mut plain).ok(),
    };
    plain[..len.unwrap()].to_vec()
}

#[test]
fn the_smallest_block_decodes_and_is_no_larger() {
    for compressor in Compressor::ALL {
        let options = CompressionOptions::default_for(compressor);
        let Some(encoder) = encoder(&Kind::default(), options) else { continue };
        for role in [BlockRole::Data, BlockRole::Metadata] {
            let plain = sample(role);
            let usual = encoder.encode(&plain, role).unwrap().unwrap();
            let smallest = encoder.encode_smallest(&plain, role).unwrap().unwrap();
            assert!(decoded(compressor, &smallest) == plain, "{compressor}");
            assert!(smallest.len() <= usual.len(), "{compressor}");
            // lzo's default leaves nothing to gain in so small a block, and two codecs gain only in C.
            let gains = match compressor {
                Compressor::Lzo => false,
                Compressor::Gzip => cfg!(feature = "gzip"),
                Compressor::Lz4 => cfg!(feature = "lz4"),
                _ => true,
            };
            let is_smaller = smallest.len() < usual.len();
            assert!(is_smaller || !gains || role == BlockRole::Metadata, "{compressor}");
            for incompressible in [noise(1, 3000), vec![1], vec![]] {
                assert_eq!(encoder.encode_smallest(&incompressible, role).unwrap(), None);
            }
            // The blocks in between have left nothing behind.
            assert_eq!(encoder.encode_smallest(&plain, role).unwrap(), Some(smallest));
        }
    }
}

#[test]
fn the_smallest_block_asks_no_more_of_a_reader() {
    let smallest = |options, role| {
        encoder(&Kind::default(), options)?.encode_smallest(&sample(role), role).unwrap()
    };
    for (role, window) in [(BlockRole::Data, BLOCK_SIZE), (BlockRole::Metadata, 8192)] {
        if let Some(stored) = smallest(CompressionOptions::Xz(Xz::default()), role) {
            let header = XzHeader::parse(&stored).unwrap();
            assert_eq!((header.dictionary_size, header.filters, header.check), (window, 0, 1));
        }
        if let Some(stored) = smallest(CompressionOptions::Zstd(Zstd::default()), role) {
            let frame = ZstdFrame::parse(&stored).unwrap();
            assert!(frame.window <= window.into() && frame.declares_size && !frame.has_trailer);
        }
        let narrow = Gzip { window_size: 10, ..Gzip::default() };
        if let Some(stored) = smallest(CompressionOptions::Gzip(narrow), role) {
            assert_eq!(stored[0] >> 4, 10 - 8);
        }
    }
}

#[test]
fn the_smallest_lzma_block_keeps_each_vendors_header() {
    let tuning = CompressionOptions::Lzma(Lzma::default());
    for name in ["le_v3_0_lzma0", "le_v3_0_lzma4", "le_v3_0_lzma5", "le_v4_0_lzma5"] {
        let kind: Kind = name.parse().unwrap();
        let Some(encoder) = encoder(&kind, tuning) else { return };
        let framing = kind.dialect.framing.unwrap();
        let plain = table(12_000);
        let usual = encoder.encode(&plain, BlockRole::Data).unwrap().unwrap();
        let smallest = encoder.encode_smallest(&plain, BlockRole::Data).unwrap().unwrap();
        assert!(smallest.len() < usual.len(), "{name}");
        assert_eq!(smallest[..framing.header_len], usual[..framing.header_len], "{name}");
        let mut found = vec![0; plain.len()];
        let [usual, smallest] =
            [usual, smallest].map(|it| lzma::decode(&framing, &it, &mut found).unwrap());
        assert_eq!(smallest.end_marker, usual.end_marker, "{name}");
        assert!(found[..smallest.written] == plain, "{name}");
    }
}
