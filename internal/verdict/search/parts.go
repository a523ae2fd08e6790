package search

// Part is what one change is estimated to add to a gain, as a log ratio.
type Part struct {
	Gain, Variance float64
	// WithTotal is its covariance with the sum of all the parts.
	WithTotal float64
}

// Parts divides the stack's gain over another point among the levers that differ between the two, and is zero for the others.
// What two settings gain only together is split evenly between them (the Shapley value).
func Parts(e Evidence, from Point) []Part {
	m := fitSpeed(e, e.random())
	parts, total := make([]Part, len(from)), m.covariances(m.contrast(e.Stack, from))
	for lever, level := range e.Stack {
		if level != from[lever] {
			first, last := m.contrast(from.with(lever, level), from), m.contrast(e.Stack, e.Stack.with(lever, from[lever]))
			both := contrast{append(first.plus, last.plus...), append(first.minus, last.minus...)}
			parts[lever] = Part{both.under(m.mean) / 2, m.variance(both) / 4, both.under(total) / 2}
		}
	}
	return parts
}

// Change describes one lever's setting in a point, for people.
func (s *Space) Change(p Point, lever int) string {
	if p[lever] == 0 {
		return "without " + s.levers[lever].Name
	}
	return Describe(AsVariant(s.levers[lever].Settings[p[lever]-1]))
}
