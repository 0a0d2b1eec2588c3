//! Inodes, directories and links.

use super::craft::{Craft, Node, dir, fifo, file, link, plain_block, words};
use super::{Case, Findings, among_files, case, case_with, folder, ordinary};

const LATE: Findings = &["extended-directory? u-boot"];
const LARGE: Findings = &["large-directory? grub"];

pub fn inodes() -> Vec<Case> {
    let one = |name, node, findings| case(name, among_files(node), findings);
    let whole_block = |fragment| file(&"b".repeat(4096)).with(|it| it.fragment = fragment);
    let before_dead_fifo = |number| file("m").with(|it| it.filler = words(&[6, 0, 0, number, 1]));
    let counting_dead_fifo = |name, number, findings| {
        let root = among_files(before_dead_fifo(number)).numbered(5);
        case_with(name, root, |it| it.inode_count = |count| count + 1, findings)
    };
    vec![
        one("an extended file", file("m").extended(), &[]),
        one("an extended fifo", fifo().extended(), &[]),
        one("an extended link", link("a").extended(), &["link-xattrs u-boot"]),
        one("an empty file", file(""), &["empty-file? u-boot"]),
        one("a needless fragment", whole_block(0), &[]),
        one("a needless fragment that does not exist", whole_block(9), &["empty-tail u-boot"]),
        one("inode 0", file("m").numbered(0), &[]),
        one("a number above the count", file("m").numbered(99), &[]),
        one("a number used twice", file("m").numbered(1), &["inode-number u-boot"]),
        one(
            "a wrong number in an entry",
            file("m").with(|it| it.number_error = 50),
            &["entry-number u-boot"],
        ),
        case("the root above the count", ordinary().numbered(6), &["root-number u-boot"]),
        case(
            "the root as inode 1",
            dir([("a", file("a").numbered(2))]).numbered(1),
            &["root-number u-boot"],
        ),
        one(
            "zeros between inodes",
            file("m").with(|it| it.filler = vec![0; 4]),
            &["inode-gap u-boot"],
        ),
        case("zeros after the last inode", ordinary().with(|it| it.filler = vec![0; 4]), &[]),
        one("a dead inode that is not counted", before_dead_fifo(77), &["inode-gap u-boot"]),
        counting_dead_fifo("a dead inode that is counted", 4, &["inode-count?"]),
        counting_dead_fifo(
            "a dead inode with a later one's number",
            3,
            &["inode-gap u-boot", "inode-count?"],
        ),
    ]
}

pub fn directories() -> Vec<Case> {
    let one = |name, node, findings| case(name, among_files(node), findings);
    let listed_as_extended = |node: Node| node.with(|it| it.type_error = 7);
    let empty = || dir::<&str>([]);
    let named = |len| dir([("n".repeat(len), file("long"))]);
    let mut cases = vec![
        one("an empty directory", empty(), &[]),
        one(
            "an empty directory of size 0",
            empty().with(|it| it.surplus = 0),
            &["directory-size? u-boot grub"],
        ),
        one("a size without the 3", folder().with(|it| it.surplus = 0), &[]),
        one("a file listed as extended", listed_as_extended(file("m").extended()), &[]),
        one(
            "a directory listed as extended",
            listed_as_extended(folder().extended()),
            &["entry-type grub"],
        ),
        one("a link listed as extended", listed_as_extended(link("a")), &["entry-type grub"]),
        one("names out of order", dir([("y", file("y")), ("x", file("x"))]), &[]),
        one("a name of 255 bytes", named(255), &[]),
        one("a name of 256 bytes", named(256), &["name-length? u-boot"]),
    ];
    cases.extend(extended_directories());
    cases.extend(large_directories());
    cases
}

/// U-Boot takes the position of the listing's block for the size.
fn extended_directories() -> Vec<Case> {
    let case = |what: &str, last: Node, run_len, position: usize, findings| {
        // Each header and each entry takes 12 bytes.
        let listing = dir([("0000", fifo()), ("0001", fifo()), ("0002", last)]);
        let listing = listing.extended().with(|it| it.run_len = run_len);
        let root = dir([("folder", folder()), ("m", listing)]);
        let change = |it: &mut Craft| it.listings.stored = plain_block(&vec![0; position - 2]);
        let name = format!("{what} in an extended directory at {position}, in runs of {run_len}");
        case_with(&name, root, change, findings)
    };
    vec![
        case("a directory", folder(), 3, 11, &[]),
        case("a directory", folder(), 3, 12, LATE),
        case("a directory", folder(), 3, 36, LATE),
        case("a directory", folder(), 3, 37, &[]),
        case("a directory", folder(), 2, 51, LATE),
        case("a directory", folder(), 2, 52, &[]),
        case("a file", file("late"), 3, 20, &[]),
        case("a link to a file", link("../folder/inner"), 3, 20, &[]),
        case("a link to a directory", link("../folder"), 3, 20, LATE),
    ]
}

/// GRUB keeps 16 bits of the size.
fn large_directories() -> Vec<Case> {
    /// An entry with a name of 200 bytes, under a header of its own.
    const RUN_LEN: usize = 220;
    let of_size = |size: usize| {
        let count = (size - 3) / RUN_LEN;
        let rest = (size - 3) % RUN_LEN;
        let fifos = (0..count).map(|it| (format!("{it:0200}"), fifo()));
        let listing = dir(fifos.chain([("z".repeat(rest - 20), file("last"))]));
        listing.extended().with(|it| it.run_len = 1)
    };
    let below_root = |size, findings| {
        case(&format!("a directory of size {size}"), among_files(of_size(size)), findings)
    };
    vec![
        below_root(65535, &[]),
        below_root(65538, &[]),
        below_root(65539, &["large-directory? u-boot grub"]),
        below_root(65540, LARGE),
        below_root(70000, LARGE),
        case("a root of size 65539", of_size(65539), &["large-directory grub"]),
    ]
}

pub fn links() -> Vec<Case> {
    const MISLED: Findings = &["link-target? u-boot"];
    let in_root = |target: &str, findings| {
        let root = dir([("a", file("outer")), ("d", folder()), ("link", link(target))]);
        case(&format!("/link to {target}"), root, findings)
    };
    let in_folder = |target: &str, findings| {
        let inner = dir([("a", file("inner")), ("e", folder()), ("link", link(target))]);
        let root = dir([("a", file("outer")), ("d", inner), ("fifo", fifo())]);
        case(&format!("/d/link to {target}"), root, findings)
    };
    let chain = |len: usize, findings| {
        let links = (1..=len).map(|it| (it.to_string(), link(&(it - 1).to_string())));
        let root = dir([("0".to_string(), file("end"))].into_iter().chain(links));
        case(&format!("a chain of {len} links"), root, findings)
    };
    let deep = dir([("e", dir([("up", link("../a"))])), ("a", file("inner"))]);
    let upwards_after_a_link = dir([("d", deep), ("e", link("d/e")), ("link", link("e/up"))]);
    let mut cases = vec![
        chain(7, &[]),
        chain(8, &["link-depth? u-boot grub"]),
        case("a link upwards, reached through another", upwards_after_a_link, MISLED),
    ];
    cases.extend(["a", "/a", "/d/inner", "d", "d/", "link"].map(|it| in_root(it, &[])));
    cases.extend(["./a", "../a", "d/../a", "d//inner", "/"].map(|it| in_root(it, MISLED)));
    cases.extend(["a", "../a", "e", "../d/e/", "/nowhere", "/fifo"].map(|it| in_folder(it, &[])));
    cases.extend(["/a", "/d/a", "/d/e", "../../a", ".", ".."].map(|it| in_folder(it, MISLED)));
    cases
}
