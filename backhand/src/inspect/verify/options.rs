//! What to verify.

use super::rules::{Target, TargetSet};
use crate::parallel::Parallelism;

/// What [`Image::verify`](crate::Image::verify) checks beside damage.
#[derive(Debug, Clone, Default)]
pub struct VerifyOptions {
    pub(super) targets: TargetSet,
    pub(super) skips_container: bool,
    pub(super) parallelism: Parallelism,
}

impl VerifyOptions {
    /// Looks for damage and wrong container checksums, on all processors.
    pub fn new() -> Self {
        Self::default()
    }

    /// Also applies the rules of `target`. Call it once for each.
    #[must_use]
    pub fn target(self, target: Target) -> Self {
        Self { targets: self.targets | target.bit(), ..self }
    }

    /// Whether to check the checksums of the firmware around the filesystem. The default is to.
    #[must_use]
    pub fn container(self, check: bool) -> Self {
        Self { skips_container: !check, ..self }
    }

    /// Sets the threads that decode.
    #[must_use]
    pub fn parallelism(self, parallelism: Parallelism) -> Self {
        Self { parallelism, ..self }
    }
}
