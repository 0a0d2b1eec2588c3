//! Runs a program and checks how it ended.

use std::ffi::OsStr;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

pub const NOBODY: u32 = 65534;

/// The directory of our binaries. If they are for another processor, `$OUR_COMMANDS` has scripts that
/// start them in an emulator.
pub fn our_commands() -> PathBuf {
    let built = Path::new(env!("CARGO_BIN_EXE_backhand")).parent().unwrap();
    std::env::var_os("OUR_COMMANDS").map_or(built.into(), PathBuf::from)
}

/// One of our binaries.
pub fn ours(name: &str) -> Run {
    Run::new(our_commands().join(name))
}

/// A program of squashfs-tools.
pub fn theirs(name: &str) -> Run {
    let directory = std::env::var_os("SQUASHFS_TOOLS")
        .expect("set SQUASHFS_TOOLS to the bin directory of squashfs-tools 4.7");
    Run::new(PathBuf::from(directory).join(name))
}

pub struct Run {
    pub command: Command,
    input: Vec<u8>,
}

pub struct Outcome {
    /// `None` after a signal.
    pub status: Option<i32>,
    pub stdout: Vec<u8>,
    pub stderr: String,
    command: String,
}

impl Run {
    pub fn new(program: impl AsRef<OsStr>) -> Self {
        let mut command = Command::new(program);
        command.env("TZ", "UTC").env_remove("RUST_LOG").env_remove("SOURCE_DATE_EPOCH");
        Self { command, input: Vec::new() }
    }

    pub fn arg(mut self, arg: impl AsRef<OsStr>) -> Self {
        self.command.arg(arg);
        self
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    /// Arguments separated by spaces.
    pub fn words(self, words: &str) -> Self {
        self.args(words.split_whitespace())
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn current_dir(mut self, directory: impl AsRef<Path>) -> Self {
        self.command.current_dir(directory);
        self
    }

    /// Runs with this uid and gid, which needs root.
    #[cfg(unix)]
    pub fn user(mut self, id: u32) -> Self {
        use std::os::unix::process::CommandExt;
        self.command.uid(id).gid(id);
        self
    }

    /// Feeds these bytes through a pipe.
    pub fn stdin(mut self, input: impl Into<Vec<u8>>) -> Self {
        self.input = input.into();
        self
    }

    #[track_caller]
    pub fn output(mut self) -> Outcome {
        let command = format!("{:?}", self.command);
        self.command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = self.command.spawn().unwrap_or_else(|error| panic!("{command}: {error}"));
        let mut pipe = child.stdin.take().unwrap();
        // The program may well stop before it has read everything.
        let feeder = std::thread::spawn(move || drop(pipe.write_all(&self.input)));
        let output = child.wait_with_output().unwrap();
        feeder.join().unwrap();
        let stderr = String::from_utf8_lossy(&output.stderr).into_owned();
        Outcome { status: output.status.code(), stdout: output.stdout, stderr, command }
    }

    #[track_caller]
    pub fn exits(self, status: i32) -> Outcome {
        let outcome = self.output();
        assert_eq!(outcome.status, Some(status), "{}\n{}", outcome.command, outcome.stderr);
        outcome
    }

    #[track_caller]
    pub fn succeeds(self) -> Outcome {
        self.exits(0)
    }
}

impl Outcome {
    /// Standard output.
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.stdout).into_owned()
    }

    /// Asserts that standard error has these words in it.
    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        assert!(self.stderr.contains(words), "{}\nno {words:?} in: {}", self.command, self.stderr);
        self
    }
}
