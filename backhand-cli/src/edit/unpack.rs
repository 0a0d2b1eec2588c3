//! `backhand unpack` and `backhand pack`.

use std::path::PathBuf;

use backhand::Unpacked;
use backhand::text::escape_path;
use clap::Args;

use super::job::{InputArgs, WriteArgs};
use crate::failure::Result;
use crate::input::image::LimitArgs;
use crate::interrupt;
use crate::terminal::{notice, output};
use crate::values::Threads;

#[derive(Args)]
pub struct Unpack {
    /// The image or firmware file, or - for standard input
    image: PathBuf,

    /// The directory to fill, which must be empty or missing
    dir: PathBuf,

    /// Suit the directory to any system: links and modes are in the manifest alone, and names that
    /// Windows cannot hold are changed [default: on Windows]
    #[arg(long)]
    portable: bool,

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
        let threads = self.threads.parallelism();
        let unpack = || match self.portable {
            true => Unpacked::unpack_portable(&image, &self.dir, threads),
            false => Unpacked::unpack(&image, &self.dir, threads),
        };
        let count = interrupt::deferred(unpack)?;
        if image.kind().version().0 == 1 {
            notice(program, "SquashFS version 1 is read-only: pack it with --kind le_v4_0");
        }
        if !self.quiet {
            let [tree, manifest] =
                ["root", "manifest"].map(|name| escape_path(self.dir.join(name)));
            let more = if self.portable || cfg!(windows) { "links, modes" } else { "setuid bits" };
            output::print_aside(format!(
                "Unpacked {count} entries. The files are in {tree}; owners, devices, {more} \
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

    /// Take the modes of listed entries from the manifest alone, and overlook any chmod
    #[arg(long)]
    ignore_modes: bool,

    #[command(flatten)]
    limits: LimitArgs,

    #[command(flatten)]
    write: WriteArgs,
}

impl Pack {
    pub fn run(&self, program: &str) -> Result<()> {
        let output = self.write.open_output(Some(&self.output), &self.dir)?;
        let unpacked = Unpacked::open(&self.dir, self.limits.to_limits())?;
        let unpacked = unpacked.with_cancellation(interrupt::cancellation());
        let unpacked = if self.ignore_modes { unpacked.ignore_modes() } else { unpacked };
        if self.output.as_os_str() != "-" && unpacked.holds(&self.output) {
            let output = escape_path(&self.output);
            return Err(
                format!("{output} is part of what is being packed: write it elsewhere").into()
            );
        }
        self.write.run(program, unpacked.original(), output, |editor| Ok(unpacked.apply(editor)?))
    }
}
