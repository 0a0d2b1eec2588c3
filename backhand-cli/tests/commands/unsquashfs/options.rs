//! What each option does.

use std::fs;

use super::unsquashfs;
use crate::support::*;

/// The paths that a listing gives, without the root.
fn listed(options: &[&str], paths: &str) -> String {
    let run = ours("unsquashfs").args(["-l", "-d", ""]).args(options).arg(asset("gzip.sqfs"));
    run.words(paths).succeeds().text().trim().replace('\n', " ")
}

#[test]
fn long_listings_have_the_columns_that_scripts_parse() {
    let run = |options| {
        let run = unsquashfs(&asset(""), options, "gzip.sqfs").env("TZ", "EST5");
        run.words("bin/su dev/null links/dir").succeeds().text()
    };
    assert_eq!(
        run("-llnumeric -lc -d r"),
        "-rwsr-xr-x 1000/100               4500 2023-11-14 17:13 r/bin/su\n\
         crw-rw-rw- 0/0                   1,  3 2023-11-14 17:13 r/dev/null\n\
         lrwxrwxrwx 0/0                      11 2023-11-14 17:13 r/links/dir -> ../etc/deep\n"
    );
    let precise = run("--lls --full-precision --UTC --dest=r");
    assert!(
        precise.contains("crw-rw-rw- root/root             1,  3 2023-11-14 22:13:20 r/dev/null")
    );
    assert_eq!(run("-fstime"), "1700000000\n");
}

#[test]
fn paths_wildcards_and_expressions_choose_entries() {
    assert_eq!(listed(&[], "./bin/su /tmp/"), "/bin /bin/su /tmp");
    assert_eq!(listed(&[], "data/@(e*|h?les)"), "/data /data/empty /data/exact /data/holes");
    assert_eq!(listed(&["-no-wildcards"], "bin/*"), "/bin");
    assert_eq!(listed(&["-r"], "^d.v$/^n.*x$"), "/dev /dev/null-x");
    assert_eq!(listed(&["-max-depth", "2"], "etc/deep"), "/etc /etc/deep");
    assert_eq!(listed(&["-excludes"], "[d-l]* bin/p*"), "/bin /bin/su /tmp");
    assert_eq!(
        listed(&["-ex", "... er", "bin/su", ";"], "bin etc/deep"),
        "/bin /bin/ping /etc /etc/deep"
    );
}

#[test]
fn links_are_followed_on_request() {
    assert_eq!(
        listed(&["-follow-symlinks"], "links/relative"),
        "/etc /etc/deep /etc/deep/er /etc/deep/er/leaf /links /links/dir /links/relative"
    );
    for (path, why) in [("links/loop", "too many"), ("links/absolute", "absolute"), ("x", "not in")]
    {
        unsquashfs(&asset(""), "-l -L", "gzip.sqfs").arg(path).succeeds().says(why);
        unsquashfs(&asset(""), "-l -match", "gzip.sqfs").arg(path).exits(1).says(why);
    }
}

#[test]
fn a_path_that_matches_nothing_gets_a_notice() {
    let scratch = scratch();
    let outcome =
        unsquashfs(scratch.path(), "-q", "xz.sqfs").words("etc etc/passwd bin/no").succeeds();
    assert_eq!(outcome.stderr, "unsquashfs: 'bin/no' matches nothing\n");
}

#[test]
fn lists_of_paths_are_read_as_people_save_them() {
    let scratch = scratch();
    let wanted = scratch.path().join("wanted");
    let unwanted = scratch.path().join("unwanted");
    fs::write(&wanted, "\u{feff}bin\r\n\r\n# note\r\n  tmp \r\nnothing").unwrap();
    fs::write(&unwanted, "bin/ping\t\r\n").unwrap();
    let options = ["-ef", wanted.to_str().unwrap(), "-excf", unwanted.to_str().unwrap()];
    assert_eq!(listed(&options, ""), "/bin /bin/su /tmp");
    unsquashfs(scratch.path(), "-l -e wanted", "gzip.sqfs")
        .succeeds()
        .says("wanted, line 5: 'nothing'");
    fs::write(&wanted, "").unwrap();
    unsquashfs(scratch.path(), "-l -e wanted", "gzip.sqfs").succeeds().says("names no path");
    fs::write(&wanted, "bin\n(\n").unwrap();
    unsquashfs(scratch.path(), "-l -r -e wanted", "gzip.sqfs").exits(1).says("wanted, line 2");
}

#[test]
fn xattrs_are_filtered() {
    for (options, names) in [
        ("-no-xattrs", ""),
        ("-no-xattrs -xattrs", "user.kind user.shared"),
        ("-user-xattrs", "user.kind user.shared"),
        ("-xattrs-include kind$", "user.kind"),
        ("-xattrs-include ^user -xattrs-exclude kind", "user.shared"),
    ] {
        let scratch = scratch();
        unsquashfs(scratch.path(), options, "lz4.sqfs").arg("etc/passwd").succeeds();
        let entry = &describe(scratch.path())["squashfs-root/etc/passwd"];
        assert_eq!(entry.xattrs.keys().cloned().collect::<Vec<_>>().join(" "), names, "{options}");
    }
}

#[test]
fn extraction_reports_what_it_does() {
    let scratch = scratch();
    let run = |options| unsquashfs(scratch.path(), options, "streamed.sqfs").succeeds().text();
    let text = run("-i -p 1 -d a -all-time 1970-01-02T00:00:00Z -da 8 -fr 8 -mem 1G");
    assert!(text.contains("4 inodes (4 blocks) to write\n\na\na/blocks\n"), "{text}");
    assert!(text.contains("created 2 files\n") && text.ends_with("created 1 hardlink\n"), "{text}");
    assert!(describe(&scratch.path().join("a")).values().all(|entry| entry.mtime == 86400));
    assert_eq!(run("-q -d b"), "");
    let percentages: Vec<u8> =
        run("-q -percentage -d c").lines().map(|it| it.parse().unwrap()).collect();
    assert!(percentages.is_sorted() && percentages.ends_with(&[100]));
}

#[test]
fn a_pseudo_file_holds_definitions_and_then_data() {
    let scratch = scratch();
    unsquashfs(scratch.path(), "-pf out", "streamed.sqfs").words("dir hard").succeeds();
    assert_eq!(
        fs::read_to_string(scratch.path().join("out")).unwrap(),
        "/ D 1700000000 755 0 0\n\
         dir D 1700000000 755 0 0\n\
         dir/hello R 1700000000 640 0 0 6 0 0\n\
         dir/hello x user.note=greeting\n\
         dir/link S 1700000000 777 0 0 hello\n\
         hard L dir/hello\n\
         #\n# START OF DATA - DO NOT MODIFY\n#\nhello\n"
    );
}

#[test]
fn help_comes_whole_or_in_parts() {
    let help = |words| ours("unsquashfs").words(words).succeeds().text();
    assert!(help("-help").contains("-ignore-errors") && !help("-help").contains("Exit status"));
    assert!(help("-help-all").contains("Exit status"));
    assert!(help("-hs xattrs").contains("-no-xattrs") && !help("-hs xattrs").contains("-dest"));
    assert!(help("-help-option ^-force$ -cols 200").lines().count() == 1);
    assert_eq!(ours("backhand").words("unsquashfs --help").succeeds().text(), help("-h"));
    backhand_cli::unsquashfs::TABLE.to_clap().debug_assert();
    backhand_cli::sqfscat::TABLE.to_clap().debug_assert();
}

#[test]
fn logging_and_the_command_line_record_follow_the_environment() {
    let scratch = scratch();
    let run = ours("unsquashfs").words("-s -").stdin(fs::read(asset("xz.sqfs")).unwrap());
    run.env("RUST_LOG", "debug").env("SQFS_CMDLINE", scratch.path()).succeeds().says("DEBUG");
    let record = fs::read_to_string(scratch.path().join("sqfs_cmdline")).unwrap();
    assert_eq!(record, "\"unsquashfs\" \"-s\" \"-\"\n");
}
