//! Buffered standard output that notices a closed pipe.

use std::fmt::Display;
use std::io::{self, BufWriter, ErrorKind, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use backhand::text::escape;

use super::bar::above_bar;
use crate::host::write_unbuffered;
use crate::interrupt;

const BUFFER_BYTES: usize = 64 * 1024;

static READER_HAS_GONE: AtomicBool = AtomicBool::new(false);
static COMMENTARY_IS_MOVED: AtomicBool = AtomicBool::new(false);

/// Standard output without std's line buffering.
///
/// A closed pipe is an error, so that the command stops; [`crate::failure::run_command`] then ends quietly.
pub struct RawStdout;

impl Write for RawStdout {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        write_unbuffered(&mut io::stdout(), bytes).map_err(|error| {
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
    above_bar(|| match COMMENTARY_IS_MOVED.load(Ordering::Relaxed) {
        true => print_to_stderr(text.as_ref()),
        false => {
            let mut stream = io::stdout().lock();
            print_with(|rest| write_unbuffered(&mut stream, rest), text.as_ref());
        }
    });
}

/// Prints `program: message` on standard error, as one line with control characters escaped.
pub fn notice(program: &str, message: impl Display) {
    let line = format!("{program}: {}\n", escape(message.to_string().as_bytes()));
    above_bar(|| print_to_stderr(line.as_bytes()));
}

fn print_to_stderr(text: &[u8]) {
    let mut stream = io::stderr().lock();
    print_with(|rest| write_unbuffered(&mut stream, rest), text);
}

/// Gives up at an error, and at a signal that comes while a full pipe holds it up.
fn print_with(mut write: impl FnMut(&[u8]) -> io::Result<usize>, mut text: &[u8]) {
    while !text.is_empty() && !interrupt::cancellation().is_cancelled() {
        match write(text) {
            Ok(len @ 1..) => text = &text[len..],
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            _ => break,
        }
    }
}

/// For when standard output carries a file.
pub fn move_commentary_to_stderr() {
    COMMENTARY_IS_MOVED.store(true, Ordering::Relaxed);
}

pub fn is_commentary_moved() -> bool {
    COMMENTARY_IS_MOVED.load(Ordering::Relaxed)
}

pub fn reader_has_gone() -> bool {
    READER_HAS_GONE.load(Ordering::Relaxed)
}
