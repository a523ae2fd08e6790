package exchange_test

import (
	"crypto/rand"
	"strings"
	"testing"

	"gainsay/events"
	"gainsay/events/eventlog"
	"gainsay/internal/dev/storetest"
	"gainsay/internal/dev/testenv"
	"gainsay/internal/exchange"
)

func TestAnImportIsStoredWithItsCredentialsMasked(t *testing.T) {
	log, madeUp := storetest.OpenDir(t, t.TempDir()).Log(), "x7"+rand.Text()
	im := &exchange.Import{}
	im.Model = &events.Model{Name: "pretrained=m,token=" + madeUp + ",dtype=auto"}
	im.Notef("from https://me:%s@host", madeUp)
	im.SetAnswers(events.ImportedEvaluation{Items: 1}, []events.GradedAnswer{{Text: new("Use hf_" + madeUp)}})
	testenv.Must(im.Store(t.Context(), log))

	stored := string(testenv.Must(log.GetBlob(t.Context(), *im.Evaluation.Answers)))
	testenv.Check(t, log.Reader(eventlog.Filter{}).Read(t.Context(), func(e *events.Event) error {
		stored += string(e.Raw)
		return nil
	}))
	if strings.Contains(stored, madeUp) || !strings.Contains(stored, "pretrained=m,token=[secret],dtype=auto") {
		t.Errorf("the log holds %s", stored)
	}
}
