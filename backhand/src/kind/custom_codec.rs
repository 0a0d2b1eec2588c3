//! The trait for a vendor's compression.

use crate::error::Result;

/// A codec of your own, for images whose blocks none of the built-in ones can read.
///
/// Every compressed block goes through it, metadata included, from several threads at once.
///
/// # Reporting damage
///
/// For a block that is invalid, return [`BackhandError::damaged`](crate::BackhandError::damaged).
/// The library adds the block's position and treats the error as it does its own: verifying lists
/// it and goes on, and salvaging passes over the file. Any other error, an `io::Error` included,
/// says that the codec could not do its work, and makes verifying fail.
///
/// ```
/// use backhand::kind::{Codec, Kind};
/// use backhand::{BackhandError, Damage};
///
/// /// Stores a block of one repeated byte as that byte and a length.
/// struct Runs;
///
/// impl Codec for Runs {
///     fn decode(&self, stored: &[u8], plain: &mut [u8]) -> Result<usize, BackhandError> {
///         let damaged = |what| BackhandError::damaged(Damage::Undecodable, what);
///         let &[byte, a, b, c, d] = stored else { return Err(damaged("a run is not 5 bytes")) };
///         let len = u32::from_le_bytes([a, b, c, d]) as usize;
///         plain.get_mut(..len).ok_or_else(|| damaged("a run is too long"))?.fill(byte);
///         Ok(len)
///     }
///
///     fn encode(&self, plain: &[u8]) -> Result<Vec<u8>, BackhandError> {
///         let is_run = plain.windows(2).all(|pair| pair[0] == pair[1]);
///         let len = (plain.len() as u32).to_le_bytes();
///         Ok(if is_run { [&plain[..1], &len].concat() } else { plain.to_vec() })
///     }
/// }
///
/// let error = Runs.decode(b"junk", &mut [0; 4096]).unwrap_err();
/// assert_eq!(error.damage(), Some(Damage::Undecodable));
/// let kind = Kind::default().with_codec(Runs);
/// ```
pub trait Codec: Send + Sync {
    /// Expands `stored` into `plain` and returns the expanded length. `plain` is as long as the
    /// block may be.
    ///
    /// # Errors
    ///
    /// [`Damage::Undecodable`](crate::Damage::Undecodable) if the block is invalid or would not
    /// fit.
    fn decode(&self, stored: &[u8], plain: &mut [u8]) -> Result<usize>;

    /// Compresses `plain`. A result that is no shorter is discarded, and the block stored plain.
    ///
    /// # Errors
    ///
    /// Any error ends the writing of the image, and is returned from there.
    fn encode(&self, plain: &[u8]) -> Result<Vec<u8>>;
}
