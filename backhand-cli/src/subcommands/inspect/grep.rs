//! `backhand grep`.

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;

use backhand::Image;
use backhand::grep::{GrepOptions, GrepReport, LinePattern, LinePatternOptions};
use backhand::select::{Glob, GlobScope};
use clap::{ArgAction, Args};

use super::globs;
use super::grep_output::{GrepOutput, GrepStyle};
use crate::failure::{Context, Failure, Result};
use crate::input::image::{ImageArgs, input_name, open_input};
use crate::values::Threads;

#[derive(Args)]
#[command(
    args_override_self = true,
    disable_help_flag = true,
    override_usage = "backhand grep [OPTIONS] <PATTERN> <IMAGE>...\n       \
                      backhand grep [OPTIONS] -e <PATTERN>... <IMAGE>...",
    mut_arg("offset", |arg| arg.help("Search only the filesystem at exactly this offset")),
    after_help = "Status: 0 if a line matches, 1 if none does, 2 if anything could not be searched."
)]
pub struct Grep {
    /// A regular expression in the syntax of Rust's regex crate, matched against bytes
    #[arg(required_unless_present = "patterns")]
    pattern: Option<OsString>,

    /// Images or firmware files, or - for standard input. Every filesystem in each is searched
    #[arg(value_name = "IMAGE")]
    images: Vec<OsString>,

    /// Give the pattern here instead; it may begin with -, and there may be several
    #[arg(short = 'e', long = "regexp", value_name = "PATTERN", allow_hyphen_values = true)]
    patterns: Vec<OsString>,

    /// Take patterns as plain text
    #[arg(short = 'F', long)]
    fixed_strings: bool,

    /// Ignore the case of ASCII letters
    #[arg(short, long)]
    ignore_case: bool,

    /// Print only the paths of the files that match
    #[arg(short = 'l', long)]
    files_with_matches: bool,

    /// Print only how many lines match, for every file
    #[arg(short, long)]
    count: bool,

    /// Print the number of each line
    #[arg(short = 'n', long)]
    line_number: bool,

    /// Print the matching lines of binary files too
    #[arg(short = 'a', long)]
    text: bool,

    /// Print the name of the image even if there is only one
    #[arg(short = 'H', long, overrides_with = "no_filename")]
    with_filename: bool,

    /// Print lines and counts without their paths
    #[arg(short = 'h', long)]
    no_filename: bool,

    /// What grep needs to be told, and what holds here anyway
    #[arg(short = 'E', short_aliases = ['r', 'R'], hide = true)]
    habitual: bool,

    /// Print help
    #[arg(long, action = ArgAction::Help)]
    help: Option<bool>,

    /// Search only the files that match, such as '*.conf' or /etc; may be repeated
    #[arg(long = "glob", value_name = "PATTERN", value_parser = globs::filter())]
    globs: Vec<Glob>,

    /// Print a JSON array
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    threads: Threads,

    #[command(flatten)]
    input: ImageArgs,
}

impl Grep {
    pub fn run(&self, program: &str) -> Result<ExitCode> {
        let mut words = self.pattern.iter().chain(&self.images);
        let patterns = match self.patterns.is_empty() {
            true => words.next().into_iter().collect(),
            false => Vec::from_iter(&self.patterns),
        };
        let paths: Vec<_> = words.map(Path::new).collect();
        if paths.is_empty() {
            return Err(Failure::usage("name at least one image after the pattern"));
        }
        let syntax = LinePatternOptions::new();
        let syntax = syntax.ignore_case(self.ignore_case).fixed_strings(self.fixed_strings);
        let pattern = LinePattern::any_of(patterns.iter().map(|it| it.as_encoded_bytes()), syntax)?;

        let report = match (self.files_with_matches, self.count) {
            (true, _) => GrepReport::Files,
            (_, true) => GrepReport::Counts,
            _ => GrepReport::Lines,
        };
        let options = GrepOptions::new().report(report).binary_as_text(self.text);
        let options = options.parallelism(self.threads.parallelism());
        let options =
            options.scope(self.globs.iter().cloned().fold(GlobScope::new(), GlobScope::include));
        let style = GrepStyle {
            report,
            is_json: self.json,
            numbers_lines: self.line_number,
            names_images: paths.len() > 1 || self.with_filename,
            omits_paths: self.no_filename,
        };

        let mut out = GrepOutput::new(program, style);
        for path in paths {
            let searched = self.each_filesystem(path, &mut out, |image, is_alone, out| {
                out.begin(path, image, is_alone);
                if let Some(doubt) = self.input.doubt(image, "--kind") {
                    out.remark(doubt)?;
                }
                image.grep(&pattern, &options, |event| out.event(event)).or_else(|it| out.fault(it))
            });
            if let Err(failure) = searched {
                out.complain(failure.message)?;
            }
        }
        Ok(out.finish()?)
    }

    /// Calls `search` with each filesystem that is wanted, and with whether it is the only one.
    fn each_filesystem(
        &self,
        path: &Path,
        out: &mut GrepOutput<'_>,
        search: impl Fn(&Image<'_>, bool, &mut GrepOutput<'_>) -> Result<(), backhand::BackhandError>,
    ) -> Result<()> {
        let name = input_name(path);
        let file = open_input(path)?;
        let options = self.input.open_options();
        let mut scan = options.scan(Arc::clone(&file));
        let is_chosen = self.input.offset.is_some() || self.input.select.is_some();
        let Some(first) = (if is_chosen { None } else { scan.next() }) else {
            // After a scan that found nothing, this gives the best explanation.
            return Ok(search(&options.open_source(file).context(&name)?, true, out)?);
        };
        let first = first.context(&name)?;
        let second = scan.next();
        let is_alone = second.is_none() && scan.damaged().is_empty();
        for image in [Ok(first)].into_iter().chain(second).chain(&mut scan) {
            search(&image.context(&name)?, is_alone, out)?;
        }
        for (offset, why) in scan.damaged() {
            out.complain(format_args!("{name}: passing over what lies at offset {offset}: {why}"))?;
        }
        Ok(())
    }
}
