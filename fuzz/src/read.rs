//! Open, walk, look up, read and extract, in every dialect.

use std::io::{Read, Seek, SeekFrom};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use backhand::{Copier, DirEntry, Extractor, FilesystemReader, Image, OnError};

pub fn run(input: &[u8]) {
    let Some(image) = crate::open(input) else { return };
    let kind = image.kind().to_string();
    assert!(!kind.is_empty() && format!("{image:?}").starts_with("Image"));
    let _ = (image.ambiguity(), image.compression_options(), image.xattr_set_count());

    let mut copier = image.copier(crate::one_thread());
    let mut is_whole = true;
    let mut count = 0;
    for entry in image.walk() {
        match entry {
            // Each lookup has limits of its own, so their number needs a bound too.
            Ok(entry) if count < 48 => visit(&image, &entry, &mut copier),
            Ok(_) => {}
            Err(error) => {
                assert!(!error.to_string().contains(char::is_control), "{error:?}");
                is_whole = false;
            }
        }
        count += 1;
    }
    let listed = FilesystemReader::from_image(image.clone()).map(|it| it.files().len());
    assert_eq!(listed.ok(), is_whole.then_some(count));
    assert_order_does_not_matter(input, &image);
    // The host's filesystem is slow, so only some inputs go there.
    if input.len().is_multiple_of(8) {
        extract(&image);
    }
}

fn visit(image: &Image<'_>, entry: &DirEntry, copier: &mut Copier<'_>) {
    let path = entry.path();
    let metadata = entry.metadata();
    let _ = (image.xattrs_of(metadata), image.metadata_by_ino(metadata.ino()), image.exists(&path));
    if let Ok(entries) = image.read_dir(&path) {
        assert!(entries.flatten().is_sorted_by_key(|it| it.name_bytes().to_vec()));
    }
    let Ok(mut reader) = image.reader_of(metadata) else { return };
    let mut content = Vec::new();
    let is_copied = copier.copy(metadata, &path, &mut content).is_ok();
    assert!(!is_copied || content.len() as u64 == metadata.len());
    if is_copied
        && metadata.len() < 4096
        && let Ok(found) = image.metadata(&path)
    {
        assert!(found.id() != metadata.id() || image.read(&path).unwrap() == content);
    }
    for position in [metadata.len().saturating_sub(5), metadata.len() / 2, 0] {
        let mut piece = Vec::new();
        reader.seek(SeekFrom::Start(position)).unwrap();
        let outcome = reader.by_ref().take(16).read_to_end(&mut piece);
        if is_copied {
            let rest = &content[position as usize..];
            outcome.unwrap();
            assert_eq!(piece, rest[..rest.len().min(16)], "{path:?} at {position}");
        }
    }
}

/// `used` has read all its files in order. A fresh handle reads them backwards, and must agree.
fn assert_order_does_not_matter(input: &[u8], used: &Image<'_>) {
    let fresh = crate::open(input).unwrap();
    let files: Vec<_> =
        used.walk().flatten().filter(|it| it.metadata().is_file()).take(16).collect();
    for file in files.iter().rev() {
        let [first, second] = [used, &fresh].map(|image| {
            let mut content = Vec::new();
            image.copier(crate::one_thread()).copy(file.metadata(), "", &mut content).ok()?;
            Some(content)
        });
        assert!(first == second, "{:?} depends on what was read before it", file.path());
    }
}

fn extract(image: &Image<'_>) {
    let scratch = tempfile::tempdir().unwrap();
    let mut extractor =
        Extractor::new(image).on_error(OnError::Continue).parallelism(crate::one_thread());
    let survey = extractor.survey();
    let destination = scratch.path().join("out");
    let outcome = extractor.extract(&destination);
    let entries = open_up(&destination);
    assert_eq!(scratch.path().read_dir().unwrap().count(), 1, "something left the destination");
    if let Ok(report) = outcome {
        assert!(!report.problems.is_empty() || report.created == survey.unwrap());
        assert!(entries.is_none_or(|entries| entries == report.created.entries()));
    }
    let _ = extractor.overwrite(true).extract(&destination);
    open_up(&destination);
}

/// Makes a tree removable, and counts its entries unless a path is too long for the host.
fn open_up(path: &Path) -> Option<u64> {
    if !path.symlink_metadata().ok()?.is_dir() {
        return Some(1);
    }
    std::fs::set_permissions(path, std::fs::Permissions::from_mode(0o700)).unwrap();
    let children = path.read_dir().unwrap().map(|child| open_up(&child.unwrap().path()));
    children.collect::<Vec<_>>().into_iter().chain([Some(1)]).sum()
}
