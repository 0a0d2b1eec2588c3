//! The library through its public API.

mod archives;
mod awkward_images;
#[cfg(all(unix, feature = "tools"))]
mod building;
mod by_inode;
mod cancelling;
#[cfg(all(unix, feature = "tools"))]
mod changes;
mod codecs;
mod compatibility;
mod content;
mod crafted;
mod dialects;
#[cfg(unix)]
mod edit_model;
#[cfg(unix)]
mod editing;
#[cfg(unix)]
mod extracting;
mod faults;
#[cfg(feature = "tools")]
mod grep;

mod import;
mod inspect;
mod limits;
mod node_list;

mod reading;
mod round_trip;
mod saving;
#[cfg(all(unix, feature = "tools"))]
mod scripts;
#[cfg(feature = "tools")]
mod selecting;
mod support;
#[cfg(target_os = "linux")]
mod threads;
mod wrappers;
mod writing;
