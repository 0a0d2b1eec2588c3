//! Searching the content of files for lines that match a pattern, without extracting them.
//!
//! [`Image::grep`](crate::Image::grep) takes a [`LinePattern`], which serves any number of images,
//! and reports [`GrepEvent`]s in the order of the paths.
//!
//! ```
//! use backhand::grep::{GrepEvent, GrepOptions, LinePattern};
//!
//! # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/test-assets/firmware.bin");
//! let image = backhand::Image::open(path)?;
//! let mut found = Vec::new();
//! image.grep(&LinePattern::new("^root:.*sh$")?, &GrepOptions::new(), |event| {
//!     match event {
//!         GrepEvent::Line(line) => found.push((line.entry.path().into_owned(), line.number)),
//!         GrepEvent::Unreadable(error) => return Err(error),
//!         _ => {}
//!     }
//!     Ok(())
//! })?;
//! assert_eq!(found, [("/etc/passwd".into(), 1)]);
//! # Ok::<(), backhand::BackhandError>(())
//! ```

// The calling thread walks the image and cuts it into batches (`plan`). Any thread decodes a batch's
// blocks and searches the lines that lie wholly within each (`job`, `piece`). The calling thread then
// takes the batches in order, joins the lines that cross blocks (`open_line`), and reports (`file`).
// What several files share is searched once, and the result is kept until its last use (`sharing`).
mod event;
mod file;
mod job;
mod open_line;
mod options;
mod pattern;
mod piece;
mod plan;
mod run;
mod sharing;

pub use event::{GrepEvent, MatchedLine, SearchedFile};
pub use options::{GrepOptions, GrepReport};
pub use pattern::{LinePattern, LinePatternOptions};
