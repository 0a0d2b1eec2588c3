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

/// Defines each rule as a constant, and lists them all in `RULES`.
macro_rules! rules {
    ($($name:ident = $rule:expr;)*) => {
        $(pub(super) const $name: VerifyRule = $rule;)*
        pub(super) const RULES: &[VerifyRule] = &[$($name),*];
    };
}

rules! {
    DAMAGE = error("damage", ALWAYS);
    UNSUPPORTED = error("unsupported", ALWAYS);
    CHECKSUM = error("checksum", ALWAYS);
    INODE_COUNT = error("inode-count", ALWAYS);
    EXPORT_ENTRY = warning("export-entry", ALWAYS);
    DIRECTORY_INDEX = error("directory-index", ALWAYS);

    DIALECT = error("dialect", ALL);
    CODEC = error("codec", ALL);
    PAGE_SIZE = warning("page-size", LINUX);
    PADDING = error("padding", LINUX);
    OPTIONS = error("options", LINUX);

    TABLE_ORDER = error("table-order", LINUX);
    TABLE_INDEX = error("table-index", LINUX);
    TABLE_GAP = error("table-gap", U_BOOT);
    FRAGMENT_GAP = warning("table-gap", GRUB);
    FRAGMENT_POSITION = error("fragment-position", U_BOOT | GRUB);
    SHORT_METADATA = error("short-metadata", U_BOOT | GRUB);
    INODE_COMPRESSION = error("inode-compression", U_BOOT);

    INODE_ZERO = error("inode-number", LINUX);
    INODE_REUSED = error("inode-number", LINUX | U_BOOT);
    ROOT_NUMBER = error("root-number", U_BOOT);
    INODE_GAP = error("inode-gap", U_BOOT);
    MODE_BITS = error("mode-bits", LINUX);
    LINK_COUNT = warning("link-count", LINUX);
    SPARSE_COUNT = warning("sparse-count", LINUX);
    PARENT_NUMBER = warning("parent-number", LINUX);
    LINK_TARGET = error("link-target", LINUX);
    LINK_FORM = warning("link-target", U_BOOT);
    LINK_DEPTH = warning("link-depth", U_BOOT | GRUB);
    LINK_XATTRS = error("link-xattrs", U_BOOT);
    EMPTY_FILE = warning("empty-file", U_BOOT);
    EMPTY_TAIL = error("empty-tail", LINUX | U_BOOT);
    XATTR_NAMESPACE = warning("xattr-namespace", LINUX);

    DIRECTORY_SIZE = warning("directory-size", U_BOOT | GRUB);
    ENTRY_NUMBER = error("entry-number", LINUX | U_BOOT);
    ENTRY_TYPE = error("entry-type", LINUX | GRUB);
    NAME_LENGTH = warning("name-length", U_BOOT);
    NAME_ORDER = error("name-order", LINUX);
    LARGE_DIRECTORY = error("large-directory", U_BOOT | GRUB);
    EXTENDED_DIRECTORY = warning("extended-directory", U_BOOT);

    GROWN_BLOCK = error("grown-block", LINUX);
    TRAILING_BYTES = error("trailing-bytes", LINUX);
    XZ_CHECK = error("xz-check", LINUX);
    XZ_DICTIONARY = error("xz-dictionary", LINUX);
    XZ_FILTER = error("xz-filter", LINUX | GRUB);
    ZSTD_WINDOW = error("zstd-window", LINUX);
    ZSTD_TRAILER = warning("zstd-trailer", LINUX);
}
