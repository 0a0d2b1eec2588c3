//! Every command that writes a file.

use super::{Desk, asset, noise};

/// Shell lines that write to `$OUT`.
pub const WRITERS: [&str; 11] = [
    r#"backhand mksquashfs tree "$OUT" -noappend -quiet"#,
    r#"backhand mksquashfs tree /dev/null -noappend -quiet -info-file "$OUT""#,
    r#"backhand sqfstar -force -quiet "$OUT" < tree.tar"#,
    r#"backhand unsquashfs -pf "$OUT" in"#,
    r#"backhand edit in --quiet --mkdir /x --output "$OUT""#,
    r#"backhand add in /x "$OUT" --quiet --dir"#,
    r#"backhand replace in new /large "$OUT" --quiet"#,
    r#"backhand pack work "$OUT" --quiet"#,
    r#"backhand wrap in in --quiet --output "$OUT""#,
    r#"backhand to-tar in "$OUT""#,
    r#"backhand du in --svg "$OUT""#,
];

/// Calls `check` with a fresh desk, a line of [`WRITERS`], and what that writes to a plain file.
/// `$OUT` is `out` unless the script says otherwise.
pub fn for_each_writer(check: impl Fn(&Desk, &str, &[u8])) {
    for writer in WRITERS {
        let desk = Desk::with(asset("gzip.sqfs"));
        desk.write("tree/large", noise(20_000, 1));
        desk.write("tree/other", "other");
        let inputs = "backhand mksquashfs tree in -noappend -quiet; backhand to-tar in tree.tar; \
            backhand unpack -q in work; chmod -R a+rX .";
        desk.shell(&format!("{inputs}; OUT=plain; {writer}")).succeeds();
        check(&desk, &format!("OUT=${{OUT:-out}}; {writer}"), &desk.read("plain"));
    }
}
