package cli

import (
	"fmt"
	"net/netip"
	"os"
	"slices"
	"testing"

	"gainsay/internal/dev/testenv"
)

func ownedBy(uid int) func(netip.AddrPort, uint16) (int, bool) {
	return func(netip.AddrPort, uint16) (int, bool) { return uid, uid >= 0 }
}

func TestUIOnLoopbackIsOnlyForItsOwnUser(t *testing.T) {
	const unknown = -1
	local := netip.MustParseAddrPort("127.0.0.1:80")
	for uid, want := range map[int]bool{os.Geteuid(): true, 0: true, os.Geteuid() + 1: false, unknown: false} {
		cfg, _ := webAccess("localhost:80", local, nil, "", ownedBy(uid))
		testenv.Equal(t, fmt.Sprint("trusts user ", uid), cfg.Trusts(local), want)
		testenv.Equal(t, fmt.Sprint("has a token, given user ", uid), cfg.Token != "", uid == unknown)
	}
}

func TestUIMakesATokenOffLoopback(t *testing.T) {
	local, open := netip.MustParseAddrPort("127.0.0.1:80"), netip.MustParseAddrPort("192.0.2.1:80")
	cfg, link := webAccess("localhost:80", local, nil, "", ownedBy(os.Geteuid()))
	testenv.Equal(t, "the token on loopback", cfg.Token, "")
	testenv.Equal(t, "the link on loopback", link, "http://localhost:80/")

	cfg, link = webAccess("tuning.example:80", open, nil, "", ownedBy(os.Geteuid()))
	testenv.Equal(t, "the link off loopback", link, "http://tuning.example:80/?token="+cfg.Token)
	if len(cfg.Token) < 26 {
		t.Errorf("the token is %q, want at least 26 characters", cfg.Token)
	}
	if !slices.Contains(cfg.Hosts, "tuning.example") {
		t.Errorf("the allowed hosts are %q, want tuning.example among them", cfg.Hosts)
	}
	if again, _ := webAccess(":80", netip.MustParseAddrPort("[::]:80"), nil, "", ownedBy(os.Geteuid())); again.Token == "" || again.Token == cfg.Token {
		t.Errorf("the token on every address is %q, want a new one after %q", again.Token, cfg.Token)
	}

	cfg, link = webAccess("192.0.2.1:80", open, nil, "chosen", ownedBy(os.Geteuid()))
	testenv.Equal(t, "the user's own token", cfg.Token, "chosen")
	testenv.Equal(t, "the link with the user's own token", link, "http://192.0.2.1:80/")
}
