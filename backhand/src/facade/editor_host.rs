//! The changes of an [`Editor`] that take files of the host.

use std::path::Path;

use super::Editor;
use crate::error::Result;
use crate::model::AsImagePath;
use crate::tree::MergePolicy;

/// Each of these makes missing parents. A `source` that is a link is followed, and links below it
/// are stored as links. Files are read again when writing, and must not change until then.
impl Editor<'_> {
    /// Keeps what `glob` selects out of the trees that are added, put or synced from now on. A sync
    /// leaves such entries of the image as they are.
    ///
    /// A glob that starts with `/` is a path in the image. Any other counts from the top of the source,
    /// so [`Glob::filter(".git")`](crate::select::Glob::filter) finds that name at any depth.
    #[cfg(feature = "tools")]
    pub fn exclude(&mut self, glob: crate::select::Glob) {
        let exclusions = &mut self.writer_mut().draft.exclusions;
        let globs = match glob.as_bytes() {
            [b'/', ..] => &mut exclusions.in_image,
            _ => &mut exclusions.in_source,
        };
        globs.add(glob);
    }

    /// Adds a file or a tree at `path`. Directories merge; any other name must be free.
    ///
    /// # Errors
    ///
    /// If `source` cannot be read, or a name is taken.
    pub fn add(&mut self, source: impl AsRef<Path>, path: impl AsImagePath) -> Result<()> {
        self.listed(|draft| draft.take(source.as_ref(), &path.image_path_bytes(), MergePolicy::Add))
    }

    /// Adds or replaces a file, or all the files of a tree.
    ///
    /// What exists keeps its mode, owner, xattrs and hard links, and its time and stored blocks too
    /// if the content is the same. An entry of another type is in the way, also a symbolic link,
    /// unless a directory is put on a link to one. A file goes into a `path` that ends in `/`.
    ///
    /// # Errors
    ///
    /// If `source` cannot be read, or an entry of another type is in the way.
    pub fn put(&mut self, source: impl AsRef<Path>, path: impl AsImagePath) -> Result<()> {
        self.listed(|draft| draft.take(source.as_ref(), &path.image_path_bytes(), MergePolicy::Put))
    }

    /// Gives the regular file at `path` the content of `source`, as [`put`](Self::put) does, but
    /// only if it exists.
    ///
    /// # Errors
    ///
    /// If `source` cannot be read, or `path` is no regular file.
    pub fn replace(&mut self, source: impl AsRef<Path>, path: impl AsImagePath) -> Result<()> {
        self.listed(|draft| draft.replace(source.as_ref(), &path.image_path_bytes()))
    }

    /// Makes what is below `path` equal to what is below the directory `source`: in names, types,
    /// content and permission bits.
    ///
    /// Content is compared byte by byte, in parallel, and equal files keep their stored blocks and
    /// their times. What exists keeps its owner and xattrs, and its setuid, setgid and sticky bits
    /// unless its other bits change.
    ///
    /// # Errors
    ///
    /// If `source` cannot be read, or it or `path` is no directory.
    pub fn sync(&mut self, source: impl AsRef<Path>, path: impl AsImagePath) -> Result<()> {
        self.listed(|draft| {
            draft.take(source.as_ref(), &path.image_path_bytes(), MergePolicy::Sync)
        })
    }
}
