package events

// CheckpointSigned vouches for the events of the session that came before it.
type CheckpointSigned struct {
	// Note is a signed note, in the format of package checkpoint.
	Note string `json:"note"`
}

// BundleImported brings in a session that ran elsewhere. Its events stay in
// blobs, so that they arrive all at once and no service takes them for work.
type BundleImported struct {
	Name string `json:"name"`
	By   string `json:"by"`
	// Events holds the session as JSON Lines, in parts that end on whole lines.
	Events []Blob `json:"events"`
	// Checkpoint is the signed note that came with them.
	Checkpoint string `json:"checkpoint"`
}

// Imports is the chain that holds an imported session.
func Imports(session string) Chain { return Chain{session, Operator, "imports"} }

// Rerun makes a session measure another's claim again. Its plan has one variant, which is Best.
type Rerun struct {
	// Session made the claim, in the event Event.
	Session string     `json:"session"`
	Event   Ref        `json:"event"`
	Claim   Comparison `json:"claim"`
	Best    Launch     `json:"best"`
	// Pairs are all measured, whatever the first ones show.
	Pairs int `json:"pairs"`
}
