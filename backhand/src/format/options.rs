//! The block of compressor options that may follow the superblock.
//!
//! OpenWrt and DD-WRT store 12 bytes of their own for xz and LZMA, and have changed the order of
//! the fields once.

use super::record::{FixedRecord, records};
use crate::compression::{
    CompressionOptions, Compressor, Gzip, Lz4, Lzma, Lzo, Xz, Zstd, is_xz_dictionary,
};
use crate::error::Result;
use crate::kind::Endian;
use crate::model::MAX_BLOCK_SIZE;

/// Linux mounts no lz4 image without this in its options.
const LZ4_VERSION: u32 = 1;

records! {
    struct GzipFields { level: u32, window: u16, strategies: u16 }
    /// The options of xz (dictionary size, filters), lzo (algorithm, level) and lz4 (version,
    /// flags).
    struct TwoWords { first: u32, second: u32 }
    struct ZstdFields { level: i32 }
    struct OpenWrtNewer { dictionary: u32, flags: u32, tuning: u16, fast_bytes: u16 }
    struct OpenWrtOlder { flags: u32, tuning: u16, fast_bytes: u16, dictionary: u32 }
}

/// Parses what it can. Decoding needs no options, so bytes that make no sense give `None`.
pub(crate) fn read(
    compressor: Compressor,
    mut bytes: &[u8],
    endian: Endian,
) -> Option<CompressionOptions> {
    let is_openwrt = bytes.len() == OpenWrtNewer::SIZE;
    let source = &mut bytes;
    let options = match compressor {
        Compressor::Gzip => {
            let GzipFields { level, window, strategies } = GzipFields::read(source, endian).ok()?;
            CompressionOptions::Gzip(Gzip {
                compression_level: level,
                window_size: window,
                strategies,
            })
        }
        Compressor::Lzo => {
            let TwoWords { first, second } = TwoWords::read(source, endian).ok()?;
            CompressionOptions::Lzo(Lzo { algorithm: first, compression_level: second })
        }
        Compressor::Lz4 => {
            let flags = TwoWords::read(source, endian).ok()?.second;
            CompressionOptions::Lz4(Lz4 { high_compression: flags & 1 != 0 })
        }
        Compressor::Zstd => CompressionOptions::Zstd(Zstd {
            compression_level: ZstdFields::read(source, endian).ok()?.level,
        }),
        Compressor::Lzma => CompressionOptions::Lzma(read_openwrt(bytes, endian)?),
        // OpenWrt mixes other settings into its filter mask, so only the streams can tell.
        Compressor::Xz if is_openwrt => {
            CompressionOptions::Xz(Xz { filters: 0, lzma: read_openwrt(bytes, endian)? })
        }
        Compressor::Xz => {
            let TwoWords { first, second } = TwoWords::read(source, endian).ok()?;
            let lzma = Lzma { dictionary_size: Some(first), ..Lzma::default() };
            CompressionOptions::Xz(Xz { filters: second, lzma })
        }
    };
    options.fault().is_none().then_some(options)
}

/// Tells the orders apart by the last word. The first would not do, since the older order's flags
/// can look like a dictionary size. The newer order's tuning and fast bytes never do.
fn has_older_order(older: &OpenWrtOlder) -> bool {
    is_xz_dictionary(older.dictionary) && older.dictionary <= MAX_BLOCK_SIZE
}

/// The same options with another dictionary size, if they are in one of OpenWrt's forms.
pub(crate) fn with_openwrt_dictionary(
    bytes: &[u8],
    endian: Endian,
    dictionary: u32,
) -> Option<Vec<u8>> {
    let newer = OpenWrtNewer::read(&mut &*bytes, endian).ok()?;
    let older = OpenWrtOlder::read(&mut &*bytes, endian).ok()?;
    let mut changed = Vec::new();
    let written = match has_older_order(&older) {
        true => OpenWrtOlder { dictionary, ..older }.write(&mut changed, endian),
        false => OpenWrtNewer { dictionary, ..newer }.write(&mut changed, endian),
    };
    (written.is_ok() && changed.len() == bytes.len()).then_some(changed)
}

fn read_openwrt(bytes: &[u8], endian: Endian) -> Option<Lzma> {
    let newer = OpenWrtNewer::read(&mut &*bytes, endian).ok()?;
    let older = OpenWrtOlder::read(&mut &*bytes, endian).ok()?;
    let (dictionary, flags, tuning) = match has_older_order(&older) {
        true => (older.dictionary, older.flags, older.tuning),
        false => (newer.dictionary, newer.flags, newer.tuning),
    };
    let [lc, lp, pb] = [0, 3, 6].map(|shift| (tuning >> shift & 7) as u8);
    let preset = (flags >> 16 & 0xf).min(9);
    // OpenWrt marks "extreme" with the value 20, where bit 20 would be expected.
    Some(Lzma { dictionary_size: Some(dictionary), preset, extreme: flags & 20 == 20, lc, lp, pb })
}

/// The bytes to store, if the options need any: lz4 always does, the others when not default.
pub(crate) fn write(
    options: &CompressionOptions,
    block_size: u32,
    endian: Endian,
) -> Result<Option<Vec<u8>>> {
    let mut bytes = Vec::new();
    let out = &mut bytes;
    match *options {
        CompressionOptions::Gzip(it) if it != Gzip::default() => {
            let level = it.compression_level;
            let window = it.window_size;
            GzipFields { level, window, strategies: it.strategies }.write(out, endian)?;
        }
        CompressionOptions::Lzo(it) if it != Lzo::default() => {
            TwoWords { first: it.algorithm, second: it.compression_level }.write(out, endian)?;
        }
        CompressionOptions::Lz4(it) => {
            TwoWords { first: LZ4_VERSION, second: it.high_compression.into() }
                .write(out, endian)?;
        }
        CompressionOptions::Zstd(it) if it != Zstd::default() => {
            ZstdFields { level: it.compression_level }.write(out, endian)?;
        }
        CompressionOptions::Xz(it) => {
            // The dictionary size that Linux assumes if there are no options.
            let implied = block_size.max(8192);
            let dictionary = it.lzma.dictionary_size.unwrap_or(implied);
            if dictionary != implied || it.filters != 0 {
                TwoWords { first: dictionary, second: it.filters }.write(out, endian)?;
            }
        }
        _ => {}
    }
    Ok((!bytes.is_empty()).then_some(bytes))
}
