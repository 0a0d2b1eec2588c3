//! Device numbers.

use crate::error::{BackhandError, Result};

/// A device number: a 12-bit major and a 20-bit minor.
///
/// It converts from and into the `u32` that SquashFS stores, which is Linux's encoding.
///
/// ```
/// let null = backhand::Device::new(1, 3)?;
/// assert_eq!(u32::from(null), 0x103);
/// # Ok::<(), backhand::BackhandError>(())
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Device(u32);

impl Device {
    /// Fails if either number is too large for the format.
    ///
    /// # Errors
    ///
    /// If a number is too large for that.
    pub fn new(major: u32, minor: u32) -> Result<Self> {
        if major > 0xfff || minor > 0xf_ffff {
            return Err(BackhandError::Unrepresentable(format!(
                "device number {major},{minor} is beyond the largest that SquashFS holds, 4095,1048575"
            )));
        }
        Ok(Self(minor & 0xff | major << 8 | (minor & !0xff) << 12))
    }

    /// The major number.
    pub fn major(self) -> u32 {
        self.0 >> 8 & 0xfff
    }

    /// The minor number.
    pub fn minor(self) -> u32 {
        self.0 & 0xff | self.0 >> 12 & 0xf_ff00
    }
}

impl From<u32> for Device {
    fn from(stored: u32) -> Self {
        Self(stored)
    }
}

impl From<Device> for u32 {
    fn from(device: Device) -> Self {
        device.0
    }
}
