use crate::support::*;

#[test]
fn add_takes_a_file_a_tree_or_a_directory() {
    let desk = Desk::with(asset("gzip.sqfs"));
    desk.write("tree/leaf", "leaf");
    let add = |words| desk.run(ours("add"), words);
    add("in /opt/bin/tool out --file new --mode 4755 --uid 3 --gid 4 --mtime 5").succeeds();
    add("out opt/tree out --file tree --mode 700").succeeds();
    desk.backhand("add out /opt/empty out --dir").succeeds();
    let directory = Entry::new('d', 0o755, "-");
    let mut wanted = desk.tree("in");
    let added = [
        ("opt", Entry { mtime: 5, ..directory.clone() }),
        ("opt/bin", Entry { mtime: 5, ..directory.clone() }),
        ("opt/bin/tool", Entry { mode: 0o4755, uid: 3, gid: 4, mtime: 5, ..Entry::file("new\n") }),
        ("opt/empty", directory.clone()),
        ("opt/tree", Entry { mode: 0o700, ..directory }),
        ("opt/tree/leaf", Entry::file("leaf")),
    ];
    wanted.extend(added.map(|(name, entry)| (name.to_owned(), entry)));
    assert_same_tree(&wanted, &desk.tree("out"));

    add("in /etc/passwd out --file new").exits(1).says("/etc/passwd: already exists");
    add("in /etc out --dir").exits(1).says("/etc: already exists");
    add("in /etc/passwd/x out --dir").exits(1).says("not a directory");
    add("in /x out --dir --mode 800").exits(2).says("octal");
    add("in /x out").exits(2).says("--file");
}

#[test]
fn replace_changes_content_and_nothing_else() {
    let desk = Desk::with(asset("gzip.sqfs"));
    let replace = |words| desk.run(ours("replace"), words);
    replace("in new /bin/ping out").succeeds();
    replace("out /dev/stdin bin/su out").stdin("piped").succeeds();
    desk.backhand("replace out new /data/blocks out").succeeds();
    let mut wanted = desk.tree("in");
    for name in ["bin/ping", "data/blocks", "data/hard"] {
        wanted.get_mut(name).unwrap().set_content("new\n");
    }
    wanted.get_mut("bin/su").unwrap().set_content("piped");
    assert_same_tree(&wanted, &desk.tree("out"));

    replace("in new /missing out").exits(1).says("/missing: no such file");
    replace("in new /etc out").exits(1).says("/etc: not a regular file");
    replace("in new /links/absolute out").exits(1).says("link to /etc/passwd");
}

#[test]
fn padding_and_options_can_be_changed() {
    let desk = Desk::with(asset("gzip.sqfs"));
    desk.run(ours("replace"), "in new /bin/su out --pad-len 64 --no-compression-options")
        .succeeds();
    assert_eq!(desk.read("out").len(), 65536);
    assert_eq!(desk.image("out").compression_option_bytes().unwrap(), None);
    desk.run(ours("add"), "out /x out --dir --pad-len 0").succeeds();
    assert_eq!(desk.read("out").len() as u64, desk.image("out").superblock().bytes_used);
}
