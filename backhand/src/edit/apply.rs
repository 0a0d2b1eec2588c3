//! From an operation to calls of an editor.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::accounts::AccountFiles;
use super::change_set::ChangeSet;
use super::failure::{StepFailure, StepResult};
use super::matches::{paths, paths_through_links};
use super::operation::Operation;
use super::script::{Script, ScriptStep};
use super::{content, patching};
use crate::error::{BackhandError, Result};
use crate::escape::{escape, escape_path};
use crate::facade::Editor;
use crate::model::name::bytes_of;
use crate::model::{FileType, NodeHeader};
use crate::patch::is_text;
use crate::text::{Locate, TextFile, TimeResolver};

/// What the steps of one script would otherwise each look up anew.
#[derive(Default)]
pub(super) struct StepLookups {
    accounts: AccountFiles,
    times: TimeResolver,
}

impl Editor<'_> {
    /// Applies the steps of a script in order. The [`edit`](crate::edit) module has an example.
    ///
    /// # Errors
    ///
    /// That of the first step that [fails](Self::apply), [located](BackhandError::Located) at its
    /// place. The earlier steps stay applied.
    pub fn run(&mut self, script: &Script) -> Result<()> {
        let _span = tracing::debug_span!("script", steps = script.steps().len()).entered();
        let mut lookups = StepLookups::default();
        // Appending rewrites the file, so a row of lines for one file goes in together.
        let go_together = |one: &ScriptStep, next: &ScriptStep| {
            appended_text(one).zip(appended_text(next)).is_some_and(|(one, next)| one.0 == next.0)
        };
        for steps in script.steps().chunk_by(go_together) {
            let outcome = match appended_text(&steps[0]) {
                Some((path, _)) => {
                    let texts = steps.iter().filter_map(appended_text).map(|(_, text)| text);
                    content::append(self, path, texts)
                }
                None => {
                    self.attempt(&steps[0].operation, &mut lookups).map_err(StepFailure::into_error)
                }
            };
            outcome.located(&steps[0].place)?;
        }
        Ok(())
    }

    /// Carries out one operation. Only a [`Time`](crate::text::Time) other than seconds reads the
    /// clock or runs `date`.
    ///
    /// # Errors
    ///
    /// If it matches nothing and is not [optional](Operation::Optional), with
    /// [`Conflicts`](BackhandError::Conflicts) if a patch, a change set or an expected digest does not
    /// fit, and as for the method that does the same, such as [`put`](Self::put).
    pub fn apply(&mut self, operation: &Operation) -> Result<()> {
        self.attempt(operation, &mut StepLookups::default()).map_err(StepFailure::into_error)
    }

    pub(super) fn attempt(
        &mut self,
        operation: &Operation,
        lookups: &mut StepLookups,
    ) -> StepResult {
        tracing::debug!(%operation, "applying");
        match operation {
            Operation::Optional(operation) => match self.attempt(operation, lookups) {
                Err(StepFailure::NoMatch(_)) => {}
                outcome => outcome?,
            },
            Operation::Put { source, destination } => self.put(source, destination.to_path())?,
            Operation::Sync { source, destination } => self.sync(source, destination.to_path())?,
            Operation::Exclude { glob } => self.exclude(glob.clone()),
            Operation::Write { path, text } => {
                self.write_file(path, [text, &b"\n"[..]].concat())?
            }
            Operation::Append { path, line } => {
                content::append(self, path.as_bytes(), [&line[..]])?
            }
            Operation::Substitute { glob, substitution } => {
                content::substitute(self, glob, substitution)?
            }
            Operation::Expect { path, sha256 } => content::expect(self, path.as_bytes(), sha256)?,
            Operation::Patch { file } => {
                let file = with_input(file, |input| {
                    let mut bytes = Vec::new();
                    Ok(input.read_to_end(&mut bytes).map(|_| bytes)?)
                })
                .and_then(|bytes| TextFile::new(&input_name(file), bytes))?;
                self.listed(|draft| patching::apply(draft, &file))?;
            }
            Operation::PutTar { archive, destination } => {
                with_input(archive, |input| self.put_tar(input, destination))?
            }
            Operation::Layer { archive } => with_input(archive, |input| self.put_layer(input))?,
            Operation::Changes { directory } => self.apply_changes(&ChangeSet::open(directory)?)?,
            Operation::Move { from, to } => {
                self.writer().entry(from).map_err(StepFailure::of_lookup)?;
                self.rename(from, to)?;
            }
            Operation::MakeDirectory { path } => self.create_dir_all(path)?,
            Operation::Symlink { target, path } => self.symlink(target, path)?,
            Operation::Link { existing, path } => {
                self.writer().entry(existing).map_err(StepFailure::of_lookup)?;
                self.hard_link(existing, path)?;
            }
            Operation::MakeNode { path, node } => self.make_node(path, *node)?,
            Operation::Compressor(choice) => match choice.without_options() {
                Some(compressor) => self.set_compressor(compressor)?,
                None => {
                    let compressor = choice.for_block_size(self.writer().draft.block_size())?;
                    self.writer_mut().set_compressor(compressor);
                }
            },
            Operation::BlockSize(size) => self.writer_mut().set_block_size(*size),
            Operation::Created(time) => {
                self.writer_mut().draft.set_creation_time(time.resolve()?)?
            }
            Operation::Remove { glob } => {
                let mut paths = paths(self, glob)?;
                // What lies in a removed directory is gone with it.
                paths.dedup_by(|later, earlier| later.starts_with(earlier));
                paths.iter().try_for_each(|path| self.remove(path))?;
            }
            Operation::Chmod { mode, glob } => {
                for path in paths_through_links(self, glob)? {
                    let is_dir = self.writer().entry(&path)?.file_type() == FileType::Dir;
                    self.change_header(path, |it| {
                        it.permissions = mode.apply(it.permissions, is_dir)
                    })?;
                }
            }
            Operation::Chown { owner, glob } => {
                let paths = paths(self, glob)?;
                let (uid, gid) = owner.resolve(&self.writer().draft, &mut lookups.accounts)?;
                change_headers(paths, self, |it| {
                    it.uid = uid.unwrap_or(it.uid);
                    it.gid = gid.unwrap_or(it.gid);
                })?;
            }
            Operation::Touch { time, glob } => {
                let time =
                    time.as_ref().map_or(Ok(self.new_time()), |it| lookups.times.resolve(it))?;
                change_headers(paths(self, glob)?, self, |it| it.mtime = time)?;
            }
            Operation::SetXattr { xattr, glob } => {
                paths(self, glob)?
                    .iter()
                    .try_for_each(|path| self.set_xattr(path, xattr.clone()))?;
            }
            Operation::RemoveXattr { name, glob } => remove_xattr(paths(self, glob)?, self, name)?,
        }
        Ok(())
    }
}

/// The path and the lines, if the step appends text.
fn appended_text(step: &ScriptStep) -> Option<(&[u8], &[u8])> {
    match &step.operation {
        Operation::Append { path, line } if is_text(line) => Some((path.as_bytes(), line)),
        _ => None,
    }
}

fn input_name(path: &Path) -> String {
    if path == "-" { "standard input".into() } else { escape_path(path) }
}

/// Lets `read` take a file of the host, or standard input for `-`. Errors name it.
fn with_input<T>(path: &Path, read: impl FnOnce(&mut dyn Read) -> Result<T>) -> Result<T> {
    match path == "-" {
        true => read(&mut io::stdin().lock()).located(input_name(path)),
        false => {
            let mut file = File::open(path).map_err(|it| BackhandError::host("read", path, it))?;
            read(&mut file).located(input_name(path))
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

fn remove_xattr(paths: Vec<PathBuf>, editor: &mut Editor<'_>, name: &[u8]) -> StepResult {
    let mut outcome = Err(StepFailure::no_match(&format!("there is no xattr {}", escape(name))));
    for path in paths {
        let tree = &mut editor.writer_mut().draft.tree;
        let set = tree[tree.find(&bytes_of(&path), false)?].xattrs;
        if tree.xattr_sets.find(set, name).is_some() {
            editor.remove_xattr(path, name)?;
            outcome = Ok(());
        }
    }
    outcome
}
