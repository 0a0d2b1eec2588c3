//! Mounting an image read-only through FUSE, with the Cargo feature `mount`, on Linux.
//!
//! ```no_run
//! use backhand::mount::{Mount, MountOptions};
//!
//! let image = backhand::Image::open("sysupgrade.bin")?;
//! let mount = Mount::new(&image, "/mnt/firmware", MountOptions::new().subdirectory("/etc"))?;
//! println!("{}", std::fs::read_to_string("/mnt/firmware/passwd")?);
//! mount.unmounter().unmount()?;
//! # Ok::<(), backhand::BackhandError>(())
//! ```

mod advice;
mod ahead;
mod attributes;
mod content;
mod nodes;
mod options;
mod push;
mod served;
mod server;
mod session;

pub use options::MountOptions;
pub use session::{Mount, Unmounter};
