//! Questions about an image that need no extraction.
//!
//! | Question | Call |
//! |---|---|
//! | What is it, and how was it made? | [`Image::overview`](crate::Image::overview), [`Image::info`](crate::Image::info) |
//! | What is in it? | [`Image::list`](crate::Image::list) |
//! | Is it whole, and will it boot? | [`Image::verify`](crate::Image::verify), [`OpenOptions::verify`](crate::OpenOptions::verify) |
//! | What changed? | [`Image::diff`](crate::Image::diff), and outside the filesystem [`Image::diff_layers`](crate::Image::diff_layers) |
//! | What takes the space? | [`Image::usage`](crate::Image::usage) |
//! | Can I have it as an archive? | [`Image::write_tar`](crate::Image::write_tar) |
//!
//! With the Cargo feature `serde`, the entries and reports implement `Serialize`. The commands' JSON
//! is made from them, so the keys are the same. Paths and other bytes become text, and where they are
//! not UTF-8 a second key that ends in `_hex` holds them exactly.
//!
//! ```
//! # #[cfg(feature = "serde")] {
//! use backhand::inspect::VerifyOptions;
//!
//! # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/test-assets/firmware.bin");
//! let image = backhand::Image::open(path)?;
//! assert_eq!(serde_json::to_value(image.overview()?)?["compressor"], "xz");
//! assert_eq!(serde_json::to_value(image.verify(&VerifyOptions::new())?)?["ok"], true);
//! # }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod diff;
mod diff_layers;
mod diff_options;
mod diff_side;
mod difference;
mod fingerprint;
mod info;
mod list;
mod overview;
mod renames;
mod same_content;
#[cfg(feature = "serde")]
mod serialize;
mod shared_content;
mod size;
#[cfg(feature = "text-diff")]
mod unified;
mod usage;
mod verify;

pub use crate::tar::export::{TarOptions, TarReport};
pub use diff_options::DiffOptions;
pub use difference::{Change, DiffStatus, Difference};
pub use info::Info;
pub use list::{ListOptions, ListedEntry};
pub use overview::{FilesystemSummary, Overview, Whereabouts};
pub use size::Size;
#[cfg(feature = "tools")]
pub(crate) use unified::text_of;
pub use usage::{Usage, UsageEntry};
pub use verify::{
    FileVerdict, FilesystemVerdict, Finding, Severity, Target, VerifyOptions, VerifyReport,
};
