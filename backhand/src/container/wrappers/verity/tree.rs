//! dm-verity's hash tree.
//!
//! The digests of all data blocks fill hash blocks, which are hashed in turn until one block is left.
//! Its digest is the root hash. The top level is stored first.

use std::io;
use std::ops::Range;

use crate::container::digest::DigestAlgorithm;
use crate::container::{Checksum, Rebuild};
use crate::error::Result;
use crate::source::{Region, read_exact_at};

const READ_LEN: u64 = 128 << 10;
const MAX_WRONG_BLOCKS: usize = 16;

#[derive(Clone)]
pub struct HashTree {
    pub algorithm: DigestAlgorithm,
    pub salt: Vec<u8>,
    /// Hash type 0 has the salt behind the block, and no padding between digests.
    pub is_chrome_os: bool,
    /// Both are powers of two, from 512 on.
    pub data_block_len: u64,
    pub hash_block_len: u64,
}

impl HashTree {
    fn digests_per_block(&self) -> u64 {
        self.hash_block_len / self.algorithm.digest_len().next_power_of_two() as u64
    }

    /// How far apart digests stand.
    fn stride(&self) -> usize {
        let len = self.algorithm.digest_len();
        if self.is_chrome_os { len } else { len.next_power_of_two() }
    }

    fn digest(&self, block: &[u8]) -> Vec<u8> {
        let parts = if self.is_chrome_os { [block, &self.salt] } else { [&self.salt, block] };
        self.algorithm.digest_of_parts(&parts)
    }

    /// Where each level lies in the tree over `data_len` bytes, the lowest first.
    fn levels(&self, data_len: u64) -> Vec<Range<u64>> {
        let above = |count: &u64| (*count > 1).then(|| count.div_ceil(self.digests_per_block()));
        let counts = std::iter::successors(above(&data_len.div_ceil(self.data_block_len)), above);
        let lens: Vec<_> = counts.map(|count| count * self.hash_block_len).collect();
        let mut end: u64 = lens.iter().sum();
        let place = |len| {
            end -= len;
            end..end + len
        };
        lens.into_iter().map(place).collect()
    }

    pub fn len(&self, data_len: u64) -> u64 {
        self.levels(data_len).first().map_or(0, |lowest| lowest.end)
    }

    /// The root hash by the account of `tree`. A single block of data has no tree.
    pub fn root_hash(&self, data: &Region<'_>, tree: &Region<'_>) -> io::Result<Vec<u8>> {
        let top = if tree.is_empty() {
            data.slice(..self.data_block_len)
        } else {
            tree.slice(..self.hash_block_len)
        };
        Ok(self.digest(&top.to_vec()?))
    }

    /// Hands out the hash blocks over `below`, which consists of whole blocks of `block_len` bytes.
    fn hash_level(
        &self,
        below: &Region<'_>,
        block_len: u64,
        mut each: impl FnMut(&[u8]) -> io::Result<()>,
    ) -> io::Result<()> {
        let read_len = READ_LEN.max(block_len);
        let mut buffer = vec![0; read_len as usize];
        let mut hash_block = vec![0; self.hash_block_len as usize];
        let mut count = 0;
        for position in (0..below.len()).step_by(read_len as usize) {
            let blocks = &mut buffer[..read_len.min(below.len() - position) as usize];
            read_exact_at(below, blocks, position)?;
            for block in blocks.chunks(block_len as usize) {
                let digest = self.digest(block);
                hash_block[count * self.stride()..][..digest.len()].copy_from_slice(&digest);
                count += 1;
                if count as u64 == self.digests_per_block() {
                    each(&hash_block)?;
                    hash_block.fill(0);
                    count = 0;
                }
            }
        }
        if count > 0 { each(&hash_block) } else { Ok(()) }
    }

    /// The tree over `data`, kept in the scratch space of `change`.
    pub fn build<'a>(&self, data: &Region<'a>, change: &Rebuild<'_, 'a>) -> Result<Region<'a>> {
        let mut levels: Vec<Region<'a>> = Vec::new();
        for _ in self.levels(data.len()) {
            let (below, block_len) =
                levels.last().map_or((data, self.data_block_len), |it| (it, self.hash_block_len));
            let level = change.encode(|sink| {
                Ok(self.hash_level(below, block_len, |block| sink.write_all(block))?)
            })?;
            levels.push(level);
        }
        Ok(Region::join(levels.into_iter().rev()))
    }

    /// The first wrong digest of some wrong hash blocks, or else one that holds. `tree` begins at
    /// `position` in its layer.
    pub fn checksums(
        &self,
        data: &Region<'_>,
        tree: &Region<'_>,
        position: u64,
    ) -> Result<Vec<Checksum>> {
        let mut wrong = Vec::new();
        let mut sound = None;
        let mut below = data.clone();
        let mut block_len = self.data_block_len;
        for (height, level) in self.levels(data.len()).into_iter().enumerate() {
            let mut start = level.start;
            self.hash_level(&below, block_len, |computed| {
                let stored = tree.slice(start..start + self.hash_block_len).to_vec()?;
                let difference = stored.iter().zip(computed).position(|(one, other)| one != other);
                let index = difference.unwrap_or(0) / self.stride();
                let at = index * self.stride();
                let slot = |it: &[u8]| it.iter().skip(at).take(self.stride()).copied().collect();
                let name = "dm-verity digest";
                let checksum = Checksum::new(
                    name,
                    position + start + at as u64,
                    slot(&stored),
                    slot(computed),
                );
                let first = (start - level.start) / self.hash_block_len * self.digests_per_block();
                let block = first + index as u64;
                match difference {
                    None if sound.is_none() => sound = Some(checksum.of("every block")),
                    Some(_) if wrong.len() < MAX_WRONG_BLOCKS => wrong.push(match height {
                        0 => checksum.of(format!("data block {block}")),
                        _ => checksum.of(format!("hash block {block} on level {}", height - 1)),
                    }),
                    _ => {}
                }
                start += self.hash_block_len;
                Ok(())
            })?;
            below = tree.slice(level);
            block_len = self.hash_block_len;
        }
        Ok(if wrong.is_empty() { Vec::from_iter(sound) } else { wrong })
    }
}
