//! Recognising bytes that need no compressor.

/// The byte that `bytes` repeat, if they are all the same.
pub(crate) fn sole_byte(bytes: &[u8]) -> Option<u8> {
    let (first, rest) = bytes.split_first()?;
    // Comparing slices is many times as fast as a loop over bytes.
    (rest == &bytes[..rest.len()]).then_some(*first)
}
