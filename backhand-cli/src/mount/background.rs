//! Going on in the background, once the caller can count on the mount.

#![allow(unsafe_code, reason = "forks, and closes descriptors by number")]

use std::fs::{self, File};
use std::io::{self, PipeWriter, Read, Write};
use std::os::fd::{FromRawFd, OwnedFd};
use std::process::ExitCode;

use nix::sys::wait::{WaitStatus, waitpid};
use nix::unistd::{self, ForkResult};

pub enum Forked {
    /// The child is ready, or has said why it is not.
    Parent(ExitCode),
    Child(WaitingParent),
}

pub struct WaitingParent {
    ready: PipeWriter,
    inherited: Vec<OwnedFd>,
}

/// The descriptors beyond the standard streams, of which the process has opened none yet. Without
/// `/proc` they stay open.
fn inherited_descriptors() -> Vec<OwnedFd> {
    let listing = fs::read_dir("/proc/self/fd").into_iter().flatten().flatten();
    let paths: Vec<_> = listing.map(|entry| entry.path()).collect();
    // That of the listing itself has been closed by now.
    let open = paths.iter().filter(|path| path.is_symlink());
    let numbers = open.filter_map(|path| path.file_name()?.to_str()?.parse().ok());
    // SAFETY: each is open, and nothing in this process owns it.
    numbers
        .filter(|number| *number > 2)
        .map(|number| unsafe { OwnedFd::from_raw_fd(number) })
        .collect()
}

/// Must be called before any thread is started.
pub fn fork() -> io::Result<Forked> {
    let inherited = inherited_descriptors();
    let (mut reader, writer) = io::pipe()?;
    // SAFETY: with one thread, no lock can be held at this moment, so the child may call anything.
    let ForkResult::Parent { child } = (unsafe { unistd::fork() })? else {
        return Ok(Forked::Child(WaitingParent { ready: writer, inherited }));
    };
    drop(writer);
    if reader.read_exact(&mut [0]).is_ok() {
        return Ok(Forked::Parent(ExitCode::SUCCESS));
    }
    match waitpid(child, None) {
        Ok(WaitStatus::Exited(_, status @ 1..)) => Ok(Forked::Parent(ExitCode::from(status as u8))),
        _ => Err(io::Error::other("the process ended before the mount was ready")),
    }
}

impl WaitingParent {
    /// Lets go of the terminal, the working directory and the caller's pipes and locks, for which others
    /// would wait until the end of the mount. Then lets the parent return.
    pub fn release(mut self) -> io::Result<()> {
        let null = File::options().read(true).write(true).open("/dev/null")?;
        unistd::setsid()?;
        std::env::set_current_dir("/")?;
        unistd::dup2_stdin(&null)?;
        unistd::dup2_stdout(&null)?;
        unistd::dup2_stderr(&null)?;
        self.inherited.clear();
        self.ready.write_all(&[0])
    }
}
