//! The words after `-o`.

use backhand::BackhandError;
use backhand::mount::MountOptions;
use backhand::text::{parse_group, parse_size, parse_user};

use crate::input::image::ImageArgs;

pub const HELP: &str = "Mount options, with commas: allow_other, allow_root, default_permissions, \
    uid=USER, gid=GROUP, offset=BYTES, subdir=PATH, suid, dev, noexec, auto_unmount, fsname=NAME, ro";

/// The options of a list, in which `\,` is a comma of the option's own.
pub fn split(list: &str) -> Vec<String> {
    // No argument can have a NUL in it.
    let list = list.replace("\\,", "\0");
    list.split(',').filter(|it| !it.is_empty()).map(|it| it.replace('\0', ",")).collect()
}

pub fn apply(
    options: MountOptions,
    input: &mut ImageArgs,
    option: &str,
) -> Result<MountOptions, BackhandError> {
    let refuse = |why: &str| Err(BackhandError::InvalidInput(why.into()));
    Ok(match option.split_once('=').map_or((option, None), |(name, value)| (name, Some(value))) {
        ("allow_other", None) => options.allow_other(),
        ("allow_root", None) => options.allow_root(),
        ("default_permissions", None) => options.default_permissions(),
        ("auto_unmount", None) => options.auto_unmount(),
        ("suid" | "dev", None) if !rustix::process::geteuid().is_root() => {
            return refuse("only root can have that");
        }
        ("suid" | "nosuid", None) => options.suid(option == "suid"),
        ("dev" | "nodev", None) => options.dev(option == "dev"),
        ("exec" | "noexec", None) => options.exec(option == "exec"),
        (_, Some("")) => return refuse("its value is empty"),
        ("uid", Some(user)) => options.uid(parse_user(user)?),
        ("gid", Some(group)) => options.gid(parse_group(group)?),
        ("subdir", Some(path)) => options.subdirectory(path),
        ("fsname", Some(name)) => options.name(name),
        ("offset", Some(_)) if input.select.is_some() => {
            return refuse("it cannot be used with --select");
        }
        ("offset", Some(bytes)) => {
            input.offset = Some(parse_size(bytes)?);
            options
        }
        // These ask for what holds anyway.
        (
            "ro" | "defaults" | "loop" | "nonempty" | "kernel_cache" | "auto_cache" | "atime"
            | "noatime" | "nodiratime" | "relatime",
            None,
        ) => options,
        ("rw", None) => return refuse("SquashFS is read-only; 'backhand edit' changes an image"),
        ("uid" | "gid" | "subdir" | "fsname" | "offset", None) => {
            return refuse("it needs '=' and a value");
        }
        _ => return refuse("there is no such mount option"),
    })
}
