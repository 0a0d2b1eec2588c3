//! Writing with less work, or with more for a smaller image.

mod already_stored;
#[cfg(all(unix, feature = "tools"))]
mod arrivals;
mod fit;
mod reuse;
mod smallest;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use backhand::compression::Compressor;
use backhand::kind::{Codec, Kind};
use backhand::{BackhandError, FilesystemWriter};

use crate::support::*;

const BLOCK: usize = 8192;

/// Halves text of the letters `a` to `p`, and counts the bytes of such text that pass through it.
#[derive(Clone, Default)]
struct Nibbles {
    encoded: Arc<AtomicUsize>,
    decoded: Arc<AtomicUsize>,
}

impl Codec for Nibbles {
    fn decode(&self, stored: &[u8], plain: &mut [u8]) -> Result<usize, BackhandError> {
        let len = 2 * (stored.len() - 1) - usize::from(stored[0]);
        let letters = stored[1..].iter().flat_map(|byte| [byte >> 4, byte & 15]);
        plain[..len].iter_mut().zip(letters).for_each(|(slot, letter)| *slot = b'a' + letter);
        self.decoded.fetch_add(len, Relaxed);
        Ok(len)
    }

    fn encode(&self, plain: &[u8]) -> Result<Vec<u8>, BackhandError> {
        if !plain.iter().all(|byte| (b'a'..=b'p').contains(byte)) {
            return Ok(plain.to_vec());
        }
        self.encoded.fetch_add(plain.len(), Relaxed);
        let pairs = plain.chunks(2).map(|it| (it[0] - b'a') << 4 | (it[it.len() - 1] - b'a'));
        Ok([plain.len() as u8 % 2].into_iter().chain(pairs).collect())
    }
}

impl Nibbles {
    fn kind(&self) -> Kind {
        Kind::default().with_codec(self.clone())
    }

    /// The bytes encoded and decoded since the last call.
    fn take(&self) -> (usize, usize) {
        (self.encoded.swap(0, Relaxed), self.decoded.swap(0, Relaxed))
    }
}

fn letters(seed: u64, len: usize) -> Vec<u8> {
    noise(seed, len).into_iter().map(|byte| b'a' + byte % 16).collect()
}

type Files = Vec<(String, Vec<u8>)>;

/// Large files, and small ones whose relatives lie far from them in path order.
fn families() -> Files {
    let small = (0..48).map(|it| [noise(it % 12, 700), text(it, 900)].concat());
    let large = (0..4).map(|it| text(100 + it, 2 * BLOCK + 1000 * it as usize));
    let odd = [Vec::new(), noise(7, BLOCK + 5), [vec![0; 2 * BLOCK], text(9, 10)].concat()];
    let repeated = [text(100, 2 * BLOCK), [noise(0, 700), text(0, 900)].concat()];
    let all = small.chain(large).chain(odd).chain(repeated).enumerate();
    all.map(|(number, content)| (format!("{number:02}"), content)).collect()
}

fn writer_of(compressor: Compressor, files: &Files) -> FilesystemWriter<'static> {
    let mut writer = writer_with(compressor, BLOCK as u32);
    files.iter().for_each(|(name, content)| writer.push_file(&content[..], name, FILE).unwrap());
    writer
}
