//! One container inside another, such as a TRX as the payload of a uImage.

use super::checksum::Rule;
use super::wrapper::{Extent, Field, Layout, Site, Wrapper};
use super::{Container, trx, uimage};
use crate::error::Result;

/// Each level reads the whole file for its checksums.
const MAX_INNER: usize = 4;

#[derive(Debug)]
struct Nested {
    outer: Box<dyn Wrapper>,
    inner: Box<dyn Wrapper>,
}

/// `outer`, joined with the containers in it that hold the filesystem too.
pub(super) fn with_inner(site: &Site<'_>, mut outer: Box<dyn Wrapper>) -> Result<Box<dyn Wrapper>> {
    for _ in 0..MAX_INNER {
        let Some(inner) = find_inner(site, &*outer)? else { break };
        outer = Box::new(Nested { outer, inner });
    }
    Ok(outer)
}

fn find_inner(site: &Site<'_>, outer: &dyn Wrapper) -> Result<Option<Box<dyn Wrapper>>> {
    for start in outer.payloads() {
        let inner: Box<dyn Wrapper> = match (trx::at(site, start)?, uimage::at(site, start)?) {
            (Some(trx), _) => Box::new(trx),
            (_, Some(uimage)) => Box::new(uimage),
            _ => continue,
        };
        if inner.stated_end() <= outer.stated_end() {
            return Ok(Some(inner));
        }
    }
    Ok(None)
}

impl Wrapper for Nested {
    fn container(&self) -> Container {
        self.outer.container()
    }

    /// The end moves only where it is the end of both.
    fn extent(&self) -> Extent {
        let (outer, inner) = (self.outer.extent(), self.inner.extent());
        if outer.is_fixed || outer.end != inner.end {
            return Extent::fixed(inner.end.min(outer.end));
        }
        let grid = if inner.grid.unit > 1 { inner.grid } else { outer.grid };
        Extent { grid, max_end: inner.max_end.min(outer.max_end), ..inner }
    }

    fn stated_end(&self) -> u64 {
        self.inner.stated_end()
    }

    fn payloads(&self) -> Vec<u64> {
        self.inner.payloads()
    }

    fn fields(&self, old: &Layout, new: &Layout) -> Vec<Field> {
        [self.inner.fields(old, new), self.outer.fields(old, new)].concat()
    }

    fn checksums(&self, old: &Layout, new: &Layout) -> Vec<Rule> {
        [self.inner.checksums(old, new), self.outer.checksums(old, new)].concat()
    }
}
