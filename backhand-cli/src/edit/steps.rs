//! The operations of a command line, in the order in which they were typed.

use std::ffi::OsString;
use std::path::Path;

use backhand::edit::{Operation, OperationSyntax, Script};
use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches, value_parser};

use crate::failure::{Context, Failure, Result};
use crate::input::text::read_text;

const SCRIPT: &str = "script";
const OPTIONAL: &str = "optional";

#[derive(Clone, Copy)]
enum StepFlag {
    Operation(&'static OperationSyntax),
    Script,
    Optional,
}

/// Each option with its words.
pub struct StepArgs(Vec<(StepFlag, Vec<OsString>)>);

impl StepArgs {
    /// Reads every script, so that a mistake in any is found before the work begins.
    pub fn parse(&self, input: &Path) -> Result<Script> {
        // Where an exclude stands among the options does not matter, as with tar and rsync.
        let mut excludes = Script::default();
        let mut all = Script::default();
        let mut from_standard_input = usize::from(input == "-");
        let mut steps = self.0.iter();
        while let Some(step) = steps.next() {
            let is_optional = matches!(step.0, StepFlag::Optional);
            match if is_optional { steps.next() } else { Some(step) } {
                Some((StepFlag::Operation(syntax), words)) => match parse_operation(syntax, words)?
                {
                    (exclude @ Operation::Exclude { .. }, place) if !is_optional => {
                        excludes.push(exclude, place)
                    }
                    (Operation::Exclude { .. }, _) => return Err(misplaced_optional()),
                    (operation, place) if is_optional => {
                        all.push(Operation::Optional(operation.into()), place)
                    }
                    (operation, place) => all.push(operation, place),
                },
                Some((StepFlag::Script, words)) if !is_optional => {
                    from_standard_input += usize::from(words[0] == "-");
                    all.append(parse_script(Path::new(&words[0]))?);
                }
                _ => return Err(misplaced_optional()),
            }
        }
        from_standard_input += all
            .steps()
            .iter()
            .filter(|it| it.operation.input_file().is_some_and(|it| it == "-"))
            .count();
        if from_standard_input > 1 {
            return Err(Failure::usage("only one input can come from standard input"));
        }
        excludes.append(all);
        Ok(excludes)
    }
}

fn misplaced_optional() -> Failure {
    Failure::usage("--optional must stand right before the operation that may match nothing")
}

/// The operation, and what its errors start with.
fn parse_operation(syntax: &OperationSyntax, words: &[OsString]) -> Result<(Operation, String)> {
    let place = format!("--{} {}", syntax.name, words.join(" ".as_ref()).display());
    let words: Vec<_> = words.iter().map(|word| word.as_encoded_bytes()).collect();
    let operation = syntax.parse(&words).map_err(Failure::usage).context(&place)?;
    if let Operation::Touch { time: Some(time), .. } | Operation::Created(time) = &operation {
        time.resolve().map_err(Failure::usage).context(&place)?;
    }
    Ok((operation, place))
}

fn parse_script(path: &Path) -> Result<Script> {
    let file = read_text(path)?;
    let script = Script::parse(&file)?;
    // A generator that failed must not pass for a patch that was applied.
    if script.steps().is_empty() {
        return Err("there is no operation in it").context(file.name());
    }
    Ok(script)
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
            let takes_dashes = syntax.arguments.iter().any(|it| it.may_start_with_dash);
            option(syntax.name, syntax.help)
                .value_names(names)
                .num_args(syntax.arity())
                .allow_hyphen_values(takes_dashes)
        });
        let help = "Apply the operations in a file, one on each line; - is standard input";
        // clap tells where an option stood only if it has a value.
        let optional = option(OPTIONAL, "Let the next operation match nothing")
            .num_args(0)
            .default_missing_value("");
        command.args(operations).arg(optional).arg(option(SCRIPT, help).value_name("FILE"))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for StepArgs {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut found = Vec::new();
        let operations = OperationSyntax::ALL.iter().map(|it| (it.name, StepFlag::Operation(it)));
        for (name, flag) in
            operations.chain([(SCRIPT, StepFlag::Script), (OPTIONAL, StepFlag::Optional)])
        {
            let mut positions = matches.indices_of(name).into_iter().flatten();
            for words in matches.get_occurrences::<OsString>(name).into_iter().flatten() {
                let words: Vec<_> = words.cloned().collect();
                found.push((positions.nth(words.len() - 1), (flag, words)));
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
