//! The records of a tar archive, for reading and for writing. Nothing here does I/O.
//!
//! An archive is a row of 512-byte blocks. Each member is a header block and then its data, padded to
//! whole blocks. What does not fit the header's fixed fields goes into pax records, which are the data
//! of an extra member in front of it.

pub(crate) mod field;
mod header;
pub(crate) mod pax;

pub(crate) use field::damaged;
pub(crate) use header::{BLOCK_LEN, TarHeader, padding, type_flag};
