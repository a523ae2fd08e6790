package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strconv"

	"github.com/cockroachdb/errors"
	"golang.org/x/term"

	"gainsay/events"
	"gainsay/internal/badinput"
)

// benchOutput is a file that keeps its old contents until there are new ones. A nil one does nothing.
type benchOutput struct {
	file          *os.File
	buffer        *bufio.Writer
	created, used bool
}

func openOutput(flag, path string) (*benchOutput, error) {
	if path == "" {
		return nil, nil
	}
	_, statErr := os.Lstat(path)
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o666)
	if err != nil {
		return nil, badinput.Mark(errors.Wrap(err, flag), "name a file in a folder that exists")
	}
	o := &benchOutput{file: file, created: errors.Is(statErr, fs.ErrNotExist)}
	o.buffer = bufio.NewWriterSize(o, 64<<10)
	return o, nil
}

func (o *benchOutput) Write(data []byte) (int, error) {
	if !o.used {
		o.used = true
		_ = o.file.Truncate(0) // a pipe or a terminal has nothing to cut
	}
	return o.file.Write(data)
}

func (o *benchOutput) appendLines(batch []events.Request) error {
	if o == nil {
		return nil
	}
	enc := json.NewEncoder(o.buffer)
	for i := range batch {
		if err := enc.Encode(&batch[i]); err != nil {
			return err
		}
	}
	return o.buffer.Flush()
}

func (o *benchOutput) keep() error {
	if o == nil {
		return nil
	}
	return errors.Wrap(errors.CombineErrors(o.buffer.Flush(), o.file.Close()), "writing the result")
}

// discard closes the file, and removes it if it was made for nothing.
func (o *benchOutput) discard() {
	if o == nil {
		return
	}
	_ = o.file.Close()
	if o.created && !o.used {
		_ = os.Remove(o.file.Name())
	}
}

// benchProgress keeps one line on a terminal up to date. Elsewhere it is nil, and silent.
type benchProgress struct {
	w            io.Writer
	of           string
	done, failed int
}

func startBenchProgress(w io.Writer, l events.Load) *benchProgress {
	if file, ok := w.(*os.File); !ok || !term.IsTerminal(int(file.Fd())) {
		return nil
	}
	p := &benchProgress{w: w}
	if l.Requests != nil {
		p.of = " of " + strconv.Itoa(*l.Requests)
	}
	fmt.Fprint(w, "Waiting for the first measured replies")
	return p
}

func (p *benchProgress) add(batch []events.Request) {
	if p == nil {
		return
	}
	for _, r := range batch {
		if p.done++; r.Error != nil {
			p.failed++
		}
	}
	p.clear()
	fmt.Fprintf(p.w, "%d%s requests, %d failed, %.0f s", p.done, p.of, p.failed, batch[len(batch)-1].End.Seconds())
}

func (p *benchProgress) clear() {
	if p != nil {
		fmt.Fprint(p.w, "\r\x1b[K")
	}
}
