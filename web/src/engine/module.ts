/** The WebAssembly module: src/query and src/render behind bridge/bridge.h. */
import { EngineError, tooLarge, type Failure } from './protocol';

interface Exports {
  memory: WebAssembly.Memory;
  _initialize(): void;
  bridge_input(size: number): number;
  bridge_expect_rows(count: number): void;
  bridge_expect_spans(count: number): void;
  bridge_feed(): number;
  bridge_restart(): void;
  bridge_end(): number;
  bridge_add_run(isNew: number): number;
  bridge_ask(): number;
  bridge_output(): number;
  bridge_output_size(): number;
}

const notSupported = 52; // WASI's ENOSYS

/** An export that takes no input and cannot fail is called directly. */
export class Module {
  private constructor(readonly exports: Exports) {}

  static async create(code: ArrayBuffer): Promise<Module> {
    const { instance } = await WebAssembly.instantiate(code, {
      env: {
        host_out_of_memory() {
          throw new EngineError(tooLarge);
        },
      },
      // libc's stdio refers to the system, but the engine does no I/O.
      wasi_snapshot_preview1: new Proxy({}, { get: () => () => notSupported }),
    });
    const exports = instance.exports as unknown as Exports;
    exports._initialize();
    return new Module(exports);
  }

  feed(chunks: Uint8Array): void {
    this.input(chunks);
    this.check(this.exports.bridge_feed());
  }

  end(): void {
    this.check(this.exports.bridge_end());
  }

  addRun(isNew: boolean, file: Uint8Array): void {
    this.input(file);
    this.check(this.exports.bridge_add_run(Number(isNew)));
  }

  /** Returns JSON. */
  ask(request: string): string {
    this.input(new TextEncoder().encode(request));
    this.check(this.exports.bridge_ask());
    return this.output();
  }

  /** Addresses past 2 GiB arrive as negative numbers. */
  private bytes(address: number, size: number): Uint8Array {
    return new Uint8Array(this.exports.memory.buffer, address >>> 0, size >>> 0);
  }

  private input(bytes: Uint8Array): void {
    this.bytes(this.exports.bridge_input(bytes.length), bytes.length).set(bytes);
  }

  private output(): string {
    return new TextDecoder().decode(this.bytes(this.exports.bridge_output(), this.exports.bridge_output_size()));
  }

  private check(succeeded: number): void {
    if (!succeeded) throw new EngineError(JSON.parse(this.output()) as Failure);
  }
}
