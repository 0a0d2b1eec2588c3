//! Patches beside `git apply`, and change sets through a repository.

use std::fs;
use std::os::unix::fs::symlink;

use crate::support::*;

const GIT: &str = "export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1
    git() { command git -c user.name=test -c user.email=test@example.org \"$@\"; }
    umask 022\n";
const NAMES: [&str; 9] = ["a", "b", "b/c", "d/e f", "d/é\t\"", "d/g/h", "i b/i", "--- j", "k"];

impl Dice {
    fn line(&mut self) -> String {
        let odd = ["\n", "}\n", "-- a\n", "++ b\n", "dos\r\n", "\\ x\n", "@@ -1 +1 @@\n"];
        odd.get(self.below(20))
            .map_or_else(|| format!("line {}\n", self.below(256)), |it| it.to_string())
    }

    fn text(&mut self) -> String {
        let text: String = (0..self.below(6) * self.below(12)).map(|_| self.line()).collect();
        text + ["", "", "", "no newline"][self.below(4)]
    }

    fn edited(&mut self, text: &str, one_in: usize) -> String {
        let lines = text.split_inclusive('\n').map(|line| match self.below(3 * one_in) {
            0 => String::new(),
            1 => self.line(),
            2 => self.line() + line,
            _ => line.to_owned(),
        });
        lines.collect()
    }
}

/// Fills `old`, `new`, and `moved`, in whose files some lines have come and gone.
fn make_trees(desk: &Desk, seed: u64, has_git_features: bool) {
    let mut dice = Dice(noise(50_000, seed).into_iter());
    let put = |tree: &str, name: &str, text: &str, kind: usize| {
        let name = format!("{tree}/{name}");
        let path = desk.at(&name);
        // `b` is a file in some trees and a directory in others.
        if fs::create_dir_all(path.parent().unwrap()).is_err() || path.symlink_metadata().is_ok() {
            return;
        }
        match kind {
            0 if has_git_features => symlink(format!("target {}", text.len()), path).unwrap(),
            _ => {
                desk.write(&name, if has_git_features || !text.is_empty() { text } else { "x\n" });
                desk.chmod(&name, if kind == 1 && has_git_features { 0o755 } else { 0o644 });
            }
        }
    };
    for name in NAMES.into_iter().filter(|name| has_git_features || *name != "b") {
        let text = dice.text();
        let kind = dice.below(6);
        if dice.below(5) > 0 {
            put("old", name, &text, kind);
            put("moved", name, &dice.edited(&text, 40), kind);
        }
        let new_name = if has_git_features && dice.below(4) == 0 {
            NAMES[dice.below(NAMES.len())]
        } else {
            name
        };
        if dice.below(5) > 0 {
            put(
                "new",
                new_name,
                &dice.edited(&text, 8),
                if dice.below(4) == 0 { dice.below(6) } else { kind },
            );
        }
    }
}

/// Git knows no directories, times or owners.
fn files(mut tree: Tree) -> Tree {
    tree.retain(|_, entry| entry.kind != 'd');
    tree.values_mut().for_each(|entry| entry.mtime = 0);
    tree
}

/// Returns whether git could apply the patch to the tree with moved lines.
fn agrees_with_git(seed: u64, make_patch: &str, has_git_features: bool) -> bool {
    let desk = Desk::with(asset("firmware.bin"));
    desk.shell("rm new; mkdir old new moved").succeeds();
    make_trees(&desk, seed, has_git_features);
    let pack = "for tree in old new moved; do mksquashfs $tree $tree.img -quiet -comp lz4; done";
    desk.shell(&format!("{GIT}{pack}\n{make_patch}")).succeeds();
    let patch = String::from_utf8_lossy(&desk.read("patch")).into_owned();
    desk.backhand("edit old.img -o out --patch patch").succeeds();
    assert_eq!(files(desk.tree("out")), files(desk.tree("new.img")), "seed {seed}\n{patch}");

    let by_git = "cd moved; git apply ../patch; mksquashfs . ../git.img -quiet -comp lz4";
    let has_applied = desk.shell(&format!("{GIT}{by_git}")).output().status == Some(0);
    let ours = desk.backhand("edit moved.img -o out --patch patch").output();
    if has_applied {
        assert_eq!(ours.status, Some(0), "seed {seed}: {}\n{patch}", ours.stderr);
        assert_eq!(files(desk.tree("out")), files(desk.tree("git.img")), "seed {seed}\n{patch}");
    } else {
        // Git lets no hunk of the first line move, even with all its context.
        let may_move = patch.contains("@@ -1,") || patch.contains("@@ -1 ");
        assert!(
            ours.stderr.contains("conflict") || ours.status == Some(0) && may_move,
            "seed {seed}"
        );
    }
    has_applied
}

#[test]
fn what_git_diff_writes_is_applied_as_git_applies_it() {
    let make_patch = "git init -q --bare repo; export GIT_DIR=$PWD/repo
        for tree in old new; do git --work-tree=$tree add -A; git --work-tree=$tree commit -qm $tree; done
        git diff -M -C HEAD~ HEAD > patch";
    let applied = (1..=120).filter(|seed| agrees_with_git(*seed, make_patch, true)).count();
    assert!((10..110).contains(&applied), "{applied}");
}

#[test]
fn so_is_what_diff_writes() {
    let make_patch = "TZ=EST5 diff -ruN old new > patch || [ $? = 1 ]";
    let applied = (1..=60).filter(|seed| agrees_with_git(*seed, make_patch, false)).count();
    assert!((5..55).contains(&applied), "{applied}");
}

#[test]
fn a_change_set_keeps_its_meaning_through_a_hostile_repository() {
    let desk = Desk::with(asset("firmware.bin"));
    let script = r#"
        backhand edit in -qo old --write /etc/dos $'a\r\nb\r'
        backhand edit old -qo new --append /etc/dos c --append /etc/passwd more --mkdir /empty \
            --write /lib/a.so '$Id$' --write /.git/config $'x\r' --write /.gitignore '*' \
            --write /bin/.gitattributes '* text' --chmod 4711 /lib/a.so --symlink /etc/shadow /link
        git init -q project
        printf '*.so\n*.patch\nlib/\nfiles\n.*\n' > project/.gitignore
        echo '* text eol=crlf ident' > project/.gitattributes
        backhand diff old new --save project/changes > /dev/null || [ $? = 1 ]
        (cd project; git add -A; git add -f .gitattributes; git commit -qm changes)
        (umask 077; git -c core.autocrlf=true -c core.symlinks=false clone -q project clone)
        backhand edit old -qo out --changes clone/changes
        backhand diff new out --ignore-times
        unsquashfs -q -n -d tree old
        (cd tree; git apply ../clone/changes/patches/etc/*.patch; tail -1 etc/passwd | grep -x more)"#;
    desk.shell(&format!("{GIT}{script}")).succeeds();
}
