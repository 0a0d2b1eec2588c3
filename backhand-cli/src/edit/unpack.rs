//! `backhand unpack` and `backhand pack`.

use std::path::{Path, PathBuf};

use backhand::Unpacked;
use clap::Args;

use super::job::{InputArgs, WriteArgs};
use crate::common::escape::escape_os;
use crate::common::image::LimitArgs;
use crate::common::threads::Threads;
use crate::common::{Result, interrupt, notice, output};

#[derive(Args)]
pub struct Unpack {
    /// The image or firmware file, or - for standard input
    image: PathBuf,

    /// The directory to fill, which must be empty or missing
    dir: PathBuf,

    /// Print nothing unless there is an error
    #[arg(short, long)]
    quiet: bool,

    #[command(flatten)]
    threads: Threads,

    #[command(flatten)]
    source: InputArgs,
}

impl Unpack {
    pub fn run(&self, program: &str) -> Result<()> {
        let image = self.source.open(program, &self.image)?;
        let unpack = || Ok(Unpacked::unpack(&image, &self.dir, self.threads.parallelism())?);
        let count = interrupt::fill_directory(&self.dir, unpack)?;
        if image.kind().version().0 == 1 {
            notice(program, "SquashFS version 1 is read-only: pack it with --kind le_v4_0");
        }
        if !self.quiet {
            let [tree, manifest] = ["root", "manifest"].map(|name| escape_os(self.dir.join(name)));
            output::print_aside(format!(
                "Unpacked {count} entries. The files are in {tree}; owners, devices, setuid bits \
                 and xattrs are in {manifest}.\n"
            ));
        }
        Ok(())
    }
}

#[derive(Args)]
pub struct Pack {
    /// A directory made by unpack
    dir: PathBuf,

    /// The file to write, or - for standard output
    output: PathBuf,

    /// Take the modes of listed entries from the manifest alone, as after a git checkout
    #[arg(long)]
    ignore_modes: bool,

    #[command(flatten)]
    limits: LimitArgs,

    #[command(flatten)]
    write: WriteArgs,
}

impl Pack {
    pub fn run(&self, program: &str) -> Result<()> {
        let unpacked = Unpacked::open(&self.dir, self.limits.to_limits())?;
        let unpacked = if self.ignore_modes { unpacked.ignore_modes() } else { unpacked };
        if self.would_spoil(&unpacked) {
            let output = escape_os(&self.output);
            return Err(
                format!("{output} is part of what is being packed: write it elsewhere").into()
            );
        }
        self.write.run(program, unpacked.original(), Some(&self.output), |editor| {
            Ok(unpacked.apply(editor)?)
        })
    }

    fn would_spoil(&self, unpacked: &Unpacked) -> bool {
        let real = |path: &Path| {
            let parent = std::path::absolute(path).ok()?.parent()?.canonicalize().ok()?;
            path.canonicalize().ok().or_else(|| Some(parent.join(path.file_name()?)))
        };
        let parts = [unpacked.tree(), self.dir.join("manifest"), self.dir.join("original.bin")];
        let output = real(&self.output).unwrap_or_default();
        parts.iter().filter_map(|part| real(part)).any(|part| output.starts_with(part))
    }
}
