//! Names for the files of a change set, which git and every host can hold.
//!
//! They mirror the paths in the image where they can. The script gives each name in full, so a reader
//! of the format needs none of these rules.

use std::collections::HashMap;

use crate::host::names::is_device_name;
use crate::model::name;

const MAX_NAME_LEN: usize = 80;
/// Windows allows 260 characters for a whole path, and the checkout has its share of them.
const MAX_PATH_LEN: usize = 160;

#[derive(Default)]
pub(super) struct FileNames {
    /// Each name in lower case, as Windows and macOS compare them, with the directory's own spelling
    /// or with `None` for a file.
    taken: HashMap<String, Option<String>>,
    count: usize,
}

impl FileNames {
    /// A free name in `folder` for the entry at `path`.
    pub fn choose(&mut self, folder: &str, path: &[u8], suffix: &str) -> String {
        let mut names: Vec<_> = name::components(path).map(harmless).collect();
        let last = names.pop().unwrap_or_default();
        let mut chosen = folder.to_owned();
        for directory in names {
            let deeper = format!("{chosen}/{directory}");
            if deeper.len() + last.len() > MAX_PATH_LEN {
                break;
            }
            match self.taken.entry(deeper.to_lowercase()).or_insert(Some(deeper)) {
                Some(spelling) => chosen.clone_from(spelling),
                None => break,
            }
        }
        let mut file = format!("{chosen}/{last}{suffix}");
        while self.taken.contains_key(&file.to_lowercase()) {
            self.count += 1;
            file = format!("{chosen}/{last}_{}{suffix}", self.count);
        }
        self.taken.insert(file.to_lowercase(), None);
        file
    }
}

fn harmless(name: &[u8]) -> String {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"._+-@=,".contains(&byte);
    let kept =
        name.iter().take(MAX_NAME_LEN).map(|&it| if is_plain(it) { char::from(it) } else { '_' });
    let mut name: String = kept.collect();
    // Git gives `.git` and `.gitignore` a meaning, some archivers leave out any hidden file, and
    // Windows keeps some names for devices.
    if name.starts_with('.') || is_device_name(&name) {
        name.insert(0, '_');
    }
    if name.ends_with('.') {
        name.push('_');
    }
    name
}

#[test]
fn names_mirror_the_image_unless_a_host_would_trip() {
    let mut names = FileNames::default();
    for (path, chosen) in [
        (&b"/etc/a.conf"[..], "files/etc/a.conf"),
        (b"/ETC/A.conf", "files/etc/A.conf_1"),
        (b"/etc/A.CONF/x", "files/etc/x"),
        (b"/srv/.git/aux.c", "files/srv/_.git/_aux.c"),
        (b"/a:b\\\n\xe9.", "files/a_b___._"),
    ] {
        assert_eq!(names.choose("files", path, ""), chosen);
    }
    assert!(names.choose("files", &b"/deep".repeat(900), "").len() < 170);
}
