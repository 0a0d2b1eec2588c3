//! The pieces of a layer that two files are compared by.

use crate::error::Result;
use crate::source::Region;

/// What a [`LayerDifference`](super::LayerDifference) is about.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize), serde(rename_all = "lowercase"))]
#[non_exhaustive]
pub enum LayerPartKind {
    /// The layer as a whole, which only one of the files has.
    Layer,
    /// A value that the layer states, such as a version.
    Field,
    /// The layer's own bytes: headers, tables, and whatever is too short to count as a member.
    Header,
    /// Another member, partition, volume or image than the one that holds the filesystem.
    Member,
    /// What lies before the filesystem or the next layer, such as a kernel.
    Before,
    /// What lies behind it, padding aside.
    After,
}

impl LayerPartKind {
    /// The name in lower case.
    pub fn name(self) -> &'static str {
        match self {
            Self::Layer => "layer",
            Self::Field => "field",
            Self::Header => "header",
            Self::Member => "member",
            Self::Before => "before",
            Self::After => "after",
        }
    }
}

pub(super) struct LayerPart<'a> {
    pub kind: LayerPartKind,
    pub name: String,
    pub content: PartContent<'a>,
}

pub(super) enum PartContent<'a> {
    Text(String),
    Bytes(Region<'a>),
}

/// Lists the parts of a layer, but for the payload of this index.
pub(super) type PartLister = for<'a> fn(&Region<'a>, usize) -> Result<Vec<LayerPart<'a>>>;

impl<'a> LayerPart<'a> {
    pub fn field(name: impl Into<String>, value: impl ToString) -> Self {
        let content = PartContent::Text(value.to_string());
        Self { kind: LayerPartKind::Field, name: name.into(), content }
    }

    pub fn header(bytes: Region<'a>) -> Self {
        Self::bytes(LayerPartKind::Header, "headers and tables", bytes)
    }

    pub fn member(name: impl Into<String>, bytes: Region<'a>) -> Self {
        Self::bytes(LayerPartKind::Member, name, bytes)
    }

    pub fn bytes(kind: LayerPartKind, name: impl Into<String>, bytes: Region<'a>) -> Self {
        Self { kind, name: name.into(), content: PartContent::Bytes(bytes) }
    }
}
