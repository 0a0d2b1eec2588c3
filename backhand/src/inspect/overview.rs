//! An image at a glance: where it lies, what surrounds it and what it holds.

use super::info::Info;
use crate::container::CheckedLayer;
use crate::error::Result;
use crate::image::Image;
use crate::model::Compressor;
use crate::{Container, Firmware};

/// Where a filesystem lies and what it is, from the superblock alone.
#[derive(Debug, Clone, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct FilesystemSummary {
    /// Its [position](Image::offset) in the input.
    pub offset: u64,
    /// Its length, without padding.
    pub size: u64,
    /// The name of its [`Kind`](crate::kind::Kind), such as `le_v4_0`.
    pub dialect: String,
    /// The codec of its blocks.
    pub compressor: Compressor,
    /// The most bytes of a file that one block holds.
    pub block_size: u32,
    /// The number of inodes that the superblock states.
    pub inodes: u32,
}

/// The layers around a filesystem; see [`Image::whereabouts`].
#[derive(Debug, Clone, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Whereabouts {
    /// Its [selector](Image::selector).
    pub selector: String,
    /// Whether it [was decoded](Image::is_decoded), so that its offset does not count in the file.
    pub decoded: bool,
    /// By how much it can grow; `None` if the file grows with it.
    pub room: Option<u64>,
    /// Outermost first.
    pub layers: Vec<CheckedLayer>,
}

/// The result of [`Image::overview`].
#[derive(Debug, Clone, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Overview {
    /// Where the filesystem lies and what it is.
    #[cfg_attr(feature = "serde", serde(flatten))]
    pub filesystem: FilesystemSummary,
    /// What it holds, and its settings.
    #[cfg_attr(feature = "serde", serde(flatten))]
    pub info: Info,
    /// The version of the format, such as `4.0`.
    pub version: String,
    /// The byte order.
    pub big_endian: bool,
    /// When it was made, in seconds since 1970. AVM stores the size there instead, which gives `None`.
    pub created: Option<u32>,
    /// The number of fragment blocks.
    pub fragments: u32,
    /// What surrounds the filesystem.
    pub container: Container,
    /// The length of the whole input.
    pub file_size: u64,
    /// Its layers and its room.
    #[cfg_attr(feature = "serde", serde(flatten))]
    pub whereabouts: Whereabouts,
    /// The position of OpenWrt's overlay marker.
    pub overlay_marker: Option<u64>,
}

impl Image<'_> {
    /// Sums the superblock up. Nothing is read.
    pub fn summary(&self) -> FilesystemSummary {
        FilesystemSummary {
            offset: self.offset(),
            size: self.superblock().bytes_used,
            dialect: self.kind().to_string(),
            compressor: self.compressor(),
            block_size: self.block_size(),
            inodes: self.superblock().inode_count,
        }
    }

    /// Measures the layers around the filesystem, and computes their checksums.
    ///
    /// # Errors
    ///
    /// As [`Firmware::new`].
    pub fn whereabouts(&self) -> Result<Whereabouts> {
        self.whereabouts_in(&Firmware::new(self)?)
    }

    fn whereabouts_in(&self, firmware: &Firmware<'_>) -> Result<Whereabouts> {
        Ok(Whereabouts {
            selector: self.selector(),
            decoded: self.is_decoded(),
            room: firmware.room(),
            layers: firmware.checked_layers()?,
        })
    }

    /// The [`summary`](Self::summary), the [`info`](Self::info) and the facts of the [`Firmware`]
    /// together, as `backhand info` shows them.
    ///
    /// # Errors
    ///
    /// As [`Firmware::new`] and [`info`](Self::info).
    ///
    /// # Examples
    ///
    /// ```
    /// # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/test-assets/firmware.bin");
    /// let overview = backhand::Image::open(path)?.overview()?;
    /// assert_eq!(overview.filesystem.dialect, "le_v4_0");
    /// assert!(overview.filesystem.offset + overview.filesystem.size <= overview.file_size);
    /// # Ok::<(), backhand::BackhandError>(())
    /// ```
    pub fn overview(&self) -> Result<Overview> {
        let firmware = Firmware::new(self)?;
        let superblock = self.superblock();
        Ok(Overview {
            filesystem: self.summary(),
            info: self.info()?,
            version: format!("{}.{}", superblock.version_major, superblock.version_minor),
            big_endian: self.kind().is_big_endian(),
            created: Some(superblock.mod_time).filter(|it| u64::from(*it) != superblock.bytes_used),
            fragments: superblock.frag_count,
            container: firmware.container(),
            file_size: firmware.size(),
            whereabouts: self.whereabouts_in(&firmware)?,
            overlay_marker: firmware.overlay_marker(),
        })
    }
}
