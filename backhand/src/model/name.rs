//! Names are bytes in an image and paths in the API.

use std::borrow::Cow;
use std::path::Path;

use crate::error::{BackhandError, Result};
use crate::escape::without_stand_ins;

pub(crate) const MAX_NAME_LEN: usize = 256;

/// As many links as Linux follows in one lookup.
const MAX_LINKS_FOLLOWED: u32 = 40;

/// What separates names in a `Path` beside `/`.
const HOST_SEPARATOR: Option<char> = if cfg!(windows) { Some('\\') } else { None };

/// The path in an image that `path` means. Both of Windows' separators become `/`.
pub(crate) fn bytes_of(path: &Path) -> Cow<'_, [u8]> {
    let bytes = path.as_os_str().as_encoded_bytes();
    if cfg!(unix) {
        return bytes.into();
    }
    let is_separator = |byte: &u8| Some(char::from(*byte)) == HOST_SEPARATOR;
    if !bytes.iter().any(is_separator) {
        return without_stand_ins(bytes);
    }
    let names: Vec<_> = bytes.split(is_separator).map(without_stand_ins).collect();
    names.join(&b'/').into()
}

/// A path in an image as a `Path`, from which [`bytes_of`] gives back the same bytes on any host.
pub(crate) fn path_of(bytes: &[u8]) -> Cow<'_, Path> {
    #[cfg(unix)]
    return Cow::Borrowed(Path::new(
        <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes),
    ));
    #[cfg(not(unix))]
    match crate::escape::with_stand_ins(bytes, HOST_SEPARATOR) {
        Cow::Borrowed(text) => Cow::Borrowed(Path::new(text)),
        Cow::Owned(text) => Cow::Owned(text.into()),
    }
}

/// The names along a path, without empty ones and `.`.
pub(crate) fn components(path: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    path.split(|&byte| byte == b'/').filter(|name| !matches!(name, [] | [b'.']))
}

/// The absolute form of `path`, without empty names and `.`.
pub(crate) fn absolute(path: &[u8]) -> Vec<u8> {
    let mut absolute = b"/".to_vec();
    components(path).for_each(|name| push(&mut absolute, name));
    absolute
}

/// Splits a path before its last name. The root has none.
pub(crate) fn split_last(path: &[u8]) -> Option<(&[u8], &[u8])> {
    let last = components(path).next_back()?;
    Some((&path[..last.as_ptr().addr() - path.as_ptr().addr()], last))
}

impl BackhandError {
    /// Names the entry of an image that was hit, unless the error has a path already.
    pub(crate) fn for_entry(self, path: &[u8]) -> Self {
        self.for_path(path_of(path))
    }
}

/// Whether the path ends in `/` or `/.`, and so can name only a directory.
pub(crate) fn wants_directory(path: &[u8]) -> bool {
    path.ends_with(b"/") || path.ends_with(b"/.")
}

/// Appends `name` to an absolute path.
pub(crate) fn push(path: &mut Vec<u8>, name: &[u8]) {
    if path.last() != Some(&b'/') {
        path.push(b'/');
    }
    path.extend_from_slice(name);
}

/// Why `name` cannot stand in a directory, if it cannot.
pub(crate) fn fault(name: &[u8]) -> Option<&'static str> {
    match name {
        [] => Some("is empty"),
        b"." | b".." => Some("is reserved"),
        _ if name.len() > MAX_NAME_LEN => Some("is longer than 256 bytes"),
        _ if name.iter().fold(false, |found, byte| found | matches!(byte, b'/' | 0)) => {
            Some("contains a slash or a NUL byte")
        }
        _ => None,
    }
}

/// A tree in which paths can be resolved: an image, or one that is being built.
pub(crate) trait Namespace {
    type Node;

    /// Fails with `NotADirectory` or `NotFound`.
    fn child(&self, directory: &Self::Node, name: &[u8]) -> Result<Self::Node>;
    fn link_target<'a>(&'a self, node: &'a Self::Node) -> Option<&'a [u8]>;
    fn is_directory(&self, node: &Self::Node) -> bool;

    /// Resolves `path` as a process confined to the tree would, and returns each name and node
    /// below the root on the way to it.
    fn resolve(
        &self,
        root: &Self::Node,
        path: &[u8],
        follow_last: bool,
    ) -> Result<Vec<(Vec<u8>, Self::Node)>> {
        let mut ahead: Vec<Vec<u8>> = components(path).rev().map(<[u8]>::to_vec).collect();
        let mut trail: Vec<(Vec<u8>, Self::Node)> = Vec::new();
        let mut followed = 0;
        let mut must_be_directory = wants_directory(path);
        while let Some(name) = ahead.pop() {
            let directory = trail.last().map_or(root, |(_, node)| node);
            if !self.is_directory(directory) {
                return Err(BackhandError::NotADirectory);
            }
            if name == b".." {
                trail.pop();
                continue;
            }
            let node = self.child(directory, &name)?;
            match self.link_target(&node).filter(|_| follow_last || !ahead.is_empty()) {
                Some([]) => return Err(BackhandError::NotFound),
                Some(_) if followed == MAX_LINKS_FOLLOWED => {
                    return Err(BackhandError::SymlinkLoop);
                }
                Some(target) => {
                    followed += 1;
                    must_be_directory |= ahead.is_empty() && wants_directory(target);
                    if target.starts_with(b"/") {
                        trail.clear();
                    }
                    ahead.extend(components(target).rev().map(<[u8]>::to_vec));
                }
                None => trail.push((name, node)),
            }
        }
        match trail.last() {
            Some((_, node)) if must_be_directory && !self.is_directory(node) => {
                Err(BackhandError::NotADirectory)
            }
            _ => Ok(trail),
        }
    }
}
