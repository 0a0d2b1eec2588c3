from pathlib import Path

import backhand

REPOSITORY = Path(__file__).resolve().parents[2]
ASSETS = REPOSITORY / "test-assets"
DAMAGED = ASSETS / "released-0.1" / "damaged.sqfs"


def result_of(editor, **keywords):
    return backhand.open(editor.to_bytes(**keywords))


def image_of(files, **keywords):
    editor = backhand.create(compressor="lz4", **keywords)
    for path, content in files.items():
        editor.write_bytes(path, content)
    return result_of(editor)
