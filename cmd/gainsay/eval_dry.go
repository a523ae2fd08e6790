package main

import (
	"crypto/sha256"
	"fmt"

	"gainsay/internal/console"
	"gainsay/internal/evaluation"
	"gainsay/internal/plan"
)

func (a *app) dryRun(resolved *plan.Resolved) error {
	var data []byte
	for _, blob := range resolved.Blobs {
		if cited := resolved.Plan.Accuracy.Data; cited != nil && cited.SHA256 == fmt.Sprintf("%x", sha256.Sum256(blob)) {
			data = blob
		}
	}
	dry, err := evaluation.Dry(&resolved.Plan, data)
	if err != nil {
		return err
	}
	if a.json {
		return a.printJSON(dry)
	}
	return console.DryRun(a.stdout, dry)
}
