//! The library through its public API.

mod firmware;
mod import;
