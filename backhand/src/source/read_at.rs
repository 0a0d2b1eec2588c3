//! Positional reads, which let many threads share one input.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::sync::{Arc, Mutex};

use super::InputFile;
use super::positional::fill;
use crate::host::files;
use crate::sync::lock;

/// Input that can be read at any position from several threads.
///
/// It is implemented for files and bytes. [`SeekSource`] adapts any `Read + Seek`.
pub trait ReadAt: Send + Sync {
    /// Reads from `offset` as [`Read::read`] does: 0 means the end of the input.
    ///
    /// # Errors
    ///
    /// If the bytes cannot be fetched. That ends the operation, and is never taken for damage.
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize>;

    /// The length of the input in bytes.
    ///
    /// # Errors
    ///
    /// If it cannot be found out.
    fn size(&self) -> io::Result<u64>;

    /// The file of the host that this input is, if it is one. An edit asks, to tell whether it is
    /// about to replace its own input.
    fn as_input_file(&self) -> Option<&InputFile> {
        None
    }
}

/// Reads until `buffer` is full or the input ends, and returns how far it got.
pub(crate) fn read_up_to(input: &dyn ReadAt, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
    fill(buffer, offset, |rest, at| input.read_at(rest, at))
}

pub(crate) fn read_exact_at(input: &dyn ReadAt, buffer: &mut [u8], offset: u64) -> io::Result<()> {
    if read_up_to(input, buffer, offset)? < buffer.len() {
        return Err(io::Error::new(io::ErrorKind::UnexpectedEof, "the input ended early"));
    }
    Ok(())
}

impl ReadAt for File {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        files::read_at(self, buffer, offset)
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

/// Anything that holds bytes, as a source.
pub(crate) struct Bytes<B>(pub B);

impl<B: AsRef<[u8]> + Send + Sync> ReadAt for Bytes<B> {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        self.0.as_ref().read_at(buffer, offset)
    }

    fn size(&self) -> io::Result<u64> {
        self.0.as_ref().size()
    }
}

impl ReadAt for InputFile {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        self.read_checked(buffer, offset)
    }

    fn size(&self) -> io::Result<u64> {
        if self.opened.is_file() { Ok(self.opened.len) } else { self.as_file().size() }
    }

    fn as_input_file(&self) -> Option<&InputFile> {
        Some(self)
    }
}
