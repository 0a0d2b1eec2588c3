//! The checksums that containers keep.

use std::io;
use std::ops::Range;

use md5::{Digest, Md5};

use super::bytes::for_each_chunk;
use crate::error::Result;

/// One checksum of a container, as stored and as computed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Checksum {
    name: &'static str,
    position: u64,
    stored: Vec<u8>,
    computed: Vec<u8>,
}

impl Checksum {
    /// What it is, such as `TRX CRC-32`.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// Where it stands in the file.
    pub fn position(&self) -> u64 {
        self.position
    }

    /// The bytes that stand there.
    pub fn stored(&self) -> &[u8] {
        &self.stored
    }

    /// The bytes that should stand there.
    pub fn computed(&self) -> &[u8] {
        &self.computed
    }

    /// Whether the two agree.
    pub fn is_valid(&self) -> bool {
        self.stored == self.computed
    }
}

#[derive(Debug, Clone, Copy)]
pub(super) enum Algorithm {
    /// Little endian, without the final inversion.
    TrxCrc32,
    /// Big endian, taken with zeros in its own place.
    Crc32,
    /// Taken with the salt in its own place.
    Md5 { salt: [u8; 16] },
    /// What POSIX `cksum` prints, little endian.
    Cksum,
}

/// Where a checksum stands and what it covers.
#[derive(Debug, Clone)]
pub(super) struct Rule {
    pub name: &'static str,
    pub algorithm: Algorithm,
    pub position: u64,
    pub covers: Range<u64>,
}

type Reader<'r> = &'r mut dyn FnMut(&mut [u8], u64) -> io::Result<()>;

impl Rule {
    pub fn check(&self, read: Reader<'_>) -> Result<Checksum> {
        let computed = match self.algorithm {
            Algorithm::TrxCrc32 => (!self.crc32(read)?).to_le_bytes().to_vec(),
            Algorithm::Crc32 => self.crc32(read)?.to_be_bytes().to_vec(),
            Algorithm::Cksum => self.cksum(read)?.to_le_bytes().to_vec(),
            Algorithm::Md5 { salt } => {
                let mut md5 = Md5::new();
                self.feed(read, &salt, |chunk| md5.update(chunk))?;
                md5.finalize().to_vec()
            }
        };
        let mut stored = vec![0; computed.len()];
        read(&mut stored, self.position)?;
        Ok(Checksum { name: self.name, position: self.position, stored, computed })
    }

    fn crc32(&self, read: Reader<'_>) -> Result<u32> {
        let mut crc = crc32fast::Hasher::new();
        self.feed(read, &[0; 4], |chunk| crc.update(chunk))?;
        Ok(crc.finalize())
    }

    /// `cksum` is the mirror image of the usual CRC-32, from zero and with the length appended.
    fn cksum(&self, read: Reader<'_>) -> Result<u32> {
        let mut crc = crc32fast::Hasher::new_with_initial(!0);
        let mut update = |chunk: &mut [u8]| {
            chunk.iter_mut().for_each(|byte| *byte = byte.reverse_bits());
            crc.update(chunk);
        };
        self.feed(read, &[], &mut update)?;
        let len = self.covers.end - self.covers.start;
        update(&mut len.to_le_bytes()[..8 - len.leading_zeros() as usize / 8]);
        Ok(crc.finalize().reverse_bits())
    }

    /// Feeds the covered bytes to `update`, with `stand_in` where the checksum itself lies.
    fn feed(
        &self,
        read: Reader<'_>,
        stand_in: &[u8],
        mut update: impl FnMut(&mut [u8]),
    ) -> Result<()> {
        for_each_chunk(read, self.covers.clone(), |chunk, start| {
            for (position, byte) in (self.position..).zip(stand_in) {
                let index = position.checked_sub(start).and_then(|it| usize::try_from(it).ok());
                if let Some(place) = index.and_then(|index| chunk.get_mut(index)) {
                    *place = *byte;
                }
            }
            update(chunk);
            Ok(())
        })
    }
}
