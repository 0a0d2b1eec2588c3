//! Questions about an image that need no extraction.

mod capability;
mod size;
mod verify;

pub use size::Size;
pub use verify::{Finding, Severity, Target, VerifyOptions, VerifyReport};

/// Displays bytes as hexadecimal digits.
struct Hex<'a>(&'a [u8]);

impl std::fmt::Display for Hex<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.iter().try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}
