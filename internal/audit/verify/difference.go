package verify

import (
	"fmt"
	"math"
	"reflect"
	"strings"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

// tolerance allows for floating point on another processor. It is relative above 1.
const tolerance = 1e-9

// difference names the first field in which a recorded value is not the one worked out again, or is empty.
func difference(recorded, want any) string {
	var first firstDifference
	cmp.Equal(recorded, want, cmp.Reporter(&first), cmpopts.EquateEmpty(),
		cmp.Comparer(func(a, b float64) bool { return math.Abs(a-b) <= tolerance*max(1, math.Abs(a), math.Abs(b)) }),
		// JSON cannot hold a broken character, such as the end of a shortened text.
		cmp.Comparer(func(a, b string) bool { return a == b || string([]rune(a)) == string([]rune(b)) }))
	return first.text
}

type firstDifference struct {
	path cmp.Path
	text string
}

func (d *firstDifference) PushStep(step cmp.PathStep) { d.path = append(d.path, step) }
func (d *firstDifference) PopStep()                   { d.path = d.path[:len(d.path)-1] }

func (d *firstDifference) Report(result cmp.Result) {
	if result.Equal() || d.text != "" {
		return
	}
	var where string
	for i, step := range d.path {
		switch step := step.(type) {
		case cmp.StructField:
			if key, _, _ := strings.Cut(d.path[i-1].Type().Field(step.Index()).Tag.Get("json"), ","); key != "" {
				where += "." + key
			}
		case cmp.SliceIndex:
			recorded, want := step.SplitKeys()
			where += fmt.Sprintf("[%d]", max(recorded, want))
		case cmp.MapIndex:
			where += fmt.Sprint(".", step.Key())
		}
	}
	recorded, want := d.path.Last().Values()
	d.text = fmt.Sprintf("%s is %s, and should be %s", strings.TrimPrefix(where, "."), show(recorded), show(want))
}

func show(v reflect.Value) string {
	switch v = reflect.Indirect(v); {
	case !v.IsValid():
		return "absent"
	case v.Kind() == reflect.String:
		return fmt.Sprintf("%.200q", v.String())
	case v.Kind() == reflect.Struct:
		return "present"
	}
	return fmt.Sprintf("%.200s", fmt.Sprint(v.Interface()))
}
