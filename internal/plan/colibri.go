package plan

import "gainsay/internal/launch/engine"

// checkColibri refuses what would fail only once colibri had loaded its model, if at all.
func (r *resolver) checkColibri(a Accuracy) error {
	if r.engine.Name != engine.Colibri {
		return nil
	}
	base := r.Plan.Server.Baseline
	_, ablates := base.Env["ABLATE_SCORE"]
	_, scores := base.Env["SCORE"]
	switch {
	case a.Task != "choice":
		return atKey("accuracy.task", "Set it to choice, and data to a file of questions.", "colibri scores choices and generates no text")
	case base.Env["SNAP"] == "":
		return atKey("server.env", "Set SNAP there to the folder that holds the weights, config.json and tokenizer.json.", "colibri has no model")
	case ablates:
		return atKey("server.env", "Remove ABLATE_SCORE from the plan and the environment.", "colibri's ablation mode is not supported")
	case scores:
		return atKey("server.env", "Remove SCORE. The questions go in accuracy.data.", "Gainsay writes colibri's request file itself")
	}
	return nil
}
