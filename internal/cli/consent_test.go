package cli

import (
	"os"
	"testing"

	"gainsay/events"
	"gainsay/internal/dev/testenv"
	"gainsay/internal/session/sessions"
	"gainsay/projections/sharedstate"
)

func TestOnlyWhatThisUserRanHereIsRerunWithoutAsking(t *testing.T) {
	me, here := sessions.User(), testenv.Must(os.Hostname())
	for _, c := range []struct{ url, owner, host, want string }{
		{"", me, here, ""},
		{"", me + "2", here, "another user's session"},
		{"", me, here + "2", "a session that ran on another machine"},
		{"nats://log", me, here, "a shared log"},
	} {
		s := &sharedstate.State{Attempts: []*sharedstate.Attempt{{}}}
		s.Started.Data = &events.SessionStarted{Owner: c.owner}
		s.Attempts[0].Claim.Data = &events.AttemptClaimed{Host: events.Host{Name: c.host}}
		testenv.Equal(t, "the origin", foreignOrigin(Location{URL: c.url}, s), c.want)
	}
}
