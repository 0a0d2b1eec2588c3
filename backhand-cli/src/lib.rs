//! The commands behind the binaries.
