//! Writing the difference between two images as a change set.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;

use sha2::{Digest, Sha256};

use super::body::{ContentDigest, EntryBody, SuppliedFile};
use super::directory::{ChangeSet, SCRIPT, SIGNATURE, VERSION};
use super::file_names::FileNames;
use super::patch_file::MergePatch;
use super::plan::{ChangePlan, PlannedInode};
use super::statement::{Access, AttributeChange, GuardedChange, Statement};
use crate::error::{BackhandError, Result};
use crate::escape::escape;
use crate::image::{Copier, Image};
use crate::inspect::{Change, DiffOptions, Difference, ListedEntry, text_of};
use crate::model::{HardLinks, ImagePath, Metadata, Xattr};
use crate::output::{AtomicFile, GIT_FILES, fill_new_directory, git_files};
use crate::parallel::Parallelism;
use crate::patch::PatchWriter;

const FILES: &str = "files";
const PATCHES: &str = "patches";

impl ChangeSet {
    /// Saves what turns the tree of `old` into that of `new` in `directory`, which must be empty or
    /// missing. Times are never saved. Of the `options`, the choice of paths and the threads count.
    ///
    /// # Errors
    ///
    /// If `directory` has anything in it or cannot be written, or an image is damaged or passes a
    /// limit. The directory is then as it was.
    pub fn save(
        old: &Image<'_>,
        new: &Image<'_>,
        directory: impl AsRef<Path>,
        options: &DiffOptions,
    ) -> Result<Self> {
        let _span = tracing::debug_span!("save_changes").entered();
        let directory = directory.as_ref();
        let members = [FILES, PATCHES, GIT_FILES[0], GIT_FILES[1]];
        fill_new_directory(directory, "save the changes in", &members, || {
            let mut saver = ChangeSaver {
                directory,
                old: old.copier(Parallelism::threads(1)),
                new: new.copier(Parallelism::threads(1)),
                old_digests: HardLinks::default(),
                names: FileNames::default(),
                patches: PatchWriter::default(),
                script: format!("{SIGNATURE} {VERSION}\n"),
            };
            saver.write_statements(&ChangePlan::new(old, new, options)?)?;
            for (name, text) in git_files("a change set", &[SCRIPT], &[FILES, PATCHES]) {
                write_member(directory, name, |file| Ok(file.write_all(text.as_bytes())?))?;
            }
            // It goes only if it is empty, as git would drop it.
            let _ = fs::remove_dir(directory.join(FILES));
            // The script appears last, so that nothing half saved can be applied.
            let mut script = AtomicFile::create(directory.join(SCRIPT))?;
            script.write_all(saver.script.as_bytes())?;
            old.cancellation().check()?;
            script.commit()
        })?;
        Self::open(directory)
    }
}

struct ChangeSaver<'d, 'a, 'b> {
    directory: &'d Path,
    old: Copier<'a>,
    new: Copier<'b>,
    old_digests: HardLinks<ContentDigest>,
    names: FileNames,
    patches: PatchWriter,
    script: String,
}

impl ChangeSaver<'_, '_, '_> {
    fn say(&mut self, path: &[u8], change: GuardedChange) {
        self.script += &format!("{}\n", Statement::Guarded { path: path.to_vec(), change });
    }

    /// Names are freed first, and inodes part before any of them changes.
    fn write_statements(&mut self, plan: &ChangePlan) -> Result<()> {
        for (path, was) in &plan.removed {
            let body = self.old_body(path, was)?;
            self.say(path, GuardedChange::Remove(was.header.into(), body));
        }
        for inode in plan.inodes.iter().filter(|inode| inode.separates) {
            self.say(&inode.path, GuardedChange::Separate(inode.kept_names.clone()));
        }
        let mut links = Vec::new();
        for inode in &plan.inodes {
            let len_before = self.script.len();
            if let Some(difference) = plan.differences.get(&inode.path) {
                self.write_inode(inode, difference)
                    .map_err(|error| error.for_entry(&inode.path))?;
            }
            // Should the vendor part the names of a changed inode, the others would miss the change.
            let guarded = inode.kept_names.iter().filter(|_| self.script.len() > len_before);
            links.extend(guarded.chain(&inode.new_names).map(|name| (name, &inode.path)));
        }
        for (name, existing) in links {
            self.say(name, GuardedChange::HardLink(existing.clone()));
        }
        Ok(())
    }

    fn write_inode(&mut self, inode: &PlannedInode, difference: &Difference) -> Result<()> {
        let path = &inode.path;
        let Some(new) = &difference.new else { return Ok(()) };
        let is = Access::from(new.entry.metadata.header);
        let Some(old) = difference.old.as_ref().filter(|_| inode.is_kept) else {
            let body = self.new_body(new)?;
            self.say(path, GuardedChange::Add(is, body));
            return self.write_xattrs(&[], new);
        };
        if [Change::Content, Change::Target, Change::Device]
            .iter()
            .any(|it| difference.changes.contains(it))
        {
            let change = match self.write_patch(old, new)? {
                Some(name) => GuardedChange::Merge(name.into()),
                None => GuardedChange::Replace(
                    self.old_body(path, &old.entry.metadata)?,
                    self.new_body(new)?,
                ),
            };
            self.say(path, change);
        }
        let file_type = new.entry.file_type();
        let was = Access::from(old.entry.metadata.header);
        if was.mode != is.mode {
            self.say(
                path,
                GuardedChange::Attribute(file_type, AttributeChange::Mode(was.mode, is.mode)),
            );
        }
        if was.owner != is.owner {
            self.say(
                path,
                GuardedChange::Attribute(file_type, AttributeChange::Owner(was.owner, is.owner)),
            );
        }
        self.write_xattrs(&old.xattrs, new)
    }

    fn write_xattrs(&mut self, old: &[Xattr], listed: &ListedEntry) -> Result<()> {
        let mut by_name = BTreeMap::<_, [Vec<&Xattr>; 2]>::new();
        for (side, xattrs) in [old, &listed.xattrs].into_iter().enumerate() {
            xattrs.iter().for_each(|it| by_name.entry(&it.name).or_default()[side].push(it));
        }
        for (name, [old, new]) in by_name {
            if old == new {
                continue;
            }
            if old.len() > 1 || new.len() > 1 || !old.iter().chain(&new).all(|it| it.is_storable())
            {
                let fault = format!(
                    "the xattr {} is invalid or stands twice, and cannot be saved",
                    escape(name)
                );
                return Err(BackhandError::Unrepresentable(fault));
            }
            let change = AttributeChange::Xattr {
                name: name.clone(),
                old: old.first().copied().cloned(),
                new: new.first().copied().cloned(),
            };
            self.say(
                &listed.entry.path,
                GuardedChange::Attribute(listed.entry.file_type(), change),
            );
        }
        Ok(())
    }

    /// Returns the name of the patch, unless a side is not text.
    fn write_patch(&mut self, old: &ListedEntry, new: &ListedEntry) -> Result<Option<String>> {
        let path = new.entry.path_bytes();
        let Some(old) = text_of(&mut self.old, Some(old))? else { return Ok(None) };
        let Some(new) = text_of(&mut self.new, Some(new))? else { return Ok(None) };
        let Some(text) = MergePatch::text(&mut self.patches, path, &old, &new)? else {
            return Ok(None);
        };
        let name = self.names.choose(PATCHES, path, ".patch");
        write_member(self.directory, &name, |file| Ok(file.write_all(&text)?)).map(|()| Some(name))
    }

    fn old_body(&mut self, path: &[u8], inode: &Metadata) -> Result<EntryBody<ContentDigest>> {
        EntryBody::of_inode(&inode.body, || {
            let read = || copy_with_digest(&mut self.old, path, inode, &mut io::sink());
            self.old_digests.shared(inode, read)
        })
    }

    fn new_body(
        &mut self,
        ListedEntry { entry, .. }: &ListedEntry,
    ) -> Result<EntryBody<SuppliedFile>> {
        EntryBody::of_inode(&entry.metadata.body, || {
            let name = self.names.choose(FILES, &entry.path, "");
            let copy = |file: &mut dyn Write| {
                copy_with_digest(&mut self.new, &entry.path, &entry.metadata, file)
            };
            Ok(SuppliedFile {
                digest: Some(write_member(self.directory, &name, copy)?),
                name: name.into(),
            })
        })
    }
}

fn write_member<T>(
    directory: &Path,
    name: &str,
    fill: impl FnOnce(&mut dyn Write) -> Result<T>,
) -> Result<T> {
    let path = directory.join(name);
    let write = || -> Result<T> {
        fs::create_dir_all(path.parent().unwrap_or(directory))?;
        let mut file = BufWriter::new(File::create_new(&path)?);
        let value = fill(&mut file)?;
        Ok(file.flush().map(|()| value)?)
    };
    write().map_err(|error| match error.cause() {
        BackhandError::Io(cause) => {
            BackhandError::host("write", &path, io::Error::new(cause.kind(), cause.to_string()))
        }
        _ => error,
    })
}

fn copy_with_digest(
    copier: &mut Copier<'_>,
    path: &[u8],
    file: &Metadata,
    sink: &mut dyn Write,
) -> Result<ContentDigest> {
    let mut sink = DigestingWriter { digest: Sha256::new(), sink };
    copier.copy(file, ImagePath::new(path), &mut sink)?;
    Ok(ContentDigest(sink.digest.finalize().into()))
}

struct DigestingWriter<'s> {
    digest: Sha256,
    sink: &'s mut dyn Write,
}

impl Write for DigestingWriter<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.sink.write(bytes).inspect(|len| self.digest.update(&bytes[..*len]))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.sink.flush()
    }
}
