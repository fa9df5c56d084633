// What the scripts get from Python, and what a store offers. content.py has the same shapes.

export type Action = "add" | "remove";

export type Evidence =
  | { kind: "words"; towards: string[]; away: string[]; typical: string[] }
  | { kind: "votes"; with_tag: number; compared: number }
  | { kind: "reader"; verdict: string; reason: string };

/** A suggestion. `other_half` is the label that it replaces, or that replaces it. */
export interface Change {
  label: string;
  action: Action;
  probability: number;
  other_half: string | null;
  copies: number;
  evidence: Evidence[];
}

/** What was decided about one of a row's labels. `has_tag` is null where reviewers disagree. */
export interface Decided {
  label: string;
  has_tag: boolean | null;
  by: string[];
}

export interface Field {
  name: string;
  value: string;
  /** Of a numeric feature, over all rows. */
  average?: string;
}

/** A row in brief. Its `tags` are those of the data, before any answer. */
export interface Excerpt {
  row: number;
  id: string;
  /** Its path, as the data has it. */
  picture?: string;
  text: string;
  tags: string[];
  decided: Decided[];
}

export interface Card extends Omit<Excerpt, "text"> {
  texts: Field[];
  columns: Field[];
  changes: Change[];
  similar: Excerpt[];
}

export interface Cell {
  row: number;
  label: string;
}

/** With `has_tag` null, the reviewer takes their answer back. */
export interface Answer extends Cell {
  has_tag: boolean | null;
  /** Whether it also holds for the row's undecided exact duplicates. */
  with_copies?: boolean;
}

/** What one key or click decides, and one undo takes back. */
export interface Step {
  kind: "answer" | "edit" | "bulk" | "settle" | "merge";
  summary: string;
  answers: Answer[];
}

export type Filters = Record<string, string>;

export interface ListedRow extends Excerpt {
  changes: Pick<Change, "label" | "action" | "probability">[];
}

/** Some of the `total` rows that pass the filters, which have `open` undecided suggestions. */
export interface Found {
  total: number;
  open: number;
  rows: ListedRow[];
}

export interface Status {
  answered: number;
  found: number;
  last_step: string | null;
  new_labels: string[];
  problem: string | null;
  /** Only the offline report has a list of fixed length. */
  open?: number;
  /** The rest is known only in a live review. */
  next_50?: number;
  left?: [estimate: number, low: number, high: number] | null;
  allowed?: number;
  spot_check?: {
    asked: number;
    confirmed: number;
    min_precision: number;
    confidence: number;
  } | null;
  sampled?: [answered: number, wanted: number];
  disagreements?: number;
  is_waiting?: boolean;
}

/** Where the answers are kept, and the cards come from. */
export interface Store {
  status(): Promise<Status>;
  /** The next row to decide, or null at the end. */
  next(filters: Filters, skipped: Cell[]): Promise<Card | null>;
  /** Any row. The suggestions for `labels` come first. */
  card(row: number, labels: string[]): Promise<Card>;
  find(filters: Filters, limit: number): Promise<Found>;
  /**
   * The answers that would accept every undecided suggestion that passes the filters.
   * One `is_safe` if `fix --auto` would apply it too.
   */
  acceptable(filters: Filters): Promise<(Answer & { probability: number; is_safe: boolean })[]>;
  /** Resolves once the step is kept, with what is now decided about its first row. */
  decide(step: Step): Promise<Decided[]>;
  undo(): Promise<Step | null>;
}

/** Something to settle in one step: a disagreement, a group of duplicates, a merge or a rule. */
export interface Proposal {
  title: string;
  detail: string;
  rows: Excerpt[];
  more_rows: number;
  choices: { name: string; step: Step }[];
}

export interface ProposalGroup {
  name: string;
  total: number;
  proposals: Proposal[];
}

export interface Preview {
  added: number;
  removed: number;
  total: number;
  rows: ListedRow[];
  target: string;
}

/**
 * A row of the offline report. `rank` is a suggestion's place in the audit's list, and `capped`
 * is its probability there, by which `fix --auto` goes.
 */
export interface ReportRow extends Omit<Card, "similar" | "changes"> {
  key: string;
  similar: number[];
  changes: (Change & { rank: number; key: string; capped: number })[];
}

/** A line of a decisions file. */
export interface Line {
  row: number | null;
  id: string;
  label: string;
  action: Action;
  probability: number | null;
  decision: "accept" | "reject" | "";
  tags: string;
  key: string;
  reviewer: string;
  format: string;
}

export interface Report {
  source: string;
  is_sample: boolean;
  has_ids: boolean;
  download_name: string;
  rows: ReportRow[];
  excerpts: Record<number, Excerpt>;
  pictures: Record<number, string>;
  carried: Line[];
  format: string;
  label_checksums: Record<string, string>;
}

export interface Page {
  labels: string[];
  definitions: [label: string, text: string][];
  unpredictable: string[];
  /** Null in a live review, which asks its server. */
  report: Report | null;
}

/** An answer in the browser's storage. `given` is what the report came with for that cell. */
export interface Kept extends Answer {
  key: string;
  id: string;
  tags: string;
  had_tag: boolean;
  given: boolean | null;
}

export interface KeptStep extends Step {
  answers: Kept[];
}
