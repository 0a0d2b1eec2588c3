"""The distribution tree as a container image of five layers."""

import io
import random
import tarfile
from dataclasses import dataclass
from pathlib import Path

from .software import Software, regular_files
from .system import cached, log, remove, run

# What each layer above the first brings. The first has all the rest.
SUBTREES = ("usr/lib", "usr/share", "usr/include/boost", "usr/include")
REPLACED_FILES = 200
REMOVED_FILES = 100
REMOVED_DIRECTORY = "usr/share/doc"


@dataclass(frozen=True)
class Layered:
    layers: list[Path]
    oci_image: str  # as umoci names it
    reference: Path  # an image of what umoci unpacks


def layered(software: Software) -> Layered:
    def build(target: Path) -> None:
        log("building five layers of the tree distribution")
        target.mkdir()
        made = _paths_in(target)
        _write_layers(software.tree("distribution"), made.layers)
        run("umoci", "init", "--layout", target / "oci")
        run("umoci", "new", "--image", made.oci_image)
        for layer in made.layers:
            plain = layer.with_suffix("")
            run("umoci", "raw", "add-layer", "--image", made.oci_image, plain)
            run("gzip", plain)
        tree = target / "tree"
        run("umoci", "raw", "unpack", "--rootless", "--image", made.oci_image, tree)
        run(software.mksquashfs, tree, made.reference, "-comp", "lz4", "-all-root", "-quiet")
        remove(tree)

    return _paths_in(cached(software.cache / "layered", build))


def _paths_in(directory: Path) -> Layered:
    layers = [directory / f"{number}.tar.gz" for number in range(len(SUBTREES) + 1)]
    return Layered(layers, f"{directory / 'oci'}:latest", directory / "reference.sqfs")


def _layer_of(name: Path) -> int:
    return next((n for n, top in enumerate(SUBTREES, 1) if name.is_relative_to(top)), 0)


def _write_layers(tree: Path, layers: list[Path]) -> None:
    """Each layer also replaces and removes files of those below it. They are left uncompressed."""
    names = sorted(path.relative_to(tree) for path in tree.rglob("*"))
    untouched = [path.relative_to(tree) for path in regular_files(tree)]
    random.Random(0).shuffle(untouched)
    for number, layer in enumerate(layers):
        lower = [name for name in untouched if _layer_of(name) < number]
        lower = [name for name in lower if not name.is_relative_to(REMOVED_DIRECTORY)]
        replaced, removed = lower[:REPLACED_FILES], lower[REPLACED_FILES:][:REMOVED_FILES]
        touched = {*replaced, *removed}
        untouched = [name for name in untouched if name not in touched]
        if layer == layers[-1]:
            removed.append(Path(REMOVED_DIRECTORY))
        own = [name for name in names if _layer_of(name) == number]
        parents = {parent for name in (*own, *replaced, *removed) for parent in name.parents}
        with tarfile.open(layer.with_suffix(""), "w", format=tarfile.GNU_FORMAT) as archive:
            for name in sorted({*own, *parents}):
                archive.add(tree / name, str(name), recursive=False, filter=_as_root)
            for name in replaced:
                _add_file(archive, name, (tree / name).read_bytes() + b"# patched\n")
            for name in removed:
                _add_file(archive, name.with_name(f".wh.{name.name}"), b"")


def _as_root(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.uid = member.gid = 0
    member.uname = member.gname = ""
    return member


def _add_file(archive: tarfile.TarFile, name: Path, content: bytes) -> None:
    member = tarfile.TarInfo(str(name))
    member.size = len(content)
    archive.addfile(member, io.BytesIO(content))
