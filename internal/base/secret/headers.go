package secret

import (
	"regexp"
	"slices"
	"strings"
)

// Every service has a name of its own for the header that carries its key, such as x-honeycomb-team. So among the headers
// that a flag or variable gives, a value that looks random is a credential whatever its header is called.
var (
	headersName = regexp.MustCompile(`(?i)headers?$`)
	headersList = regexp.MustCompile(`^headers?["']?(?:[:=] ?| )`)
	// firstHeader matches NAME=VALUE or NAME: VALUE at the start of a list or of JSON.
	firstHeader = regexp.MustCompile(`^[{"']*([A-Za-z][\w-]*)["']?[:=] ?["']?([^\s,;"'\\}]+)["']?([,;] ?)?`)
)

// findHeaders finds the credentials after a name such as OTEL_EXPORTER_OTLP_HEADERS or --header.
func findHeaders(text string) (found []span) {
	lower, end := string(lowerASCII(text)), 0
	for at := range eachIndex(lower, "header") {
		if at < end {
			continue
		}
		if m := headersList.FindStringIndex(lower[at:min(at+Longest, len(text))]); m != nil {
			var spans []span
			spans, end = inHeaders(text[:min(at+Longest, len(text))], at+m[1])
			for _, s := range spans {
				s.from = at
				found = append(found, s)
			}
		}
	}
	return found
}

// inHeaders finds the credentials in the list of headers that starts at an offset, and returns where the list ends.
func inHeaders(text string, at int) (found []span, end int) {
	for more := true; more; {
		m := firstHeader.FindStringSubmatchIndex(text[at:])
		if m == nil {
			break
		}
		name, value := text[at+m[2]:at+m[3]], text[at+m[4]:at+m[5]]
		last := strings.ToLower(name[strings.LastIndexAny(name, "-_")+1:])
		if !slices.Contains(aboutWords, last) && !slices.Contains(plainHeaders, last) && unbroken.MatchString(value) && possible.holds(value) {
			found = append(found, span{from: at, start: at + m[4], end: at + m[5], name: name})
		}
		at, more = at+m[1], m[6] >= 0
	}
	return found, at
}

// plainHeaders end the names of headers whose values may look random, and are not secret.
var plainHeaders = strings.Fields(`agent dataset etag model orgid project revision traceid traceparent version`)
