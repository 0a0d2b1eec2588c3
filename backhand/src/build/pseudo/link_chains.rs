//! `L` definitions whose targets are `L` definitions themselves.

use std::collections::HashMap;

use crate::error::{BackhandError, Result};

/// The target of each `L` definition, by its path.
pub(super) struct LinkChains<'d>(HashMap<&'d [u8], &'d [u8]>);

impl<'d> LinkChains<'d> {
    pub fn new(links: impl Iterator<Item = (&'d [u8], &'d [u8])>) -> Self {
        Self(links.collect())
    }

    /// Where the chain from `target` leads, whichever of its links have been made by now. It ends
    /// early at a path that `is_real`: one that is there without a link.
    pub fn end_of(
        &mut self,
        mut target: &'d [u8],
        is_real: impl Fn(&[u8]) -> bool,
    ) -> Result<&'d [u8]> {
        let mut passed = Vec::new();
        while let Some(next) = self.0.get(target).filter(|_| !is_real(target)) {
            if passed.len() == self.0.len() {
                return Err(BackhandError::invalid("the L definitions lead in a circle"));
            }
            passed.push(std::mem::replace(&mut target, next));
        }
        // So that a long chain is followed once, and not from each of its links.
        self.0.extend(passed.into_iter().map(|path| (path, target)));
        Ok(target)
    }
}
