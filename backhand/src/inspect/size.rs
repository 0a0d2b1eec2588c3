//! Sizes for people.

use std::fmt;

/// Displays a number of bytes in a binary unit, as the reports and the treemap do.
///
/// ```
/// use backhand::inspect::Size;
///
/// assert_eq!(format!("{} {} {}", Size(1023), Size(1536), Size(1048570)), "1023 B 1.5 KiB 1.0 MiB");
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Size(pub u64);

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut value = self.0 as f64;
        let mut text = format!("{} B", self.0);
        for unit in ["KiB", "MiB", "GiB", "TiB", "PiB", "EiB"] {
            if value < 1023.95 {
                break;
            }
            value /= 1024.0;
            text = format!("{value:.1} {unit}");
        }
        f.pad(&text)
    }
}
