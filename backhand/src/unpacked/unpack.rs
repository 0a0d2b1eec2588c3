//! From an image to the directory.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use super::manifest::{Record, Settings};
use super::{MANIFEST, ORIGINAL, ORIGINAL_MODE, PROBES, TREE, Unpacked, host_mode, probes};
use crate::error::{BackhandError, Result};
use crate::host::extract::Extractor;
use crate::image::{DirEntry, Image};
use crate::limits::Budget;
use crate::model::{FileType, NodeHeader};
use crate::output::AtomicFile;
use crate::parallel::Parallelism;

/// The rest exists in the manifest alone.
pub(super) fn is_on_disk(file_type: FileType) -> bool {
    matches!(file_type, FileType::Dir | FileType::File | FileType::Symlink)
}

impl Unpacked {
    /// Fills `directory`, which must be empty or missing, and returns the number of entries. After
    /// an error it is as it was.
    pub fn unpack(
        image: &Image<'_>,
        directory: impl AsRef<Path>,
        parallelism: Parallelism,
    ) -> Result<u64> {
        let directory = directory.as_ref();
        let made =
            claim(directory).map_err(|it| BackhandError::host("unpack into", directory, it))?;
        fill(image, directory, parallelism).inspect_err(|_| {
            // The first error is the one to report.
            let _ = fs::remove_dir_all(directory.join(TREE));
            let _ = fs::remove_dir_all(directory.join(PROBES));
            let _ = fs::remove_file(directory.join(ORIGINAL));
            let _ = directory.ancestors().take(made).try_for_each(fs::remove_dir);
        })
    }
}

/// Returns how many directories had to be made, counting its parents.
fn claim(directory: &Path) -> io::Result<usize> {
    let is_missing =
        |path: &&Path| !path.as_os_str().is_empty() && path.symlink_metadata().is_err();
    let missing = directory.ancestors().take_while(is_missing).count();
    fs::create_dir_all(directory)?;
    if fs::read_dir(directory)?.next().is_some() {
        return Err(io::ErrorKind::DirectoryNotEmpty.into());
    }
    // Of two runs at once, only one can make this, so neither removes the other's work.
    fs::create_dir(directory.join(TREE)).map(|()| missing)
}

fn fill(image: &Image<'_>, directory: &Path, parallelism: Parallelism) -> Result<u64> {
    // What passes a limit is refused before anything is written.
    Extractor::new(image).survey()?;
    let mut manifest = AtomicFile::create(directory.join(MANIFEST))?;
    let count = write_manifest(image, &mut BufWriter::new(&mut manifest))?;

    let path = directory.join(ORIGINAL);
    let mut original = AtomicFile::create(&path)?;
    crate::firmware::copy(&**image.input(), 0..image.input().size()?, &mut original)?;
    original.commit()?;
    fs::set_permissions(&path, fs::Permissions::from_mode(ORIGINAL_MODE))
        .map_err(|error| BackhandError::host("set the mode of", &path, error))?;

    let (uid, gid) = (rustix::process::geteuid().as_raw(), rustix::process::getegid().as_raw());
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
    let settings = Settings {
        original: (image.offset(), image.kind()),
        kind: image.kind(),
        compressor: image.compressor(),
        block_size: image.block_size(),
        time: crate::pack::Settings::of(image)?.time,
        execute_bits: image.input().as_input_file().map_or(0, |file| file.execute_bits),
    };
    settings.write(output)?;
    let (mut first_names, mut budget, mut count) = (HashMap::new(), image.metadata_budget(), 0);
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
    first_names: &mut HashMap<u64, Vec<u8>>,
    budget: &mut Budget,
) -> Result<Record> {
    let (metadata, path) = (entry.metadata(), entry.path_bytes().to_vec());
    let link = first_names.get(&metadata.id()).cloned();
    if metadata.is_linkable() && link.is_none() {
        first_names.insert(metadata.id(), path.clone());
    }
    Ok(Record {
        line: 0,
        file_type: metadata.file_type(),
        header: metadata.header,
        device: metadata.device(),
        xattrs: if link.is_some() { Vec::new() } else { image.xattrs_within(metadata, budget)? },
        path,
        link,
    })
}
