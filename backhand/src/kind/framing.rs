//! The headers that writers put before a raw LZMA stream, as a table.

/// The three parameters of LZMA's model. A raw stream does not hold them, and decodes only with the
/// ones that it was made with.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct LzmaProperties {
    /// Literal context bits.
    pub lc: u8,
    /// Literal position bits.
    pub lp: u8,
    /// Position bits.
    pub pb: u8,
}

impl LzmaProperties {
    pub const USUAL: Self = Self { lc: 3, lp: 0, pb: 2 };

    pub fn new(lc: u8, lp: u8, pb: u8) -> Option<Self> {
        (lc <= 8 && lp <= 4 && pb <= 4).then_some(Self { lc, lp, pb })
    }

    /// Unpacks the "properties byte" of LZMA headers.
    pub fn from_byte(byte: u8) -> Option<Self> {
        Self::new(byte % 9, byte / 9 % 5, byte / 45)
    }

    pub fn to_byte(self) -> u8 {
        (self.pb * 5 + self.lp) * 9 + self.lc
    }
}

/// Where a decoder gets the [`LzmaProperties`] from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum PropertySource {
    /// The properties byte at this offset, followed by a 32-bit dictionary size.
    ByteAt(usize),
    /// A byte each for pb, lc and lp.
    Spelled,
    /// Not stored, but built into the vendor's kernel.
    Implied(LzmaProperties),
}

/// The header before the LZMA stream in each block. Vendors patched LZMA into SquashFS each in
/// their own way, and nothing in an image says which.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Framing {
    pub header_len: usize,
    pub properties: PropertySource,
    /// The offset and width of the expanded size.
    pub size_field: Option<(usize, usize)>,
}

impl Framing {
    /// The header of a `.lzma` file, and the standard one of version 4.
    pub const LZMA13: Self = Self::new(13, PropertySource::ByteAt(0), Some((5, 8)));

    /// The framings met in the wild.
    pub const LISTED: [Self; 6] = [
        Self::LZMA13,
        // DD-WRT.
        Self::new(4, PropertySource::Spelled, None),
        // Broadcom, Linksys and others: `LZMA13` without the size.
        Self::new(5, PropertySource::ByteAt(0), None),
        // Old OpenWrt, and AVM.
        Self::skipping(0, LzmaProperties::USUAL),
        // The Linksys E2100.
        Self::skipping(0, LzmaProperties { lc: 0, lp: 0, pb: 2 }),
        // Some images of version 2.1 put the size first.
        Self::new(9, PropertySource::ByteAt(4), Some((0, 4))),
    ];

    /// The longest header that is searched for.
    pub const MAX_HEADER_LEN: usize = 20;

    const fn new(
        header_len: usize,
        properties: PropertySource,
        size_field: Option<(usize, usize)>,
    ) -> Self {
        Self { header_len, properties, size_field }
    }

    /// A header whose meaning is unknown, or none at all.
    pub const fn skipping(header_len: usize, properties: LzmaProperties) -> Self {
        Self::new(header_len, PropertySource::Implied(properties), None)
    }

    /// Whether the header has bytes that we could only copy, not compute.
    pub fn is_opaque(&self) -> bool {
        self.header_len > 0 && matches!(self.properties, PropertySource::Implied(_))
    }
}
