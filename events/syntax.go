package events

// Syntax is how the engines read their command lines. A session records it at its start,
// because it decides which flag overrides which and when two launches are the same.
// A later version may then know more flags and still reach the session's own verdicts.
type Syntax struct {
	Engines map[string]EngineSyntax `json:"engines"`
	// VariablePrefixes begin the names of the variables that can change how an engine performs.
	VariablePrefixes []string `json:"variable_prefixes"`
	Loaders          Loaders  `json:"loaders"`
}

// Loaders name the settings that can make a server run other code, which a proposal may not set unless the plan allows it.
// In each name, * stands for any text.
type Loaders struct {
	// Variables lists the variables, and HarmlessVariables the exceptions to it.
	Variables         []string `json:"variables"`
	HarmlessVariables []string `json:"harmless_variables"`
	// Flags have no leading dashes, and also stand for the keys in a flag's JSON.
	Flags []string `json:"flags"`
	// ModelFlags choose a model's files, and load code only where the baseline has --trust-remote-code.
	ModelFlags []string `json:"model_flags"`
}

// EngineSyntax is how one engine reads its command line.
type EngineSyntax struct {
	Spelling Spelling  `json:"spelling"`
	Roles    FlagRoles `json:"roles"`
}

// Spelling says which ways of writing a flag mean the same to one program. The
// zero value suits a program that nothing is known about. In every spelling, _
// and - are the same within the name of a long flag.
type Spelling struct {
	// Programs are the words that name the program, as a file or a Python module.
	Programs []string `json:"programs"`
	// Aliases maps each other name of a flag to its main name.
	Aliases map[string]string `json:"aliases"`
	// Names lists every name of every flag, sorted, for a program that also takes any
	// unambiguous prefix of a long flag, as Python's argparse does. It is null for other programs.
	Names []string `json:"names"`
	// Endings are the last words of a name that users are known to leave off, such as -size. Any other prefix of whole
	// words is taken for a flag of its own. It is null where every unambiguous prefix counts.
	Endings []string `json:"endings"`
	// Attached maps a short flag that takes its value with no space, as -O3 does, to its main name.
	Attached map[string]string `json:"attached"`
	// Accumulate lists the main names of flags whose repeats add up.
	Accumulate []string `json:"accumulate"`
	// LastWins says that when any other flag is repeated, only the last one counts.
	LastWins bool `json:"last_wins"`
	// Dotted says that --config.key sets one key of the JSON flag --config.
	Dotted bool `json:"dotted"`
	// NoEquals says that the program rejects --flag=value.
	NoEquals bool `json:"no_equals"`
}

// FlagRoles says which flags give an engine its address, its model and its limits. Flags go by their main names.
type FlagRoles struct {
	// Serverless says that the command runs to its end and listens on no port.
	Serverless bool `json:"serverless"`
	// AddsAddress says that the server is known to take HostFlag and the first
	// of PortFlags, so that they can be added to a line that lacks them.
	AddsAddress bool     `json:"adds_address"`
	HostFlag    string   `json:"host_flag"`
	PortFlags   []string `json:"port_flags"`
	// AddressVariable takes host:port, for a server that has no flag for either.
	AddressVariable string `json:"address_variable"`
	// ModelFlags are the alternative ways of choosing the weights.
	ModelFlags []string `json:"model_flags"`
	// OneModel says that the engine refuses a model flag beside `serve MODEL`.
	OneModel bool `json:"one_model"`
	// ServingFlags are needed to load the model, so a variant that replaces the flags keeps these, and those of Access.
	ServingFlags []string `json:"serving_flags"`
	Access       []Access `json:"access"`
	// Features are the flags that enable a kind of request or shape its reply, such as tool calls. A proposal leaves those of the stack alone.
	Features []string `json:"features"`
	Limits   []Limit  `json:"limits"`
}

// Access is a setting that clients depend on, such as the API key or the model's name. A variant's own command inherits it,
// and a proposal may not change it.
type Access struct {
	// Of says what it sets, in the same words for every engine.
	Of string `json:"of"`
	// Names are its flag, and then any variable that stands for the flag.
	Names []string `json:"names"`
	// Separator is a space where it takes several words, a comma where it takes a list, and empty where it takes one value.
	Separator string `json:"separator"`
	// ElseModel says that without it, a request must name the model as the line does.
	ElseModel bool `json:"else_model"`
}

// NoLimit is the default of a limit that otherwise only the model sets, or nothing does.
const NoLimit = -1

// Limit is a setting that bounds what a server accepts or holds, which a proposal may not lower.
// Each of its lists names a flag, or a variable that stands for one.
type Limit struct {
	// Of says what it bounds, in the same words for every engine.
	Of    string   `json:"of"`
	Names []string `json:"names"`
	// Refuses says that a request beyond it is refused or cut, and does not just wait. It then binds a line that leaves it out too.
	Refuses bool `json:"refuses"`
	// Default is the least that the engine picks, or NoLimit, or 0 where that is not known.
	Default float64 `json:"default"`
	// Overrule lets a line go beyond the model's own limit, which makes the default unknown.
	Overrule []string `json:"overrule"`
	// With, unless it is null, lists the settings of which a launch needs one for this to be a limit.
	With []string `json:"with"`
	// DividedBy counts the equal shares into which it is divided, unless the launch has Undivided.
	DividedBy []string `json:"divided_by"`
	Undivided []string `json:"undivided"`
}
