/**
 * Fetches just the parts of a Parquet file that a query needs, by HTTP range request.
 *
 * The engine could do this itself, but it makes its requests one at a time, reads far ahead and
 * waits for them with everything else stopped. Here they run together, and while it starts.
 */

import { type DataFile, fetchData } from "../site";

export type Span = [start: number, end: number];

/** A request costs more than this many unwanted bytes do. */
const GAP = 16_000;

export function coalesce(spans: Span[]): Span[] {
  const merged: Span[] = [];
  for (const [start, end] of spans.toSorted((a, b) => a[0] - b[0])) {
    const last = merged.at(-1);
    if (last && start - last[1] <= GAP) last[1] = Math.max(last[1], end);
    else merged.push([start, end]);
  }
  return merged;
}

/** A file at its full length, in which only what has been asked for is filled in. */
class SparseFile {
  readonly bytes: Uint8Array;
  private held: Span[] = [];
  private last: Promise<unknown> = Promise.resolve();

  constructor(private file: DataFile) {
    this.bytes = new Uint8Array(file.size);
    this.bytes.set(new TextEncoder().encode("PAR1"));
  }

  fill(spans: Span[]): Promise<unknown> {
    const next = () => {
      const needed: Span[] = [...spans, [this.file.footer, this.file.size]];
      const lacking = needed.filter(
        ([start, end]) => !this.held.some(([a, b]) => a <= start && end <= b),
      );
      return Promise.all(coalesce(lacking).map((span) => this.fetch(span)));
    };
    this.last = this.last.then(next, next);
    return this.last;
  }

  private async fetch([start, end]: Span): Promise<void> {
    const { name, size } = this.file;
    const partial = end - start < size;
    const headers = partial ? { Range: `bytes=${start}-${end - 1}` } : undefined;
    // The browser's cache would queue these behind each other, as they share an address.
    const response = await fetchData(name, { headers, cache: partial ? "no-store" : "default" });
    const got = new Uint8Array(await response.arrayBuffer());
    if (response.status !== 206) [start, end] = [0, size];
    // Some hosts answer a range with zeros. No Parquet page or footer starts with one.
    const ended = end < size || new TextDecoder().decode(got.subarray(-4)) === "PAR1";
    if (got.length === end - start && got[0] && ended) {
      this.bytes.set(got, start);
      this.held.push([start, end]);
    } else if (partial) await this.fetch([0, size]);
    else throw new Error(`${name} arrived damaged.`);
  }
}

const files = new Map<string, SparseFile>();

export async function fetchSpans(file: DataFile, spans: Span[]): Promise<Uint8Array> {
  const sparse = files.get(file.name) ?? new SparseFile(file);
  files.set(file.name, sparse);
  await sparse.fill(spans);
  return sparse.bytes;
}
