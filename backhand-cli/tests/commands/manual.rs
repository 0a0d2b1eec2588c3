//! Completions and man pages.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use crate::support::*;

fn names_in(directory: &Path) -> BTreeSet<String> {
    let paths = fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path());
    paths.map(|path| path.file_stem().unwrap().to_str().unwrap().to_owned()).collect()
}

fn binaries() -> BTreeSet<String> {
    names_in(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src/bin"))
}

/// What bash offers for the last word of `line`.
fn completed_by_bash(line: &str) -> String {
    let name = line.split(' ').next().unwrap();
    let script = ours("backhand").words("completions bash").arg(name).succeeds().text();
    let call = r#"
        COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
        "_$1" "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
        echo -n "${COMPREPLY[@]}""#;
    Run::new("bash").arg("-s").words(line).stdin(script + call).succeeds().text()
}

#[test]
fn bash_completes_subcommands_and_both_styles_of_option() {
    assert_eq!(completed_by_bash("backhand veri"), "verify");
    assert_eq!(completed_by_bash("backhand verify --off"), "--offset");
    assert_eq!(completed_by_bash("backhand unsquashfs -no-exit-"), "-no-exit-code");
    assert_eq!(completed_by_bash("unsquashfs -no-exit-"), "-no-exit-code");
}

#[test]
fn help_lists_the_options_however_it_is_asked_for() {
    for (name, option) in [("unsquashfs", "-dest"), ("mksquashfs", "-noappend"), ("edit", "--put")]
    {
        for words in [["help", name], [name, "--help"]] {
            assert!(ours("backhand").args(words).succeeds().text().contains(option), "{words:?}");
        }
    }
}

#[test]
fn every_binary_has_a_script_for_every_shell() {
    for name in binaries() {
        for shell in ["bash", "elvish", "fish", "powershell", "zsh"] {
            let script = ours("backhand").args(["completions", shell, &name]).succeeds().text();
            let spelling = match (&*name, shell) {
                ("add" | "replace", _) => "offset",
                (_, "fish") => " -o help-all",
                _ => "-help-all",
            };
            assert!(script.contains(&name) && script.contains(spelling), "{shell} {name}");
            assert!(
                !script.contains("ONEDASH") && !script.contains("--help-all"),
                "{shell} {name}"
            );
        }
    }
    ours("backhand").words("completions bash tar").exits(2).says("unsquashfs");
}

#[test]
fn every_binary_and_subcommand_has_a_page() {
    let scratch = scratch();
    let pages = scratch.path().join("share/man1");
    ours("backhand").arg("man").arg(&pages).succeeds();
    let help = ours("backhand").arg("--help").succeeds().text();
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    let subcommands = listed.map_while(|line| line.strip_prefix("  ")?.split(' ').next());
    let mut wanted = binaries();
    wanted.extend(
        subcommands.filter(|it| !["", "help"].contains(it)).map(|it| format!("backhand-{it}")),
    );
    assert_eq!(names_in(&pages), wanted);
    for name in wanted {
        let page = fs::read_to_string(pages.join(format!("{name}.1"))).unwrap();
        assert!(page.contains(r"\-help") && !page.contains("ONEDASH"), "{name}");
    }
    let page = fs::read_to_string(pages.join("backhand-unsquashfs.1")).unwrap();
    assert!(page.contains(r"\fB\-no\-exit\-code\fR") && page.contains(r"\fB\-mkfs\-time\fR"));
}

#[test]
fn pages_can_be_chosen_and_a_bad_directory_is_named() {
    let scratch = scratch();
    ours("backhand").arg("man").arg(scratch.path()).arg("sqfscat").succeeds();
    assert_eq!(names_in(scratch.path()), BTreeSet::from(["sqfscat".to_owned()]));
    ours("backhand").arg("man").arg(scratch.path().join("sqfscat.1")).exits(1).says("sqfscat.1");
}
