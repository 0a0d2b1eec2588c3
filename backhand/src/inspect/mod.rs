//! Questions about an image that need no extraction.
//!
//! | Question | Call |
//! |---|---|
//! | What is it, and how was it made? | [`Image::info`](crate::Image::info) |
//! | What is in it? | [`Image::list`](crate::Image::list) |
//! | Is it whole, and will it boot? | [`Image::verify`](crate::Image::verify) |
//! | What changed? | [`Image::diff`](crate::Image::diff) |
//! | What takes the space? | [`Image::usage`](crate::Image::usage) |
//! | Can I have it as an archive? | [`Image::write_tar`](crate::Image::write_tar) |

mod capability;
mod diff;
mod info;
mod list;

mod same_content;
mod size;
mod squarify;

mod treemap;
mod usage;
mod verify;

pub use crate::tar::export::{TarOptions, TarReport};
pub use diff::{Change, DiffOptions, Difference};
pub use info::Info;
pub use list::{ListOptions, ListedEntry};
pub use size::Size;
pub use usage::{Usage, UsageEntry};
pub use verify::{Finding, Severity, Target, VerifyOptions, VerifyReport};
