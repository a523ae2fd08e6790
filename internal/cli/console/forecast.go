package console

import (
	"fmt"
	"strings"
	"time"

	"gainsay/events"
	"gainsay/internal/base/wording"
	"gainsay/internal/plan"
	"gainsay/internal/session/forecast"
	"gainsay/internal/verdict/decide"
)

// scaled writes n to three digits, in the largest of the units, which are a thousand apart, that it fills.
func scaled(n int64, units ...string) string {
	value := float64(n)
	for ; value >= 999.5 && len(units) > 1; units = units[1:] {
		value /= 1000
	}
	return fmt.Sprintf("%.3g%s", value, units[0])
}

func byteSize(n int64) string       { return scaled(n, " bytes", " kB", " MB", " GB", " TB") }
func parameterCount(n int64) string { return scaled(n, "", "K", "M", "B", "T") }

func describeModel(m *events.ModelConfig) string {
	parts := []string{"dense"}
	if e := m.Experts; e != nil {
		parts[0] = fmt.Sprintf("a mixture of %d experts", e.Count)
	}
	if m.Parameters != nil {
		size := "about " + parameterCount(*m.Parameters) + " parameters"
		if m.Experts != nil && m.ActiveParameters != nil {
			size += " (" + parameterCount(*m.ActiveParameters) + " active)"
		}
		parts = append(parts, size)
	}
	if parts = append(parts, m.Format+" weights"); m.WeightBytes != nil {
		parts[len(parts)-1] += " (" + byteSize(*m.WeightBytes) + ")"
	}
	parts = append(parts, wording.Count(m.Layers, "layer"))
	switch a := m.Attention; {
	case a == nil:
	case a.LatentSize != nil:
		parts = append(parts, wording.Count(a.Heads, "head")+" of latent attention")
	default:
		parts = append(parts, wording.Count(a.Heads, "head")+" and "+wording.Count(a.KVHeads, "KV head"))
	}
	if m.Context != nil {
		parts = append(parts, "a context of "+wording.Grouped(wording.Whole(m.Context)))
	}
	if m.MTPLayers > 0 {
		parts = append(parts, "an MTP head")
	}
	return OneLine(m.Name + ": " + strings.Join(parts, ", "))
}

func describeDownloads(all []plan.Download) string {
	kinds := map[string]string{plan.DownloadWeights: "the weights of ", plan.DownloadImage: "the image ", plan.DownloadData: "the data set "}
	var lines []string
	for _, d := range all {
		line := kinds[d.Kind] + d.Name
		if d.Bytes != nil {
			line += " (" + byteSize(*d.Bytes) + ")"
		} else if d.Kind == plan.DownloadWeights {
			line += " (of unknown size)"
		}
		if d.EveryLaunch {
			line += ", again at every launch unless the image holds them. Mount a folder at the container's Hugging Face cache to keep them."
		}
		lines = append(lines, OneLine(line))
	}
	return strings.Join(lines, "\n")
}

func describeTime(v *forecast.Preview) string {
	h, each := v.Hours, v.LaunchTime
	if h == nil {
		return "give --launch-time for an estimate"
	}
	text := fmt.Sprintf("about %s (from %s to %s), plus the answers", hours(h.Typical), hours(h.Fewest), hours(h.Most))
	if len(v.Downloads) > 0 {
		text += " and the downloads"
	}
	switch took := wording.Duration(each.Duration()); each.Basis {
	case forecast.BasisSession:
		text += fmt.Sprintf(". A launch took %s in session %s.", took, *each.Session)
	case forecast.BasisEstimate:
		text += fmt.Sprintf(". Nothing has been measured: %s a launch is a rough estimate from the model's size, which --launch-time replaces.", took)
	}
	return text
}

func describeBudget(v *forecast.Preview) string {
	b := v.Budget
	switch {
	case b.Suffices == nil:
		return fmt.Sprintf("%s pays for the forecast if a launch takes at most %s", hours(b.Hours), hours(b.Hours/float64(v.Launches.Typical)))
	case *b.Suffices:
		return fmt.Sprintf("%s pays for the forecast, and leaves %s for the answers", hours(b.Hours), hours(max(b.Hours-v.Hours.Typical, 0)))
	}
	effect := "the last variants will probably be skipped"
	if *b.Launches < v.Launches.Fewest || v.Levers != nil && *b.Launches < decide.ForOneKeep {
		effect = "the session will probably prove nothing"
	} else if v.Levers != nil {
		effect = "the search will fit itself to that"
	} else if *b.Launches >= v.Launches.Typical {
		effect += ", since each starts only if there is time to prove it"
	}
	return fmt.Sprintf("%s pays for only %s, so %s. A budget of %s would do, and only what is needed is spent.",
		hours(b.Hours), wording.Count(*b.Launches, "launch"), effect, hours(*b.SuggestedHours))
}

func hours(h float64) string { return wording.Duration(time.Duration(h * float64(time.Hour))) }
