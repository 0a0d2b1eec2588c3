//! A parsed command line.

use std::ffi::{OsStr, OsString};
use std::fmt::Display;
use std::ops::RangeInclusive;
use std::path::PathBuf;

use backhand::text::{parse_in_range, parse_size};

use crate::failure::{Failure, Result};
use crate::values::parse_time;

/// A parsed command line, in the order in which it was written.
pub struct Arguments<Id> {
    pub options: Vec<Given<Id>>,
    pub positionals: Vec<OsString>,
}

/// One option as it was given. Its accessors read the first value, and name the option in errors.
pub struct Given<Id> {
    pub id: Id,
    /// As the user spelt it, with the dash.
    pub spelling: String,
    pub values: Vec<OsString>,
}

impl<Id> Given<Id> {
    pub fn value(&self) -> &OsStr {
        self.values.first().map_or(OsStr::new(""), OsString::as_os_str)
    }

    pub fn bytes(&self) -> &[u8] {
        self.value().as_encoded_bytes()
    }

    pub fn path(&self) -> PathBuf {
        self.value().into()
    }

    pub fn parse<T, E: Display>(&self, parser: impl FnOnce(&str) -> Result<T, E>) -> Result<T> {
        parser(&self.value().to_string_lossy()).map_err(|why| self.refuse(why))
    }

    pub fn number<T>(&self, range: RangeInclusive<T>) -> Result<T>
    where
        T: std::str::FromStr + PartialOrd + Display,
    {
        self.parse(|text| parse_in_range(text, range))
    }

    pub fn size(&self) -> Result<u64> {
        self.parse(parse_size)
    }

    pub fn time(&self) -> Result<u32> {
        self.parse(parse_time)
    }

    /// A usage error about this option.
    pub fn refuse(&self, why: impl Display) -> Failure {
        Failure::usage(format_args!("{}: {why}", self.spelling))
    }
}
