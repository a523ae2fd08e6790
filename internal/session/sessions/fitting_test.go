package sessions_test

import (
	"testing"

	"gainsay/events"
	"gainsay/internal/base/ptr"
	"gainsay/internal/dev/decidetest"
	"gainsay/internal/dev/sessionstest"
	"gainsay/internal/dev/storetest"
	"gainsay/internal/dev/testenv"
	"gainsay/internal/session/sessions"
)

func otherServer() events.Plan {
	p := decidetest.Plan("fast")
	p.Name, p.Server.Baseline.Argv = "other", []string{"another", "--port", "{port}"}
	return p
}

func TestFittingFindsTheLatestSessionThatLearntSomethingOfTheServer(t *testing.T) {
	log, plan, catalog := storetest.Open(t).Log(), decidetest.Plan("fast"), sessions.Catalog{StateDir: t.TempDir()}
	store := func(p events.Plan) string {
		return sessionstest.Script{Plan: p, World: sessionstest.Speeds(100, map[string]float64{"fast": 0})}.Store(t, log).State.Session
	}
	found := func(p events.Plan) string { return ptr.Value(catalog.Fitting(t.Context(), log, &p)).ID }
	store(plan)
	latest := store(plan)
	testenv.Check(t, sessions.Request(t.Context(), log, store(plan), &events.SessionWithdrawn{}))
	testenv.Must(sessions.Start(t.Context(), log, plan, nil))
	testenv.Equal(t, "for another server", found(otherServer()), "")
	store(otherServer())

	renamed, edited := plan, plan
	renamed.Name, edited.Server.Baseline.Argv = "renamed", []string{"server", "--port", "{port}", "--new"}
	testenv.Equal(t, "for the same line under another name", found(renamed), latest)
	testenv.Equal(t, "for an edited line under the same name", found(edited), latest)

	catalog.RememberLine(latest, &plan)
	for range 16 {
		testenv.Must(sessions.Start(t.Context(), log, events.Plan{}, nil))
	}
	testenv.Equal(t, "behind many other sessions", found(plan), latest)
}
