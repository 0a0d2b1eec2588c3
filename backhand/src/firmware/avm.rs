//! The checksum record that ends the files of AVM and Texas Instruments.

use super::Container;
use super::bytes::{Grid, array};
use super::checksum::{Algorithm, Rule};
use super::wrapper::{Extent, Layout, Site, Wrapper};
use crate::error::Result;

const MAGIC: [u8; 4] = [0x23, 0xde, 0x53, 0xc4];
const RECORD_LEN: u64 = 8;

#[derive(Debug)]
pub(super) struct Avm {
    record: u64,
}

pub(super) fn detect(site: &Site<'_>) -> Result<Option<Avm>> {
    let record = site.size.saturating_sub(RECORD_LEN);
    Ok((record >= site.end && array(site.input, record)? == Some(MAGIC)).then_some(Avm { record }))
}

impl Wrapper for Avm {
    fn container(&self) -> Container {
        Container::Avm
    }

    fn extent(&self) -> Extent {
        Extent { grid: Grid { unit: 256, origin: 0 }, ..Extent::movable(self.record) }
    }

    fn checksums(&self, old: &Layout, new: &Layout) -> Vec<Rule> {
        let record = new.moved(old, self.record);
        let position = record + MAGIC.len() as u64;
        vec![Rule { name: "AVM cksum", algorithm: Algorithm::Cksum, position, covers: 0..record }]
    }
}
