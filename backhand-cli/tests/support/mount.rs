//! Kernel mounts and loop devices that end with the test.

use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use super::Run;

pub struct Mount(TempDir);

impl Mount {
    /// Mounts an image read-only. Never give it a damaged one.
    pub fn image(image: &Path) -> Self {
        Self::image_at(image, 0)
    }

    pub fn image_at(image: &Path, offset: u64) -> Self {
        Self::new(&format!("-t squashfs -o loop,ro,offset={offset}"), image)
    }

    /// A filesystem that is full after `bytes`.
    pub fn tmpfs(bytes: u64) -> Self {
        Self::new(&format!("-t tmpfs -o size={bytes}"), Path::new("tmpfs"))
    }

    fn new(options: &str, source: &Path) -> Self {
        let point = tempfile::tempdir().unwrap();
        Run::new("mount").words(options).arg(source).arg(point.path()).succeeds();
        Self(point)
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }
}

impl Drop for Mount {
    fn drop(&mut self) {
        // Lazily, since a child forked by another test may hold one of our descriptors for a moment.
        let unmounted = Command::new("umount").arg("--lazy").arg(self.path()).status();
        assert!(unmounted.is_ok_and(|status| status.success()) || std::thread::panicking());
    }
}

/// A block device that holds a file's bytes.
pub struct LoopDevice(PathBuf);

impl LoopDevice {
    pub fn attach(file: &Path) -> Self {
        Self(Run::new("losetup").words("--find --show").arg(file).succeeds().text().trim().into())
    }

    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for LoopDevice {
    fn drop(&mut self) {
        Run::new("losetup").arg("--detach").arg(&self.0).output();
    }
}
