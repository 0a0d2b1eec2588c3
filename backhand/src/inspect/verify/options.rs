//! What to verify.

use std::collections::BTreeSet;

use super::rules::{DAMAGE, RULES, Target, TargetSet, UNSUPPORTED};
use crate::error::{BackhandError, Result};
use crate::parallel::Parallelism;

/// What [`Image::verify`](crate::Image::verify) checks beside damage.
#[derive(Debug, Clone, Default)]
pub struct VerifyOptions {
    pub(super) targets: TargetSet,
    pub(super) allowed: Vec<&'static str>,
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

    /// Accepts the findings of the [rule](super::Finding::rule) of this name, as for one that the
    /// vendor's own image breaks. They stay in the report as [allowed](super::Finding::is_allowed),
    /// and do not fail the image. Call it once for each.
    ///
    /// ```
    /// use backhand::inspect::{Target, VerifyOptions};
    ///
    /// # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/test-assets/xz.sqfs");
    /// let options = VerifyOptions::new().target(Target::Grub).allow("codec")?;
    /// assert!(backhand::Image::open(path)?.verify(&options)?.is_ok());
    /// assert!(VerifyOptions::new().allow("damage").is_err());
    /// # Ok::<(), backhand::BackhandError>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If no rule has the name, or it is `damage` or `unsupported`: what cannot be read never passes.
    pub fn allow(mut self, rule: &str) -> Result<Self> {
        let unreadable = [DAMAGE.name, UNSUPPORTED.name];
        if unreadable.contains(&rule) {
            let fault =
                format!("the rule {rule} cannot be allowed: what cannot be read never passes");
            return Err(BackhandError::invalid(fault));
        }
        let names: BTreeSet<_> =
            RULES.iter().map(|it| it.name).filter(|name| !unreadable.contains(name)).collect();
        let Some(name) = names.get(rule) else {
            let names = Vec::from_iter(names).join(", ");
            return Err(BackhandError::invalid(format!(
                "unknown rule {rule:?}: choose from {names}"
            )));
        };
        self.allowed.push(name);
        Ok(self)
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
