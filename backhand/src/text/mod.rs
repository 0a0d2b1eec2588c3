//! Text that people write, and text that is written for them.
//!
//! Edit scripts, pseudo files, lists of paths and manifests are all read through [`TextFile`]. The
//! parsers here take values as the commands do, and their errors quote the text.
//!
//! ```
//! use backhand::text::{TextFile, parse_size};
//!
//! let file = TextFile::new("sizes.txt", "\u{feff}# flash\r\n3.75M\r\n")?;
//! let line = file.lines().next().unwrap();
//! assert_eq!(line.place(), "sizes.txt, line 2");
//! assert_eq!(parse_size(str::from_utf8(line.text)?)?, 0x3c0000);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod compressor;
mod file;
mod filters;
#[cfg(feature = "text-diff")]
#[cfg_attr(not(feature = "tools"), allow(dead_code, reason = "serves optional modules"))]
mod lines;
mod mode;
mod numbers;
#[cfg(feature = "tools")]
mod owners;
#[cfg(feature = "tools")]
pub(crate) mod spelling;
#[cfg(feature = "tools")]
mod time;
#[cfg_attr(not(feature = "tools"), allow(dead_code, reason = "serves optional modules"))]
pub(crate) mod words;
#[cfg_attr(not(feature = "tools"), allow(dead_code, reason = "serves optional modules"))]
pub(crate) mod xattr;

pub use crate::escape::{escape, escape_path};
pub use compressor::CompressorChoice;
#[cfg(feature = "tools")]
pub(crate) use file::Locate;
pub use file::{TextFile, TextLine};
pub use filters::{ModeFilter, parse_file_type};
#[cfg(feature = "text-diff")]
pub(crate) use lines::split_lines;
#[cfg(feature = "tools")]
pub(crate) use lines::without_ending;
pub use mode::ModeChange;
pub use numbers::{
    parse_block_size, parse_id, parse_in_range, parse_mode, parse_owner, parse_size,
};
#[cfg(feature = "tools")]
pub use owners::{parse_group, parse_user};
#[cfg(feature = "tools")]
pub(crate) use time::TimeResolver;
#[cfg(feature = "tools")]
pub use time::{Time, source_date_epoch};
pub use xattr::parse_xattr;
