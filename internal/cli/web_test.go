package cli

import (
	"net/netip"
	"slices"
	"strings"
	"testing"
)

func TestUIMakesATokenOnlyOffLoopback(t *testing.T) {
	local, open := netip.MustParseAddrPort("127.0.0.1:80"), netip.MustParseAddrPort("192.0.2.1:80")
	if cfg, link := webAccess("localhost:80", local, nil, ""); cfg.Token != "" || link != "http://localhost:80/" {
		t.Errorf("on loopback: %+v at %s", cfg, link)
	}
	cfg, link := webAccess("tuning.example:80", open, nil, "")
	if len(cfg.Token) < 26 || link != "http://tuning.example:80/?token="+cfg.Token || !slices.Contains(cfg.Hosts, "tuning.example") {
		t.Errorf("off loopback: %+v at %s", cfg, link)
	}
	if again, _ := webAccess(":80", netip.MustParseAddrPort("[::]:80"), nil, ""); again.Token == "" || again.Token == cfg.Token {
		t.Errorf("the tokens are %q and %q", cfg.Token, again.Token)
	}
	if cfg, link := webAccess("192.0.2.1:80", open, nil, "chosen"); cfg.Token != "chosen" || strings.Contains(link, "chosen") {
		t.Errorf("with the user's own token: %+v at %s", cfg, link)
	}
}
