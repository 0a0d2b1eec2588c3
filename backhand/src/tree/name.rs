//! A name or a link target, which needs no allocation if it is short.

use std::borrow::Borrow;
use std::cmp::Ordering;
use std::fmt;
use std::ops::Deref;

use crate::error::{BackhandError, Result};
use crate::model::name;

const INLINE_LEN: usize = 22;

#[derive(Clone, PartialEq, Eq)]
pub(crate) enum Name {
    Short(u8, [u8; INLINE_LEN]),
    Long(Box<[u8]>),
}

impl Name {
    pub fn new(bytes: &[u8]) -> Self {
        let mut inline = [0; INLINE_LEN];
        match inline.get_mut(..bytes.len()) {
            Some(start) => {
                start.copy_from_slice(bytes);
                Self::Short(bytes.len() as u8, inline)
            }
            None => Self::Long(bytes.into()),
        }
    }

    /// Fails if a directory of an image cannot hold the name.
    pub fn checked(bytes: &[u8]) -> Result<Self> {
        match name::fault(bytes) {
            Some(fault) => Err(BackhandError::Unrepresentable(format!("the name {fault}"))),
            None => Ok(Self::new(bytes)),
        }
    }
}

impl Deref for Name {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Self::Short(len, bytes) => &bytes[..usize::from(*len)],
            Self::Long(bytes) => bytes,
        }
    }
}

impl AsRef<[u8]> for Name {
    fn as_ref(&self) -> &[u8] {
        self
    }
}

impl Borrow<[u8]> for Name {
    fn borrow(&self) -> &[u8] {
        self
    }
}

impl Ord for Name {
    fn cmp(&self, other: &Self) -> Ordering {
        (**self).cmp(other)
    }
}

impl PartialOrd for Name {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Debug for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\"{}\"", self.escape_ascii())
    }
}
