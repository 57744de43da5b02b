/** Runs what a reader typed. The last statement's rows stay in the engine, to be read a part at a time. */

import type { Engine } from "./engine";
import type { Row } from "./rows";

export interface Outcome {
  statements: number;
  count: number;
  read(offset: number, limit: number): Promise<Row[]>;
}

const TOKEN = /[eE]'(?:[^'\\]|\\.)*'|'[^']*'|"[^"]*"|(\$\w*\$).*?\1|--[^\n]*|\/\*.*?\*\/|\w+|./gs;
const QUERY = /^(\(|(select|from|with|values|table|pivot|unpivot)\b)/i;
const PLAIN = /^(VARCHAR|BOOLEAN|DOUBLE|U?(TINY|SMALL|BIG)INT|U?INTEGER)$/;
const EXACT = /^(HUGEINT|FLOAT|DECIMAL\(.*\))$/;

/** Without their comments. A semicolon in a string or a name ends nothing. */
function splitStatements(script: string): string[] {
  const statements = [""];
  for (const [token] of script.matchAll(TOKEN)) {
    if (token === ";") statements.push("");
    else statements[statements.length - 1] += /^(--|\/\*)/.test(token) ? " " : token;
  }
  return statements.map((it) => it.trim()).filter(Boolean);
}

export async function runScript(engine: Engine, script: string): Promise<Outcome> {
  const statements = splitStatements(script);
  const last = statements.at(-1);
  if (!last) throw new Error("There is no statement to run.");
  await engine.provide(statements.join(" "));
  for (const statement of statements.slice(0, -1)) await engine.execute(statement);
  if (!QUERY.test(last)) {
    const rows = await engine.execute(last);
    const read = async (offset: number, limit: number) => rows.slice(offset, offset + limit);
    return { statements: statements.length, count: rows.length, read };
  }
  await engine.execute(`create or replace temp table _result as ${last}`);
  const columns = (await engine.execute("describe _result")).map((it) => ({
    name: String(it.column_name),
    type: String(it.column_type),
  }));
  // The engine spells out times, intervals and lists, which Arrow would give as bare numbers.
  const listed = columns.map(
    ({ name, type }, i) =>
      `#${i + 1}${PLAIN.test(type) ? "" : "::varchar"} as "${name.replaceAll('"', '""')}"`,
  );
  const exact = columns.filter((it) => EXACT.test(it.type));
  const [size] = await engine.execute("select count(*) as n from _result");
  return {
    statements: statements.length,
    count: Number(size?.n),
    async read(offset, limit) {
      const rows = await engine.execute(
        `select ${listed} from _result limit ${limit} offset ${offset}`,
      );
      for (const row of rows)
        for (const { name } of exact)
          if (row[name] !== null && String(row[name]).replace(/\D/g, "").length <= 15)
            row[name] = Number(row[name]);
      return rows;
    },
  };
}
