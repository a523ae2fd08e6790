package launcher

import (
	"sync"

	"github.com/cockroachdb/errors"

	"gainsay/internal/machine/proc"
)

// ports remembers the ports that slots have been given. A port looks free until its server binds it, so two slots could otherwise get the same one.
type ports struct{ taken sync.Map }

// take returns the wanted port if it is free, and otherwise any free one.
func (p *ports) take(wanted int) (port int, err error) {
	if wanted != 0 && proc.PortFree(wanted) {
		port = wanted
	}
	for range 100 {
		if port == 0 {
			if port, err = proc.FreePort(); err != nil {
				return 0, err
			}
		}
		if _, taken := p.taken.LoadOrStore(port, true); !taken {
			return port, nil
		}
		port = 0
	}
	return 0, errors.New("finding a free port: all are promised to other slots")
}

func (p *ports) release(port int) { p.taken.Delete(port) }
