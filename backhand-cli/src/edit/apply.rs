//! From an operation to calls of the library.

use std::path::{Path, PathBuf};

use backhand::text::escape;
use backhand::{Editor, FileType, NodeHeader};

use super::glob::{expand, wants_directory};
use super::operation::Operation;
use crate::common::time::parse_time;
use crate::failure::Result;

pub fn apply(editor: &mut Editor<'_>, operation: &Operation) -> Result<()> {
    match operation {
        Operation::Put { source, destination } => editor.put(source, destination)?,
        Operation::Sync { source, destination } => editor.sync(source, destination)?,
        Operation::Move { from, to } => editor.rename(from, to)?,
        Operation::MakeDirectory { path } => editor.create_dir_all(path)?,
        Operation::Symlink { target, path } => editor.symlink(target, path)?,
        Operation::Link { existing, path } => editor.hard_link(existing, path)?,
        Operation::MakeNode { path, node } => editor.make_node(path, *node)?,
        Operation::Compressor(compressor) => editor.set_compressor(*compressor)?,
        Operation::BlockSize(size) => editor.writer_mut().set_block_size(*size),
        Operation::Remove { pattern } => {
            let mut paths = expand(editor, pattern)?;
            paths.dedup_by(|later, earlier| later.starts_with(earlier));
            paths.iter().try_for_each(|path| editor.remove(path))?;
        }
        Operation::Chmod { mode, pattern } => {
            let paths = with_modes(editor, pattern)?;
            change_headers(editor, &paths, |header| header.permissions = *mode)?;
        }
        Operation::Chown { uid, gid, pattern } => {
            change_headers(editor, &expand(editor, pattern)?, |header| {
                (header.uid, header.gid) = (uid.unwrap_or(header.uid), gid.unwrap_or(header.gid));
            })?;
        }
        Operation::Touch { time, pattern } => {
            let time = time.as_deref().map_or(Ok(editor.new_time()), parse_time)?;
            change_headers(editor, &expand(editor, pattern)?, |header| header.mtime = time)?;
        }
        Operation::SetXattr { xattr, pattern } => {
            let paths = expand(editor, pattern)?;
            paths.iter().try_for_each(|path| editor.set_xattr(path, xattr.clone()))?;
        }
        Operation::RemoveXattr { name, pattern } => remove_xattr(editor, name, pattern)?,
    }
    Ok(())
}

fn change_headers(
    editor: &mut Editor<'_>,
    paths: &[PathBuf],
    change: impl Fn(&mut NodeHeader),
) -> Result<()> {
    Ok(paths.iter().try_for_each(|path| editor.change_header(path, &change))?)
}

/// A link has no mode. As in `chmod -R`, one that is named is followed and one that is met is not.
fn with_modes(editor: &Editor<'_>, pattern: &Path) -> Result<Vec<PathBuf>> {
    if editor.writer().entry(pattern).is_ok() && !wants_directory(pattern) {
        return Ok(vec![editor.canonicalize(pattern)?]);
    }
    let mut paths = expand(editor, pattern)?;
    paths
        .retain(|it| editor.writer().entry(it).is_ok_and(|it| it.file_type() != FileType::Symlink));
    if paths.is_empty() { Err("only symbolic links match".into()) } else { Ok(paths) }
}

fn remove_xattr(editor: &mut Editor<'_>, name: &[u8], pattern: &Path) -> Result<()> {
    let mut is_found = false;
    for path in expand(editor, pattern)? {
        if editor.writer().entry(&path)?.xattrs().iter().any(|xattr| xattr.name == name) {
            editor.remove_xattr(path, name)?;
            is_found = true;
        }
    }
    if is_found { Ok(()) } else { Err(format!("there is no xattr {}", escape(name)).into()) }
}
