//! Where bytes come from: files, memory, and regions put together from both.

mod device_reads;
mod input_file;
mod positional;
mod read_at;
mod region;
mod scratch;
mod spill_file;

pub use input_file::InputFile;
pub(crate) use positional::fill;
pub(crate) use read_at::{Bytes, read_exact_at, read_up_to};
pub use read_at::{ReadAt, SeekSource};
pub use region::Region;
pub(crate) use scratch::Scratch;
pub(crate) use spill_file::SpillFile;
