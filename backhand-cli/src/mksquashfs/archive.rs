//! Standard input as a plain tar stream, whatever compression lies around it.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Chain, Cursor, IsTerminal, Read};
use std::os::fd::AsFd;

use flate2::bufread::GzDecoder;

use crate::common::Result;
use crate::common::decompress::{close_xz, close_zstd, open_xz, open_zstd};

const BUFFER_BYTES: usize = 128 << 10;

type Input = BufReader<Chain<Cursor<Vec<u8>>, File>>;

pub fn open() -> Result<Box<dyn Read>> {
    let mut stdin = File::from(io::stdin().as_fd().try_clone_to_owned()?);
    if stdin.is_terminal() {
        return Err("it is a terminal: pipe a tar archive in".into());
    }
    let mut start = Vec::new();
    stdin.by_ref().take(512).read_to_end(&mut start)?;
    // A member's name could start like any of the magics.
    let magic = if start.get(257..262) == Some(b"ustar") { Vec::new() } else { start.clone() };
    let input = BufReader::with_capacity(BUFFER_BYTES, Cursor::new(start).chain(stdin));
    let refuse = |tool: &str| format!("it is compressed with {tool}: pipe it through '{tool} -dc'");
    match magic[..] {
        [0x1f, 0x8b, ..] => {
            frames("gzip", input, |it| Ok(GzDecoder::new(it)), GzDecoder::into_inner)
        }
        [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => frames("xz", input, open_xz, close_xz),
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
            frames("zstd", input, open_zstd, close_zstd)
        }
        [b'B', b'Z', b'h', b'1'..=b'9', ..] => Err(refuse("bzip2").into()),
        [0x04, 0x22, 0x4d, 0x18, ..] => Err(refuse("lz4").into()),
        _ => Ok(Box::new(input)),
    }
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
            let what = format!("the {} stream is damaged or truncated: {error}", self.codec);
            io::Error::new(error.kind(), what)
        })
    }
}
