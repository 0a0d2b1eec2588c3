//! Parsers.

pub mod decompress;
pub mod lines;
pub mod numbers;
pub mod pattern;
pub mod posix_regex;
pub mod time;
pub mod wildcard;
pub mod xattrs;
