//! From an image to a directory on the host.
//!
//! `extractor` is the public builder. `schedule` walks the image on the calling thread, makes the
//! directories, and hands files to the workers in `small_entries` and `large_file`. Hard links come
//! next, and the attributes of directories last.
//!
//! Everything is created through directory handles and with `O_EXCL`, so no name in the image and
//! no link in the destination leads outside it. `names` knows which names the host would misread.

mod attributes;
mod chooser;
mod create;
mod directories;
mod extraction;
mod extractor;
mod large_file;
mod names;
mod report;
mod schedule;
mod small_entries;
mod survey;
mod worker;

pub use extractor::Extractor;
pub use report::{Counts, ExtractReport, OnError, Problem, ProblemKind};
