//! An entry that was reached by a path.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::path::Path;

use crate::model::{FileType, ImagePath, Metadata, name};

/// A path and the inode that it names.
#[derive(Debug, Clone)]
pub struct DirEntry {
    pub(crate) path: Vec<u8>,
    pub(crate) name_len: usize,
    pub(crate) depth: usize,
    pub(crate) metadata: Metadata,
}

impl DirEntry {
    /// The absolute path within the image. The root is `/`.
    pub fn path(&self) -> Cow<'_, Path> {
        name::path_of(&self.path)
    }

    /// The absolute path, free of the host's rules.
    pub fn image_path(&self) -> ImagePath<'_> {
        ImagePath::new(&self.path)
    }

    /// The path as stored, which need not be UTF-8.
    pub fn path_bytes(&self) -> &[u8] {
        &self.path
    }

    /// The last component of the path; empty for the root.
    pub fn file_name(&self) -> Cow<'_, OsStr> {
        match name::path_of(self.name_bytes()) {
            Cow::Borrowed(name) => Cow::Borrowed(name.as_os_str()),
            Cow::Owned(name) => Cow::Owned(name.into_os_string()),
        }
    }

    /// The last component as stored.
    pub fn name_bytes(&self) -> &[u8] {
        &self.path[self.path.len() - self.name_len..]
    }

    /// The number of components in the path: 0 for the root.
    pub fn depth(&self) -> usize {
        self.depth
    }

    /// The inode. A link is not followed.
    pub fn metadata(&self) -> &Metadata {
        &self.metadata
    }

    /// The type of the inode.
    pub fn file_type(&self) -> FileType {
        self.metadata.file_type()
    }
}
