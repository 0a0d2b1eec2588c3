//! Edits of wrapped files, judged by the tools of the formats' makers.

mod archives;
mod disks;
