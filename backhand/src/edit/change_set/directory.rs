//! A change set that has been opened, and the files in its directory.

use std::fmt;
use std::fs;
use std::path::{Component, Path, PathBuf};

use super::statement::Statement;
use crate::error::{BackhandError, Result};
use crate::escape::{escape, escape_path};
use crate::text::words::{Quoting, Words};
use crate::text::{Locate, TextFile};

pub(super) const SCRIPT: &str = "changes.edits";
/// The first word of the script. Its version follows.
pub(super) const SIGNATURE: &str = "backhand-changes";
pub(super) const VERSION: &str = "1";

/// The difference between two images, saved as a directory: a script, patches for text files, and
/// whole files for the rest.
///
/// Applied to the first image it gives the tree of the second, but for times. Applied to a later
/// release of the first, it keeps that release's changes too, or lists the conflicts.
///
/// ```
/// use backhand::edit::ChangeSet;
/// use backhand::inspect::DiffOptions;
/// use backhand::{Editor, Image};
///
/// # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/test-assets/firmware.bin");
/// # let scratch = tempfile::tempdir()?;
/// # let [ours, changes, next] = ["ours", "changes", "next"].map(|name| scratch.path().join(name));
/// let vendor = Image::open(path)?;
/// let mut editor = Editor::new(&vendor)?;
/// editor.write_file("/etc/hostname", "gateway\n")?;
/// editor.save(&ours)?;
/// ChangeSet::save(&vendor, &Image::open(&ours)?, &changes, &DiffOptions::new())?;
///
/// # let next_release = vendor;
/// let mut editor = Editor::new(&next_release)?;
/// editor.apply_changes(&ChangeSet::open(&changes)?)?;
/// editor.save(&next)?;
/// assert_eq!(Image::open(&next)?.read("/etc/hostname")?, b"gateway\n");
/// # Ok::<(), backhand::BackhandError>(())
/// ```
#[derive(Debug, Clone)]
pub struct ChangeSet {
    /// As it was given, for messages.
    directory: PathBuf,
    /// What messages call the script.
    pub(super) name: String,
    /// Each with the number of its line.
    pub(super) statements: Vec<(Statement, usize)>,
}

impl ChangeSet {
    /// Reads the script in `directory`. The other files are read when it is applied.
    ///
    /// # Errors
    ///
    /// If there is no change set, or one of a later version, and as for [`parse`](Self::parse).
    pub fn open(directory: impl AsRef<Path>) -> Result<Self> {
        let directory = directory.as_ref();
        let listing = fs::read_dir(directory);
        listing.map_err(|error| BackhandError::host("read the change set", directory, error))?;
        if directory.join(SCRIPT).symlink_metadata().is_err() {
            let fault =
                BackhandError::invalid(format!("it has no {SCRIPT}, and is not a change set"));
            return Err(fault.located(escape_path(directory)));
        }
        let empty =
            Self { directory: directory.to_owned(), name: String::new(), statements: Vec::new() };
        Self::parse(&TextFile::open(empty.file(Path::new(SCRIPT))?)?, directory)
    }

    /// Reads a `script` whose files lie in `directory`, without touching anything outside it.
    ///
    /// # Errors
    ///
    /// At the first line that is no statement, which the error names.
    pub fn parse(script: &TextFile, directory: impl Into<PathBuf>) -> Result<Self> {
        let mut lines = script.lines();
        let first = lines.next().and_then(|line| Words::split(line.text, Quoting::SCRIPT).ok());
        let fault = match &first.unwrap_or_default()[..] {
            [signature, version] if **signature == *SIGNATURE.as_bytes() => (**version != *VERSION.as_bytes()).then(|| {
                format!("the change set has version {}, and this backhand reads only {VERSION}: upgrade it", escape(version))
            }),
            _ => Some(format!("the script of a change set must start with '{SIGNATURE} {VERSION}'")),
        };
        fault.map_or(Ok(()), |fault| Err(BackhandError::invalid(fault).located(script.name())))?;
        let statements = lines.map(|line| {
            let words = Words::split(line.text, Quoting::SCRIPT);
            let statement = words.and_then(|words| Statement::from_words(&words));
            Ok((statement.located(line.place())?, line.number))
        });
        Ok(Self {
            directory: directory.into(),
            name: script.name().to_owned(),
            statements: statements.collect::<Result<_>>()?,
        })
    }

    /// `FILE, line N`, to put in front of a message.
    pub(super) fn place(&self, line: usize) -> String {
        format!("{}, line {line}", self.name)
    }

    /// The path of a file or a directory that the script names. A change set may come from a
    /// stranger, and must not get the host's secrets into an image.
    pub(super) fn member(&self, name: &Path) -> Result<PathBuf> {
        let path = self.directory.join(name);
        let real = |path: &Path| {
            fs::canonicalize(path).map_err(|it| BackhandError::host("read", path, it))
        };
        let is_plain =
            name.components().all(|it| matches!(it, Component::Normal(_) | Component::CurDir));
        if !is_plain || !real(&path)?.starts_with(real(&self.directory)?) {
            return Err(BackhandError::invalid(format!(
                "'{}' leads outside the change set: paths count from {}, and may not leave it",
                escape_path(name),
                escape_path(&self.directory)
            )));
        }
        // A pipe would make the edit wait for ever, and a device is not inside.
        if !path.is_file() && !path.is_dir() {
            return Err(BackhandError::NotAFile.for_path(path));
        }
        Ok(path)
    }

    /// As [`member`](Self::member), for a regular file.
    pub(super) fn file(&self, name: &Path) -> Result<PathBuf> {
        let path = self.member(name)?;
        if path.is_file() { Ok(path) } else { Err(BackhandError::NotAFile.for_path(path)) }
    }
}

/// The script.
impl fmt::Display for ChangeSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{SIGNATURE} {VERSION}")?;
        self.statements.iter().try_for_each(|(statement, _)| writeln!(f, "{statement}"))
    }
}
