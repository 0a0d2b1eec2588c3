//! From an operation to calls of an editor.

use std::path::PathBuf;

use super::matches::{paths, paths_with_modes};
use super::operation::Operation;
use super::script::Script;
use crate::error::{BackhandError, Result};
use crate::escape::escape;
use crate::facade::Editor;
use crate::model::NodeHeader;
use crate::text::{Locate, Time};

impl Editor<'_> {
    /// Applies the steps of a script in order. The [`edit`](crate::edit) module has an example.
    ///
    /// # Errors
    ///
    /// That of the first step that [fails](Self::apply), [located](BackhandError::Located) at its
    /// place. The earlier steps stay applied.
    pub fn run(&mut self, script: &Script) -> Result<()> {
        let _span = tracing::debug_span!("script", steps = script.steps().len()).entered();
        script.steps().iter().try_for_each(|step| self.apply(&step.operation).located(&step.place))
    }

    /// Carries out one operation. Only `touch` with a [`Time`] other than seconds reads the clock or
    /// runs `date`.
    ///
    /// # Errors
    ///
    /// If its glob matches nothing or its time does not resolve, and as for the method that does the
    /// same, such as [`put`](Self::put) or [`rename`](Self::rename).
    pub fn apply(&mut self, operation: &Operation) -> Result<()> {
        tracing::debug!(%operation, "applying");
        match operation {
            Operation::Put { source, destination } => self.put(source, destination.to_path()),
            Operation::Sync { source, destination } => self.sync(source, destination.to_path()),
            Operation::Move { from, to } => self.rename(from.to_path(), to.to_path()),
            Operation::MakeDirectory { path } => self.create_dir_all(path.to_path()),
            Operation::Symlink { target, path } => self.symlink(target.to_path(), path.to_path()),
            Operation::Link { existing, path } => {
                self.hard_link(existing.to_path(), path.to_path())
            }
            Operation::MakeNode { path, node } => self.make_node(path.to_path(), *node),
            Operation::Compressor(compressor) => self.set_compressor(*compressor),
            Operation::BlockSize(size) => {
                self.writer_mut().set_block_size(*size);
                Ok(())
            }
            Operation::Remove { glob } => {
                let mut paths = paths(self, glob)?;
                // What lies in a removed directory is gone with it.
                paths.dedup_by(|later, earlier| later.starts_with(earlier));
                paths.iter().try_for_each(|path| self.remove(path))
            }
            Operation::Chmod { mode, glob } => {
                change_headers(paths_with_modes(self, glob)?, self, |it| it.permissions = *mode)
            }
            Operation::Chown { uid, gid, glob } => change_headers(paths(self, glob)?, self, |it| {
                it.uid = uid.unwrap_or(it.uid);
                it.gid = gid.unwrap_or(it.gid);
            }),
            Operation::Touch { time, glob } => {
                let time = time.as_ref().map_or(Ok(self.new_time()), Time::resolve)?;
                change_headers(paths(self, glob)?, self, |it| it.mtime = time)
            }
            Operation::SetXattr { xattr, glob } => {
                paths(self, glob)?.iter().try_for_each(|path| self.set_xattr(path, xattr.clone()))
            }
            Operation::RemoveXattr { name, glob } => remove_xattr(paths(self, glob)?, self, name),
        }
    }
}

fn change_headers(
    paths: Vec<PathBuf>,
    editor: &mut Editor<'_>,
    change: impl Fn(&mut NodeHeader),
) -> Result<()> {
    paths.iter().try_for_each(|path| editor.change_header(path, &change))
}

fn remove_xattr(paths: Vec<PathBuf>, editor: &mut Editor<'_>, name: &[u8]) -> Result<()> {
    let mut outcome = Err(BackhandError::invalid(format!("there is no xattr {}", escape(name))));
    for path in paths {
        if editor.writer().entry(&path)?.xattrs().iter().any(|xattr| xattr.name == name) {
            editor.remove_xattr(path, name)?;
            outcome = Ok(());
        }
    }
    outcome
}
