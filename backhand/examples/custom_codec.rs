//! Writes and reads a vendor's dialect with a magic and a codec of its own, then converts it to
//! the standard one. It needs no Cargo feature but `xz`, for that last step.
//!
//!     cargo run --example custom_codec

use std::io::Cursor;

use backhand::kind::{Codec, Kind};
use backhand::{BackhandError, Damage, FilesystemWriter, Image, NodeHeader, OpenOptions};

/// Stores each run of equal bytes as its length and its value.
struct RunLength;

impl Codec for RunLength {
    fn encode(&self, plain: &[u8]) -> Result<Vec<u8>, BackhandError> {
        let runs = plain.chunk_by(|a, b| a == b).flat_map(|run| run.chunks(255));
        Ok(runs.flat_map(|run| [run.len() as u8, run[0]]).collect())
    }

    // `stored` comes from the image, so nothing about it can be trusted.
    fn decode(&self, stored: &[u8], plain: &mut [u8]) -> Result<usize, BackhandError> {
        // Verifying lists such an error as damage, and goes on.
        let damaged = |what| BackhandError::damaged(Damage::Undecodable, what);
        let (runs, []) = stored.as_chunks() else { return Err(damaged("half a run")) };
        let mut len = 0;
        for &[count, value] in runs {
            let end = len + usize::from(count);
            plain
                .get_mut(len..end)
                .ok_or_else(|| damaged("the runs overflow a block"))?
                .fill(value);
            len = end;
        }
        Ok(len)
    }
}

fn describe(image: &Image) -> Result<(), BackhandError> {
    let magic = image.kind().magic();
    let content = image.read("erased")?;
    let erased = content.iter().filter(|&&byte| byte == 0xff).count();
    println!("{}: {erased} bytes of 0xff", magic.escape_ascii());
    Ok(())
}

fn written(mut writer: FilesystemWriter) -> Result<Vec<u8>, BackhandError> {
    let mut bytes = Cursor::new(Vec::new());
    writer.write(&mut bytes)?;
    Ok(bytes.into_inner())
}

fn main() -> Result<(), BackhandError> {
    let vendor = Kind::default().with_magic(*b"runs").with_codec(RunLength);

    let mut writer = FilesystemWriter::default();
    writer.set_kind(vendor.clone());
    writer.push_file(&vec![0xff; 300_000][..], "erased", NodeHeader::new(0o644, 0, 0, 0))?;
    let bytes = written(writer)?;
    println!("the image takes {} bytes", bytes.len());

    let image = OpenOptions::new().kind(vendor).open_source(bytes)?;
    describe(&image)?;

    let mut writer = FilesystemWriter::from_image(&image)?;
    writer.set_kind(Kind::default());
    describe(&Image::from_bytes(written(writer)?)?)
}
