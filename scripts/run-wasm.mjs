// Runs a Rust program for WASI, or one for wasm32-unknown-unknown, which imports nothing.
// It gets no files. A panic is a trap, and so ends Node with an error.
import { readFileSync } from 'node:fs';
import { WASI } from 'node:wasi';

const program = new WebAssembly.Module(readFileSync(process.argv[2]));
if (WebAssembly.Module.imports(program).length === 0) {
    process.exitCode = new WebAssembly.Instance(program).exports.main(0, 0);
} else {
    const wasi = new WASI({ version: 'preview1', args: process.argv.slice(2), returnOnExit: true });
    process.exitCode = wasi.start(new WebAssembly.Instance(program, wasi.getImportObject()));
}
