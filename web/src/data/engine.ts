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

interface Zone {
  column: string;
  id: number;
}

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

const wordsOf = (sql: string) => new Set(sql.toLowerCase().match(/\w+/g));

export class Engine {
  private worker = new Worker(workerUrl);
  private db = new AsyncDuckDB(new VoidLogger(), this.worker);
  private connection = this.connect();
  private tables = new Map<string, Loaded>();
  private registered = 0;
  private last: Promise<unknown> = Promise.resolve();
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
    zone?: Zone,
  ): Promise<void> {
    const [, ...buffers] = await Promise.all([
      this.connection,
      ...files.map((file) => fetchSpans(file, spansOf(file, columns, zone?.id))),
    ]);
    const listed = columns.has(EVERY) ? EVERY : [...columns].map((it) => `"${it}"`).join(", ");
    const where = zone ? `where ${zone.column} = ${zone.id}` : "";
    await this.createFrom(
      buffers,
      (files) => `create or replace table ${name} as select ${listed} from ${files} ${where}`,
    );
  }

  private async createFrom(buffers: Uint8Array[], sql: (files: string) => string): Promise<void> {
    const paths = buffers.map(() => `${++this.registered}.parquet`);
    await Promise.all(
      buffers.map((bytes, i) => this.db.registerFileBuffer(paths[i] ?? "", bytes.slice())),
    );
    await this.execute(sql(`read_parquet(['${paths.join("', '")}'])`));
    await Promise.all(paths.map((path) => this.db.dropFile(path)));
  }

  private load(name: string, files: DataFile[], wanted: string[], zone?: Zone): Promise<void> {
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

  /**
   * One statement, once those before it have ended.
   *
   * The library's own `query` streams, and ends as if all were well when a later row fails.
   */
  execute(sql: string): Promise<Row[]> {
    const result = this.last.then(async () => {
      const rows: Row[] = [];
      for await (const batch of await (await this.connection).send(sql))
        rows.push(...toRows(batch));
      return rows;
    });
    this.last = result.catch((error) => {
      this.failed ||= /INTERNAL Error|FATAL Error/.test(String(error));
    });
    return result;
  }

  /** A chart's query. `zone` promises that a table split by zone is asked about that zone only. */
  async query(sql: string, zone?: number): Promise<Row[]> {
    const names = wordsOf(sql);
    let text = sql;
    const loading = Object.entries(site.tables).map(([name, { files, by_zone }]) => {
      if (!names.has(name) || !new RegExp(`(from|join) ${name}\\b`).test(sql)) return undefined;
      if (by_zone && zone !== undefined) {
        text = text.replaceAll(`from ${name}\n`, `from ${name}_${zone}\n`);
        return this.load(`${name}_${zone}`, files, [EVERY], { column: by_zone, id: zone });
      }
      const all = by_zone || files.every((it) => it.size <= SMALL);
      const named = Object.keys(files[0]?.columns ?? {}).filter((it) => names.has(it));
      return this.load(name, files, all ? [EVERY] : named);
    });
    await Promise.all(loading);
    return this.execute(text);
  }

  /** Loads, whole, each table that `sql` names. To be listed, the others get their columns alone. */
  async provide(sql: string): Promise<void> {
    const names = wordsOf(sql);
    const isListing = /\b(show|describe|pragma|information_schema|duckdb_\w+)\b/i.test(sql);
    await Promise.all(
      Object.entries(site.tables).map(async ([name, { files }]) => {
        if (names.has(name)) await this.load(name, files, [EVERY]);
        else if (isListing && files[0] && !this.tables.has(name)) {
          const [footer] = await Promise.all([fetchSpans(files[0], []), this.connection]);
          await this.createFrom(
            [footer],
            (it) => `create table if not exists ${name} as from ${it} limit 0`,
          );
        }
      }),
    );
  }

  stop(): void {
    this.worker.terminate();
  }
}
