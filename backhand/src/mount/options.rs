//! How an image is mounted.

use std::fmt;

use fuser::{Config, MountOption, SessionACL};

use crate::error::BackhandError;
use crate::model::{AsImagePath, ImagePath};
use crate::parallel::Parallelism;

pub(super) type ErrorReporter = Box<dyn Fn(&BackhandError) + Send + Sync>;

/// How a [`Mount`](super::Mount) shows its image, and to whom.
///
/// By default only the user who mounts it has access, and may read every file whatever its mode.
/// Setuid bits and devices are shown, but have no effect.
#[derive(Default)]
#[must_use]
pub struct MountOptions {
    pub(super) subdirectory: ImagePath<'static>,
    pub(super) uid: Option<u32>,
    pub(super) gid: Option<u32>,
    pub(super) parallelism: Parallelism,
    pub(super) on_error: Option<ErrorReporter>,
    visitors: SessionACL,
    checks_permissions: bool,
    honours_setuid: bool,
    honours_devices: bool,
    forbids_programs: bool,
    unmounts_at_exit: bool,
    name: Option<String>,
}

impl MountOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// `subdir`: makes this directory of the image the root of the mount.
    pub fn subdirectory(self, path: impl AsImagePath) -> Self {
        Self { subdirectory: path.image_path_bytes().to_vec().into(), ..self }
    }

    /// `uid`: shows this user as the owner of every entry.
    pub fn uid(self, uid: u32) -> Self {
        Self { uid: Some(uid), ..self }
    }

    /// `gid`: shows this group as that of every entry.
    pub fn gid(self, gid: u32) -> Self {
        Self { gid: Some(gid), ..self }
    }

    /// `allow_other`: lets every user in, and has the kernel check modes and owners.
    pub fn allow_other(self) -> Self {
        Self { visitors: SessionACL::All, ..self }
    }

    /// `allow_root`: lets root in too, and has the kernel check modes and owners.
    pub fn allow_root(self) -> Self {
        Self { visitors: SessionACL::RootAndOwner, ..self }
    }

    /// `default_permissions`: has the kernel check modes and owners, even for the user who mounts.
    pub fn default_permissions(self) -> Self {
        Self { checks_permissions: true, ..self }
    }

    /// `suid` or `nosuid`: whether setuid bits and file capabilities have effect. That takes root.
    pub fn suid(self, honours_setuid: bool) -> Self {
        Self { honours_setuid, ..self }
    }

    /// `dev` or `nodev`: whether devices can be opened. That takes root.
    pub fn dev(self, honours_devices: bool) -> Self {
        Self { honours_devices, ..self }
    }

    /// `exec` or `noexec`: whether programs can be run, as they can by default.
    pub fn exec(self, allows_programs: bool) -> Self {
        Self { forbids_programs: !allows_programs, ..self }
    }

    /// `auto_unmount`: has `fusermount3` remove the mount even if this process is killed.
    pub fn auto_unmount(self) -> Self {
        Self { unmounts_at_exit: true, ..self }
    }

    /// `fsname`: what `mount` and `df` show as the source.
    pub fn name(self, name: impl Into<String>) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    /// Sets how many threads answer the kernel, and how many decode ahead. They are the mount's own.
    pub fn parallelism(self, parallelism: Parallelism) -> Self {
        Self { parallelism, ..self }
    }

    /// Tells `report` why a request fails, where the program that made it sees only `EIO`.
    pub fn on_error(self, report: impl Fn(&BackhandError) + Send + Sync + 'static) -> Self {
        Self { on_error: Some(Box::new(report)), ..self }
    }

    pub(super) fn config(&self, threads: usize) -> Config {
        let checks = self.checks_permissions || self.visitors != SessionACL::Owner;
        let flags = [
            (true, MountOption::RO),
            (true, MountOption::Subtype("backhand".into())),
            (true, MountOption::FSName(self.name.clone().unwrap_or("backhand".into()))),
            (checks, MountOption::DefaultPermissions),
            (self.honours_setuid, MountOption::Suid),
            (self.honours_devices, MountOption::Dev),
            (self.forbids_programs, MountOption::NoExec),
            (self.unmounts_at_exit, MountOption::AutoUnmount),
        ];
        let mut config = Config::default();
        config
            .mount_options
            .extend(flags.into_iter().filter_map(|(is_set, flag)| is_set.then_some(flag)));
        config.acl = self.visitors;
        config.n_threads = Some(threads);
        config
    }

    /// Each thread holds a few blocks, so large ones allow fewer.
    pub(super) fn threads(&self, block_size: u32) -> usize {
        self.parallelism.thread_count().min(if block_size > 256 << 10 { 4 } else { 8 })
    }
}

impl fmt::Debug for MountOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MountOptions")
            .field("subdirectory", &self.subdirectory)
            .finish_non_exhaustive()
    }
}
