//! The library through its public API.

#[cfg(all(unix, feature = "tools"))]
mod allocations;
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
#[cfg(all(unix, feature = "tools"))]
mod growth_building;
#[cfg(all(unix, feature = "tools", feature = "text-diff"))]
mod growth_reading;

mod import;
mod inspect;
mod less_work;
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
