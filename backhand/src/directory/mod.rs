//! A directory of the host, in and out.

pub(crate) mod extract;
pub(crate) mod import;
