//! The wrappers that have a name in the API.

use std::fmt;

/// The outermost of these wrappers that lies around a filesystem. `Display` gives its name for people.
/// [`Firmware::layers`](crate::Firmware::layers) has all wrappers.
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
    /// Only wrappers that have no variant here.
    Other,
}

impl Container {
    /// A name for programs: `bare`, `trx`, `tplink`, `tplink-boot`, `avm`, `uimage`, `appimage`,
    /// `unknown` or `other`.
    pub fn id(self) -> &'static str {
        self.names().0
    }

    pub(super) fn of_id(id: &str) -> Self {
        let named = [
            Self::Trx,
            Self::TpLink,
            Self::TpLinkWithBootLoader,
            Self::Avm,
            Self::UImage,
            Self::AppImage,
        ];
        named.into_iter().find(|it| it.id() == id).unwrap_or(Self::Other)
    }

    /// The id, and the name for people.
    pub(super) fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::Bare => ("bare", "none"),
            Self::Trx => ("trx", "Broadcom TRX"),
            Self::TpLink => ("tplink", "TP-Link v1"),
            Self::TpLinkWithBootLoader => ("tplink-boot", "TP-Link v1 with boot loader"),
            Self::Avm => ("avm", "AVM"),
            Self::UImage => ("uimage", "U-Boot uImage"),
            Self::AppImage => ("appimage", "AppImage"),
            Self::Unknown => ("unknown", "unknown"),
            Self::Other => ("other", "other"),
        }
    }
}

impl fmt::Display for Container {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.names().1)
    }
}
