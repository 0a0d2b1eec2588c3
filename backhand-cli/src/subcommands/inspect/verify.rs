//! `backhand verify`.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use backhand::inspect::{Finding, Severity, Size, Target, VerifyOptions, VerifyReport};
use backhand::text::escape;
use backhand::{BackhandError, Image, InputFile};
use clap::Args;
use serde_json::{Value, json};

use super::text::{Colour, Painter, counted};
use super::{conclude, json};
use crate::failure::{Context, Result};
use crate::input::image::{ImageArgs, input_name, open_input};
use crate::terminal::output;
use crate::values::Threads;

#[derive(Args)]
#[command(after_help = "Without --offset, every filesystem in the file is verified.\n\
    Status: 0 if there is no finding or only warnings, 1 if there is an error, 2 if it could not run.")]
pub struct Verify {
    /// The image or firmware file, or - for standard input
    image: PathBuf,

    /// Also apply the rules of linux, u-boot or grub; give several with commas
    #[arg(long = "for", value_name = "READER", value_delimiter = ',')]
    targets: Vec<Target>,

    /// Print JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    threads: Threads,

    #[command(flatten)]
    input: ImageArgs,
}

/// One filesystem of the input.
struct Verdict {
    offset: u64,
    /// The error is the rule and the reason why it does not even open.
    report: Result<VerifyReport, (&'static str, String)>,
}

impl Verdict {
    fn is_ok(&self) -> bool {
        self.report.as_ref().is_ok_and(VerifyReport::is_ok)
    }
}

impl Verify {
    pub fn run(&self) -> Result<ExitCode> {
        let verdicts =
            self.verdicts(&*open_input(&self.image)?).context(input_name(&self.image))?;
        let (is_ok, mut out) = (verdicts.iter().all(Verdict::is_ok), output::stdout());
        let printed = if self.json {
            let filesystems: Value = verdicts.iter().map(verdict_json).collect();
            json::print(&mut out, &json!({ "ok": is_ok, "filesystems": filesystems }))
        } else {
            verdicts.iter().try_for_each(|it| self.print(&mut out, it)).and_then(|()| out.flush())
        };
        conclude(printed, !is_ok)
    }

    fn verdicts(&self, file: &InputFile) -> Result<Vec<Verdict>> {
        let options = VerifyOptions::new().parallelism(self.threads.parallelism());
        let options = self.targets.iter().copied().fold(options, VerifyOptions::target);
        let verify = |image: Image<'_>, is_first: bool| -> Result<Verdict> {
            let report = image.verify(&options.clone().container(is_first))?;
            Ok(Verdict { offset: image.offset(), report: Ok(report) })
        };
        let (open, mut verdicts) = (self.input.open_options(), Vec::new());
        if self.input.offset.is_none() {
            let mut scan = open.scan(file);
            for image in scan.by_ref() {
                verdicts.push(verify(image?, verdicts.is_empty())?);
            }
            for (offset, error) in scan.damaged().iter().filter(|(_, error)| is_finding(error)) {
                verdicts.push(Verdict { offset: *offset, report: Err(finding_of(error)) });
            }
            verdicts.sort_by_key(|verdict| verdict.offset);
        }
        if verdicts.is_empty() {
            verdicts.push(match open.open_source(file) {
                Err(error) if is_finding(&error) => Verdict {
                    offset: self.input.offset.unwrap_or(0),
                    report: Err(finding_of(&error)),
                },
                opened => verify(opened?, true)?,
            });
        }
        Ok(verdicts)
    }

    fn print(&self, out: &mut impl Write, verdict: &Verdict) -> io::Result<()> {
        let painter = Painter::for_stdout();
        let (error, warning) =
            (painter.paint(Colour::Red, "error  "), painter.paint(Colour::Yellow, "warning"));
        let mut name = input_name(&self.image);
        if verdict.offset > 0 {
            name += &format!(" at offset {}", verdict.offset);
        }
        let failed = painter.paint(Colour::Red, "FAILED");
        let report = match &verdict.report {
            Ok(report) => report,
            Err((_, why)) => {
                return writeln!(out, "{error}  {}\n{name}: {failed}", escape(why.as_bytes()));
            }
        };
        let width = report.findings.iter().map(|it| it.rule().len()).max().unwrap_or(0);
        for finding in &report.findings {
            let severity = if finding.severity() == Severity::Error { &error } else { &warning };
            let (rule, text) = (finding.rule(), escape(finding.to_string().as_bytes()));
            writeln!(
                out,
                "{severity}  {rule:width$}  {text}{}",
                listed(" [", finding.targets(), "]")
            )?;
        }
        let outcome = match report.errors().count() as u64 {
            0 => {
                painter.paint(Colour::Green, "ok")
                    + &listed(" for ", self.targets.iter().copied(), "")
            }
            count => format!("{failed} with {}", counted(count, "error", "errors")),
        };
        let entries = counted(report.entries, "entry", "entries");
        let blocks = counted(report.blocks, "block", "blocks");
        writeln!(out, "{name}: {outcome} ({entries}, {} in {blocks})", Size(report.bytes))
    }
}

/// Whether a failure to open says something about the image, rather than about the request.
fn is_finding(error: &BackhandError) -> bool {
    matches!(error.cause(), BackhandError::Corrupt { .. } | BackhandError::Unsupported(_))
}

fn finding_of(error: &BackhandError) -> (&'static str, String) {
    let is_damage = matches!(error.cause(), BackhandError::Corrupt { .. });
    (if is_damage { "damage" } else { "unsupported" }, error.to_string())
}

fn listed(before: &str, targets: impl Iterator<Item = Target>, after: &str) -> String {
    let names: Vec<_> = targets.map(Target::name).collect();
    if names.is_empty() { String::new() } else { format!("{before}{}{after}", names.join(", ")) }
}

fn verdict_json(verdict: &Verdict) -> Value {
    let nothing = VerifyReport::default();
    let report = verdict.report.as_ref().unwrap_or(&nothing);
    let findings: Value = match &verdict.report {
        Ok(report) => report.findings.iter().map(finding_json).collect(),
        Err((rule, why)) => json!([{
            "severity": "error", "rule": rule, "for": [], "path": null, "message": why, "count": 1,
        }]),
    };
    json!({
        "offset": verdict.offset,
        "ok": verdict.is_ok(),
        "entries": report.entries,
        "blocks": report.blocks,
        "bytes": report.bytes,
        "findings": findings,
    })
}

fn finding_json(finding: &Finding) -> Value {
    let mut object = json!({
        "severity": if finding.severity() == Severity::Error { "error" } else { "warning" },
        "rule": finding.rule(),
        "for": finding.targets().map(Target::name).collect::<Value>(),
        "path": null,
        "message": finding.message(),
        "count": finding.count(),
    });
    if let Some(path) = finding.path_bytes() {
        json::set_bytes(&mut object, "path", path);
    }
    object
}
