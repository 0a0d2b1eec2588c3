//! The kinds of container, and telling them apart.

use std::fmt;

use super::checksum::{Checksum, Rule};
use super::padding::Padding;
use super::space::Space;
use super::wrapper::{Extent, Plain, Site, Wrapper};
use super::{appimage, avm, nested, tplink, trx, uimage};
use crate::error::Result;
use crate::source::{ReadAt, read_exact_at};

/// What surrounds a filesystem. `Display` gives its name for people.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Container {
    /// Nothing but padding.
    Bare,
    /// Broadcom TRX, alone or behind a Linksys code pattern.
    Trx,
    /// TP-Link's version 1 header.
    TpLink,
    /// Two TP-Link headers with a boot loader between them.
    TpLinkWithBootLoader,
    /// The checksum record of AVM and Texas Instruments.
    Avm,
    /// A U-Boot legacy image whose payload covers the filesystem.
    UImage,
    /// An ELF runtime.
    AppImage,
    /// Other bytes, which an edit keeps as and where they are.
    Unknown,
}

impl Container {
    /// A name for programs: `bare`, `trx`, `tplink`, `tplink-boot`, `avm`, `uimage`, `appimage`
    /// or `unknown`.
    pub fn id(self) -> &'static str {
        self.names().0
    }

    fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::Bare => ("bare", "none"),
            Self::Trx => ("trx", "Broadcom TRX"),
            Self::TpLink => ("tplink", "TP-Link v1"),
            Self::TpLinkWithBootLoader => ("tplink-boot", "TP-Link v1 with boot loader"),
            Self::Avm => ("avm", "AVM"),
            Self::UImage => ("uimage", "U-Boot uImage"),
            Self::AppImage => ("appimage", "AppImage"),
            Self::Unknown => ("unknown", "unknown"),
        }
    }
}

impl fmt::Display for Container {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.names().1)
    }
}

pub(super) struct Detected {
    pub wrapper: Box<dyn Wrapper>,
    pub space: Space,
    /// Wrong checksums of what looks like a container, but is known to be one only by them.
    pub suspect: Vec<Checksum>,
    /// How many bytes the file lacks, by the header of its container.
    pub missing: u64,
}

pub(super) fn check(input: &dyn ReadAt, rules: &[Rule]) -> Result<Vec<Checksum>> {
    rules.iter().map(|rule| rule.check(&mut |bytes, at| read_exact_at(input, bytes, at))).collect()
}

pub(super) fn detect(site: &Site<'_>) -> Result<Detected> {
    let mut suspect = Vec::new();
    if let Some(tplink) = tplink::detect(site)? {
        let is_plausible = tplink.is_plausible();
        let found = measure(site, Box::new(tplink))?;
        let layout = found.space.present();
        suspect = check(site.input, &found.wrapper.checksums(&layout, &layout))?;
        if suspect.iter().all(Checksum::is_valid) {
            return Ok(found);
        }
        suspect.retain(|_| is_plausible);
    }
    if let Some(trx) = trx::detect(site)? {
        measure(site, Box::new(trx))
    } else if let Some(uimage) = uimage::detect(site)? {
        measure(site, Box::new(uimage))
    } else if let Some(avm) = avm::detect(site)? {
        let mut found = measure(site, Box::new(avm))?;
        found.space.allow_shrinking();
        Ok(found)
    } else if let Some(appimage) = appimage::detect(site)? {
        measure(site, Box::new(appimage))
    } else {
        Ok(Detected { suspect, ..measure(site, Box::new(unrecognised(site)?))? })
    }
}

/// A container that is cut short is as good as unknown: its checksums cannot be taken.
fn measure(site: &Site<'_>, wrapper: Box<dyn Wrapper>) -> Result<Detected> {
    let missing = wrapper.stated_end().saturating_sub(site.size);
    let wrapper = match missing {
        0 => nested::with_inner(site, wrapper)?,
        _ => Box::new(unrecognised(site)?),
    };
    let space = Space::measure(site, wrapper.extent())?;
    Ok(Detected { wrapper, space, suspect: Vec::new(), missing })
}

/// The file may grow only if that moves nothing, and its length is not that of a partition.
fn unrecognised(site: &Site<'_>) -> Result<Plain> {
    let padding = Padding::scan(site.input, site.end..site.size, site.offset)?;
    let is_bare = site.offset == 0 && padding.range.end == site.size;
    let is_fixed = padding.fills_a_partition() && !(is_bare && padding.is_zeros());
    Ok(plain(is_bare, Extent { is_fixed, ..Extent::movable(site.size) }))
}

pub(super) fn plain(is_bare: bool, extent: Extent) -> Plain {
    let container = if is_bare { Container::Bare } else { Container::Unknown };
    let caveat = (!is_bare).then_some(
        "the bytes around the filesystem belong to an unknown wrapper and were kept as they are: \
         any length or checksum in them is now out of date",
    );
    Plain { container, extent, caveat }
}
