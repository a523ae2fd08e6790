package credentials

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

const (
	storeAccount  = "GAINSAY"
	systemAccount = "SYS"
	jetStreamAPI  = "$JS.API."
	// directGet is the only read that is answered with several messages.
	directGet = "DIRECT.GET."
)

// reads returns the requests of JetStream's API that change nothing, without the API's prefix.
func reads() (all []string) {
	for _, stream := range streams {
		all = append(all, "STREAM.INFO."+stream, "STREAM.MSG.GET."+stream, directGet+stream)
	}
	return all
}

func (r Role) account() string { return storeAccount + "_" + strings.ToUpper(string(r)) }

// accounts returns the part of a server's configuration that says who may do
// what. It holds public keys only.
func accounts(users map[Role]string, system string) string {
	var b strings.Builder
	line := func(format string, args ...any) { fmt.Fprintf(&b, format+"\n", args...) }
	others := slices.DeleteFunc(Roles(), func(r Role) bool { return r == Operator })

	line("# Made by `gainsay credentials`. docs/security.md explains it.")
	line("system_account: %s", systemAccount)
	line("accounts {")
	line("  %s {users: [{nkey: %s}]}", systemAccount, system)
	line("  %s {", storeAccount)
	line("    jetstream: enabled")
	line("    users: [{nkey: %s, permissions: {publish: %s}}]", users[Operator], list(append(Operator.stores(), jetStreamAPI+">", "$JS.SNAPSHOT.>", "$JS.ACK.>", "$JS.FC.>")))
	line("    exports: [")
	line("      {stream: %q}", notices)
	for _, r := range reads() {
		kind := "singleton"
		if strings.HasPrefix(r, directGet) {
			kind = "stream"
		}
		line("      {service: %q, response_type: %s}", jetStreamAPI+r, kind)
	}
	var subjects []string
	importers := map[string][]string{}
	for _, role := range others {
		for _, subject := range role.stores() {
			if importers[subject] == nil {
				subjects = append(subjects, subject)
			}
			importers[subject] = append(importers[subject], role.account())
		}
	}
	for _, subject := range subjects {
		line("      {service: %q, accounts: %s}", subject, list(importers[subject]))
	}
	line("    ]")
	line("  }")

	for _, role := range others {
		// The imports are what confines a role. The permissions only make a refusal visible, to the client and in the server's log.
		publish := role.stores()
		line("  %s {", role.account())
		line("    imports: [")
		line("      {stream: {account: %s, subject: %q}}", storeAccount, notices)
		for _, r := range reads() {
			line("      {service: {account: %s, subject: %q}, to: %q}", storeAccount, jetStreamAPI+r, importedAPI+r)
			publish = append(publish, importedAPI+r)
		}
		for _, subject := range role.stores() {
			line("      {service: {account: %s, subject: %q}}", storeAccount, subject)
		}
		line("    ]")
		line("    users: [{nkey: %s, permissions: {", users[role])
		line("      publish: %s", list(publish))
		line("      subscribe: %s", list([]string{role.inbox() + ".>", notices}))
		line("    }}]")
		line("  }")
	}
	line("}")
	return b.String()
}

func list(items []string) string {
	quoted := make([]string, len(items))
	for i, item := range items {
		quoted[i] = strconv.Quote(item)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}
