//! Noticing that a device was written to while it is read.
//!
//! A write moves the times of the device's node, but so do udev and a write to another part of the
//! disk. So new times only prompt a second look at what has been read.

use std::collections::HashMap;
use std::fs::File;
use std::io;

use super::positional::fill;
use crate::host::files;
use crate::host::{ChangeStamp, FileStatus};

#[derive(Debug)]
pub(super) struct DeviceReads {
    /// The times under which the checksums were last seen to hold.
    stamp: ChangeStamp,
    /// By the offset and the length of each read.
    checksums: HashMap<(u64, usize), u32>,
}

impl DeviceReads {
    pub fn new(opened: &FileStatus) -> Self {
        Self { stamp: opened.stamp(), checksums: HashMap::new() }
    }

    /// Returns false if the same place has given other bytes before.
    pub fn note(&mut self, bytes: &[u8], offset: u64) -> bool {
        let checksum = crc32fast::hash(bytes);
        *self.checksums.entry((offset, bytes.len())).or_insert(checksum) == checksum
    }

    pub fn still_hold(&mut self, device: &File, now: &FileStatus) -> io::Result<bool> {
        if !self.stamp.agrees_with(now.stamp()) {
            for (&(offset, len), checksum) in &self.checksums {
                let mut bytes = vec![0; len];
                if fill(&mut bytes, offset, |rest, at| files::read_at(device, rest, at))? < len
                    || crc32fast::hash(&bytes) != *checksum
                {
                    return Ok(false);
                }
            }
            self.stamp = now.stamp();
        }
        Ok(true)
    }
}
