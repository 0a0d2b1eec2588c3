//! Standard input as a plain tar stream, whatever compression lies around it.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Chain, Cursor, IsTerminal, Read};
use std::os::fd::AsFd;

use backhand::{BackhandError, InputFile};
use flate2::bufread::GzDecoder;

use crate::common::decompress::{close_xz, close_zstd, open_xz, open_zstd};
use crate::failure::Result;

const BUFFER_BYTES: usize = 128 << 10;

type Input = BufReader<Chain<Cursor<Vec<u8>>, Watched>>;

/// Standard input, which must not change while it is read if it is a file.
struct Watched(InputFile);

impl Read for Watched {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.0.as_file().read(buffer)?;
        self.0.check()?;
        Ok(len)
    }
}

/// `None` if there is not a byte in it.
pub fn open() -> Result<Option<Box<dyn Read>>> {
    let mut stdin = Watched(InputFile::new(File::from(io::stdin().as_fd().try_clone_to_owned()?))?);
    if stdin.0.as_file().is_terminal() {
        return Err("it is a terminal: pipe a tar archive in".into());
    }
    let mut start = Vec::new();
    stdin.by_ref().take(512).read_to_end(&mut start)?;
    if start.is_empty() {
        return Ok(None);
    }
    // A member's name could start like any of the magics.
    let magic = if start.get(257..262) == Some(b"ustar") { Vec::new() } else { start.clone() };
    let input = BufReader::with_capacity(BUFFER_BYTES, Cursor::new(start).chain(stdin));
    let refuse = |tool: &str| format!("it is compressed with {tool}: pipe it through '{tool} -dc'");
    let plain = match magic[..] {
        [0x1f, 0x8b, ..] => {
            frames("gzip", input, |it| Ok(GzDecoder::new(it)), GzDecoder::into_inner)
        }
        [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => frames("xz", input, open_xz, close_xz),
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
            frames("zstd", input, open_zstd, close_zstd)
        }
        [b'B', b'Z', b'h', b'1'..=b'9', ..] => Err(refuse("bzip2").into()),
        [0x04, 0x22, 0x4d, 0x18, ..] => Err(refuse("lz4").into()),
        _ => Ok(Box::new(input) as Box<dyn Read>),
    };
    plain.map(Some)
}

fn frames<D: Read + 'static>(
    codec: &'static str,
    input: Input,
    open: fn(Input) -> io::Result<D>,
    close: fn(D) -> Input,
) -> Result<Box<dyn Read>> {
    Ok(Box::new(Frames { codec, current: Some(open(input)?), open, close }))
}

/// Compressed streams one after another, with the zeros that bsdtar pads them with on a pipe.
struct Frames<D> {
    codec: &'static str,
    current: Option<D>,
    open: fn(Input) -> io::Result<D>,
    close: fn(D) -> Input,
}

impl<D: Read> Frames<D> {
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

impl<D: Read> Read for Frames<D> {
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
            io::Error::new(error.kind(), format!("the {} stream {fault}: {error}", self.codec))
        })
    }
}
