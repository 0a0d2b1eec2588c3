//! The mutable graph of inodes that an image is written from.
//!
//! Identity is the node, not the path: a hard link is one node in two directories. Nodes that no
//! name leads to stay in the arena and are not written.

mod compare;
mod content;
mod graph;
mod host_file;
mod import_options;
mod import_report;
mod journal;
mod load;
mod losses;
mod merge;
mod merge_policy;
mod name;
mod node;
mod origin;
mod paths;
mod reading;
mod recording;
mod spool;
mod xattr_sets;

#[cfg(unix)]
pub(crate) use compare::are_equal;
pub(crate) use content::Content;
pub(crate) use graph::Tree;
#[cfg(unix)]
pub(crate) use host_file::HostFile;
pub(crate) use import_options::SourceAttributes;
pub use import_options::{ImportEntry, ImportOptions};
pub use import_report::{ImportReport, ImportWarning};
pub use journal::{Change, ChangeKind};
pub use losses::Loss;
pub(crate) use losses::{LossKind, Losses};
pub(crate) use merge::Merger;
pub(crate) use merge_policy::{ArchiveNodes, MergePolicy};
pub(crate) use name::Name;
#[cfg(all(unix, feature = "tools"))]
pub(crate) use node::Entries;
pub(crate) use node::{Attributes, NodeId, NodeKind, TreeNode};
pub(crate) use origin::Origin;
pub(crate) use reading::OpenContent;
pub(crate) use spool::{Spool, is_zero};
pub(crate) use xattr_sets::{XattrSetId, XattrSets};
