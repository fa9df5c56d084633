// What the scripts get from Python, and what a store offers. content.py has the same shapes.

export type Action = "add" | "remove";

export type Evidence =
  | { kind: "words"; towards: string[]; away: string[]; typical: string[] }
  | { kind: "votes" | "annotators"; with_tag: number; compared: number }
  | { kind: "reader"; verdict: string; reason: string };

/** A suggestion. `other_half` is the label that it replaces, or that replaces it. */
export interface Change {
  label: string;
  action: Action;
  probability: number;
  other_half: string | null;
  evidence: Evidence[];
}

/** What was decided about one of a row's labels. `has_tag` is null where reviewers disagree. */
export interface Decided {
  label: string;
  has_tag: boolean | null;
  /** When it was decided. The data may have been mended since. */
  had_tag?: boolean;
  by: string[];
  /** Why a change is made that nobody has decided. */
  basis?: string;
}

export interface Field {
  name: string;
  value: string;
  /** Of a numeric feature, over all rows. */
  average?: string;
}

/** A row in brief. Its `tags` are those of the data, before any answer. */
export interface BriefRow {
  row: number;
  id: string;
  /** Its path, as the data has it. */
  picture?: string;
  text: string;
  tags: string[];
  decided: Decided[];
}

export interface Card extends Omit<BriefRow, "text"> {
  texts: Field[];
  columns: Field[];
  changes: Change[];
  similar: BriefRow[];
  /** How many exact duplicates of the row an answer also applies to. */
  copies: number;
  /** Whether those are the same item, as other annotators have tagged it. */
  is_item: boolean;
  /** If the changes are a list to tick, those that are ticked at first. */
  ticked?: string[];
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
  /** Whether the reader has added it to a question that didn't offer it. */
  is_typed?: boolean;
}

/** What one key or click decides, and one undo takes back. */
export interface Step {
  kind: "answer" | "edit" | "bulk" | "settle" | "merge";
  summary: string;
  answers: Answer[];
}

export type Filters = Record<string, string>;

export interface ListedRow extends BriefRow {
  changes: Pick<Change, "label" | "action" | "probability">[];
}

/** Some of the `total` rows that pass the filters, which have `open` undecided suggestions. */
export interface Found {
  total: number;
  open: number;
  rows: ListedRow[];
}

/** The removals or the additions. `Kind` in auditing/policy.py explains the fields. */
export interface KindOfChange {
  check: "open" | "passed" | "failed" | "used up";
  asked: number;
  right: number;
  wanted: number;
  allowed: number;
  allowed_by_check: number;
}

/** How a live review stands, as in auditing/reviewing/account.py. */
export interface Account {
  next_50: number;
  count: { answered: number; needed: number; wanted: number; done: boolean };
  errors_left: { estimate: number; low: number; high: number } | null;
  untagged: { rows: number; expected_tags: number; are_apart: boolean };
  precision: number;
  confidence: number;
  kinds: Record<Action, KindOfChange>;
}

export interface Status {
  answered: number;
  found: number;
  last_step: { number: number; summary: string } | null;
  /** How the answers have changed the page's `labels`. */
  new_labels: string[];
  gone_labels?: string[];
  problem: string | null;
  /** Only the offline report has a list of fixed length. */
  open?: number;
  /** The rest is known only in a live review. */
  account?: Account;
  note?: string | null;
  disagreements?: number;
  /** The recommended groups of tags, and the doubtful ones. */
  groups_to_settle?: [number, number];
  is_waiting?: boolean;
}

/** The answer that would accept a suggestion. */
export interface Acceptable extends Answer {
  probability: number;
  /** Whether `fix --auto` would apply it too. */
  auto: boolean;
  other_half: string | null;
  /** How many tags the row has now. */
  row_tags: number;
  /** How many identical rows it also stands for, in a store that lists them once. */
  copies?: number;
}

/** Where the answers are kept, and the cards come from. */
export interface Store {
  status(): Promise<Status>;
  /** The next row to decide, or null at the end. */
  next(filters: Filters, skipped: Cell[]): Promise<Card | null>;
  /** Any row. The suggestions for `labels` come first. */
  card(row: number, labels: string[], goal?: string): Promise<Card>;
  find(filters: Filters, limit: number): Promise<Found>;
  /** Every undecided suggestion that passes the filters. */
  acceptable(filters: Filters): Promise<Acceptable[]>;
  /** Resolves once the step is kept, with what is now decided about its first row. */
  decide(step: Step): Promise<Decided[]>;
  /** Takes back the reader's last step, if that is the one with this number. */
  undo(number: number): Promise<Step | null>;
}

/** Something to settle in one step: a disagreement, a group of duplicates, a merge or a rule. */
export interface Proposal {
  title: string;
  detail: string;
  rows: BriefRow[];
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
  renamed: number;
  total: number;
  rows: ListedRow[];
  target: string;
  account: Account;
  allowed: number;
  disagreements: number;
}

/**
 * A row of the offline report. `rank` is a suggestion's place in the audit's list.
 * A row that only an answer remembers has a negative number, and a `former_row`.
 */
export interface ReportRow extends Omit<Card, "similar" | "changes"> {
  key: string;
  text: string;
  former_row?: number | null;
  similar: number[];
  changes: (Change & { rank: number; auto: boolean })[];
}

/** A line of a decisions file. */
export interface Line {
  row: number | null;
  id: string;
  label: string;
  action: Action;
  probability: number | null;
  auto: boolean;
  decision: "accept" | "reject" | "";
  tags: string;
  text?: string;
  key: string;
  reviewer: string;
  format: string;
}

export interface Report {
  source: string;
  sketch: string[];
  is_sample: boolean;
  has_ids: boolean;
  download_name: string;
  rows: ReportRow[];
  excerpts: Record<number, BriefRow>;
  pictures: Record<number, string>;
  carried: Line[];
  format: string;
  label_checksums: Record<string, string>;
  coming_along: { least_share: number; least_probability: number; most: number };
  new_tags: { refusal: string | null; signs: string };
}

export interface Page {
  labels: string[];
  definitions: [label: string, text: string][];
  unpredictable: string[];
  /** Null in a live review, which asks its server. */
  report: Report | null;
}

/** An answer in the browser's storage. `given` is what the report came with for that cell. */
export interface Kept extends Omit<Answer, "row"> {
  row: number | null;
  text?: string;
  key: string;
  id: string;
  tags: string;
  had_tag: boolean;
  given: boolean | null;
}

export interface KeptStep extends Omit<Step, "answers"> {
  answers: Kept[];
}
