//! The mutable graph of inodes that an image is written from.
//!
//! Identity is the node, not the path: a hard link is one node in two directories. Nodes that no
//! name leads to stay in the arena and are not written.

mod compare;
mod compressed_spool;
mod content;
mod digest;
mod entries;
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
mod node_id;
mod origin;
mod paths;
mod reading;
mod ready_block;
mod recording;
mod sparse_stream;
mod spool;
mod xattr_index;
mod xattr_sets;

pub(crate) use compare::are_equal;
pub(crate) use compressed_spool::{CompressedFile, CompressedPiece, CompressedSpool, PiecePlace};
pub(crate) use content::{CompactFile, Content, CopiedFile, SourceContent};
pub(crate) use digest::{Digest, DigestList, digest_of};
pub(crate) use entries::{Entries, EntriesIter};
pub(crate) use graph::Tree;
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
pub(crate) use node::{Attributes, NodeKind, TreeNode};
pub(crate) use node_id::NodeId;
pub(crate) use origin::Origin;
pub(crate) use reading::{OpenContent, stretches};
pub(crate) use ready_block::ReadyBlock;
pub(crate) use sparse_stream::{ContentKeeper, SparseExtent, SparseStream};
pub(crate) use spool::{Spool, is_zero};
pub(crate) use xattr_sets::{XattrSetId, XattrSets};
