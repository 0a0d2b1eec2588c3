//! The operations of a command line, in the order in which they were typed.

use std::ffi::OsString;
use std::path::Path;

use backhand::edit::{Operation, OperationSyntax, Script};
use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches, value_parser};

use crate::failure::{Context, Failure, Result};
use crate::input::text::read_text;

const SCRIPT: &str = "script";

/// Each option with its words; a script has no syntax.
pub struct StepArgs(Vec<(Option<&'static OperationSyntax>, Vec<OsString>)>);

impl StepArgs {
    /// Reads every script, so that a mistake in any is found before the work begins.
    pub fn parse(&self) -> Result<Script> {
        let mut all = Script::default();
        for (syntax, words) in &self.0 {
            let Some(syntax) = syntax else {
                let file = read_text(Path::new(&words[0]))?;
                let script = Script::parse(&file)?;
                // A generator that failed must not pass for a patch that was applied.
                if script.steps().is_empty() {
                    return Err("there is no operation in it").context(file.name());
                }
                all.append(script);
                continue;
            };
            let place = format!("--{} {}", syntax.name, words.join(" ".as_ref()).display());
            let words: Vec<_> = words.iter().map(|word| word.as_encoded_bytes()).collect();
            let operation = syntax.parse(&words).map_err(Failure::usage).context(&place)?;
            if let Operation::Touch { time: Some(time), .. } = &operation {
                time.resolve().map_err(Failure::usage).context(&place)?;
            }
            all.push(operation, place);
        }
        Ok(all)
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
        let operations = OperationSyntax::ALL.iter().map(|syntax| {
            // clap would show an optional first value as an optional last one.
            let names = match syntax.arguments {
                [first, ..] if first.is_optional => vec![&*syntax.placeholders().leak()],
                arguments => arguments.iter().map(|argument| argument.name).collect(),
            };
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
        for syntax in OperationSyntax::ALL.iter().map(Some).chain([None]) {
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
