//! Applying the statements of a change set in order, and gathering their conflicts.

use std::collections::HashSet;

use super::directory::ChangeSet;
use super::guarded::GuardedEdit;
use super::statement::Statement;
use crate::conflict::Conflict;
use crate::edit::failure::StepFailure;
use crate::edit::operation::Operation;
use crate::error::{BackhandError, Result};
use crate::escape::escape_path;
use crate::facade::Editor;
use crate::model::name;
use crate::text::Locate;
use crate::tree::Change;

impl Editor<'_> {
    /// Applies a change set, which may have been made from an earlier release of this image. A change
    /// that the image has already is no conflict. [`ChangeSet`] has an example.
    ///
    /// # Errors
    ///
    /// With all [`Conflicts`](BackhandError::Conflicts), if the image has changed the same lines or
    /// attributes, or an entry that the change set replaces or removes. The other changes are then made,
    /// so the editor should not be saved. Also if a file of the change set is missing, altered or
    /// outside its directory.
    pub fn apply_changes(&mut self, changes: &ChangeSet) -> Result<()> {
        let _span =
            tracing::debug_span!("changes", statements = changes.statements.len()).entered();
        // What a change set puts into the image is for it alone to say.
        let exclusions = std::mem::take(&mut self.writer_mut().draft.exclusions);
        let outcome = self.conflicts_of(changes);
        self.writer_mut().draft.exclusions = exclusions;
        let mut conflicts = outcome?;
        conflicts.sort_by(|one, other| one.path.cmp(&other.path));
        if conflicts.is_empty() { Ok(()) } else { Err(BackhandError::Conflicts(conflicts)) }
    }

    fn conflicts_of(&mut self, changes: &ChangeSet) -> Result<Vec<Conflict>> {
        let mut edit = GuardedEdit::new(&mut self.writer_mut().draft, changes)?;
        let mut conflicts = Vec::new();
        let linked_before = self.changes_through_links();
        for (statement, line) in &changes.statements {
            let place = &changes.place(*line);
            self.writer().draft.tree.cancellation.check()?;
            let operation = match statement {
                Statement::Guarded { path, change } => {
                    self.listed(|draft| edit.apply(draft, path, change, *line)).located(place)?;
                    continue;
                }
                Statement::Operation(operation) => {
                    confined(operation.clone(), changes).located(place)?
                }
            };
            match self.attempt(&operation, &mut Default::default()) {
                Ok(()) => {}
                Err(
                    StepFailure::NoMatch(BackhandError::Conflicts(more))
                    | StepFailure::Other(BackhandError::Conflicts(more)),
                ) => conflicts.extend(more),
                Err(StepFailure::NoMatch(error)) => conflicts.push(Conflict {
                    path: name::path_of(operation.subject()).into_owned(),
                    reason: error.cause().to_string(),
                    advice: format!("Update {place}, or put 'optional' before it"),
                }),
                Err(StepFailure::Other(error)) => return Err(error.located(place)),
            }
        }
        self.warn_of_unnamed_links(changes, &linked_before);
        conflicts.extend(edit.log.into_conflicts(&changes.name));
        Ok(conflicts)
    }

    /// A saved change set has every name of the inodes that it changes, so any other is the vendor's doing.
    fn warn_of_unnamed_links(&mut self, changes: &ChangeSet, earlier: &[Change]) {
        let guarded = changes.statements.iter().filter_map(|(statement, _)| match statement {
            Statement::Guarded { path, .. } => Some(&path[..]),
            Statement::Operation(_) => None,
        });
        let named: HashSet<_> = guarded
            .map(Into::into)
            .chain(earlier.iter().map(|it| name::bytes_of(it.path())))
            .collect();
        for change in self
            .changes_through_links()
            .iter()
            .filter(|it| !named.contains(&name::bytes_of(it.path())))
        {
            self.warn(format!(
                "{} changes too, as a hard link that the change set does not name; a line with 'separate' would keep it",
                escape_path(change.path())
            ));
        }
    }
}

/// `operation`, with its files of the host taken from the change set.
fn confined(mut operation: Operation, changes: &ChangeSet) -> Result<Operation> {
    match &mut operation {
        Operation::Optional(inner) => **inner = confined((**inner).clone(), changes)?,
        Operation::Changes { .. } => {
            return Err(BackhandError::invalid("a change set cannot apply another"));
        }
        Operation::Put { source, .. } | Operation::Sync { source, .. } => {
            *source = changes.member(source)?
        }
        Operation::Patch { file }
        | Operation::PutTar { archive: file, .. }
        | Operation::Layer { archive: file } => *file = changes.file(file)?,
        // These name no file of the host. Each is listed, so that a new operation is not overlooked.
        Operation::Exclude { .. }
        | Operation::Write { .. }
        | Operation::Append { .. }
        | Operation::Substitute { .. }
        | Operation::Expect { .. }
        | Operation::Remove { .. }
        | Operation::Move { .. }
        | Operation::MakeDirectory { .. }
        | Operation::Symlink { .. }
        | Operation::Link { .. }
        | Operation::MakeNode { .. }
        | Operation::Chmod { .. }
        | Operation::Chown { .. }
        | Operation::Touch { .. }
        | Operation::SetXattr { .. }
        | Operation::RemoveXattr { .. }
        | Operation::Compressor(_)
        | Operation::BlockSize(_)
        | Operation::Created(_) => {}
    }
    Ok(operation)
}
