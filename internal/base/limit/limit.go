// Package limit holds the size limits for users' files, which keep a wrong or hostile file from exhausting memory. Each is
// far above real use, and docs/workloads.md lists them.
package limit

// Data files are read as a stream, so they may be far larger than what is kept of them.
const (
	// DataBytes is the most that a file of prompts, items or traces may hold, unpacked.
	DataBytes = 4 << 30
	// KeptBytes is the most memory that the prompts, items or requests taken from it may fill.
	KeptBytes = 512 << 20
	// Rows is the most rows in a file, blank ones included. It is more than a spreadsheet can have.
	Rows = 2_000_000
	// Columns bounds a table's header and a JSON record's keys.
	Columns = 16_384
	// RowBytes is the size of one row of a table.
	RowBytes = 16 << 20
	// RecordBytes is the size of one JSON record, which may be an agent's whole session.
	RecordBytes = 128 << 20
	// RecordParts bounds a row's separators and a record's opening braces, each of
	// which costs a parser many times its one byte.
	RecordParts = 1_000_000
)

// FileBytes is the most that a pipe or any other file may hold, unpacked. Those are read whole.
const FileBytes = 512 << 20

// Plans.
const (
	PlanBytes = 1 << 20
	// PlanExpandedBytes and PlanDepth apply to a plan with its YAML aliases expanded.
	PlanExpandedBytes = 8 << 20
	PlanDepth         = 64
	// LaunchLineBytes also bounds how deep a line can nest, and so the shell parser's stack.
	LaunchLineBytes = 64 << 10
)

// ModelConfigBytes bounds a model's config.json, which may list every quantised layer, and each answer of a model hub.
const ModelConfigBytes = 32 << 20

// SubagentDepth is how deep a trace's subagents may nest.
const SubagentDepth = 8

// Bundles. The limits for a blob and an event match those of the event log.
const (
	BundleEventsBytes     = 16 << 30
	BundleEventBytes      = 8 << 20
	BundleBlobBytes       = 2 << 30
	BundleCheckpointBytes = 16 << 10
	BundleEntries         = 1_000_000
	// BundleUnzippedBytes is the most that a gzipped bundle may put in a scratch file.
	BundleUnzippedBytes = 4 << 30
)
