//! Filling a [`FilesystemWriter`] from the host or from a tar archive.

use std::io::Read;
use std::path::Path;

use super::FilesystemWriter;
use crate::error::Result;
use crate::model::AsImagePath;
use crate::tree::{ImportOptions, ImportReport};

/// An import merges into what the image has: directories are joined, and any other entry replaces
/// the one of its name. After an error, part of it may have been added.
impl FilesystemWriter<'_> {
    /// Adds a file of the host, or a directory with all that is below it, at `path`.
    ///
    /// `path` may be `/`; otherwise its parent must exist. No symbolic link of the host is followed,
    /// unless `source` ends in `/`. Content is read when writing, and must not change until then.
    ///
    /// ```
    /// use backhand::{FilesystemWriter, ImportOptions};
    ///
    /// # let source = concat!(env!("CARGO_MANIFEST_DIR"), "/src");
    /// let options = ImportOptions::new().owner(0, 0).filter(|entry| !entry.path().ends_with(".git"));
    /// let mut writer = FilesystemWriter::default();
    /// for warning in writer.import(source, "/", &options)?.warnings() {
    ///     eprintln!("{warning}");
    /// }
    /// assert_eq!(writer.entry("lib.rs")?.header().uid, 0);
    /// # Ok::<(), backhand::BackhandError>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the source cannot be read, has what SquashFS cannot hold, or clashes with the image.
    pub fn import(
        &mut self,
        source: impl AsRef<Path>,
        path: impl AsImagePath,
        options: &ImportOptions<'_>,
    ) -> Result<ImportReport> {
        self.import_all([(source, path)], options)
    }

    /// [Imports](Self::import) each source at its path in turn, keeping hard links between them.
    ///
    /// # Errors
    ///
    /// As for [`import`](Self::import).
    pub fn import_all(
        &mut self,
        sources_and_paths: impl IntoIterator<Item = (impl AsRef<Path>, impl AsImagePath)>,
        options: &ImportOptions<'_>,
    ) -> Result<ImportReport> {
        let pairs = sources_and_paths.into_iter();
        let mut pairs = pairs
            .map(|(source, path)| (source.as_ref().into(), path.image_path_bytes().into_owned()));
        crate::directory::import::HostImporter::import(
            &mut self.draft.tree,
            &self.draft.settings.parallelism,
            &mut pairs,
            options,
        )
    }

    /// Adds the members of a ustar, GNU or pax archive below the directory `path`. It may be
    /// compressed with gzip, xz or zstd.
    ///
    /// `archive` is read to its end, and content is kept as for [`push_file`](Self::push_file).
    /// Long names, xattrs, hard links and GNU's sparse members are understood. A later member
    /// replaces an earlier one, and `./` gives its attributes to `path`. An archive that lacks its
    /// closing block of zeros is refused as truncated.
    ///
    /// ```no_run
    /// let mut writer = backhand::FilesystemWriter::default();
    /// writer.import_tar(std::io::stdin(), "/", &backhand::ImportOptions::new())?;
    /// writer.write_to_path("image.sqfs")?;
    /// # Ok::<(), backhand::BackhandError>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the archive cannot be read, is damaged or cut short, or has a member that the image cannot hold.
    pub fn import_tar(
        &mut self,
        mut archive: impl Read,
        path: impl AsImagePath,
        options: &ImportOptions<'_>,
    ) -> Result<ImportReport> {
        crate::tar::import::import(
            &mut self.draft.tree,
            &mut crate::stream::plain_tar(&mut archive)?,
            &path.image_path_bytes(),
            options,
            None,
        )
    }
}
