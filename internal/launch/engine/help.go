package engine

// Help says how an installed engine is asked which flags it takes, and how its parser reads one.
type Help struct {
	// Flags each ask for the help, and are tried in order. With none, the engine is never asked.
	Flags []string
	// Verbs are the subcommands that start the server.
	Verbs []string
	// Package is the Python package that holds the engine, if one does.
	Package string
	// EnvWithoutGPU holds the NAME=value pairs that it needs to answer on a machine that has none.
	EnvWithoutGPU []string
	// Underscores says that _ stands for - in a long flag, and Abbreviates that a unique prefix stands for the whole.
	Underscores, Abbreviates bool
	// Hidden are flags that the parser takes and the help omits.
	Hidden []string
	// VariablePrefix is set where the help lists the variables that have it.
	VariablePrefix string
}
