//! Bare LZO1X streams.

pub(super) use backend::{decode, encode};

#[cfg(feature = "lzo")]
mod backend {
    use std::cell::RefCell;

    use lzokay::compress::{Dict, compress_with_dict};

    use crate::compression::{Compressor, Lzo};
    use crate::error::Result;

    thread_local! {
        static DICTIONARY: RefCell<Box<Dict>> = RefCell::new(Dict::new());
    }

    pub fn decode(stored: &[u8], plain: &mut [u8]) -> Result<usize> {
        crate::codec::lzo_stream::decode(stored, plain)
            .ok_or_else(|| Compressor::Lzo.undecodable("it is invalid or expands too far"))
    }

    pub fn encode(plain: &[u8], _: &Lzo) -> Result<Option<Vec<u8>>> {
        Ok(DICTIONARY.with_borrow_mut(|dictionary| compress_with_dict(plain, dictionary)).ok())
    }
}

#[cfg(not(feature = "lzo"))]
super::availability::missing_codec!(Lzo, crate::compression::Lzo);
