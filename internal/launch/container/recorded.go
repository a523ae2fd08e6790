package container

import (
	"regexp"
	"strconv"
	"strings"

	"gainsay/events"
	"gainsay/internal/base/ptr"
)

// deviceList matches the words with which [Placement.forward] names devices, by number or by id.
var deviceList = regexp.MustCompile(`^(?:nvidia\.com/gpu=|(?:ROCR|CUDA)_VISIBLE_DEVICES=)([0-9,]+)$|^"device=([^"]+)"$`)

// PlacementsOf returns the placements that a launcher could have used for a recorded `run` line.
// gpus holds the ids of the devices that the trial was pinned to, if it was.
func PlacementsOf(started *events.ContainerStarted, gpus []string) []Placement {
	all := Placement{Runtime: started.Runtime, Image: started.ImageID, Vendor: ptr.Value(started.Vendor)}
	own := 0 // The words before the label are the runtime's own.
	for i, word := range started.Argv {
		if token, ok := strings.CutPrefix(word, Label+"="); ok && all.Token == "" {
			all.Token, own = token, i
		}
	}
	some := all
	some.Only = true
	for _, word := range started.Argv[:own] {
		if m := deviceList.FindStringSubmatch(word); m != nil {
			for name := range strings.SplitSeq(m[1]+m[2], ",") {
				ordinal, _ := strconv.Atoi(name) // A line that names devices by id does not use their numbers.
				some.Devices = append(some.Devices, Device{ID: name, Ordinal: ordinal})
			}
		}
	}
	if len(gpus) == 0 {
		return []Placement{some, all}
	}
	some.Devices = append(some.Devices, make([]Device, len(gpus))...)[:len(gpus)]
	for i, id := range gpus {
		some.Devices[i].ID = id
	}
	return []Placement{some}
}
