package exchange_test

import (
	"strings"
	"testing"

	"gainsay/internal/base/limit"
	"gainsay/internal/dev/exchangetest"
	"gainsay/internal/exchange"
	"gainsay/internal/exchange/evalplus"
	"gainsay/internal/exchange/lmeval"
)

func TestAFileThatCannotBeImportedSaysWhy(t *testing.T) {
	for want, c := range map[string]struct {
		read reader
		text string
	}{
		`has "{" more often`:    {evalplus.Read, `{"hash": "a", "eval": {}, "x": "` + strings.Repeat("{", limit.RecordParts) + `"}`},
		"limit of 2000000 rows": {lmeval.Read, `{"doc_id": 0, "resps": [["a"]], "acc": 1}` + strings.Repeat("\n", limit.Rows+1)},
		"starts with a comment": {lmeval.Read, "// mine\n{}"},
	} {
		_, err := c.read(t.Context(), exchangetest.Source(t, map[string]string{"f.json": c.text}, "f.json"), exchange.Options{})
		exchangetest.WantRefusal(t, err, want)
	}
}
