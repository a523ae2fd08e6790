package workload

// agentX replays recorded conversations in turn. Each replay gets new text, which only its own subagents share.
type agentX struct {
	replay
	traces []trace
}

func (a agentX) Job(seed int64, index int) Job {
	t := a.traces[index%len(a.traces)]
	return a.conversation(replaySalt(seed, index), t.BlockTokens, t.Calls)
}

func (a agentX) conversation(salt uint64, blockTokens int, calls []call) Job {
	steps := make([]Step, len(calls))
	for i := range calls {
		c := &calls[i]
		steps[i] = Step{Think: a.time(c.Think), Background: c.Background}
		for _, sub := range c.Subagents {
			steps[i].Subagents = append(steps[i].Subagents, a.conversation(salt, blockTokens, sub))
		}
		if len(c.Subagents) == 0 {
			steps[i].Request = func() Request { return a.request(salt, blockTokens, c) }
		}
	}
	return Job{Steps: steps}
}

// Warmup sends a conversation's first request only, because a whole one can last hours.
func (a agentX) Warmup(seed int64, index int) Job {
	t := a.traces[index%len(a.traces)]
	first := &t.Calls[0]
	for len(first.Subagents) > 0 {
		first = &first.Subagents[0][0]
	}
	return single(func() Request { return a.request(replaySalt(seed, -1-index), t.BlockTokens, first) })
}
