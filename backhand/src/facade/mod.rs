//! The friendly face of the library, with no logic of its own.

mod changes;
mod entry;
mod import;
mod node;
mod node_changes;
mod reader;
mod save;
mod writer;

pub use entry::{WriterEntry, WriterEntryMut};
pub use node::{
    InnerNode, Node, Nodes, SquashfsBlockDevice, SquashfsCharacterDevice, SquashfsDir,
    SquashfsFileReader, SquashfsSymlink,
};
pub use reader::{FilesystemReader, FilesystemReaderFile};
pub use writer::FilesystemWriter;
