//! The public faces of an image and of a draft. They only translate.

mod changes;
mod editor;
mod editor_archives;
mod editor_changes;
mod editor_host;
mod entry;
mod firmware;
mod import;
mod node;
mod node_changes;
mod reader;
mod save;
mod writer;

pub use editor::Editor;
pub use editor_changes::SpecialFile;
pub use entry::{WriterEntry, WriterEntryMut};
pub use node::{
    InnerNode, Node, Nodes, SquashfsBlockDevice, SquashfsCharacterDevice, SquashfsDir,
    SquashfsFileReader, SquashfsSymlink,
};
pub use reader::{FilesystemReader, FilesystemReaderFile};
pub use writer::FilesystemWriter;
