//! The one way in which a command writes a file.

use std::io::{self, IsTerminal};
use std::path::Path;

use backhand::text::escape_path;
use backhand::{AtomicFile, BackhandError, Destination, InputFile, OpenOptions, ReadAt};

use crate::failure::{Context, Failure, Result};
use crate::host::FileFacts;
use crate::interrupt;
use crate::terminal::output;

/// Opens `path`, or standard output for `-`. Call it before opening anything else, so that
/// `/dev/fd/N` can only be the caller's.
pub fn open(path: &Path) -> Result<Destination> {
    let destination = if path == "-" { Destination::stdout() } else { Destination::open(path) }?;
    if (path == "-" || is_stdout(&destination)) && !is_terminal(&destination) && path != "/dev/null"
    {
        output::move_commentary_to_stderr();
    }
    Ok(destination)
}

/// As [`open`], for bytes that are no text.
pub fn open_binary(path: &Path) -> Result<Destination> {
    let destination = open(path)?;
    if is_terminal(&destination) {
        let name = if path == "-" { "standard output".into() } else { escape_path(path) };
        return Err(Failure::usage(format_args!(
            "{name} is a terminal: use a pipe, or name a file"
        )));
    }
    Ok(destination)
}

pub fn is_terminal(destination: &Destination) -> bool {
    destination.as_file().is_some_and(IsTerminal::is_terminal)
}

pub fn is_stdout(destination: &Destination) -> bool {
    is_same(destination, FileFacts::of(io::stdout()))
}

/// Whether writing would replace what a command line names as input, where `-` is standard input.
pub fn is_input(destination: &Destination, input: &Path) -> bool {
    let found = if input == "-" { FileFacts::of(io::stdin()) } else { FileFacts::at(input) };
    is_same(destination, found.filter(|it| it.is_regular || destination.is_device()))
}

/// Whether `input` is a descriptor on a file that had the destination's name, and has been replaced.
/// Only `/proc` can tell.
pub fn is_outdated(destination: &Destination, input: &Path) -> bool {
    let link = if input == "-" || input == "/dev/stdin" { Path::new("/dev/fd/0") } else { input };
    let names = link.read_link().ok().zip(destination.path().canonicalize().ok());
    names.is_some_and(|(found, mut own)| {
        own.as_mut_os_string().push(" (deleted)");
        found == own
    })
}

fn is_same(destination: &Destination, other: Option<FileFacts>) -> bool {
    let own = destination.as_file().and_then(|file| FileFacts::of(file)?.id);
    own.is_some() && own == other.and_then(|it| it.id)
}

/// Keeps an archive, a drawing or a list from taking the place of an image, as it would after a slip
/// such as `to-tar *.bin`. An earlier output begins with one of `own_starts`, and may be replaced
/// although an image can lie within it.
pub fn spare_images(destination: &Destination, input: &Path, own_starts: &[&[u8]]) -> Result<()> {
    let path = destination.path();
    let refuse = |why: &str| Err(format!("{why}: name another file")).context(escape_path(path));
    if is_input(destination, input) {
        return refuse("the output would replace the image");
    }
    if destination.is_stream() || !destination.has_content() {
        return Ok(());
    }
    // A file that we may write but not read is the user's to judge.
    let Ok(file) = InputFile::open(path) else { return Ok(()) };
    let mut start = [0; 32];
    let len = file.read_at(&mut start, 0).context(escape_path(path))?;
    if own_starts.iter().any(|own| start[..len].starts_with(own)) {
        return Ok(());
    }
    // Firmware may be encrypted, and then only its name gives it away.
    let is_named_alike =
        input.extension().is_some_and(|it| it != "tar" && path.extension() == Some(it));
    // A disk is too large to search.
    let options =
        if destination.is_device() { OpenOptions::new().offset(0) } else { OpenOptions::new() };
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
    // A pipe may wait for its reader for ever, and leaves nothing to remove.
    let is_pipe = destination.is_stream() && !destination.has_content();
    let write = || {
        let mut file = AtomicFile::new(destination)?;
        let value = fill(&mut file)?;
        if interrupt::cancellation().is_cancelled() {
            return Err(BackhandError::Cancelled.into());
        }
        Ok(file.commit().map(|()| value)?)
    };
    if is_pipe { write() } else { interrupt::deferred(write) }
}
