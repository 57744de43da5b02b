/** The only way for a sentence or a chart to get rows, so that neither can be shown without its scope. */

import { describeScope } from "../scope";
import { site } from "../site";
import { Engine } from "./engine";
import type { Query } from "./query";
import type { Row } from "./rows";

/** `part` names what the rows are for, where one sentence or chart rests on several queries. */
export type Get = <R>(query: Query, part?: string) => Promise<R[]>;

const REMEMBERED = 200;
const results = new Map<string, Promise<Row[]>>();
let engine: Engine | undefined;

/** Charts and sentences that ask the same thing share one run. The rows are not to be changed. */
function run({ sql, zone }: Query): Promise<Row[]> {
  let result = results.get(sql);
  if (!result) {
    if (!engine || engine.failed) engine = new Engine();
    result = engine.query(sql, zone);
    result.catch(() => results.delete(sql));
    results.set(sql, result);
    if (results.size > REMEMBERED) results.delete(results.keys().next().value ?? "");
  }
  return result;
}

export class Reading {
  private asked: { query: Query; part?: string }[] = [];

  get: Get = <R>(query: Query, part?: string) => {
    this.asked.push({ query, part });
    return run(query) as Promise<R[]>;
  };

  /** Of the main query: the first that is no named part, or else the first. */
  get scope(): string[] {
    const main = this.asked.find((it) => !it.part) ?? this.asked[0];
    const described = main ? describeScope(main.query.scope) : [];
    return site.synthetic_note && main ? ["Synthetic data", ...described] : described;
  }

  /** A caveat that is not true of the whole says which part it is about. */
  get caveats(): string {
    const ofWhole = (caveat: string) =>
      this.asked.some((it) => !it.part && it.query.caveats.includes(caveat)) ||
      this.asked.every((it) => it.query.caveats.includes(caveat));
    const said = this.asked.flatMap(({ query, part }) =>
      query.caveats.map((caveat) =>
        ofWhole(caveat) ? caveat : `${part}: ${caveat.charAt(0).toLowerCase()}${caveat.slice(1)}`,
      ),
    );
    return [...new Set(said)].join(" ");
  }
}
