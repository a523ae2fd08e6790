package outside

// Parse judges the stored text of a result as [Read] judged the file. It lacks
// only what AIPerf keeps beside its summary, which interactivity may come from.
func Parse(text []byte, script bool) Result {
	r := Result{Text: text}
	doc, err := decode(text)
	if script {
		r.Quality = qualityGate(doc["quality_gate"])
	}
	if err != nil {
		r.Metrics = Invalid("result_malformed", err.Error())
		return r
	}
	var f figures
	if blocks := aiperfBlocks(doc); blocks != nil {
		f.readAIPerf(doc, blocks, "")
	} else {
		f.readFlat(doc)
	}
	r.Metrics = f.judge(script)
	return r
}

// IsAIPerf reports whether text is an AIPerf summary.
func IsAIPerf(text []byte) bool {
	doc, err := decode(text)
	return err == nil && aiperfBlocks(doc) != nil
}
