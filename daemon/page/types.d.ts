// What the page reads of the daemon's documents: src/report.rs, src/timeline.rs and src/class_path/which.rs.

type Severity = "error" | "warning" | "info";

interface Report {
  created_at: string;
  jvms: Jvm[];
}

interface Jvm {
  pid: number;
  name: string;
  status: "running" | "exited" | "lost";
  java: string;
  started_at: string;
  ended_at: string | null;
  agent: { parts: Record<string, "on" | "off" | { failed: string } | { unsupported: string }>; mismatches?: string[]; heal: string | null; stale: string | null };
  loaders: Loader[];
  libraries: Library[];
  findings: Finding[];
  examination?: { at: string; duration_ms: number; objects: number; cut_short: string | null };
}

interface Loader {
  id: number;
  parent: number | null;
  delegates?: number[];
  name: string | null;
  class: string;
  description: string;
  role: string;
  app: string | null;
  generation: number;
  state: "running" | "stopped" | "collected";
  verdict?: string;
  classes: number;
  class_path: string[];
  born_at: string;
  stopped_at: string | null;
}

interface Caller {
  thread: string | null;
  stack: string[];
}

interface Library extends Caller {
  path: string;
  loader: number;
  state: "loaded" | "unloaded";
  mapped: boolean;
  bytes: number | null;
  jdk: boolean;
  loaded_at: string;
}

interface Evidence {
  label: string;
  lines: string[];
}

interface Finding {
  kind: string;
  severity: Severity;
  summary: string;
  fix: string;
  fingerprint: string;
  count: number;
  first_seen: string;
  last_seen: string;
  evidence: Evidence[];
  resolved?: boolean;
  ignored?: string;
  library?: string;
  class?: string;
  owner?: Loader & Caller;
  requester?: Loader & Caller;
  loader?: Loader & Caller;
  loaders?: number[];
  holders?: Holder[];
}

interface Holder {
  what: string;
  lets_go?: string;
  chain: { text: string; class: string; cut?: boolean }[];
}

interface JvmEvent {
  at: string;
  jvm: string;
  pid: number;
  kind: string;
  text: string;
  loader?: number;
}

interface Whereabouts {
  classes: ClassReport[];
  more: number;
  suggestions: string[];
  loaders: Record<number, string>;
}

interface ClassReport {
  class: string;
  copies: { loader: number; module?: string; source: string; version: string | null; release: number | null; ignored: string | null; grade: string | null }[];
  definitions: { loader: number; origin: string; source: string | null; progress: string }[];
  lookups: { loader: number; source: string | null; order: number[] }[];
}

// The page's own.

interface Route {
  jvm?: string;
  pid?: string;
  ended?: string;
  view?: string;
  finding?: string;
  loader?: string;
  q?: string;
}

type Child = Node | string | false | null | undefined | Child[];

interface TreeRow {
  /** A loader's id, or for a group its parent's id and its noun. */
  key: string;
  parent?: TreeRow;
  depth: number;
  isLast: boolean;
  /** Absent if nothing is below it. */
  isOpen?: boolean;
  loader?: Loader;
  group?: { noun: string; members: Loader[] };
}

interface State {
  connection: "connecting" | "live" | "lost" | "locked" | "saved";
  /** Why the connection is lost or locked. */
  trouble: string;
  report?: Report;
  events?: JvmEvent[];
  /** Why a JVM's report may be behind, by its key. */
  stale: Map<string, string | null>;
  route: Route;
  /** What the reader has opened or closed. */
  toggles: Map<string, boolean>;
  /** How much of each long list shows. */
  limits: Map<string, number>;
  search?: { key: string; found?: Whereabouts; failure?: string };
  /** The key of the tree's current row. */
  cursor?: string;
  isChecking: boolean;
  notice: string;
}
