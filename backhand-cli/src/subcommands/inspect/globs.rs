//! The patterns of `--glob` and `--exclude`.

use backhand::select::Glob;
use clap::builder::{OsStringValueParser, TypedValueParser};

/// Parses a pattern in which a bare name matches at any depth.
pub fn filter() -> impl TypedValueParser<Value = Glob> {
    OsStringValueParser::new().try_map(|text| Glob::filter(text.as_encoded_bytes()))
}
