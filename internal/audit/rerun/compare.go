package rerun

import (
	"cmp"
	"math"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"gainsay/events"
	"gainsay/internal/session/summary"
)

// Result is the new session's document, and how it compares with the old.
type Result struct {
	summary.Document
	Rerun Comparison `json:"rerun"`
}

// Comparison sets a claim beside its rerun.
type Comparison struct {
	Original Side `json:"original"`
	Again    Side `json:"again"`
	// Confirmed says that the rerun, taken alone, proves the best better and no less accurate.
	Confirmed bool `json:"confirmed"`
	// Agrees says that Welch's test at 5 % cannot tell the two gains apart; null when either has none.
	Agrees *bool `json:"agrees"`
}

// Side is one session's measurement of the claim.
type Side struct {
	Session string `json:"session"`
	events.Comparison
	BaselineMetrics *events.Metrics `json:"baseline_metrics"`
	BaselineScore   *float64        `json:"baseline_score"`
	Score           *float64        `json:"score"`
	Hardware        *string         `json:"hardware"`
	// EngineVersion, ModelSHA256 and Image are the baseline's. Image is a digest, or an id where there is none.
	EngineVersion *string `json:"engine_version"`
	ModelSHA256   *string `json:"model_sha256"`
	Image         *string `json:"image"`
}

// Compare sets a rerun beside the session that it measured again.
func Compare(original, again *summary.View) *Result {
	was, _ := claimOf(original)
	now, _ := claimOf(again)
	r := &Result{Document: *again.Session(), Rerun: Comparison{Original: side(original, was), Again: side(again, now)}}
	r.Rerun.Confirmed = r.Count(events.Keep) > 0
	if min(len(was.logRatios), len(now.logRatios)) >= 2 {
		r.Rerun.Agrees = new(alike(was.logRatios, now.logRatios))
	}
	return r
}

func side(view *summary.View, c claim) Side {
	s := &view.State
	out := Side{Session: s.Session, Comparison: c.Claim, BaselineMetrics: c.baseline}
	if s.Hardware.Known() {
		out.Hardware = &s.Hardware.Data.Hardware
	}
	if b := s.Baseline.Data; b != nil && b.Accuracy != nil {
		out.BaselineScore = b.Accuracy.Score
	}
	for _, v := range s.Verdicts {
		if v.Data.Accuracy != nil && (v.Data.Outcome == events.Keep || s.Plan().Rerun != nil) {
			out.Score = v.Data.Accuracy.Score
		}
	}
	for _, a := range s.OfPurpose(events.ForBaseline) {
		if ready := a.Trials[0].Ready.Data; ready != nil {
			out.EngineVersion, out.ModelSHA256 = ready.EngineVersion, ready.Model.SHA256
		}
		if started := a.Trials[0].Started.Data; started != nil && started.Container != nil {
			out.Image = cmp.Or(started.Container.Digest, &started.Container.ImageID)
		}
	}
	return out
}

// alike is Welch's two-sided test at 5 %.
func alike(a, b []float64) bool {
	na, nb := float64(len(a)), float64(len(b))
	va, vb := stat.Variance(a, nil)/na, stat.Variance(b, nil)/nb
	apart := math.Abs(stat.Mean(a, nil) - stat.Mean(b, nil))
	if va+vb == 0 {
		return apart == 0
	}
	freedom := (va + vb) * (va + vb) / (va*va/(na-1) + vb*vb/(nb-1))
	return apart <= distuv.StudentsT{Sigma: 1, Nu: freedom}.Quantile(0.975)*math.Sqrt(va+vb)
}
