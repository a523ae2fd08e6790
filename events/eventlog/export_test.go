package eventlog

import "context"

// ReadBytes fetches a session's events and does nothing with them. It returns their number and size.
func (l *Log) ReadBytes(ctx context.Context, session string) (count, size int, err error) {
	for page, err := range l.pages(ctx, eventPrefix+session+".>", 0) {
		if err != nil {
			return 0, 0, err
		}
		for _, m := range page {
			count, size = count+1, size+len(m.Data)
		}
	}
	return count, size, nil
}
