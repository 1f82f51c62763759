// What the server sends: `Map` in worker/maps.

interface MapData {
  nodes: MapNode[];
  edges: MapEdge[];
  total_nodes: number;
  cursor: string | null;
  open: string[];
  selected: string | null;
  notes: string[];
}

interface MapNode {
  id: string;
  kind: "repository" | "directory" | "file" | "test" | "symbol" | "finding" | "evidence" | "more";
  label: string;
  detail: string;
  parent: string | null;
  children: number;
  path: string | null;
  name: string | null;
  line: number | null;
  link: string | null;
  change: string | null;
  severity: string | null;
}

interface MapEdge {
  from: string;
  to: string;
  kind: string;
  status: "confirmed" | "inferred";
  count: number;
}

/** One line on the map: the edges of one certainty between two nodes. */
interface Strand {
  from: string;
  to: string;
  status: MapEdge["status"];
  count: number;
  edges: MapEdge[];
  /** Whether it is one of the main ties. */
  strong: boolean;
}

type Positions = Record<string, { x: number; y: number }>;
