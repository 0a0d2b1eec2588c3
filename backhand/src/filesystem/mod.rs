//! The friendly face of the library, with no logic of its own.

mod node;
mod reader;

pub use node::{
    InnerNode, Node, Nodes, SquashfsBlockDevice, SquashfsCharacterDevice, SquashfsDir,
    SquashfsFileReader, SquashfsSymlink,
};
pub use reader::{FilesystemReader, FilesystemReaderFile};
