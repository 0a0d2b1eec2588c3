//! A tar archive, in and out.

pub(crate) mod import;
