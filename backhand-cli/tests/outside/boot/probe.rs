//! What to ask of a boot loader about an image, and the right answers.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use backhand::Image;

/// A directory with more entries is probed at both ends, and at even steps between them.
const MOST_PER_DIRECTORY: usize = 16;

pub struct Probe {
    pub path: PathBuf,
    /// The content of a file, or `None` for a directory that must be listed as empty.
    pub content: Option<Vec<u8>>,
}

/// The files and the empty directories, and a file by way of each link that leads to one. No
/// path among `suspects` is left out of a large directory.
pub fn probes(image: &Image, suspects: &[&Path]) -> Vec<Probe> {
    let mut probes = Vec::new();
    let mut directories = vec![PathBuf::from("/")];
    let file = |path: PathBuf| Some(Probe { content: Some(image.read(&path).ok()?), path });
    while let Some(directory) = directories.pop() {
        let paths = children(image, &directory);
        let mut found = Vec::new();
        if paths.is_empty() {
            probes.push(Probe { path: directory, content: None });
        }
        for path in paths {
            let metadata = image.symlink_metadata(&path).unwrap();
            if metadata.is_dir() {
                directories.push(path);
            } else if metadata.is_file() {
                found.push(file(path).unwrap());
            } else if image.metadata(&path).is_ok_and(|end| end.is_dir()) {
                found.extend(children(image, &path).into_iter().find_map(file));
            } else {
                found.extend(file(path));
            }
        }
        let step = found.len().div_ceil(MOST_PER_DIRECTORY).max(1);
        probes.extend(found.pop());
        for (index, probe) in found.into_iter().enumerate() {
            if index % step == 0 || suspects.iter().any(|suspect| probe.path.starts_with(suspect)) {
                probes.push(probe);
            }
        }
    }
    probes
}

fn children(image: &Image, directory: &Path) -> Vec<PathBuf> {
    let entries = image.read_dir(directory).unwrap().map(Result::unwrap);
    let name = |path: &[u8]| Path::new(OsStr::from_bytes(path)).file_name().unwrap().to_owned();
    entries.map(|entry| directory.join(name(entry.path_bytes()))).collect()
}
