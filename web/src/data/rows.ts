/** From the engine's Arrow tables to plain rows, with dates as ISO text. */

export type Cell = string | number | boolean | null;
export type Row = Record<string, Cell>;

/** What is used of an Arrow table. Arrow 13's own types do not resolve through its exports. */
interface Result {
  numRows: number;
  schema: { fields: { name: string; type: unknown }[] };
  getChildAt(index: number): Iterable<unknown> | null;
}

function converter(type: string): (value: unknown) => Cell {
  const iso = (value: unknown) => new Date(value as number).toISOString();
  if (type.startsWith("Date")) return (value) => iso(value).slice(0, 10);
  if (type.startsWith("Timestamp")) return (value) => iso(value).slice(0, 19).replace("T", " ");
  return (value) => {
    if (typeof value === "bigint")
      return Number.isSafeInteger(Number(value)) ? Number(value) : String(value);
    return typeof value === "object" ? String(value) : (value as Cell);
  };
}

export function toRows(result: Result): Row[] {
  const rows: Row[] = Array.from({ length: result.numRows }, () => ({}));
  const taken = new Set<string>();
  result.schema.fields.forEach((field, column) => {
    const name = taken.has(field.name) ? `${field.name}_${column + 1}` : field.name;
    taken.add(name);
    const convert = converter(String(field.type));
    let index = 0;
    for (const value of result.getChildAt(column) ?? []) {
      (rows[index++] as Row)[name] = value === null ? null : convert(value);
    }
  });
  return rows;
}
