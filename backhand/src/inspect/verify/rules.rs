//! What can be wrong with an image, and who minds.
//!
//! The rules for the boot loaders are what GRUB 2.06 and U-Boot 2025.01 are seen to do.

use std::fmt;
use std::str::FromStr;

use crate::error::BackhandError;
use crate::model::Compressor;

/// A program that reads SquashFS by stricter rules than this library.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Target {
    /// The mainline Linux kernel.
    Linux,
    /// The U-Boot boot loader.
    UBoot,
    /// The GRUB 2 boot loader.
    Grub,
}

impl Target {
    /// Every target.
    pub const ALL: &[Self] = &[Self::Linux, Self::UBoot, Self::Grub];

    /// `linux`, `u-boot` or `grub`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Linux => "linux",
            Self::UBoot => "u-boot",
            Self::Grub => "grub",
        }
    }

    /// Whether the program can be built with this codec.
    pub fn supports(self, compressor: Compressor) -> bool {
        match compressor {
            Compressor::Gzip | Compressor::Lzo => true,
            Compressor::Lzma => false,
            Compressor::Xz => self != Self::UBoot,
            Compressor::Lz4 | Compressor::Zstd => self != Self::Grub,
        }
    }

    pub(super) const fn bit(self) -> Targets {
        1 << self as u8
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Target {
    type Err = BackhandError;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        Self::ALL.iter().copied().find(|known| known.name() == name).ok_or_else(|| {
            BackhandError::invalid(format!("unknown reader {name:?}: choose linux, u-boot or grub"))
        })
    }
}

/// How much a [`Finding`](super::Finding) matters.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Severity {
    /// The image is damaged, or a target refuses or misreads it.
    Error,
    /// The outcome depends on how the target was built or on which paths it reads, or only a
    /// reported number is off.
    Warning,
}

/// A bit for each [`Target`].
pub(super) type Targets = u8;

const LINUX: Targets = Target::Linux.bit();
const U_BOOT: Targets = Target::UBoot.bit();
const GRUB: Targets = Target::Grub.bit();
const ALL: Targets = LINUX | U_BOOT | GRUB;
/// The rule holds whoever reads the image.
pub(super) const ALWAYS: Targets = 0;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Rule {
    pub name: &'static str,
    pub severity: Severity,
    pub targets: Targets,
}

impl Rule {
    /// The same rule, for a case that only some builds or uses mind.
    pub const fn as_warning(self) -> Self {
        Self { severity: Severity::Warning, ..self }
    }

    pub const fn only_for(self, target: Target) -> Self {
        Self { targets: target.bit(), ..self }
    }
}

const fn error(name: &'static str, targets: Targets) -> Rule {
    Rule { name, severity: Severity::Error, targets }
}

const fn warning(name: &'static str, targets: Targets) -> Rule {
    error(name, targets).as_warning()
}

pub(super) const DAMAGE: Rule = error("damage", ALWAYS);
pub(super) const CHECKSUM: Rule = error("checksum", ALWAYS);
pub(super) const INODE_COUNT: Rule = error("inode-count", ALWAYS);
pub(super) const EXPORT_ENTRY: Rule = warning("export-entry", ALWAYS);
pub(super) const DIRECTORY_INDEX: Rule = error("directory-index", ALWAYS);

pub(super) const DIALECT: Rule = error("dialect", ALL);
pub(super) const CODEC: Rule = error("codec", ALL);
pub(super) const PAGE_SIZE: Rule = warning("page-size", LINUX);
pub(super) const PADDING: Rule = error("padding", LINUX);
pub(super) const OPTIONS: Rule = error("options", LINUX);

pub(super) const TABLE_ORDER: Rule = error("table-order", LINUX);
pub(super) const TABLE_INDEX: Rule = error("table-index", LINUX);
pub(super) const TABLE_GAP: Rule = error("table-gap", U_BOOT);
pub(super) const FRAGMENT_GAP: Rule = warning("table-gap", GRUB);
pub(super) const FRAGMENT_POSITION: Rule = error("fragment-position", U_BOOT | GRUB);
pub(super) const SHORT_METADATA: Rule = error("short-metadata", U_BOOT | GRUB);
pub(super) const INODE_COMPRESSION: Rule = error("inode-compression", U_BOOT);

pub(super) const INODE_ZERO: Rule = error("inode-number", LINUX);
pub(super) const INODE_REUSED: Rule = error("inode-number", LINUX | U_BOOT);
pub(super) const ROOT_NUMBER: Rule = error("root-number", U_BOOT);
pub(super) const INODE_GAP: Rule = error("inode-gap", U_BOOT);
pub(super) const MODE_BITS: Rule = error("mode-bits", LINUX);
pub(super) const LINK_COUNT: Rule = warning("link-count", LINUX);
pub(super) const SPARSE_COUNT: Rule = warning("sparse-count", LINUX);
pub(super) const PARENT_NUMBER: Rule = warning("parent-number", LINUX);
pub(super) const LINK_TARGET: Rule = error("link-target", LINUX);
pub(super) const LINK_FORM: Rule = warning("link-target", U_BOOT);
pub(super) const LINK_DEPTH: Rule = warning("link-depth", U_BOOT | GRUB);
pub(super) const LINK_XATTRS: Rule = error("link-xattrs", U_BOOT);
pub(super) const EMPTY_FILE: Rule = warning("empty-file", U_BOOT);
pub(super) const EMPTY_TAIL: Rule = error("empty-tail", LINUX | U_BOOT);
pub(super) const XATTR_NAMESPACE: Rule = warning("xattr-namespace", LINUX);

pub(super) const DIRECTORY_SIZE: Rule = warning("directory-size", U_BOOT | GRUB);
pub(super) const ENTRY_NUMBER: Rule = error("entry-number", LINUX | U_BOOT);
pub(super) const ENTRY_TYPE: Rule = error("entry-type", LINUX | GRUB);
pub(super) const NAME_LENGTH: Rule = warning("name-length", U_BOOT);
pub(super) const NAME_ORDER: Rule = error("name-order", LINUX);
pub(super) const LARGE_DIRECTORY: Rule = error("large-directory", U_BOOT | GRUB);
pub(super) const EXTENDED_DIRECTORY: Rule = warning("extended-directory", U_BOOT);

pub(super) const GROWN_BLOCK: Rule = error("grown-block", LINUX);
pub(super) const TRAILING_BYTES: Rule = error("trailing-bytes", LINUX);
pub(super) const XZ_CHECK: Rule = error("xz-check", LINUX);
pub(super) const XZ_DICTIONARY: Rule = error("xz-dictionary", LINUX);
pub(super) const XZ_FILTER: Rule = error("xz-filter", LINUX | GRUB);
pub(super) const ZSTD_WINDOW: Rule = error("zstd-window", LINUX);
pub(super) const ZSTD_TRAILER: Rule = warning("zstd-trailer", LINUX);
