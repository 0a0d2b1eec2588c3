//! A digest of content that, unlike its SHA-256, costs nothing for a hole.

use crate::tree::is_zero;

/// The smallest block size of any version. Every piece of a file begins at a multiple of it.
const SECTOR_LEN: usize = 512;

/// Hashes the sectors that are not all zeros, and where they lie. So neither the block size matters,
/// nor whether zeros are stored as a hole.
#[derive(Default)]
pub(super) struct Fingerprinter {
    data: blake3::Hasher,
    /// Both ends of each gap between the data.
    gaps: blake3::Hasher,
    data_end: u64,
}

impl Fingerprinter {
    /// Takes the pieces of a file in order. Holes may be left out.
    pub fn add(&mut self, offset: u64, piece: &[u8]) {
        let mut run_start = 0;
        for (number, sector) in piece.chunks(SECTOR_LEN).enumerate() {
            if is_zero(sector) {
                let start = number * SECTOR_LEN;
                self.add_run(offset + run_start as u64, &piece[run_start..start]);
                run_start = start + sector.len();
            }
        }
        self.add_run(offset + run_start as u64, &piece[run_start..]);
    }

    fn add_run(&mut self, offset: u64, bytes: &[u8]) {
        if bytes.is_empty() {
            return;
        }
        if offset != self.data_end {
            self.gaps.update(&self.data_end.to_le_bytes()).update(&offset.to_le_bytes());
        }
        self.data.update(bytes);
        self.data_end = offset + bytes.len() as u64;
    }

    pub fn finish(mut self, file_len: u64) -> [u8; 32] {
        self.gaps.update(&file_len.to_le_bytes()).update(self.data.finalize().as_bytes());
        self.gaps.finalize().into()
    }
}
