//! The operations of a command line, in the order in which they were typed.

use std::ffi::OsString;
use std::path::Path;

use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches, value_parser};

use super::operation::{OPERATIONS, Operation, Step, Syntax};
use super::script;
use crate::common::lines::TextFile;
use crate::common::time::parse_time;
use crate::failure::{Context, Failure, Result};
use crate::input::image::input_name;

const SCRIPT: &str = "script";

/// Each option with its words; a script has no syntax.
pub struct StepArgs(Vec<(Option<&'static Syntax>, Vec<OsString>)>);

impl StepArgs {
    /// Reads every script, so that a mistake in any is found before the work begins.
    pub fn parse(&self) -> Result<Vec<Step>> {
        let mut steps = Vec::new();
        for (syntax, words) in &self.0 {
            let Some(syntax) = syntax else {
                let path = Path::new(&words[0]);
                let script = script::parse(&TextFile::read(path)?)?;
                // A generator that failed must not pass for a patch that was applied.
                if script.is_empty() {
                    return Err("there is no operation in it").context(input_name(path));
                }
                steps.extend(script);
                continue;
            };
            let place = format!("--{} {}", syntax.name, words.join(" ".as_ref()).display());
            let operation = syntax.parse(words).map_err(Failure::usage).context(&place)?;
            if let Operation::Touch { time: Some(time), .. } = &operation {
                parse_time(time).map_err(Failure::usage).context(&place)?;
            }
            steps.push(Step { operation, place });
        }
        Ok(steps)
    }
}

fn option(name: &'static str, help: &'static str) -> Arg {
    Arg::new(name)
        .long(name)
        .help(help)
        .help_heading("Operations, applied in order")
        .action(ArgAction::Append)
        .value_parser(value_parser!(OsString))
}

impl Args for StepArgs {
    fn augment_args(command: Command) -> Command {
        let operations = OPERATIONS.iter().map(|syntax| {
            // clap would show an optional first value as an optional last one.
            let count = if syntax.arguments.starts_with('[') { 1 } else { usize::MAX };
            let names = syntax.arguments.splitn(count, ' ');
            let names = names.map(|it| if count > 1 { it.trim_matches(['[', ']']) } else { it });
            option(syntax.name, syntax.help).value_names(names).num_args(syntax.arity())
        });
        let help = "Apply the operations in a file, one on each line; - is standard input";
        command.args(operations).arg(option(SCRIPT, help).value_name("FILE"))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for StepArgs {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut found = Vec::new();
        for syntax in OPERATIONS.iter().map(Some).chain([None]) {
            let name = syntax.map_or(SCRIPT, |syntax| syntax.name);
            let mut positions = matches.indices_of(name).into_iter().flatten();
            for words in matches.get_occurrences::<OsString>(name).into_iter().flatten() {
                let words: Vec<_> = words.cloned().collect();
                found.push((positions.nth(words.len() - 1), (syntax, words)));
            }
        }
        found.sort_by_key(|(position, _)| *position);
        Ok(Self(found.into_iter().map(|(_, step)| step).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}
