//! `-cat` and `sqfscat`: files to standard output.

use std::ffi::OsStr;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use backhand::text::escape_path;
use backhand::{BackhandError, Image};

use super::options::{Options, Request};
use super::problems::Problems;
use crate::common::pattern::{Pattern, components};
use crate::failure::Result;
use crate::terminal::output;

pub fn run(image: &Image<'_>, options: &Options, problems: &mut Problems<'_>) -> Result<()> {
    let (mut out, mut copier) = (output::stdout(), image.copier(options.parallelism.clone()));
    for request in &options.includes {
        let paths = expand(image, options, request, problems)?;
        if paths.is_empty() {
            problems.omission(format_args!("{} matches nothing", request.describe()))?;
        }
        for path in paths {
            match image.metadata(&path) {
                Ok(file) if file.is_file() => {
                    copier.copy(&file, &path, &mut out).or_else(|error| problems.damage(error))?;
                }
                Ok(other) => {
                    let (path, kind) = (escape_path(&path), other.file_type().name());
                    problems.omission(format_args!("{path}: a {kind}, not a regular file"))?;
                }
                Err(error) if leads_nowhere(&error) => problems.omission(error)?,
                Err(error) => problems.damage(error)?,
            }
        }
    }
    Ok(out.flush()?)
}

/// The paths that a request stands for. A plain name reads no listing, so the directory's index
/// can find it later.
fn expand(
    image: &Image<'_>,
    options: &Options,
    request: &Request,
    problems: &mut Problems<'_>,
) -> Result<Vec<PathBuf>> {
    let (mut paths, mut has_pattern) = (vec![PathBuf::from("/")], false);
    for component in components(&request.text) {
        let pattern = match component {
            b"." | b".." => Pattern::Literal(component.to_vec()),
            _ => Pattern::new(component, options.syntax()).map_err(|why| request.refuse(why))?,
        };
        let mut found = Vec::new();
        for directory in paths {
            if let Pattern::Literal(name) = &pattern {
                let path = directory.join(OsStr::from_bytes(name));
                // As in the shell, `*/name` stands only for those that exist.
                if !has_pattern || !image.symlink_metadata(&path).is_err_and(|e| leads_nowhere(&e))
                {
                    found.push(path);
                }
                continue;
            }
            match image.read_dir(&directory) {
                Ok(entries) => {
                    for entry in entries {
                        match entry {
                            Ok(entry) if pattern.matches(entry.name_bytes()) => {
                                found.push(directory.join(entry.file_name()));
                            }
                            Ok(_) => {}
                            Err(error) => problems.damage(error)?,
                        }
                    }
                }
                Err(error) if leads_nowhere(&error) => {}
                Err(error) => problems.damage(error)?,
            }
            // Links to a parent multiply the matches with each component.
            if found.len() as u64 > image.limits().max_entries.min(MAX_MATCHES) {
                return Err(format!("{} matches too many paths", request.describe()).into());
            }
        }
        has_pattern |= !matches!(pattern, Pattern::Literal(_));
        paths = found;
    }
    Ok(paths)
}

const MAX_MATCHES: u64 = 1 << 21;

fn leads_nowhere(error: &BackhandError) -> bool {
    use BackhandError::{NotADirectory, NotFound, SymlinkLoop};
    matches!(error.cause(), NotFound | NotADirectory | SymlinkLoop)
}
