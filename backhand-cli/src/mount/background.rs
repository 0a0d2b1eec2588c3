//! Going on in the background, once the caller can count on the mount.

#![allow(unsafe_code, reason = "forks")]

use std::fs::File;
use std::io::{self, PipeWriter, Read, Write};
use std::process::ExitCode;

use nix::sys::wait::{WaitStatus, waitpid};
use nix::unistd::{self, ForkResult};

pub enum Forked {
    /// The child is ready, or has said why it is not.
    Parent(ExitCode),
    Child(WaitingParent),
}

pub struct WaitingParent(PipeWriter);

/// Must be called before any thread is started.
pub fn fork() -> io::Result<Forked> {
    let (mut reader, writer) = io::pipe()?;
    // SAFETY: with one thread, no lock can be held at this moment, so the child may call anything.
    let ForkResult::Parent { child } = (unsafe { unistd::fork() })? else {
        return Ok(Forked::Child(WaitingParent(writer)));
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
    /// Lets go of the terminal, the working directory and the standard streams, whose readers would
    /// otherwise wait for the end of the mount. Then lets the parent return.
    pub fn release(mut self) -> io::Result<()> {
        let null = File::options().read(true).write(true).open("/dev/null")?;
        unistd::setsid()?;
        std::env::set_current_dir("/")?;
        unistd::dup2_stdin(&null)?;
        unistd::dup2_stdout(&null)?;
        unistd::dup2_stderr(&null)?;
        self.0.write_all(&[0])
    }
}
