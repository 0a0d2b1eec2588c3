//! Bare LZO1X streams. All of lzo's algorithms write this one format, with more or less effort.

#[cfg(feature = "lzo")]
mod decode;
#[cfg(feature = "lzo")]
mod finder;
#[cfg(feature = "lzo")]
mod greedy;
#[cfg(feature = "lzo")]
mod optimal;
#[cfg(all(test, feature = "lzo"))]
mod tests;
#[cfg(feature = "lzo")]
mod writer;

pub(super) use backend::{decode, encode, encode_smallest};

#[cfg(feature = "lzo")]
mod backend {
    use super::optimal::{self, Effort};
    use crate::compression::{Compressor, Lzo};
    use crate::error::Result;

    /// For each fast algorithm, the size of its table, as its name says.
    const TABLE_BITS: [u32; 4] = [14, 11, 12, 15];
    /// For each level of lzo1x_999, the `depth` and `enough` of its effort.
    const LEVELS: [(usize, usize); 9] =
        [(1, 8), (2, 12), (3, 16), (4, 24), (6, 32), (10, 32), (16, 40), (24, 48), (96, 96)];

    pub fn decode(stored: &[u8], plain: &mut [u8]) -> Result<usize> {
        super::decode::decode(stored, plain)
            .ok_or_else(|| Compressor::Lzo.undecodable("it is invalid or expands too far"))
    }

    pub fn encode(plain: &[u8], options: &Lzo) -> Result<Option<Vec<u8>>> {
        if let Some(&bits) = TABLE_BITS.get(options.algorithm as usize) {
            return Ok(Some(super::greedy::encode(plain, bits)));
        }
        let (depth, enough) = LEVELS[options.compression_level.clamp(1, 9) as usize - 1];
        Ok(Some(optimal::encode(plain, Effort { depth, enough })))
    }

    pub fn encode_smallest(plain: &[u8], _: &Lzo) -> Result<Option<Vec<u8>>> {
        Ok(Some(optimal::encode(plain, Effort { depth: 1024, enough: 288 })))
    }
}

#[cfg(not(feature = "lzo"))]
super::availability::missing_codec!(Lzo, crate::compression::Lzo, encode_smallest);
