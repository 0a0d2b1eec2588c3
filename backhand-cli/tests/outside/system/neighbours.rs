//! Programs that hand us their work, or take ours.

use crate::support::*;

const THROUGH_GIT: &str = "git -C work init -q; git -C work add -A
    git -C work -c user.name=test -c user.email=test@example.org commit -qm unpacked
    git clone -q work clone";

#[test]
fn an_unpacked_directory_goes_through_git() {
    for umask in ["002", "022", "077"] {
        let desk = Desk::with(asset("gzip.sqfs"));
        let clone = format!("backhand unpack in work; umask {umask}; {THROUGH_GIT}");
        desk.shell(&format!("{clone}; backhand pack clone out"))
            .succeeds()
            .says("empty directories");
        let mut wanted = desk.tree("in");
        assert_same_tree(&wanted, &desk.tree("out"));

        let edit = "chmod 711 clone/root/etc/passwd; rm -r clone/root/indexed clone/root/bin/su";
        desk.shell(&format!("{edit}; backhand pack clone out")).succeeds();
        wanted.retain(|name, _| !name.starts_with("indexed") && name != "bin/su");
        wanted.get_mut("etc/passwd").unwrap().mode = 0o711;
        assert_same_tree(&wanted, &desk.tree("out"));
    }
}

#[test]
fn a_portable_directory_goes_through_git_as_on_windows() {
    let desk = Desk::with(asset("gzip.sqfs"));
    let settings = "-c core.autocrlf=true -c core.symlinks=false -c core.fileMode=false";
    let clone = format!("backhand unpack in work --portable; {THROUGH_GIT} {settings}");
    desk.shell(&format!("{clone}; backhand pack clone out")).succeeds();
    assert_same_tree(&desk.tree("in"), &desk.tree("out"));
}

#[test]
fn no_rule_of_git_reaches_into_a_portable_directory() {
    let desk = Desk::with(asset("firmware.bin"));
    let script = format!(
        r"backhand edit in -qi --write /www/.gitignore '*.log' --write /www/a.log x --write /opt/.git/config x \
            --write /etc/.gitattributes '* text' --write /etc/dos $'a\r'
        backhand unpack in work --portable; printf '*.so\n*.bin\nbin/\n.*\n' > ignored
        export GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=core.excludesFile GIT_CONFIG_VALUE_0=$PWD/ignored
        {THROUGH_GIT} -c core.autocrlf=true; backhand pack clone out"
    );
    desk.shell(&script).succeeds();
    assert_same_tree(&desk.tree("in"), &desk.tree("out"));
}

#[test]
fn hard_links_survive_a_filesystem_without_them() {
    let desk = Desk::with(asset("firmware.bin"));
    let script = "backhand edit in -qi --link /bin/busybox /second --link /etc/passwd /third
        strace -f -o /dev/null -P second -P third -e inject=linkat:error=EMLINK backhand unpack in work
        [ $(stat -c %h work/root/second) = 1 ]; backhand pack work out; backhand diff in out";
    desk.shell(script).succeeds();
}

#[test]
fn what_git_writes_anew_in_place_is_not_taken_for_an_edit() {
    for action in [
        "rm -r root; git checkout .",
        "echo >> root/etc/passwd; git checkout root",
        "rm -r root/*; git checkout .",
    ] {
        let desk = Desk::with(asset("gzip.sqfs"));
        let unpack = "backhand edit in -i --chmod 600 /etc/passwd; backhand unpack in work";
        desk.shell(&format!("{unpack}; {THROUGH_GIT}; cd work; sleep 0.05; {action}")).succeeds();
        desk.backhand("pack work out").exits(2).says("git").says("--ignore-modes");
        desk.backhand("pack work out --ignore-modes").succeeds();
        assert_same_tree(&desk.tree("in"), &desk.tree("out"));
    }
}

#[test]
fn a_chmod_and_a_removal_in_a_repository_are_seen() {
    let desk = Desk::with(asset("gzip.sqfs"));
    let unpack = "backhand edit in -i --chmod 600 /etc/passwd; backhand unpack in work";
    let edit = "chmod 644 work/root/etc/passwd; rmdir work/root/dev; backhand pack work out";
    desk.shell(&format!("{unpack}; {THROUGH_GIT}; {edit}")).succeeds();
    let tree = desk.tree("out");
    assert!(tree["etc/passwd"].mode == 0o644 && !tree.contains_key("dev"));
}

#[test]
fn bsdtar_takes_names_that_are_not_utf8_and_gives_them_back() {
    let desk = Desk::with(asset("gzip.sqfs"));
    let script = r#"mkdir tree out; name=$(printf '\351%.0s' {1..120})
        : > "tree/$name"; ln -s "$name" tree/link; setfattr -n 'user.a b=c%' -v 1 "tree/$name"
        mksquashfs tree image; backhand to-tar image | bsdtar -C out -x --no-xattrs
        diff -r --no-dereference tree out
        bsdtar -C tree -c --format pax . | sqfstar again"#;
    desk.shell(script).env("LC_ALL", "C.UTF-8").succeeds();
    let but_the_root = |name| desk.tree(name).split_off("/");
    assert_same_tree(&but_the_root("image"), &but_the_root("again"));
}

#[test]
fn an_archive_with_a_long_zstd_window_is_read() {
    let desk = Desk::with(asset("gzip.sqfs"));
    desk.shell("tar -c new | zstd -q --long=30 | sqfstar out").succeeds();
    assert_eq!(desk.image("out").read("new").unwrap(), b"new\n");
}

#[test]
fn a_terminal_gets_no_control_character_from_a_name() {
    let desk = Desk::with(asset("gzip.sqfs"));
    desk.shell(r"mv in $'in\e[2J'").succeeds();
    for command in
        ["unsquashfs -s", "backhand info", "backhand scan", "backhand verify", "backhand man x"]
    {
        let on_terminal = format!("NO_COLOR=1 script -qc '{command} in*' /dev/null");
        let shown = desk.shell(&on_terminal).output().text();
        assert!(!shown.is_empty() && !shown.contains('\x1b'), "{command}: {shown:?}");
    }
}
