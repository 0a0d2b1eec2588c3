//! Positional reads, which let many threads share one input.

mod device_reads;
mod input_file;
mod status;

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::sync::{Arc, Mutex};

pub use input_file::InputFile;
pub(crate) use status::{FileId, FileStatus, FileVersion, Stamp};

use crate::cancel::Cancellation;
use crate::error::{BackhandError, Damage, Result};
use crate::sync::lock;

/// Input that can be read at any position from several threads.
///
/// It is implemented for files and bytes. [`SeekSource`] adapts any `Read + Seek`.
pub trait ReadAt: Send + Sync {
    /// Reads from `offset` as [`Read::read`] does: 0 means the end of the input.
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize>;

    /// The length of the input in bytes.
    fn size(&self) -> io::Result<u64>;

    /// The file of the host that this input is, if it is one. An edit asks, to tell whether it is
    /// about to replace its own input.
    fn as_input_file(&self) -> Option<&InputFile> {
        None
    }
}

/// Reads until `buffer` is full or the input ends, and returns how far it got.
pub(crate) fn read_up_to(input: &dyn ReadAt, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
    let mut filled = 0;
    while filled < buffer.len() {
        match input.read_at(&mut buffer[filled..], offset.saturating_add(filled as u64)) {
            Ok(0) => break,
            Ok(count) => filled += count,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(filled)
}

pub(crate) fn read_exact_at(input: &dyn ReadAt, buffer: &mut [u8], offset: u64) -> io::Result<()> {
    if read_up_to(input, buffer, offset)? < buffer.len() {
        return Err(io::Error::new(io::ErrorKind::UnexpectedEof, "the input ended early"));
    }
    Ok(())
}

impl ReadAt for File {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        #[cfg(unix)]
        return std::os::unix::fs::FileExt::read_at(self, buffer, offset);
        #[cfg(windows)]
        return std::os::windows::fs::FileExt::seek_read(self, buffer, offset);
        #[cfg(not(any(unix, windows)))]
        {
            // The position is shared between handles, so only one read may run at a time.
            static TURN: Mutex<()> = Mutex::new(());
            let (_turn, mut file) = (lock(&TURN), self);
            file.seek(SeekFrom::Start(offset))?;
            file.read(buffer)
        }
    }

    fn size(&self) -> io::Result<u64> {
        // The metadata of a block device gives no length.
        let mut file = self;
        file.seek(SeekFrom::End(0))
    }
}

impl ReadAt for [u8] {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        let rest = usize::try_from(offset).ok().and_then(|offset| self.get(offset..));
        rest.unwrap_or_default().read(buffer)
    }

    fn size(&self) -> io::Result<u64> {
        Ok(self.len() as u64)
    }
}

macro_rules! read_at_through {
    ($([$($generics:tt)*] $pointer:ty),*) => {$(
        impl<$($generics)*> ReadAt for $pointer {
            fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
                (**self).read_at(buffer, offset)
            }

            fn size(&self) -> io::Result<u64> {
                (**self).size()
            }

            fn as_input_file(&self) -> Option<&InputFile> {
                (**self).as_input_file()
            }
        }
    )*};
}

read_at_through!(
    [] Vec<u8>,
    [T: ReadAt + ?Sized] &T,
    [T: ReadAt + ?Sized] Box<T>,
    [T: ReadAt + ?Sized] Arc<T>
);

/// Turns any `Read + Seek` into a [`ReadAt`], by letting one thread read at a time.
#[derive(Debug)]
pub struct SeekSource<R>(Mutex<R>);

impl<R: Read + Seek + Send> SeekSource<R> {
    /// Wraps `reader`. Offsets count from its start, whatever its position.
    pub fn new(reader: R) -> Self {
        Self(Mutex::new(reader))
    }
}

impl<R: Read + Seek + Send> ReadAt for SeekSource<R> {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        let mut reader = lock(&self.0);
        reader.seek(SeekFrom::Start(offset))?;
        reader.read(buffer)
    }

    fn size(&self) -> io::Result<u64> {
        lock(&self.0).seek(SeekFrom::End(0))
    }
}

/// Fails every read once it is cancelled, which ends whatever works on the image.
pub(crate) struct Cancellable<'a>(pub Arc<dyn ReadAt + 'a>, pub Cancellation);

impl ReadAt for Cancellable<'_> {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        self.1.check()?;
        self.0.read_at(buffer, offset)
    }

    fn size(&self) -> io::Result<u64> {
        self.0.size()
    }

    fn as_input_file(&self) -> Option<&InputFile> {
        self.0.as_input_file()
    }
}

/// The bytes of one filesystem within its input.
#[derive(Clone)]
pub(crate) struct Window<'a> {
    pub input: Arc<dyn ReadAt + 'a>,
    pub offset: u64,
    pub len: u64,
    /// Whether the input ends before the filesystem does.
    pub is_cut: bool,
}

impl Window<'_> {
    /// Fails unless `len` bytes at `position` lie inside the filesystem.
    pub fn check(&self, position: u64, len: u64, what: &str) -> Result<()> {
        if position.checked_add(len).is_none_or(|end| end > self.len) {
            let (reason, end) = match self.is_cut {
                true => (Damage::Truncated, "cut"),
                false => (Damage::OutOfBounds, "end of the filesystem"),
            };
            let fault = format!("{what} lies beyond the {end}");
            return Err(BackhandError::damaged(reason, fault).at(position));
        }
        Ok(())
    }

    pub fn read(&self, buffer: &mut [u8], position: u64, what: &str) -> Result<()> {
        self.check(position, buffer.len() as u64, what)?;
        Ok(read_exact_at(&self.input, buffer, self.offset + position)?)
    }
}
