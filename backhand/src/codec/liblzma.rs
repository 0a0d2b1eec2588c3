//! The calls into liblzma.

#![allow(unsafe_code, reason = "binds liblzma")]

use std::cell::RefCell;
use std::{io, mem, ptr};

use liblzma_sys as sys;

use crate::compression::Lzma;
use crate::error::Result;

/// LZMA1 in which the end marker is optional.
#[cfg(feature = "lzma")]
const FILTER_LZMA1_EXTENDED: sys::lzma_vli = sys::LZMA_FILTER_LZMA1 + 1;

/// A stream that is set up again for each block, which keeps its allocations.
struct LzmaContext(Box<sys::lzma_stream>);

impl Default for LzmaContext {
    fn default() -> Self {
        // SAFETY: all zeros is liblzma's documented initial state.
        Self(Box::new(unsafe { mem::zeroed() }))
    }
}

impl Drop for LzmaContext {
    fn drop(&mut self) {
        // SAFETY: the stream is zeroed or was set up by liblzma, and is not used again.
        unsafe { sys::lzma_end(&mut *self.0) }
    }
}

impl LzmaContext {
    /// Codes all of `input`, and returns the length of the output or liblzma's status.
    fn finish(&mut self, input: &[u8], output: &mut [u8]) -> Result<usize, sys::lzma_ret> {
        (self.0.next_in, self.0.avail_in) = (input.as_ptr(), input.len());
        (self.0.next_out, self.0.avail_out) = (output.as_mut_ptr(), output.len());
        loop {
            // SAFETY: the pointers and lengths describe slices that outlive the call. liblzma
            // answers a second call without progress with an error, which ends the loop.
            match unsafe { sys::lzma_code(&mut *self.0, sys::LZMA_FINISH) } {
                sys::LZMA_OK => {}
                sys::LZMA_STREAM_END => return Ok(output.len() - self.0.avail_out),
                status => return Err(status),
            }
        }
    }
}

thread_local! {
    static DECODER: RefCell<LzmaContext> = RefCell::default();
    static ENCODER: RefCell<LzmaContext> = RefCell::default();
}

#[cfg(feature = "xz")]
pub(super) fn decode_xz(stored: &[u8], plain: &mut [u8], memory_limit: u64) -> Result<usize> {
    use crate::compression::Compressor::Xz;

    DECODER.with_borrow_mut(|stream| {
        // SAFETY: the stream is zeroed or was set up by liblzma.
        let status = unsafe { sys::lzma_stream_decoder(&mut *stream.0, memory_limit, 0) };
        let result =
            if status == sys::LZMA_OK { stream.finish(stored, plain) } else { Err(status) };
        result.map_err(|status| match status {
            sys::LZMA_BUF_ERROR => Xz.undecodable("it is cut short or expands too far"),
            // The header that asks for these has a checksum, so they are no damage.
            sys::LZMA_MEM_ERROR | sys::LZMA_MEMLIMIT_ERROR => {
                Xz.unsupported("its dictionary is too large")
            }
            sys::LZMA_OPTIONS_ERROR => Xz.unsupported("it uses an unknown filter"),
            _ => Xz.undecodable("the data is invalid"),
        })
    })
}

/// Decodes a raw LZMA1 stream that has an end marker or, if `fills_plain`, exactly that length.
#[cfg(feature = "lzma")]
pub(super) fn decode_lzma(
    stream: &[u8],
    plain: &mut [u8],
    properties: crate::kind::LzmaProperties,
    fills_plain: bool,
) -> Option<usize> {
    const ALLOW_END_MARKER: u32 = 1;
    // SAFETY: all zeros is a valid value of this C struct.
    let mut options: sys::lzma_options_lzma = unsafe { mem::zeroed() };
    // Headers declare up to 16 MiB, but no match reaches further back than the block is long.
    options.dict_size = (plain.len() as u32).next_power_of_two().max(4096);
    [options.lc, options.lp, options.pb] =
        [properties.lc, properties.lp, properties.pb].map(u32::from);
    let size = if fills_plain { [plain.len() as u32, 0] } else { [u32::MAX; 2] };
    // SAFETY: the three words after `depth` are the extended filter's flags and size. They lie
    // within the struct, but the bindings still have them as private, reserved fields.
    unsafe {
        let depth = (&raw mut options).byte_add(mem::offset_of!(sys::lzma_options_lzma, depth));
        depth.cast::<u32>().add(1).cast::<[u32; 3]>().write([ALLOW_END_MARKER, size[0], size[1]]);
    }
    let chain = [
        sys::lzma_filter { id: FILTER_LZMA1_EXTENDED, options: (&raw mut options).cast() },
        sys::lzma_filter { id: sys::LZMA_VLI_UNKNOWN, options: ptr::null_mut() },
    ];
    DECODER.with_borrow_mut(|decoder| {
        // SAFETY: the chain is terminated, and it and the options outlive the call, which copies
        // them.
        let status = unsafe { sys::lzma_raw_decoder(&mut *decoder.0, chain.as_ptr()) };
        (status == sys::LZMA_OK).then(|| decoder.finish(stream, plain).ok())?
    })
}

/// What the encoder is to produce.
#[derive(Clone, Copy)]
pub(super) enum LzmaContainer {
    /// An xz stream, with the id of a branch filter.
    #[cfg(feature = "xz")]
    Xz(Option<u8>),
    #[cfg(feature = "lzma")]
    RawLzma { end_marker: bool },
}

pub(super) fn encode(
    plain: &[u8],
    tuning: &Lzma,
    dictionary: u32,
    container: LzmaContainer,
) -> Result<Option<Vec<u8>>> {
    // SAFETY: all zeros is a valid value of this C struct, which the preset then fills. Its
    // extension flags stay zero, which asks the extended LZMA1 filter for no end marker.
    let mut options: sys::lzma_options_lzma = unsafe {
        let mut options = mem::zeroed();
        let extreme = if tuning.extreme { sys::LZMA_PRESET_EXTREME } else { 0 };
        sys::lzma_lzma_preset(&mut options, tuning.preset | extreme);
        options
    };
    options.dict_size = dictionary;
    (options.lc, options.lp, options.pb) = (tuning.lc.into(), tuning.lp.into(), tuning.pb.into());
    let (branch, id): (Option<u8>, _) = match container {
        #[cfg(feature = "xz")]
        LzmaContainer::Xz(branch) => (branch, sys::LZMA_FILTER_LZMA2),
        #[cfg(feature = "lzma")]
        LzmaContainer::RawLzma { end_marker } => {
            (None, if end_marker { sys::LZMA_FILTER_LZMA1 } else { FILTER_LZMA1_EXTENDED })
        }
    };
    let bare = |id| sys::lzma_filter { id, options: ptr::null_mut() };
    let mut chain: Vec<_> = branch.map(|id| bare(id.into())).into_iter().collect();
    chain.push(sys::lzma_filter { id, options: (&raw mut options).cast() });
    chain.push(bare(sys::LZMA_VLI_UNKNOWN));

    ENCODER.with_borrow_mut(|stream| {
        // SAFETY: the chain is terminated, and it and the options outlive the call, which copies
        // them.
        let status = unsafe {
            match container {
                #[cfg(feature = "xz")]
                LzmaContainer::Xz(_) => {
                    // Linux does not take CRC64, which is the usual check of xz.
                    sys::lzma_stream_encoder(&mut *stream.0, chain.as_ptr(), sys::LZMA_CHECK_CRC32)
                }
                #[cfg(feature = "lzma")]
                LzmaContainer::RawLzma { .. } => {
                    sys::lzma_raw_encoder(&mut *stream.0, chain.as_ptr())
                }
            }
        };
        let mut stored = vec![0; plain.len()];
        match if status == sys::LZMA_OK { stream.finish(plain, &mut stored) } else { Err(status) } {
            Ok(len) => {
                stored.truncate(len);
                Ok(Some(stored))
            }
            Err(sys::LZMA_BUF_ERROR) => Ok(None),
            Err(status) => {
                Err(io::Error::other(format!("the LZMA encoder gave status {status}")).into())
            }
        }
    })
}
