package events

// ReportWritten records a document made from the events that it cites.
type ReportWritten struct {
	Format   string `json:"format"`
	Document Blob   `json:"document"`
}

// CheckpointSigned vouches for the events of the session that came before it.
type CheckpointSigned struct {
	// Note is a signed note, in the format of package checkpoint.
	Note string `json:"note"`
}
