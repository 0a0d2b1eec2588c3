//! `backhand edit`.

use std::path::{Path, PathBuf};

use backhand::BackhandError;
use backhand::text::parse_owner;
use clap::{ArgGroup, Args};

use super::job::{InputArgs, WriteArgs};
use super::json_summary;
use super::steps::StepArgs;
use crate::failure::{Failure, Result};
use crate::terminal::notice;
use crate::values::parse_time;

#[derive(Args)]
#[command(group = ArgGroup::new("destination").args(["output", "in_place"]))]
#[command(override_usage = "backhand edit INPUT (--output FILE | --in-place) [OPERATION]...")]
#[command(
    after_help = "A GLOB is a path that may have *, ? and [a-z] in its names, and ** for any \
    depth. Quote it.\nAn operation that matches nothing is an error, and after any error nothing \
    is written."
)]
pub struct Edit {
    /// The image or firmware file, or - for standard input
    input: PathBuf,

    /// Write the result to this file, or - for standard output
    #[arg(short, long, value_name = "FILE", required_unless_present_any = ["in_place", "dry_run"])]
    output: Option<PathBuf>,

    /// Replace INPUT with the result
    #[arg(short, long)]
    in_place: bool,

    /// The owner of new entries, or 'host' for that of their files
    #[arg(long, value_name = "UID:GID", default_value = "0:0", value_parser = parse_new_owner)]
    owner: NewOwner,

    /// The time of new entries and changed files [default: that of their files, or of the image]
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    mtime: Option<u32>,

    /// Leave out the xattrs of files from the host
    #[arg(long)]
    no_xattrs: bool,

    #[command(flatten)]
    steps: StepArgs,

    #[command(flatten)]
    write: WriteArgs,

    #[command(flatten)]
    source: InputArgs,
}

#[derive(Clone)]
struct NewOwner(Option<(u32, u32)>);

fn parse_new_owner(text: &str) -> Result<NewOwner, BackhandError> {
    let owner = (text != "host").then(|| parse_owner(text)).transpose()?;
    Ok(NewOwner(owner.map(|(uid, gid)| (uid.unwrap_or(0), gid.unwrap_or(0)))))
}

impl Edit {
    pub fn run(&self, program: &str) -> Result<()> {
        if self.in_place && self.input == Path::new("-") {
            return Err(Failure::usage("standard input cannot be edited in place"));
        }
        let script = self.steps.parse(&self.input)?;
        let output = self.output.as_deref().or(self.in_place.then_some(&self.input));
        self.write.edit(program, (&self.source, &self.input), output, |editor| {
            editor.set_new_owner(self.owner.0);
            editor.set_host_xattrs(!self.no_xattrs);
            self.mtime.inspect(|time| editor.set_new_time(*time));
            editor.run(&script).map_err(|error| {
                editor.warnings().for_each(|it| notice(program, format_args!("warning: {it}")));
                list_conflicts(program, error, self.write.summary.json)
            })
        })
    }
}

/// Gives each conflict a line of its own.
fn list_conflicts(program: &str, error: BackhandError, as_json: bool) -> Failure {
    let (BackhandError::Located { place, .. }, BackhandError::Conflicts(conflicts)) =
        (&error, error.cause())
    else {
        return error.into();
    };
    conflicts.iter().for_each(|conflict| notice(program, format_args!("conflict: {conflict}")));
    if as_json {
        // The failure is reported whether or not anyone reads this.
        let _ = json_summary::print_conflicts(conflicts);
    }
    let plural = if conflicts.len() == 1 { "" } else { "s" };
    format!("{place}: {} conflict{plural}, so nothing is written", conflicts.len()).into()
}
