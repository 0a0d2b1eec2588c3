//! What can be wrong with an image, and which readers it affects.
//!
//! The rules for the boot loaders are what GRUB 2.06 and U-Boot 2025.01 are seen to do.

use std::fmt;
use std::str::FromStr;

use crate::error::BackhandError;
use crate::model::{Compressor, FileType};

/// A program that reads SquashFS by stricter rules than this library.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize), serde(rename_all = "kebab-case"))]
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

    pub(super) const fn bit(self) -> TargetSet {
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
#[cfg_attr(feature = "serde", derive(serde::Serialize), serde(rename_all = "lowercase"))]
pub enum Severity {
    /// The image is damaged, or a target refuses or misreads it.
    Error,
    /// The outcome depends on how the target was built or on which paths it reads, or only a
    /// reported number is off.
    Warning,
}

/// A boot loader has no use for devices, pipes and sockets.
pub(super) fn boot_loaders_read(file_type: FileType) -> bool {
    matches!(file_type, FileType::File | FileType::Dir | FileType::Symlink)
}

/// A bit for each [`Target`].
pub(super) type TargetSet = u8;

const LINUX: TargetSet = Target::Linux.bit();
const U_BOOT: TargetSet = Target::UBoot.bit();
const GRUB: TargetSet = Target::Grub.bit();
const ALL: TargetSet = LINUX | U_BOOT | GRUB;
/// The rule holds whoever reads the image.
pub(super) const ALWAYS: TargetSet = 0;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct VerifyRule {
    pub name: &'static str,
    pub severity: Severity,
    pub targets: TargetSet,
}

impl VerifyRule {
    /// The same rule, for a case that affects only some builds or uses.
    pub const fn as_warning(self) -> Self {
        Self { severity: Severity::Warning, ..self }
    }

    pub const fn only_for(self, target: Target) -> Self {
        Self { targets: target.bit(), ..self }
    }
}

const fn error(name: &'static str, targets: TargetSet) -> VerifyRule {
    VerifyRule { name, severity: Severity::Error, targets }
}

const fn warning(name: &'static str, targets: TargetSet) -> VerifyRule {
    error(name, targets).as_warning()
}

pub(super) const DAMAGE: VerifyRule = error("damage", ALWAYS);
pub(super) const UNSUPPORTED: VerifyRule = error("unsupported", ALWAYS);
pub(super) const CHECKSUM: VerifyRule = error("checksum", ALWAYS);
pub(super) const INODE_COUNT: VerifyRule = error("inode-count", ALWAYS);
pub(super) const EXPORT_ENTRY: VerifyRule = warning("export-entry", ALWAYS);
pub(super) const DIRECTORY_INDEX: VerifyRule = error("directory-index", ALWAYS);

pub(super) const DIALECT: VerifyRule = error("dialect", ALL);
pub(super) const CODEC: VerifyRule = error("codec", ALL);
pub(super) const PAGE_SIZE: VerifyRule = warning("page-size", LINUX);
pub(super) const PADDING: VerifyRule = error("padding", LINUX);
pub(super) const OPTIONS: VerifyRule = error("options", LINUX);

pub(super) const TABLE_ORDER: VerifyRule = error("table-order", LINUX);
pub(super) const TABLE_INDEX: VerifyRule = error("table-index", LINUX);
pub(super) const TABLE_GAP: VerifyRule = error("table-gap", U_BOOT);
pub(super) const FRAGMENT_GAP: VerifyRule = warning("table-gap", GRUB);
pub(super) const FRAGMENT_POSITION: VerifyRule = error("fragment-position", U_BOOT | GRUB);
pub(super) const SHORT_METADATA: VerifyRule = error("short-metadata", U_BOOT | GRUB);
pub(super) const INODE_COMPRESSION: VerifyRule = error("inode-compression", U_BOOT);

pub(super) const INODE_ZERO: VerifyRule = error("inode-number", LINUX);
pub(super) const INODE_REUSED: VerifyRule = error("inode-number", LINUX | U_BOOT);
pub(super) const ROOT_NUMBER: VerifyRule = error("root-number", U_BOOT);
pub(super) const INODE_GAP: VerifyRule = error("inode-gap", U_BOOT);
pub(super) const MODE_BITS: VerifyRule = error("mode-bits", LINUX);
pub(super) const LINK_COUNT: VerifyRule = warning("link-count", LINUX);
pub(super) const SPARSE_COUNT: VerifyRule = warning("sparse-count", LINUX);
pub(super) const PARENT_NUMBER: VerifyRule = warning("parent-number", LINUX);
pub(super) const LINK_TARGET: VerifyRule = error("link-target", LINUX);
pub(super) const LINK_FORM: VerifyRule = warning("link-target", U_BOOT);
pub(super) const LINK_DEPTH: VerifyRule = warning("link-depth", U_BOOT | GRUB);
pub(super) const LINK_XATTRS: VerifyRule = error("link-xattrs", U_BOOT);
pub(super) const EMPTY_FILE: VerifyRule = warning("empty-file", U_BOOT);
pub(super) const EMPTY_TAIL: VerifyRule = error("empty-tail", LINUX | U_BOOT);
pub(super) const XATTR_NAMESPACE: VerifyRule = warning("xattr-namespace", LINUX);

pub(super) const DIRECTORY_SIZE: VerifyRule = warning("directory-size", U_BOOT | GRUB);
pub(super) const ENTRY_NUMBER: VerifyRule = error("entry-number", LINUX | U_BOOT);
pub(super) const ENTRY_TYPE: VerifyRule = error("entry-type", LINUX | GRUB);
pub(super) const NAME_LENGTH: VerifyRule = warning("name-length", U_BOOT);
pub(super) const NAME_ORDER: VerifyRule = error("name-order", LINUX);
pub(super) const LARGE_DIRECTORY: VerifyRule = error("large-directory", U_BOOT | GRUB);
pub(super) const EXTENDED_DIRECTORY: VerifyRule = warning("extended-directory", U_BOOT);

pub(super) const GROWN_BLOCK: VerifyRule = error("grown-block", LINUX);
pub(super) const TRAILING_BYTES: VerifyRule = error("trailing-bytes", LINUX);
pub(super) const XZ_CHECK: VerifyRule = error("xz-check", LINUX);
pub(super) const XZ_DICTIONARY: VerifyRule = error("xz-dictionary", LINUX);
pub(super) const XZ_FILTER: VerifyRule = error("xz-filter", LINUX | GRUB);
pub(super) const ZSTD_WINDOW: VerifyRule = error("zstd-window", LINUX);
pub(super) const ZSTD_TRAILER: VerifyRule = warning("zstd-trailer", LINUX);
