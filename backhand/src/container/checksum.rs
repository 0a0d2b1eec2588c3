//! The checksums that wrappers keep.

use std::{fmt, io};

use md5::{Digest, Md5};

use crate::error::Result;
use crate::escape::escape;
use crate::source::Region;

/// One checksum of a container, as stored and as computed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Checksum {
    name: &'static str,
    subject: Option<String>,
    position: u64,
    stored: Vec<u8>,
    computed: Vec<u8>,
}

impl Checksum {
    /// The checksum that stands at `position` in `layer`, and that should be `computed`.
    ///
    /// # Errors
    ///
    /// If the layer cannot be read.
    pub fn read(
        name: &'static str,
        layer: &Region<'_>,
        position: u64,
        computed: impl Into<Vec<u8>>,
    ) -> Result<Self> {
        let computed = computed.into();
        let stored = layer.slice(position..).slice(..computed.len() as u64).to_vec()?;
        Ok(Self { name, subject: None, position, stored, computed })
    }

    /// As [`read`](Self::read), for a caller that has the `stored` value.
    pub(super) fn new(
        name: &'static str,
        position: u64,
        stored: Vec<u8>,
        computed: Vec<u8>,
    ) -> Self {
        Self { name, subject: None, position, stored, computed }
    }

    /// Says what it covers, where a layer has several of one name: a member, a volume or a block.
    #[must_use]
    pub fn of(self, subject: impl Into<String>) -> Self {
        Self { subject: Some(subject.into()), ..self }
    }

    /// `layer` with the computed value in place of the stored one.
    pub fn renew_in<'a>(&self, layer: &Region<'a>) -> Region<'a> {
        layer.patched(self.position, &self.computed)
    }

    /// The same checksum, in a layer that begins at `offset`.
    pub(super) fn moved_by(self, offset: u64) -> Self {
        Self { position: self.position + offset, ..self }
    }

    /// What it is, such as `TRX CRC-32`.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// What it covers, where a layer has several of one name.
    pub fn subject(&self) -> Option<&str> {
        self.subject.as_deref()
    }

    /// Where it stands in the file or, within a decoded layer, in what that decodes to.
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

/// The CRC-32 of zlib.
pub(super) fn crc32(covered: &Region<'_>) -> io::Result<u32> {
    let mut crc = crc32fast::Hasher::new();
    feed(covered, |chunk| crc.update(chunk))?;
    Ok(crc.finalize())
}

pub(super) fn md5(covered: &Region<'_>) -> io::Result<[u8; 16]> {
    let mut md5 = Md5::new();
    feed(covered, |chunk| md5.update(chunk))?;
    Ok(md5.finalize().into())
}

/// What POSIX `cksum` prints: zlib's CRC-32 with all bits mirrored, begun at zero, over the bytes
/// and then their count.
pub(super) fn posix_cksum(covered: &Region<'_>) -> io::Result<u32> {
    let len = covered.len();
    let count = Region::from_bytes(&len.to_le_bytes()[..8 - len.leading_zeros() as usize / 8]);
    let mut crc = crc32fast::Hasher::new_with_initial(!0);
    feed(&Region::join([covered.clone(), count]), |chunk| {
        chunk.iter_mut().for_each(|byte| *byte = byte.reverse_bits());
        crc.update(chunk);
    })?;
    Ok(crc.finalize().reverse_bits())
}

pub(super) fn feed(covered: &Region<'_>, mut update: impl FnMut(&mut [u8])) -> io::Result<()> {
    covered.for_each_chunk(|chunk| {
        update(chunk);
        Ok(())
    })
}

/// Its name, and what it covers.
impl fmt::Display for Checksum {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)?;
        self.subject.iter().try_for_each(|subject| write!(f, " of {}", escape(subject.as_bytes())))
    }
}
