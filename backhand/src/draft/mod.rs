//! An image in the making: the one implementation behind [`Editor`](crate::Editor) and
//! [`FilesystemWriter`](crate::FilesystemWriter), and the one way out to a file.

mod archives;
#[cfg(feature = "tools")]
pub(crate) mod content;
mod entries;
pub(crate) mod exclusions;
mod file_content;
mod firmware;
mod fit;
mod fit_remedies;
mod host;
mod new_facts;
mod rewrap;
mod save;
mod scratch_image;
mod state;

pub use file_content::FileContent;
pub use firmware::{Firmware, FirmwareSizes};
pub(crate) use rewrap::erase_replaced;
pub use save::Saved;
pub(crate) use state::Draft;
