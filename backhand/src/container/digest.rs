//! The digest algorithms that wrappers choose by name or by length.

use std::io;

use md5::{Digest, Md5};
use sha1::Sha1;
use sha2::{Sha224, Sha256, Sha384, Sha512};

use super::checksum::feed;
use crate::source::Region;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum DigestAlgorithm {
    Md5,
    Sha1,
    Sha224,
    Sha256,
    Sha384,
    Sha512,
}

impl DigestAlgorithm {
    pub const ALL: [Self; 6] =
        [Self::Md5, Self::Sha1, Self::Sha224, Self::Sha256, Self::Sha384, Self::Sha512];

    /// Its name in files, its name for people, and the length of a digest in bytes.
    fn properties(self) -> (&'static str, &'static str, usize) {
        match self {
            Self::Md5 => ("md5", "MD5", 16),
            Self::Sha1 => ("sha1", "SHA-1", 20),
            Self::Sha224 => ("sha224", "SHA-224", 28),
            Self::Sha256 => ("sha256", "SHA-256", 32),
            Self::Sha384 => ("sha384", "SHA-384", 48),
            Self::Sha512 => ("sha512", "SHA-512", 64),
        }
    }

    /// The one called `name`, such as `sha256`, in either case.
    pub fn named(name: &[u8]) -> Option<Self> {
        Self::ALL.into_iter().find(|it| name.eq_ignore_ascii_case(it.id().as_bytes()))
    }

    /// The one whose digests take `len` hex digits.
    pub fn of_hex_len(len: usize) -> Option<Self> {
        Self::ALL.into_iter().find(|it| 2 * it.digest_len() == len)
    }

    /// Its name in files, such as `sha256`.
    pub fn id(self) -> &'static str {
        self.properties().0
    }

    /// Its name for people, such as `SHA-256`.
    pub fn name(self) -> &'static str {
        self.properties().1
    }

    pub fn digest_len(self) -> usize {
        self.properties().2
    }

    pub fn digest(self, covered: &Region<'_>) -> io::Result<Vec<u8>> {
        fn with<D: Digest>(covered: &Region<'_>) -> io::Result<Vec<u8>> {
            let mut hasher = D::new();
            feed(covered, |chunk| hasher.update(chunk))?;
            Ok(hasher.finalize().to_vec())
        }
        match self {
            Self::Md5 => with::<Md5>(covered),
            Self::Sha1 => with::<Sha1>(covered),
            Self::Sha224 => with::<Sha224>(covered),
            Self::Sha256 => with::<Sha256>(covered),
            Self::Sha384 => with::<Sha384>(covered),
            Self::Sha512 => with::<Sha512>(covered),
        }
    }

    /// The digest of `parts`, one after the other.
    pub fn digest_of_parts(self, parts: &[&[u8]]) -> Vec<u8> {
        fn with<D: Digest>(parts: &[&[u8]]) -> Vec<u8> {
            parts.iter().fold(D::new(), D::chain_update).finalize().to_vec()
        }
        match self {
            Self::Md5 => with::<Md5>(parts),
            Self::Sha1 => with::<Sha1>(parts),
            Self::Sha224 => with::<Sha224>(parts),
            Self::Sha256 => with::<Sha256>(parts),
            Self::Sha384 => with::<Sha384>(parts),
            Self::Sha512 => with::<Sha512>(parts),
        }
    }
}
