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
}

interface Sheet {
  blocks: { label: string; successors: number[]; loop_depth: number }[];
  rows: Row[];
  accesses: Access[];
  files: string[];
  source: { file: string; function: string; lines: [number, string][] }[];
}

type Row = [text: string, access: number | null, position: [file: number, line: number] | null];

interface Access {
  kind: "live-on-entry" | "def" | "use" | "phi";
  annotation: string;
  block: number;
  clobber: number | null;
  operands: number[];
  readers: [first: number[], count: number] | null;
  chain: string[];
  why: Why | null;
}

interface Why {
  message: string;
  situation: "invariant" | "repeated" | "needed";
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

/** The function on show, and what is selected in it. */
interface View {
  entry: Entry;
  sheet: Sheet;
  /** The row of each access. */
  rowOf: number[];
  selected: number;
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
