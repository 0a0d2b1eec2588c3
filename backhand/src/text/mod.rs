//! Text that people write, and text that is written for them.

pub use crate::escape::escape;
