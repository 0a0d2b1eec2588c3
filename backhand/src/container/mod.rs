//! What surrounds a filesystem in a firmware file, and how to add a wrapper of your own.
//!
//! A file is opened from the outside in. Each [`Wrapper`] is offered its bytes. The one that knows
//! them describes a [`Layer`] with one or more [`Payload`]s, and each payload is offered in turn, up
//! to 16 layers deep. Where none matches, the search goes on for a filesystem or for a wrapper's
//! magic, and the bytes that it skips are kept as they are.
//!
//! An edit is written from the inside out. The library pads the new filesystem in the old one's style
//! and moves OpenWrt's overlay markers, and then each wrapper [rebuilds](Wrapper::rebuild) its layer.
//!
//! ```
//! use backhand::container::{Layer, Offer, Payload, Rebuild, Wrapper};
//! use backhand::{BackhandError, Editor, OpenOptions, Region};
//!
//! /// `ACME`, the length of the payload in 32 bits, and the payload.
//! struct Acme;
//!
//! impl Wrapper for Acme {
//!     fn open<'a>(&self, offer: &Offer<'_, 'a>) -> Result<Option<Layer<'a>>, BackhandError> {
//!         let &[b'A', b'C', b'M', b'E', a, b, c, d, ..] = offer.head() else { return Ok(None) };
//!         let end = 8 + u64::from(u32::from_be_bytes([a, b, c, d]));
//!         let payload = Payload::at(8..end).room(4 << 20);
//!         Ok(Some(Layer::new("acme", "ACME update", end).with_payload(payload)))
//!     }
//!
//!     fn rebuild<'a>(&self, change: &Rebuild<'_, 'a>) -> Result<Region<'a>, BackhandError> {
//!         let len = change.payload().len() as u32;
//!         Ok(change.spliced().patched(4, &len.to_be_bytes()))
//!     }
//! }
//!
//! # let filesystem = include_bytes!(concat!(env!("CARGO_MANIFEST_DIR"), "/test-assets/xz.sqfs"));
//! # let file = [b"ACME", &(filesystem.len() as u32).to_be_bytes(), &filesystem[..]].concat();
//! # let scratch = tempfile::tempdir()?;
//! # let patched = scratch.path().join("patched.bin");
//! let image = OpenOptions::new().wrapper(Acme).open_source(file)?;
//! let mut editor = Editor::new(&image)?;
//! editor.write_file("/motd", "hello")?;
//! assert!(editor.save(&patched)?.warnings.is_empty());
//! # Ok::<(), BackhandError>(())
//! ```

mod checksum;
mod comparison;
mod decoding;
mod digest;
mod digest_list;
mod fields;
mod grid;
mod layer;
mod layer_info;
mod layer_part;
mod location;
mod lookahead;
mod name;
mod overlay;
mod padding;
mod room;
mod search;
mod selector;
mod slot_search;
mod stack;
mod surroundings;
mod wrapper;
mod wrappers;

pub use checksum::Checksum;
pub(crate) use comparison::compare_stacks;
pub use comparison::{LayerDifference, LayerValue};
pub use layer::{Layer, Payload};
pub use layer_info::{CheckedLayer, LayerInfo};
pub use layer_part::LayerPartKind;
pub(crate) use location::Location;
pub use name::Container;
pub(crate) use search::{Candidate, Search, SearchOptions};
pub(crate) use stack::Stack;
pub(crate) use wrapper::{FilesystemSigns, RebuildContext};
pub use wrapper::{Offer, Rebuild, Wrapper};
