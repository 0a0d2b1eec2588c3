//! Bare LZ4 blocks, with no frame, magic or length.

#[cfg(any(feature = "lz4", feature = "lz4-rust"))]
mod greedy;

pub(super) use backend::{decode, encode};

#[cfg(feature = "lz4")]
#[allow(unsafe_code, reason = "binds liblz4")]
mod backend {
    use std::ffi::c_int;

    use crate::compression::{Compressor, Lz4};
    use crate::error::Result;

    const HIGH_LEVEL: c_int = 12;

    /// The length as C takes it. Clamping is sound, as it never claims more than the slice holds.
    fn len(bytes: &[u8]) -> c_int {
        bytes.len().try_into().unwrap_or(c_int::MAX)
    }

    pub fn decode(stored: &[u8], plain: &mut [u8]) -> Result<usize> {
        let stored_len = len(stored);
        let room = len(plain);
        let from = stored.as_ptr().cast();
        let to = plain.as_mut_ptr().cast();
        // SAFETY: the lengths describe the slices, and the "safe" decoder stays within them
        // whatever the input.
        let written = unsafe { lz4_sys::LZ4_decompress_safe(from, to, stored_len, room) };
        usize::try_from(written)
            .map_err(|_| Compressor::Lz4.undecodable("it is invalid or expands too far"))
    }

    pub fn encode(plain: &[u8], options: &Lz4) -> Result<Option<Vec<u8>>> {
        if !options.high_compression {
            return Ok(Some(super::greedy::encode(plain)));
        }
        // The encoder crashes on the dangling pointer of an empty slice.
        if plain.is_empty() {
            return Ok(None);
        }
        // With room for the worst case, the encoder skips its bounds checks.
        let mut stored = Vec::<u8>::with_capacity(plain.len() + plain.len() / 255 + 16);
        let room = stored.capacity().try_into().unwrap_or(c_int::MAX);
        let from = plain.as_ptr().cast();
        let to = stored.as_mut_ptr().cast();
        // SAFETY: the encoder reads `len(plain)` bytes, writes at most `room`, and returns how many
        // it wrote, or 0.
        unsafe {
            let written = lz4_sys::LZ4_compress_HC(from, to, len(plain), room, HIGH_LEVEL);
            stored.set_len(written.try_into().unwrap_or(0));
        }
        Ok((!stored.is_empty()).then_some(stored))
    }
}

#[cfg(all(feature = "lz4-rust", not(feature = "lz4")))]
mod backend {
    use crate::compression::{Compressor, Lz4};
    use crate::error::Result;

    pub fn decode(stored: &[u8], plain: &mut [u8]) -> Result<usize> {
        lz4_flex::block::decompress_into(stored, plain)
            .map_err(|error| Compressor::Lz4.undecodable(error))
    }

    pub fn encode(plain: &[u8], _: &Lz4) -> Result<Option<Vec<u8>>> {
        Ok(Some(super::greedy::encode(plain)))
    }
}

#[cfg(not(any(feature = "lz4", feature = "lz4-rust")))]
super::availability::missing_codec!(Lz4, crate::compression::Lz4);
