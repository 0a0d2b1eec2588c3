//! `-cat` and `sqfscat`: files to standard output.

use std::io::Write;

use backhand::text::escape_path;
use backhand::{BackhandError, Image, ImagePath};

use super::options::{Options, pattern_failure};
use super::problems::Problems;
use crate::failure::Result;
use crate::terminal::output;

pub fn run(image: &Image<'_>, options: &Options, problems: &mut Problems<'_>) -> Result<()> {
    let mut out = output::stdout();
    let mut copier = image.copier(options.parallelism.clone());
    for pattern in &options.select.includes {
        let paths = pattern.expand(image, options.select.syntax, |error| problems.damage(error));
        let paths = paths.map_err(pattern_failure)?;
        if paths.is_empty() {
            problems.omission(format_args!("{pattern} matches nothing"))?;
        }
        for path in paths.iter().map(ImagePath::to_path) {
            match image.metadata(&path) {
                Ok(file) if file.is_file() => {
                    copier.copy(&file, &path, &mut out).or_else(|error| problems.damage(error))?;
                }
                Ok(other) => {
                    let path = escape_path(&path);
                    let kind = other.file_type().name();
                    problems.omission(format_args!("{path}: a {kind}, not a regular file"))?;
                }
                Err(error) if leads_nowhere(&error) => problems.omission(error)?,
                Err(error) => problems.damage(error)?,
            }
        }
    }
    Ok(out.flush()?)
}

fn leads_nowhere(error: &BackhandError) -> bool {
    use BackhandError::{NotADirectory, NotFound, SymlinkLoop};
    matches!(error.cause(), NotFound | NotADirectory | SymlinkLoop)
}
