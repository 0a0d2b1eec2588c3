//! From an image to the directory.

use std::collections::HashSet;
use std::io::{BufWriter, Write};
use std::path::Path;

use super::directory::Unpacked;
use super::layout::{MANIFEST, ORIGINAL, ORIGINAL_MODE, PROBES, TREE, host_mode, is_on_disk};
use super::manifest::{ManifestEntry, ManifestSettings, PLAIN_VERSION, VERSION};
use super::probes;
use super::stored_names::{self, StoredNames};
use crate::directory::extract::Extractor;
use crate::error::{BackhandError, Result};
use crate::host::{self, HAS_UNIX_FILES};
use crate::image::{DirEntry, Image};
use crate::limits::Budget;
use crate::model::{HardLinks, NodeHeader};
use crate::output::{AtomicFile, GIT_FILES, fill_new_directory, git_files};
use crate::parallel::Parallelism;

/// What is left to the tree.
#[derive(Clone, Copy, PartialEq)]
enum Form {
    /// Links, modes and every name.
    Native,
    /// Links and modes, but only the names that every host can hold.
    FitNames,
    Portable,
}

impl Unpacked {
    /// Fills `directory`, which must be empty or missing, and returns the number of entries. On
    /// Windows it is always [portable](Self::unpack_portable).
    ///
    /// # Errors
    ///
    /// If `directory` has anything in it, the image is damaged or passes a limit, or an entry
    /// cannot be written. The directory is then as it was.
    pub fn unpack(
        image: &Image<'_>,
        directory: impl AsRef<Path>,
        parallelism: Parallelism,
    ) -> Result<u64> {
        let form = match (HAS_UNIX_FILES, host::USUALLY_IGNORES_CASE) {
            (false, _) => Form::Portable,
            (true, true) => Form::FitNames,
            (true, false) => Form::Native,
        };
        unpack(image, directory.as_ref(), parallelism, form)
    }

    /// Makes a directory that packs without loss on any system, Windows included. Symbolic
    /// links and modes exist in the manifest alone, and an entry that some system could not name
    /// gets another name in the tree.
    ///
    /// # Errors
    ///
    /// As for [`unpack`](Self::unpack).
    pub fn unpack_portable(
        image: &Image<'_>,
        directory: impl AsRef<Path>,
        parallelism: Parallelism,
    ) -> Result<u64> {
        unpack(image, directory.as_ref(), parallelism, Form::Portable)
    }
}

fn unpack(
    image: &Image<'_>,
    directory: &Path,
    parallelism: Parallelism,
    form: Form,
) -> Result<u64> {
    let _span = tracing::debug_span!("unpack").entered();
    let members = [TREE, PROBES, ORIGINAL, GIT_FILES[0], GIT_FILES[1]];
    fill_new_directory(directory, "unpack into", &members, || {
        fill(image, directory, parallelism, form)
    })
}

fn fill(image: &Image<'_>, directory: &Path, parallelism: Parallelism, form: Form) -> Result<u64> {
    // What passes a limit is refused before anything is written.
    Extractor::new(image).survey()?;
    let is_portable = form == Form::Portable;
    let is_in_tree = |entry: &DirEntry| is_on_disk(entry.file_type(), !is_portable);
    let names = match form {
        Form::Native => StoredNames::new(),
        _ => stored_names::choose(image, is_in_tree)?,
    };
    let mut manifest = AtomicFile::create(directory.join(MANIFEST))?;
    let count = write_manifest(image, is_portable, &names, &mut BufWriter::new(&mut manifest))?;

    let path = directory.join(ORIGINAL);
    let mut original = AtomicFile::create(&path)?;
    image.file().copy_to(&mut original)?;
    original.commit()?;
    host::files::set_mode(&path, ORIGINAL_MODE)
        .map_err(|error| BackhandError::host("set the mode of", &path, error))?;

    let (uid, gid) = host::process::effective_user().unwrap_or_default();
    let mut modes = HashSet::new();
    let report = Extractor::new(image)
        .parallelism(parallelism)
        .xattrs(false)
        .copy_where_linking_fails()
        .filter(is_in_tree)
        .names(|entry| names.get(entry.path_bytes()).map(|it| it[..].into()))
        .headers(move |it| NodeHeader {
            permissions: host_mode(&it.metadata),
            uid,
            gid,
            ..it.metadata.header
        })
        .on_entry(|it| {
            // The header is the one chosen above, so these are the modes on disk.
            let has_mode = !it.metadata.is_symlink() && !is_portable;
            modes.extend(has_mode.then(|| (it.file_type(), it.metadata.header.permissions)));
        })
        .extract(directory.join(TREE))?;
    // An entry that is missing from the tree would be packed as removed.
    if let Some(problem) = report.problems.into_iter().next() {
        return Err(problem.error);
    }
    probes::create(directory, modes)
        .map_err(|error| BackhandError::host("create", directory.join(PROBES), error))?;
    if is_portable {
        for (name, text) in git_files("an image", &[MANIFEST, ORIGINAL], &[TREE, PROBES]) {
            let path = directory.join(name);
            std::fs::write(&path, text).map_err(|it| BackhandError::host("write", path, it))?;
        }
    }
    // The manifest appears last, so that nothing half unpacked can be packed.
    image.cancellation().check()?;
    manifest.commit().map(|()| count)
}

fn write_manifest(
    image: &Image<'_>,
    is_portable: bool,
    names: &StoredNames,
    output: &mut dyn Write,
) -> Result<u64> {
    let settings = ManifestSettings {
        original: (image.offset(), image.kind()),
        selector: image.is_decoded().then(|| image.selector()),
        kind: image.kind(),
        compressor: image.compressor(),
        block_size: image.block_size(),
        time: crate::pack::WriteSettings::of(image)?.time,
        execute_bits: image.input_file().map_or(0, |file| file.execute_bits),
        is_portable,
    };
    settings
        .write(if is_portable || !names.is_empty() { VERSION } else { PLAIN_VERSION }, output)?;
    let mut first_names = HardLinks::default();
    let mut budget = image.metadata_budget();
    let mut count = 0;
    for entry in image.walk() {
        let entry = entry?;
        let record = record_of(image, &entry, &mut first_names, &mut budget);
        let record = record.map_err(|error| error.for_path(entry.path()))?;
        let target = entry.metadata.link_target_bytes().filter(|_| is_portable).map(<[u8]>::to_vec);
        ManifestEntry { target, stored_name: names.get(&entry.path).cloned(), ..record }
            .write(output)?;
        count += 1;
    }
    output.flush()?;
    Ok(count)
}

fn record_of(
    image: &Image<'_>,
    entry: &DirEntry,
    first_names: &mut HardLinks<Vec<u8>>,
    budget: &mut Budget,
) -> Result<ManifestEntry> {
    let metadata = entry.metadata();
    let path = entry.path_bytes().to_vec();
    let link = first_names.earlier(metadata, || path.clone()).cloned();
    Ok(ManifestEntry {
        line: 0,
        file_type: metadata.file_type(),
        header: metadata.header,
        device: metadata.device(),
        xattrs: if link.is_some() { Vec::new() } else { image.xattrs_within(metadata, budget)? },
        path,
        link,
        target: None,
        stored_name: None,
    })
}
