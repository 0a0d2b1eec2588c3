//! Filling an image as `mksquashfs` and `sqfstar` do: from directories, lists or a tar archive, with
//! excludes, priorities, pseudo definitions and rules for owners, modes and times.
//!
//! [`FilesystemWriter::build`](crate::FilesystemWriter::build) does it all, and appends if the writer
//! came from an image. The compressor and the layout are the writer's own settings. Messages name an
//! option as `mksquashfs` spells it, which the docs of each field give too.
//!
//! ```
//! use backhand::FilesystemWriter;
//! use backhand::build::{BuildOptions, BuildSource};
//! use backhand::select::{PathPattern, PatternSyntax};
//!
//! # let rootfs = concat!(env!("CARGO_MANIFEST_DIR"), "/src");
//! let mut options = BuildOptions::default();
//! options.pseudo.add("dev d 755 0 0")?;
//! options.pseudo.add("dev/console c 600 0 0 5 1")?;
//! options.excludes.push(PathPattern::new("... mod.*"));
//! options.exclude_syntax = Some(PatternSyntax::Wildcard);
//!
//! let mut writer = FilesystemWriter::default();
//! writer.build(BuildSource::paths([rootfs]), &options, |warning| eprintln!("{warning}"))?;
//! assert!(writer.entry("/dev/console").is_ok() && writer.entry("/build/mod.rs").is_err());
//! # Ok::<(), backhand::BackhandError>(())
//! ```

mod append;
mod attributes;
mod filter;
mod host_id;
mod import;
mod options;
mod pseudo;
mod run;
mod sort;
mod source;
mod source_lookup;
mod streamed;
mod warnings;
mod whole_paths;

pub use options::{AttributeOverride, BuildOptions, BuildTime, MountPoints};
pub use pseudo::{PseudoDefinitions, PseudoFileOptions};
pub use run::BuildReport;
pub use source::BuildSource;
pub use streamed::fix_streamed;
