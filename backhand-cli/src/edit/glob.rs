//! Wildcards over the entries of an image that is being edited.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use backhand::{Editor, FileType};

use crate::common::pattern::components;
use crate::common::wildcard::Wildcard;
use crate::failure::Result;

/// The paths that `pattern` matches, in order and at least one. A path that exists stands for
/// itself, so that a name such as `[` needs no escape. With a final `/`, only directories match.
pub fn expand(editor: &Editor<'_>, pattern: &Path) -> Result<Vec<PathBuf>> {
    let mut paths = expand_any(editor, pattern)?;
    if wants_directory(pattern) {
        paths.retain(|path| is_directory(editor, path));
    }
    if paths.is_empty() {
        Err("only a directory can match, and none does".into())
    } else {
        Ok(paths)
    }
}

pub fn wants_directory(pattern: &Path) -> bool {
    pattern.as_os_str().as_bytes().ends_with(b"/")
}

fn is_directory(editor: &Editor<'_>, path: &Path) -> bool {
    editor.writer().entry(path).is_ok_and(|it| it.file_type() == FileType::Dir)
}

fn expand_any(editor: &Editor<'_>, pattern: &Path) -> Result<Vec<PathBuf>> {
    let literal_error = match editor.writer().entry(pattern) {
        Ok(_) => return Ok(vec![pattern.to_owned()]),
        Err(error) => error,
    };
    let (mut paths, mut has_wildcard) = (BTreeSet::from([PathBuf::from("/")]), false);
    let mut parts = components(pattern.as_os_str().as_bytes()).peekable();
    while let Some(part) = parts.next() {
        let (wildcard, mut matches) = (Wildcard::new(part), BTreeSet::new());
        let literal = wildcard.literal();
        has_wildcard |= literal.is_none();
        for directory in paths.iter().filter_map(|path| editor.canonicalize(path).ok()) {
            let inside = |name: &[u8]| directory.join(OsStr::from_bytes(name));
            if let Some(name) = &literal {
                matches.extend(Some(inside(name)).filter(|it| editor.writer().entry(it).is_ok()));
            } else if part != b"**" {
                let names = editor.writer().entry(&directory)?.children().map(|(name, _)| name);
                matches.extend(names.filter(|name| wildcard.matches(name)).map(inside));
            } else if !matches.contains(&directory) {
                editor.writer().visit(&directory, |path, _| _ = matches.insert(path.to_owned()))?;
            }
        }
        paths = matches;
        // Only directories lead further, and `**` follows no link.
        if part == b"**" && parts.peek().is_some() {
            paths.retain(|path| is_directory(editor, path));
        }
    }
    match (paths.is_empty(), has_wildcard) {
        (false, _) => Ok(paths.into_iter().collect()),
        (true, true) => Err("nothing in the image matches".into()),
        (true, false) => Err(literal_error.into()),
    }
}
