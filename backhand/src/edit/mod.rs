//! The operations of `backhand edit` as data that can be parsed, printed and applied.
//!
//! ```
//! use backhand::edit::{Operation, Script};
//! use backhand::select::Glob;
//! use backhand::{Editor, Image};
//!
//! # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/test-assets/firmware.bin");
//! let image = Image::open(path)?;
//! let mut editor = Editor::new(&image)?;
//! editor.run(&"mkdir /opt\nchmod 400 /etc/pass*".parse::<Script>()?)?;
//!
//! let operation = Operation::Remove { glob: Glob::new("/usr/**/dropbear")? };
//! assert_eq!(operation.to_string(), "rm /usr/**/dropbear");
//! editor.apply(&operation)?;
//! assert_eq!(editor.changes().len(), 3);
//! # Ok::<(), backhand::BackhandError>(())
//! ```
// A new operation needs a variant and its words in `operation.rs`, a row in `syntax.rs`, and an arm in
// `apply.rs`. Scripts, the command line and the help then have it.

mod apply;
mod matches;
mod operation;
mod script;
mod syntax;

pub use operation::Operation;
pub use script::{Script, ScriptStep};
pub use syntax::{OperationArgument, OperationSyntax};
