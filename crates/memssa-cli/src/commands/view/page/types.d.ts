// The data that `mod.rs`, `sheet.rs` and `excerpts.rs` put into the page.

interface Index {
  title: string;
  functions: Entry[];
  read: string[];
  problems: string[];
}

interface Entry {
  name: string;
  demangled: string;
  findings: number;
  /** Its part of the profile, such as `12.5%`. */
  share?: string;
  /** How many earlier functions have the same name. The page counts them. */
  copy: number;
}

interface PackedSheet {
  blocks: { label: string; successors: number[]; loop_depth: number }[];
  rows: Row[];
  accesses: Access[];
  files: string[];
  source: { file: string; function: string; lines: [number, string][] }[];
}

type Row = [text: string, access: number | null, position: [file: number, line: number, column: number] | null];

interface Access {
  kind: "live-on-entry" | "def" | "use" | "phi";
  annotation: string;
  block: number;
  clobber: number | null;
  operands: number[];
  readers: string | null;
  chain: string[];
  why: Why | null;
}

interface Why {
  message: string;
  subject: string | null;
  is_finding: boolean;
  is_explained: boolean;
  remarks: string[];
  earlier: Mention | null;
  obstacles: [reason: string, mentions: Mention[]][];
  omitted: number;
  remedies: { advice: string; promise: string }[];
}

interface Mention {
  message: string;
  position: string | null;
  access: number | null;
}

/** A sheet with the tables that the page adds. */
interface Sheet extends PackedSheet {
  blocks: Block[];
  /** The row of each access. */
  rowOf: number[];
}

type Block = PackedSheet["blocks"][number] & {
  predecessors: number[];
  accesses: number[];
  /** The rows of its label and of its terminator. */
  first: number;
  last: number;
};

/** The function on show, and what is selected in it. */
interface View {
  entry: Entry;
  sheet: Sheet;
  selected: number;
  /** A block that is on show in place of the selected access. */
  block?: number;
  /** The row of that block, or else of the access. */
  row: number;
  /** The class of each access that has to do with the selected one. */
  roles: Map<number, string>;
}

interface Point {
  x: number;
  y: number;
}

interface Box extends Point {
  width: number;
  height: number;
}

/** The part of the layout library that is used. */
declare const dagre: {
  graphlib: {
    Graph: new () => {
      setGraph(options: object): void;
      setNode(name: string, size: object): void;
      setEdge(from: string, to: string, options: object): void;
      graph(): Box;
      node(name: string): Box;
      edges(): object[];
      edge(edge: object): { points: Point[] };
    };
  };
  layout(graph: object): void;
};
