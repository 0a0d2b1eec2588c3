//! Patterns for one component of a path, in the three syntaxes that squashfs-tools offers.

use super::posix_regex::{self, Regex};
use super::wildcard::Wildcard;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    Literal,
    Wildcard,
    Regex,
}

#[derive(Clone, Debug)]
pub enum Pattern {
    /// Also a wildcard pattern without wildcards, so that callers can look the name up directly.
    Literal(Vec<u8>),
    Wildcard(Wildcard),
    Regex(Regex),
}

impl Pattern {
    pub fn new(text: &[u8], syntax: Syntax) -> Result<Self, String> {
        Ok(match syntax {
            Syntax::Literal => Self::Literal(text.to_vec()),
            Syntax::Wildcard => {
                let wildcard = Wildcard::new(text);
                wildcard.literal().map_or(Self::Wildcard(wildcard), Self::Literal)
            }
            Syntax::Regex => Self::Regex(posix_regex::compile(text)?),
        })
    }

    pub fn matches(&self, name: &[u8]) -> bool {
        match self {
            Self::Literal(literal) => literal == name,
            Self::Wildcard(wildcard) => wildcard.matches(name),
            Self::Regex(regex) => regex.is_match(name),
        }
    }
}

/// The parts of a path between slashes, without empty ones.
pub fn components(path: &[u8]) -> impl Iterator<Item = &[u8]> {
    path.split(|&byte| byte == b'/').filter(|component| !component.is_empty())
}
