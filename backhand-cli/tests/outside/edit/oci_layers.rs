//! Random stacks of layers, against what `umoci` unpacks.

#[path = "../../../../backhand/tests/api/archives/notation.rs"]
mod notation;

use crate::support::*;
use notation::tar;

const NAMES: [&str; 4] = ["a", "b", "c", "d"];

impl Dice {
    fn attributes(&mut self) -> String {
        let mode = ["755", "700", "4711", "1777"][self.below(4)];
        format!("m{mode} u{} t{}", self.below(2) * 1000, 1 + self.below(3))
    }

    /// Linux allows those of the user only on files and directories.
    fn xattr(&mut self) -> &'static str {
        ["", "", " xuser.a=1", " xuser.b=2"][self.below(4)]
    }
}

/// A layer in the order in which tools write it: a directory, its whiteouts, and then its entries.
struct RandomLayer<'l> {
    dice: &'l mut Dice,
    lower: &'l Tree,
    members: Vec<String>,
    /// What a hard link may name.
    files: Vec<String>,
}

impl RandomLayer<'_> {
    /// `directory` is empty or ends in a slash.
    fn fill(&mut self, directory: &str) {
        if self.dice.below(6) == 0 {
            self.members.push(format!("{directory}.wh..wh..opq"));
        }
        for name in NAMES {
            if self.dice.below(6) == 0 {
                self.members.push(format!("{directory}.wh.{name}"));
            }
        }
        for name in NAMES {
            self.add(format!("{directory}{name}"));
        }
    }

    fn add(&mut self, path: String) {
        let attributes = self.dice.attributes();
        let was_dir = self.lower.get(&path).is_some_and(|it| it.kind == 'd');
        let member = match self.dice.below(if was_dir { 16 } else { 12 }) {
            0..=2 | 12.. if path.len() < 5 => {
                self.members.push(format!("{path}/ {attributes}{}", self.dice.xattr()));
                return self.fill(&format!("{path}/"));
            }
            3..=5 => {
                self.files.push(path.clone());
                format!("{path}={} {attributes}{}", self.dice.below(3), self.dice.xattr())
            }
            6 => {
                format!("{path}->{} {attributes}", ["a", "/b", "../c", "none"][self.dice.below(4)])
            }
            7 if !self.files.is_empty() => {
                format!("{path}=>{}", self.files[self.dice.below(self.files.len())])
            }
            8 => format!("{path}{} {attributes}", ["|", "#1"][self.dice.below(2)]),
            _ => return,
        };
        self.members.push(member);
    }

    /// Adds members that lean on the lower layers: hard links to their files, and whiteouts and files
    /// behind their links to directories.
    fn lean_on_lower(&mut self, number: usize) {
        let files: Vec<_> =
            self.lower.iter().filter(|it| it.1.kind == 'f').map(|it| it.0).collect();
        if !files.is_empty() {
            self.members.push(format!("hard{number}=>{}", files[self.dice.below(files.len())]));
        }
        if self.lower.contains_key("via") && self.lower.contains_key("real") {
            self.members.push("real/".into());
            self.members.push(format!("via/.wh.{}", self.dice.below(number)));
            self.members.push(format!("via/{number}=new"));
        }
    }
}

fn random_layer(dice: &mut Dice, lower: &Tree, number: usize) -> Vec<String> {
    let top = format!("./ {}", dice.attributes());
    let mut layer = RandomLayer { dice, lower, members: vec![top], files: Vec::new() };
    if number % 3 == 1 {
        layer.lean_on_lower(number);
    } else {
        layer.fill("");
    }
    if number == 0 {
        layer.members.extend(["via->real", "real/", "real/0"].map(String::from));
    }
    layer.members
}

#[test]
fn random_stacks_give_the_tree_that_umoci_unpacks_in_any_order_of_members() {
    for seed in 1..=25 {
        let mut dice = Dice(noise(100_000, seed).into_iter());
        let desk = Desk::with(asset("gzip.sqfs"));
        let start = "mkdir none; mksquashfs none in -noappend -quiet -comp lz4; cp in shuffled; \
            umoci init --layout oci; umoci new --image oci:it";
        desk.shell(start).succeeds();
        let mut wanted = Tree::new();
        for number in 0..6 {
            let mut members = random_layer(&mut dice, &wanted, number);
            println!("seed {seed}, layer {number}: {}", members.join(", "));
            desk.write("layer.tar", tar(&members.join(",")));
            members.sort_by_cached_key(|_| dice.below(256));
            desk.write("shuffled.tar", tar(&members.join(",")));
            let apply = "umoci raw add-layer --image oci:it layer.tar; rm -rf tree; \
                umoci raw unpack --image oci:it tree; \
                gzip -c layer.tar | backhand edit in --in-place --layer -; \
                zstd -qf shuffled.tar; backhand edit shuffled --in-place --layer shuffled.tar.zst";
            desk.shell(apply).succeeds();
            wanted = describe(&desk.at("tree"));
            assert_same_tree(&wanted, &desk.tree("in"));
            assert_same_tree(&wanted, &desk.tree("shuffled"));
        }
    }
}

#[test]
fn what_umoci_itself_writes_applies_without_root() {
    let desk = Desk::with(asset("gzip.sqfs"));
    sample_tree(&desk.at("source"));
    desk.write("other/file", "no multiple of 512 bytes");
    let script = r#"umoci init --layout oci; umoci new --image oci:it
        umoci unpack --image oci:it bundle
        cp -a source/bin source/etc source/many bundle/rootfs
        umoci repack --refresh-bundle --image oci:it bundle
        rm -r bundle/rootfs/etc/deep; echo more >> bundle/rootfs/etc/passwd
        umoci repack --image oci:it bundle
        umoci insert --opaque --image oci:it other /many
        umoci raw unpack --image oci:it tree
        chmod -R a+rX oci; tar -cf saved.tar -C oci .
        mkdir none; mksquashfs none in -noappend -quiet"#;
    desk.shell(script).succeeds();
    let json = |name: &str| serde_json::from_slice::<serde_json::Value>(&desk.read(name)).unwrap();
    let blob = |it: &serde_json::Value| {
        format!("oci/blobs/{}", it["digest"].as_str().unwrap().replace(':', "/"))
    };
    let manifest = json(&blob(&json("oci/index.json")["manifests"][0]));
    let layers = manifest["layers"].as_array().unwrap().iter();
    let edit = desk.backhand_as_user("edit in -o out").env("SOURCE_DATE_EPOCH", "4000000000");
    edit.args(layers.flat_map(|it| ["--layer".into(), blob(it)])).succeeds().says("no end marker");
    assert_same_tree(&describe(&desk.at("tree")), &desk.tree("out"));
    desk.backhand("edit in -o out --layer saved.tar").exits(1).says("a whole container image");
}
