/** DuckDB in a worker. It is given each column of a published table when a query first names it. */

import { AsyncDuckDB, type AsyncDuckDBConnection, VoidLogger } from "@duckdb/duckdb-wasm";
import workerUrl from "@duckdb/duckdb-wasm/dist/duckdb-browser-eh.worker.js?url";
import wasmUrl from "@duckdb/duckdb-wasm/dist/duckdb-eh.wasm?url";
import { type DataFile, site } from "../site";
import { fetchSpans, type Span } from "./bytes";
import { type Row, toRows } from "./rows";

/** A file this small is fetched in one request, whichever of its columns are wanted. */
const SMALL = 100_000;
const EVERY = "*";

interface Loaded {
  columns: Set<string>;
  started: boolean;
  ready: Promise<void>;
}

function spansOf(file: DataFile, columns: Set<string>, zone?: number): Span[] {
  if (zone !== undefined && file.size > SMALL) {
    return file.zones
      .filter(([, , first, last]) => first <= zone && zone <= last)
      .map(([start, end]) => [start, end]);
  }
  if (columns.has(EVERY) || file.size <= SMALL) return [[0, file.size]];
  return Object.entries(file.columns).flatMap(([name, span]) => (columns.has(name) ? [span] : []));
}

export class Engine {
  private worker = new Worker(workerUrl);
  private db = new AsyncDuckDB(new VoidLogger(), this.worker);
  private connection = this.connect();
  private tables = new Map<string, Loaded>();
  private registered = 0;
  /** Whether it never started or has crashed, so that trying again needs a new one. */
  failed = false;

  constructor() {
    this.connection.catch(() => {
      this.failed = true;
      this.stop();
    });
  }

  private async connect(): Promise<AsyncDuckDBConnection> {
    // The library neither resolves nor rejects when its worker or its module fails to load.
    const response = await fetch(wasmUrl);
    if (!response.ok) throw new Error(`The query engine could not be loaded (${response.status}).`);
    const module = new Blob([await response.blob()], { type: "application/wasm" });
    await Promise.race([this.db.instantiate(URL.createObjectURL(module)), this.broken]);
    await this.db.open({ query: { castDecimalToDouble: true } });
    const connection = await this.db.connect();
    // Two zone ids make 18 bits, so flows are grouped in an array and not in a hash table.
    await connection.query("set perfect_ht_threshold = 18; set autoload_known_extensions = false");
    // With this optimiser, a sort of rows that are known to be none is fatal to the whole engine.
    await connection.query("set disabled_optimizers = 'column_lifetime'");
    return connection;
  }

  private broken = new Promise<never>((_, reject) => {
    this.worker.addEventListener("error", () =>
      reject(new Error("The query engine could not start.")),
    );
  });

  private async create(
    name: string,
    files: DataFile[],
    columns: Set<string>,
    zone?: number,
  ): Promise<void> {
    const [connection, ...buffers] = await Promise.all([
      this.connection,
      ...files.map((file) => fetchSpans(file, spansOf(file, columns, zone))),
    ]);
    const paths = buffers.map(() => `${++this.registered}.parquet`);
    await Promise.all(
      buffers.map((bytes, i) => this.db.registerFileBuffer(paths[i] ?? "", bytes.slice())),
    );
    const listed = columns.has(EVERY) ? EVERY : [...columns].map((it) => `"${it}"`).join(", ");
    const where = zone === undefined ? "" : `where pickup_zone = ${zone}`;
    await connection.query(
      `create or replace table ${name} as select ${listed} from read_parquet(['${paths.join("', '")}']) ${where}`,
    );
    await Promise.all(paths.map((path) => this.db.dropFile(path)));
  }

  private load(name: string, files: DataFile[], wanted: string[], zone?: number): Promise<void> {
    const before = this.tables.get(name);
    if (before && (before.columns.has(EVERY) || wanted.every((it) => before.columns.has(it))))
      return before.ready;
    if (before && !before.started) {
      for (const column of wanted) before.columns.add(column);
      return before.ready;
    }
    const columns = new Set([...(before?.columns ?? []), ...wanted]);
    // Charts that come into view together ask within a moment, and then share their requests.
    const gathered = new Promise((resolve) => setTimeout(resolve));
    const loaded: Loaded = {
      columns,
      started: false,
      ready: Promise.allSettled([before?.ready, gathered])
        .then(() => {
          loaded.started = true;
          return this.create(name, files, columns, zone);
        })
        .catch((error) => {
          if (this.tables.get(name) === loaded) this.tables.delete(name);
          throw error;
        }),
    };
    this.tables.set(name, loaded);
    return loaded.ready;
  }

  /** `zone` promises that a table sorted by pickup zone is asked about that zone only. */
  async query(
    sql: string,
    { zone, whole }: { zone?: number; whole?: boolean } = {},
  ): Promise<Row[]> {
    const names = new Set(sql.toLowerCase().match(/\w+/g));
    let text = sql;
    const loading = Object.entries(site.tables).map(([name, { files, by_zone }]) => {
      if (!(whole ? names.has(name) : new RegExp(`(from|join) ${name}\\b`).test(sql)))
        return undefined;
      if (by_zone && zone !== undefined) {
        text = text.replaceAll(`from ${name}\n`, `from ${name}_${zone}\n`);
        return this.load(`${name}_${zone}`, files, [EVERY], zone);
      }
      const all = whole || by_zone || files.every((it) => it.size <= SMALL);
      const named = Object.keys(files[0]?.columns ?? {}).filter((it) => names.has(it));
      return this.load(name, files, all ? [EVERY] : named);
    });
    await Promise.all(loading);
    const result = (await this.connection).query(text);
    result.catch((error) => {
      this.failed ||= /INTERNAL Error|FATAL Error/.test(String(error));
    });
    return toRows(await result);
  }

  stop(): void {
    this.worker.terminate();
  }
}
