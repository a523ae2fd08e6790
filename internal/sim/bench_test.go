package sim_test

import (
	"fmt"
	"io"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v4/process"

	"gainsay/internal/dev/testenv"
	"gainsay/internal/sim"
)

// BenchmarkStreams gives the simulator one thread, and reads its streams from
// raw sockets. Lateness is how long after it was due a reply's last token left.
func BenchmarkStreams(b *testing.B) {
	for _, c := range []struct {
		streams, tokens int
		gap             time.Duration
	}{{500, 300, 10 * time.Millisecond}, {1000, 300, 10 * time.Millisecond}, {10000, 10, 500 * time.Millisecond}} {
		b.Run(fmt.Sprintf("%d/gap=%v", c.streams, c.gap), func(b *testing.B) {
			journal := filepath.Join(b.TempDir(), "journal")
			p := launch(b, []string{"GOMAXPROCS=1"}, "--ttft", "50ms", "--gap", c.gap.String(), "--journal", journal, "--journal-times")
			payload := body("hello", fmt.Sprintf(`"stream":true,"ignore_eos":true,"max_tokens":%d`, c.tokens))
			request := fmt.Sprintf("POST %s HTTP/1.1\r\nHost: sim\r\nConnection: close\r\nContent-Length: %d\r\n\r\n%s", chat, len(payload), payload)
			for b.Loop() {
				var streams sync.WaitGroup
				for range c.streams {
					conn := testenv.Must(net.Dial("tcp", strings.TrimPrefix(p.url, "http://")))
					testenv.Must(io.WriteString(conn, request))
					streams.Go(func() {
						defer conn.Close()
						testenv.Must(io.Copy(io.Discard, conn))
					})
				}
				streams.Wait()
			}
			memory := testenv.Must(testenv.Must(process.NewProcess(int32(p.Process.Pid))).MemoryInfo())
			_, _ = p.Process.Signal(syscall.SIGTERM), p.Wait()

			var late []float64
			for _, e := range testenv.Must(sim.ReadJournal(journal)) {
				if e.Kind == sim.Reply {
					late = append(late, float64(e.LastSent-e.LastDue)/1e6)
				}
			}
			slices.Sort(late)
			cpu := p.ProcessState.UserTime() + p.ProcessState.SystemTime()
			b.ReportMetric(float64(cpu.Microseconds())/float64(len(late)*c.tokens), "cpu-µs/token")
			b.ReportMetric(late[len(late)/2], "late-p50-ms")
			b.ReportMetric(late[len(late)*99/100], "late-p99-ms")
			b.ReportMetric(float64(memory.RSS)/1e6, "rss-MB")
		})
	}
}
