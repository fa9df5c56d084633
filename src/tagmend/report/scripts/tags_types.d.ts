// What the server gives the page for tags. server/review/tags/page.py is the other end.

import type { BriefRow } from "./types.d.ts";

export interface Spelling {
  name: string;
  rows: number;
  examples: BriefRow[];
}

/** Tags that seem to be one. The spelling to keep comes first. */
export interface GroupCard {
  key: string;
  reason: string;
  is_sure: boolean;
  spellings: Spelling[];
}

export interface ListedTag {
  name: string;
  rows: number;
  is_undefined?: boolean;
}

/** If the review holds only a part of the data, there is nothing but `is_whole`. */
export interface AllTags {
  is_whole: boolean;
  needs_fit: boolean;
  total: number;
  used_once: number;
  found: number;
  tags: ListedTag[];
  recommended: number;
  doubtful: number;
  group: GroupCard | null;
  proposed: ListedTag[];
}

export interface RecommendedGroup {
  keep: string;
  tags: string[];
  rows: number[];
  reason: string;
}

/** A tag that is gone or only proposed has nothing but its name. */
export interface OneTag {
  name: string;
  state: "in use" | "undefined" | "proposed" | "gone";
  rows?: number;
  spellings?: [string, number][];
  nested?: string[];
  others?: [string, number][];
}

export interface RowToTick extends BriefRow {
  probability: number | null;
}

export interface RareTags {
  total: number;
  tags: string[];
  emptied: number;
}
