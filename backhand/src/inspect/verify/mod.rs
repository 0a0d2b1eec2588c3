//! Whether an image is whole, and whether a kernel or a boot loader can read it.

mod boot;
mod content;
mod directory;
mod file;
mod filesystem;
mod findings;
mod inodes;
mod options;
mod report;
mod rules;
mod settings;
mod streams;
mod tables;

pub use file::{FileVerdict, FilesystemVerdict};
pub use options::VerifyOptions;
pub use report::{Finding, VerifyReport};
pub use rules::{Severity, Target};
