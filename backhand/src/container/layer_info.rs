//! What the library tells about the layers around a filesystem.

/// One wrapper around a filesystem; see [`Firmware::layers`](crate::Firmware::layers).
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct LayerInfo {
    /// Its format for programs, such as `trx`.
    pub id: &'static str,
    /// Its format for people.
    pub name: &'static str,
    /// Where it begins in the file or, within a decoded layer, in what that decodes to.
    pub offset: u64,
    /// Its length, with all that it holds.
    pub len: u64,
    /// The name of the partition, volume or member that holds the filesystem, if it has one.
    pub payload_name: Option<String>,
    /// By how much what it holds can grow, as far as this layer is concerned; `None` if it sets no bound.
    pub room: Option<u64>,
    /// Values that are particular to its format, each with a name, such as dm-verity's `root_hash`.
    pub facts: Vec<(&'static str, String)>,
    /// What an edit cannot renew in it, or why it cannot be edited, as sentences for the user.
    pub caveats: Vec<String>,
}

/// A layer with its checksums computed; see [`Firmware::checked_layers`](crate::Firmware::checked_layers).
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct CheckedLayer {
    /// The layer.
    pub layer: LayerInfo,
    /// Each of its checksums.
    pub checksums: Vec<super::Checksum>,
}
