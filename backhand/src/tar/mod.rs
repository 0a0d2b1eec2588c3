//! A tar archive, in and out.

pub(crate) mod export;
pub(crate) mod import;
