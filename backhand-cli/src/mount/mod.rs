//! `backhand mount`.

mod allocator;
mod background;
mod options;

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Mutex;

use backhand::BackhandError;
use backhand::mount::{Mount, MountOptions};
use clap::Args;

use crate::failure::{Context, Failure, Result, Statuses, run_command};
use crate::input::image::{ImageArgs, input_name};
use crate::interrupt::Termination;
use crate::terminal::notice;
use crate::values::Threads;
use background::Forked;

const PROGRAM: &str = "backhand mount";

#[derive(Args)]
#[command(after_help = "End it with 'umount DIR' or 'fusermount3 -u DIR'.")]
pub struct MountCommand {
    /// The image or firmware file, or - for standard input
    image: PathBuf,

    /// The directory in which it is to appear
    #[arg(value_name = "DIR")]
    directory: PathBuf,

    /// Stay until it is unmounted or Ctrl-C is pressed, and report damage as it is met
    #[arg(short, long)]
    foreground: bool,

    #[arg(short, long, value_name = "LIST", help = options::HELP)]
    options: Vec<String>,

    #[command(flatten)]
    threads: Threads,

    #[command(flatten)]
    input: ImageArgs,
}

impl MountCommand {
    pub fn run(self) -> ExitCode {
        run_command(PROGRAM, Statuses::TWO_FOR_USAGE, || self.serve())
    }

    fn serve(&self) -> Result<ExitCode> {
        let mut input =
            ImageArgs { server_cache_size: Some(Mount::CACHE_SIZE), ..self.input.clone() };
        let source = std::path::absolute(&self.image)
            .ok()
            .filter(|_| self.image != std::path::Path::new("-"));
        let mut options = MountOptions::new()
            .name(input_name(source.as_ref().unwrap_or(&self.image)))
            .parallelism(self.threads.parallelism())
            .on_error(reporter());
        for option in self.options.iter().flat_map(|list| options::split(list)) {
            options = options::apply(options, &mut input, &option)
                .map_err(Failure::usage)
                .context(format_args!("-o {option}"))?;
        }
        let parent = match (!self.foreground)
            .then(background::fork)
            .transpose()
            .context("cannot go to the background")?
        {
            Some(Forked::Parent(status)) => return Ok(status),
            Some(Forked::Child(parent)) => Some(parent),
            None => None,
        };

        allocator::share_one_arena();
        let image = input.open(PROGRAM, &self.image)?;
        let termination = Termination::hold()?;
        let mount = Mount::new(&image, &self.directory, options)?;
        let unmounter = mount.unmounter();
        // The process does not wait for programs that still have a file open.
        termination.then(move || {
            let outcome = unmounter.unmount().inspect_err(|error| notice(PROGRAM, error));
            std::process::exit(outcome.is_err().into())
        })?;
        parent.map_or(Ok(()), background::WaitingParent::release)?;
        mount.wait()?;
        Ok(ExitCode::SUCCESS)
    }
}

/// Prints each fault once, though the kernel asks for a damaged block page by page.
fn reporter() -> impl Fn(&BackhandError) + Send + Sync {
    let latest = Mutex::new(String::new());
    move |error| {
        let message = error.to_string();
        if latest
            .lock()
            .is_ok_and(|mut latest| std::mem::replace(&mut *latest, message.clone()) != message)
        {
            notice(PROGRAM, message);
        }
    }
}
