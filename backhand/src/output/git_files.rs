//! What keeps a directory of ours whole in the user's git repository.

pub(crate) const GIT_FILES: [&str; 2] = [".gitattributes", ".gitignore"];

/// The name and text of each of the [`GIT_FILES`], for a directory that is `what`. They overrule the
/// repository's own, which may convert line endings or ignore `*.so`.
pub(crate) fn git_files(
    what: &str,
    files: &[&str],
    folders: &[&str],
) -> impl Iterator<Item = (&'static str, String)> {
    let attributes =
        format!("# Every byte of {what} counts.\n* -text -ident -working-tree-encoding\n");
    let mut ignore = format!("# Every file of {what} counts.\n");
    ignore.extend(files.iter().chain(&GIT_FILES).map(|name| format!("!/{name}\n")));
    ignore.extend(folders.iter().map(|name| format!("!/{name}\n!/{name}/**\n")));
    GIT_FILES.into_iter().zip([attributes, ignore])
}

/// Whether git takes a file of that name for its own, or for rules about its neighbours.
pub(crate) fn is_git_name(name: &[u8]) -> bool {
    let mut names = GIT_FILES.iter().chain(&[".git", ".gitmodules"]);
    names.any(|it| name.eq_ignore_ascii_case(it.as_bytes()))
}
