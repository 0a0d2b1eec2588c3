//! Edits of wrapped files, judged by the tools of the formats' makers.

mod archives;
mod disks;
mod fit;
mod guest;
mod linux_boot;
mod samples;
mod ubi;
