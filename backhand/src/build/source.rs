//! Where the entries of a build come from.

use std::fmt;
use std::io::Read;
use std::path::PathBuf;

/// Where the entries of a build come from.
pub struct BuildSource<'r> {
    pub(super) style: SourceStyle,
    pub(super) paths: Vec<PathBuf>,
    /// The list or the archive.
    pub(super) reader: Box<dyn Read + 'r>,
    /// What errors call `reader`.
    pub(super) name: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum SourceStyle {
    LastNames,
    WholePaths,
    List { terminator: u8 },
    Tar,
    Nothing,
}

impl SourceStyle {
    /// Whether a source's path on the host is its path in the image.
    pub fn keeps_paths(self) -> bool {
        matches!(self, Self::WholePaths | Self::List { .. })
    }
}

impl<'r> BuildSource<'r> {
    /// Files and trees of the host, each in the root under its last name. A lone directory becomes the
    /// root. A name that is taken gets `_1`, `_2` and so on behind it.
    pub fn paths(paths: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        let paths = paths.into_iter().map(Into::into).collect();
        Self { style: SourceStyle::LastNames, paths, ..Self::nothing() }
    }

    /// `-no-strip`: files and trees of the host, each with the directories that lead to it.
    pub fn whole_paths(paths: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        Self { style: SourceStyle::WholePaths, ..Self::paths(paths) }
    }

    /// `-cpiostyle`: exactly the paths in `list` and the directories that lead to them. `terminator`
    /// follows each path, and is a line feed or a NUL. Errors call the list `name`.
    pub fn list(name: &str, list: impl Read + 'r, terminator: u8) -> Self {
        Self { style: SourceStyle::List { terminator }, ..Self::tar(name, list) }
    }

    /// A tar archive, plain or compressed as for [`import_tar`](crate::FilesystemWriter::import_tar).
    /// Errors call it `name`.
    pub fn tar(name: &str, archive: impl Read + 'r) -> Self {
        let reader = Box::new(archive);
        Self { style: SourceStyle::Tar, paths: Vec::new(), reader, name: name.to_owned() }
    }

    /// No source: pseudo definitions give every entry, [the root too](super::PseudoDefinitions::defines_root).
    pub fn nothing() -> Self {
        Self { style: SourceStyle::Nothing, ..Self::tar("", std::io::empty()) }
    }
}

impl fmt::Debug for BuildSource<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("BuildSource");
        fields.field("style", &self.style).field("paths", &self.paths).finish_non_exhaustive()
    }
}
