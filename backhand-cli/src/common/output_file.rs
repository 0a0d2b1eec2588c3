//! The one way in which a command writes a file.

use std::fs::Metadata;
use std::io;
use std::os::fd::AsFd;
use std::path::Path;

use backhand::{AtomicFile, BackhandError, Destination, InputFile, OpenOptions, ReadAt};

use super::escape::escape_os;
use super::{Context, Failure, Result, interrupt, output};

/// Opens `path`, or standard output for `-`. Call it before opening anything else, so that
/// `/dev/fd/N` can only be the caller's.
pub fn open(path: &Path) -> Result<Destination> {
    let destination = Destination::open(if path == "-" { Path::new("/dev/stdout") } else { path })?;
    let is_stdout = metadata_of(io::stdout()).is_some_and(|it| destination.is_same_as(&it));
    if is_stdout && !destination.is_terminal() && path != "/dev/null" {
        output::move_commentary_to_stderr();
    }
    Ok(destination)
}

/// As [`open`], for bytes that are no text.
pub fn open_binary(path: &Path) -> Result<Destination> {
    let destination = open(path)?;
    if destination.is_terminal() {
        let name = if path == "-" { "standard output".into() } else { escape_os(path) };
        return Err(Failure::usage(format_args!(
            "{name} is a terminal: use a pipe, or name a file"
        )));
    }
    Ok(destination)
}

pub fn metadata_of(stream: impl AsFd) -> Option<Metadata> {
    std::fs::File::from(stream.as_fd().try_clone_to_owned().ok()?).metadata().ok()
}

/// That of a file that a command line names as input, where `-` is standard input.
pub fn metadata_of_input(path: &Path) -> Option<Metadata> {
    if path == "-" { metadata_of(io::stdin()) } else { path.metadata().ok() }
}

/// Keeps an archive, a drawing or a list from taking the place of an image, as it would after a slip
/// such as `to-tar *.bin`. An earlier output begins with one of `own_starts`, and may be replaced
/// although an image can lie within it.
pub fn spare_images(destination: &Destination, input: &Path, own_starts: &[&[u8]]) -> Result<()> {
    let path = destination.path();
    let refuse = |why: &str| Err(format!("{why}: name another file")).context(escape_os(path));
    let Some(found) = destination.metadata() else { return Ok(()) };
    let is_storage = found.is_file() || destination.is_device();
    if is_storage && metadata_of_input(input).is_some_and(|it| destination.is_same_as(&it)) {
        return refuse("the output would replace the image");
    }
    if destination.is_stream() || found.is_file() && found.len() == 0 {
        return Ok(());
    }
    // A file that we may write but not read is the user's to judge.
    let Ok(file) = InputFile::open(path) else { return Ok(()) };
    let mut start = [0; 32];
    let len = file.read_at(&mut start, 0).context(escape_os(path))?;
    if own_starts.iter().any(|own| start[..len].starts_with(own)) {
        return Ok(());
    }
    // Firmware may be encrypted, and then only its name gives it away.
    let is_named_alike =
        input.extension().is_some_and(|it| it != "tar" && path.extension() == Some(it));
    // A disk is too large to search.
    let options = if found.is_file() { OpenOptions::new() } else { OpenOptions::new().offset(0) };
    match options.open_source(file) {
        Err(BackhandError::NotSquashfs { .. }) if is_named_alike => {
            refuse("it is named like the image, and would be lost")
        }
        Err(BackhandError::NotSquashfs { .. }) => Ok(()),
        _ => refuse("it holds an image, which would be lost"),
    }
}

/// Fills a file and puts it in place, or leaves nothing of it.
pub fn write<T>(
    destination: Destination,
    fill: impl FnOnce(&mut AtomicFile) -> Result<T>,
) -> Result<T> {
    // A stream may wait for its reader for ever, and leaves nothing to remove.
    let is_stream = destination.is_stream();
    let write = || {
        let mut file = AtomicFile::new(destination)?;
        let value = fill(&mut file)?;
        if interrupt::cancellation().is_cancelled() {
            return Err(BackhandError::Cancelled.into());
        }
        Ok(file.commit().map(|()| value)?)
    };
    if is_stream { write() } else { interrupt::deferred(write) }
}
