//! From an image to the directory.

use std::collections::HashSet;
use std::fs;
use std::io::{BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use super::directory::Unpacked;
use super::layout::{MANIFEST, ORIGINAL, ORIGINAL_MODE, PROBES, TREE, host_mode, is_on_disk};
use super::manifest::{ManifestEntry, ManifestSettings};
use super::probes;
use crate::error::{BackhandError, Result};
use crate::host::extract::Extractor;
use crate::image::{DirEntry, Image};
use crate::limits::Budget;
use crate::model::{HardLinks, NodeHeader};
use crate::output::{AtomicFile, fill_new_directory};
use crate::parallel::Parallelism;

impl Unpacked {
    /// Fills `directory`, which must be empty or missing, and returns the number of entries.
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
        let _span = tracing::debug_span!("unpack").entered();
        let directory = directory.as_ref();

        let members = [TREE, PROBES, ORIGINAL];
        fill_new_directory(directory, "unpack into", &members, || {
            fill(image, directory, parallelism)
        })
    }
}

fn fill(image: &Image<'_>, directory: &Path, parallelism: Parallelism) -> Result<u64> {
    // What passes a limit is refused before anything is written.
    Extractor::new(image).survey()?;
    let mut manifest = AtomicFile::create(directory.join(MANIFEST))?;
    let count = write_manifest(image, &mut BufWriter::new(&mut manifest))?;

    let path = directory.join(ORIGINAL);
    let mut original = AtomicFile::create(&path)?;
    image.file().copy_to(&mut original)?;
    original.commit()?;
    fs::set_permissions(&path, fs::Permissions::from_mode(ORIGINAL_MODE))
        .map_err(|error| BackhandError::host("set the mode of", &path, error))?;

    let uid = rustix::process::geteuid().as_raw();
    let gid = rustix::process::getegid().as_raw();
    let mut modes = HashSet::new();
    let report = Extractor::new(image)
        .parallelism(parallelism)
        .xattrs(false)
        .filter(|entry| is_on_disk(entry.file_type()))
        .headers(move |it| NodeHeader {
            permissions: host_mode(&it.metadata),
            uid,
            gid,
            ..it.metadata.header
        })
        .on_entry(|it| {
            // The header is the one chosen above, so these are the modes on disk.
            let has_mode = !it.metadata.is_symlink();
            modes.extend(has_mode.then(|| (it.file_type(), it.metadata.header.permissions)));
        })
        .extract(directory.join(TREE))?;
    // An entry that is missing from the tree would be packed as removed.
    if let Some(problem) = report.problems.into_iter().next() {
        return Err(problem.error);
    }
    probes::create(directory, modes)
        .map_err(|error| BackhandError::host("create", directory.join(PROBES), error))?;
    // The manifest appears last, so that nothing half unpacked can be packed.
    image.cancellation().check()?;
    manifest.commit().map(|()| count)
}

fn write_manifest(image: &Image<'_>, output: &mut dyn Write) -> Result<u64> {
    let settings = ManifestSettings {
        original: (image.offset(), image.kind()),
        selector: image.is_decoded().then(|| image.selector()),
        kind: image.kind(),
        compressor: image.compressor(),
        block_size: image.block_size(),
        time: crate::pack::WriteSettings::of(image)?.time,
        execute_bits: image.input_file().map_or(0, |file| file.execute_bits),
    };
    settings.write(output)?;
    let mut first_names = HardLinks::default();
    let mut budget = image.metadata_budget();
    let mut count = 0;
    for entry in image.walk() {
        let entry = entry?;
        let record = record_of(image, &entry, &mut first_names, &mut budget);
        record.map_err(|error| error.for_path(entry.path()))?.write(output)?;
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
    })
}
