//! Reading one compressed stream after another as a whole.

use std::io::{self, BufRead, Read};

use crate::error::{BackhandError, Result};

/// Streams that follow each other, as parallel compressors write them, and with the zeros that bsdtar
/// pads them with on a pipe.
pub(super) struct Frames<R, D> {
    format: &'static str,
    /// `None` at the end of the input.
    current: Option<D>,
    /// Makes a decoder that reads exactly one stream, and fails if that is damaged or cut short.
    open: fn(R) -> io::Result<D>,
    /// Gives back the input behind that stream.
    close: fn(D) -> R,
}

impl<R: BufRead, D: Read> Frames<R, D> {
    pub fn boxed<'r>(
        format: &'static str,
        input: R,
        open: fn(R) -> io::Result<D>,
        close: fn(D) -> R,
    ) -> Result<Box<dyn Read + 'r>>
    where
        Self: 'r,
    {
        Ok(Box::new(Self { format, current: Some(open(input)?), open, close }))
    }

    fn decode(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(decoder) = &mut self.current {
            let len = decoder.read(buffer)?;
            if len > 0 || buffer.is_empty() {
                return Ok(len);
            }
            let Some(mut input) = self.current.take().map(self.close) else { break };
            while input.fill_buf()?.first() == Some(&0) {
                input.consume(1);
            }
            if !input.fill_buf()?.is_empty() {
                self.current = Some((self.open)(input)?);
            }
        }
        Ok(0)
    }
}

impl<R: BufRead, D: Read> Read for Frames<R, D> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.decode(buffer).map_err(|error| {
            let is_ours = error.get_ref().is_some_and(|it| it.is::<BackhandError>());
            if is_ours || error.raw_os_error().is_some() {
                return error;
            }
            let fault = match error.kind() {
                io::ErrorKind::OutOfMemory | io::ErrorKind::Unsupported => "cannot be decoded here",
                _ => "is damaged or truncated",
            };
            io::Error::new(error.kind(), format!("the {} stream {fault}: {error}", self.format))
        })
    }
}
