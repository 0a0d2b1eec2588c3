//! Buffered standard output that notices a closed pipe.

use std::io::{self, BufWriter, ErrorKind, Write};
use std::sync::atomic::{AtomicBool, Ordering};

const BUFFER_BYTES: usize = 64 * 1024;

static READER_HAS_GONE: AtomicBool = AtomicBool::new(false);

/// Standard output without std's line buffering.
///
/// A closed pipe is an error, so that the command stops; [`super::run_command`] then ends quietly.
pub struct RawStdout;

impl Write for RawStdout {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        write_once(bytes).map_err(|error| {
            if error.kind() == ErrorKind::BrokenPipe {
                READER_HAS_GONE.store(true, Ordering::Relaxed);
            }
            io::Error::new(error.kind(), format!("cannot write to standard output: {error}"))
        })
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn write_once(bytes: &[u8]) -> io::Result<usize> {
    Ok(rustix::io::write(io::stdout(), bytes)?)
}

/// Buffered standard output. Flush it: dropping it would hide a full disk.
pub fn stdout() -> BufWriter<RawStdout> {
    BufWriter::with_capacity(BUFFER_BYTES, RawStdout)
}

/// Prints a whole text at once.
pub fn print(text: impl AsRef<[u8]>) -> io::Result<()> {
    RawStdout.write_all(text.as_ref())
}

/// Prints commentary on work that must go on, and report its own errors, when nobody listens.
pub fn print_aside(text: impl AsRef<[u8]>) {
    let _ = super::progress::above_bar(|| io::stdout().write_all(text.as_ref()));
}

pub(super) fn reader_has_gone() -> bool {
    READER_HAS_GONE.load(Ordering::Relaxed)
}
