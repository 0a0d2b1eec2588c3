//! An unpacked directory that has been opened.

use std::fs;
use std::path::{Path, PathBuf};

use super::layout::{MANIFEST, ORIGINAL, PROBES, TREE};
use super::manifest::{Manifest, ManifestEntry};
use super::parse::at_line;
use super::words::quoted;
use crate::cancel::Cancellation;
use crate::error::{BackhandError, Result};
use crate::host::HAS_UNIX_FILES;
use crate::image::{Image, OpenOptions};
use crate::limits::Limits;
use crate::source::InputFile;

/// A directory made by [`unpack`](Self::unpack), which needs neither root nor anything outside it
/// to become a firmware file again.
///
/// It holds the files in `root/`, a [`Manifest`] in `manifest`, and in `original.bin` the file as
/// it was, for the wrapper and for the stored blocks of whatever stays the same. `probes/` shows
/// what copying the directory has done to it, so that this is not taken for an edit.
///
/// ```
/// use backhand::{Editor, Image, Unpacked};
///
/// # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/test-assets/firmware.bin");
/// # let scratch = tempfile::tempdir()?;
/// # let (directory, packed) = (scratch.path().join("work"), scratch.path().join("new.bin"));
/// Unpacked::unpack(&Image::open(path)?, &directory, Default::default())?;
/// std::fs::write(directory.join("root/etc/hostname"), "gateway\n")?;
///
/// let unpacked = Unpacked::open(&directory, Default::default())?;
/// let mut editor = Editor::new(unpacked.original())?;
/// unpacked.apply(&mut editor)?;
/// editor.save(&packed)?;
/// assert_eq!(Image::open(&packed)?.read("/etc/hostname")?, b"gateway\n");
/// # Ok::<(), backhand::BackhandError>(())
/// ```
#[derive(Debug)]
pub struct Unpacked {
    pub(super) directory: PathBuf,
    pub(super) manifest: Manifest,
    pub(super) original: Image<'static>,
    /// Whether a mode in the tree can overrule the manifest.
    pub(super) reads_modes: bool,
}

impl Unpacked {
    /// Reads the manifest in `directory`, and opens the original under `limits`.
    ///
    /// # Errors
    ///
    /// If the manifest cannot be read or [parsed](Manifest::parse), or `original.bin` has no
    /// filesystem where the manifest says.
    pub fn open(directory: impl AsRef<Path>, limits: Limits) -> Result<Self> {
        let directory = directory.as_ref().to_owned();
        let path = directory.join(MANIFEST);
        let text = fs::read(&path).map_err(|error| BackhandError::host("read", &path, error))?;
        let manifest = Manifest::parse(&text).map_err(|error| error.for_path(&path))?;
        let (offset, kind) = manifest.settings.original.clone();
        let options = OpenOptions::new().kind(kind).limits(limits);
        let options = match &manifest.settings.selector {
            Some(selector) => options.select(selector),
            None => options.offset(offset),
        };
        let path = directory.join(ORIGINAL);
        let mut input = InputFile::open(&path)?;
        input.execute_bits = manifest.settings.execute_bits;
        let original = options.open_source(input).map_err(|error| error.for_path(path))?;
        let reads_modes = HAS_UNIX_FILES && !manifest.settings.is_portable;
        Ok(Self { directory, manifest, original, reads_modes })
    }

    /// Takes the modes of listed entries from the manifest alone, and overlooks any `chmod`. An
    /// empty directory that git may have dropped is taken from there too.
    #[must_use]
    pub fn ignore_modes(self) -> Self {
        Self { reads_modes: false, ..self }
    }

    /// Lets `cancellation` end whatever works on the [`original`](Self::original).
    #[must_use]
    pub fn with_cancellation(self, cancellation: &Cancellation) -> Self {
        Self { original: self.original.with_cancellation(cancellation), ..self }
    }

    /// Whether `path` is one of the things that are being packed, or lies within one. Writing the
    /// result there would spoil them.
    pub fn holds(&self, path: impl AsRef<Path>) -> bool {
        let real = |path: &Path| {
            let parent = std::path::absolute(path).ok()?.parent()?.canonicalize().ok()?;
            path.canonicalize().ok().or_else(|| Some(parent.join(path.file_name()?)))
        };
        let path = real(path.as_ref()).unwrap_or_default();
        let parts = [TREE, MANIFEST, ORIGINAL, PROBES].map(|name| self.directory.join(name));
        parts.iter().filter_map(|part| real(part)).any(|part| path.starts_with(part))
    }

    /// The image that was unpacked.
    pub fn original(&self) -> &Image<'static> {
        &self.original
    }

    /// The directory that holds the files.
    pub fn tree(&self) -> PathBuf {
        self.directory.join(TREE)
    }

    pub(super) fn refuse(&self, record: &ManifestEntry, fault: &str) -> BackhandError {
        at_line(record.line, format_args!("{} {fault}", quoted(&record.path)))
            .for_path(self.directory.join(MANIFEST))
    }
}
