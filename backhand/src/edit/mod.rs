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
// `apply.rs` and in `change_set/rebase.rs`. Scripts, change sets, the command line and the help then have it.

mod accounts;
mod apply;
mod change_set;
mod content;
mod failure;
mod matches;
mod operation;
mod owner;
mod patching;
mod script;
mod substitution;
mod syntax;
mod values;

pub use change_set::ChangeSet;
pub use operation::Operation;
pub use owner::OwnerChange;
pub use script::{Script, ScriptStep};
pub use substitution::Substitution;
pub use syntax::{OperationArgument, OperationSyntax};
