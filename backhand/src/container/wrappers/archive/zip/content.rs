//! The content of a zip member: stored, deflated, or out of reach.

use std::io::{BufReader, Read};

use super::directory::{NAME, ZipMember};
use crate::container::decoding::DecodedStore;
use crate::container::fields::damaged;
use crate::error::{BackhandError, Result};
use crate::escape::escape;
use crate::source::Region;
use crate::stream;

const STORED: u64 = 0;
const DEFLATED: u64 = 8;
const BUFFER_LEN: u64 = 32 << 10;

/// All that it takes to decode a member's data.
pub(super) struct MemberCoding {
    path: Vec<u8>,
    method: u64,
    is_encrypted: bool,
    len: u64,
}

impl MemberCoding {
    pub fn of(member: &ZipMember) -> Self {
        let ZipMember { method, is_encrypted, .. } = *member;
        Self { path: member.path.clone(), len: member.central.len.value, method, is_encrypted }
    }

    pub fn is_stored(&self) -> bool {
        self.method == STORED && !self.is_encrypted
    }

    pub fn is_readable(&self) -> bool {
        matches!(self.method, STORED | DEFLATED) && !self.is_encrypted
    }

    /// Decodes the `data` of a member that is not [stored](Self::is_stored).
    pub fn decode(&self, data: &Region<'_>, store: &DecodedStore) -> Result<Region<'static>> {
        self.read(data, |decoder| store.keep(decoder))
    }

    /// Lets `consume` read the content of such a member to its end.
    pub fn read<T>(
        &self,
        data: &Region<'_>,
        consume: impl FnOnce(&mut dyn Read) -> Result<T>,
    ) -> Result<T> {
        let path = escape(&self.path);
        if !self.is_readable() {
            let fault = if self.is_encrypted {
                "is encrypted".to_owned()
            } else {
                format!("has compression method {}, and only deflate is supported", self.method)
            };
            return Err(BackhandError::Unsupported(format!("in the {NAME}, {path} {fault}")));
        }
        let input = BufReader::with_capacity(data.len().min(BUFFER_LEN) as usize, data.reader());
        let mut decoder = stream::inflate(input)?.take(self.len.saturating_add(1));
        match consume(&mut decoder) {
            Ok(_) if decoder.limit() != 1 => {
                Err(damaged(NAME, format!("the size of {path} is wrong")))
            }
            Err(BackhandError::Io(error)) if error.raw_os_error().is_none() => {
                Err(damaged(NAME, format!("{path} cannot be decoded: {error}")))
            }
            outcome => outcome,
        }
    }
}
