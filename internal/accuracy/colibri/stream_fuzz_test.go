package colibri

import (
	"slices"
	"testing"
)

func FuzzAStreamIsTheSameHoweverItIsCut(f *testing.F) {
	f.Add(startup+itemA+itemB, uint8(6))
	f.Add(startup+itemA+"1 1 1\n", uint8(0))
	f.Fuzz(func(t *testing.T, stdout string, size uint8) {
		whole, errWhole := read(t, stdout, len(stdout)+1)
		cut, errCut := read(t, stdout, int(size)+1)
		if len(whole) != len(cut) || (errWhole == nil) != (errCut == nil) {
			t.Fatalf("%d answers and %v whole, %d and %v in pieces", len(whole), errWhole, len(cut), errCut)
		}
		for i := range whole {
			if !slices.Equal(Scores(whole[i].Tries[0]), Scores(cut[i].Tries[0])) && whole[i].Tries[0].Error == nil {
				t.Errorf("answer %d differs", i)
			}
		}
	})
}
