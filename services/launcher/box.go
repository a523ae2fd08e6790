package launcher

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"time"

	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/internal/base/badinput"
	"gainsay/internal/base/ptr"
	"gainsay/internal/base/wording"
	"gainsay/internal/fleet"
	"gainsay/internal/machine/host"
)

// Share says how much of the machine a standalone launcher may use.
type Share struct {
	// Slots is the most servers that run at once. Zero means as many as the idle GPUs allow.
	Slots int
	// BusyGPUs lets it launch on GPUs where another program holds memory.
	BusyGPUs bool
}

// How long the memory of a program that has just ended may take to be freed: when the run starts, and before an attempt.
const (
	startPatience = 2 * time.Second
	claimPatience = 10 * time.Second
)

// box is the GPUs that a standalone launcher has taken for its session. Each is a slot, as in a fleet.
type box struct {
	plan      *events.Plan
	mostSlots int
	// busy is what other programs were last found to be using. The queue's lock guards it.
	busy []host.Use
}

// takeBox gives a standalone launcher a slot for each idle GPU that its session may use, unless it has to keep its one slot with every GPU.
func (l *launcher) takeBox(ctx context.Context, plan *events.Plan) {
	if plan.Server.URL != nil {
		return
	}
	pool, busy := l.poolFor(ctx, plan)
	if len(pool) == 0 {
		return
	}
	hardware := l.slots[0].Hardware
	l.slots, l.box = nil, &box{plan: plan, mostSlots: cmp.Or(l.Share.Slots, len(pool)), busy: busy}
	for i, d := range pool {
		s := l.newSlot(i, l.StateDir, pool[i:i+1])
		s.Hardware, s.givenUp = hardware, isAmong(d, busy)
		l.slots = append(l.slots, s)
	}
	unshared := fixedAddress(plannedLaunches(plan))
	if unshared != "" || plan.Server.Requires.Exclusive {
		l.box.mostSlots = 1
	}
	l.offer()
	l.logBox(unshared)
}

// poolFor returns the GPUs that a session's launches may be spread over, and those of them to leave alone. It returns
// none when it cannot know how many a launch takes, or when the plan moves launches between GPUs by itself.
func (l *launcher) poolFor(ctx context.Context, plan *events.Plan) (pool []host.Device, busy []host.Use) {
	all, launches := l.slots[0].devices, plannedLaunches(plan)
	pool, known := l.chosenGPUs(launches[0], all)
	if !l.Share.BusyGPUs {
		busy = l.meter.AwaitIdle(ctx, pool, startPatience)
	}
	if len(pool) == 0 || !known || slices.ContainsFunc(launches, func(launch events.Launch) bool {
		own, known := l.chosenGPUs(launch, all)
		return launch.GPUs == nil || !known || !slices.Equal(own, pool)
	}) {
		if len(busy) > 0 && launches[0].GPUs == nil {
			l.Logger.Warn(fmt.Sprintf("%s. If the server uses GPUs, say how many with server.requires.gpus, and it gets idle ones", busy[0]))
		}
		return nil, nil
	}

	// Unlike GPUs cannot be compared. The choice among them must not depend on which are busy, or a resume could make another.
	largest := slices.MaxFunc(pool, func(a, b host.Device) int { return cmp.Compare(ptr.Value(a.MemoryBytes), ptr.Value(b.MemoryBytes)) })
	widest := fleet.NeedOf(plan, nil).Widest
	alike := slices.DeleteFunc(slices.Clone(pool), func(d host.Device) bool { return d.Name != largest.Name })
	if len(alike) < min(len(pool), widest) {
		return nil, nil
	}
	// When too few are idle, another run may be taking its turn on them. That shows once this one's turn comes.
	if len(slices.DeleteFunc(slices.Clone(alike), func(d host.Device) bool { return isAmong(d, busy) })) < widest {
		busy = nil
	}
	return alike, busy
}

// logBox says which of several GPUs are in use. unshared is the setting, if any, that keeps two servers from running at once.
func (l *launcher) logBox(unshared string) {
	slots := l.slotsAtOnce()
	if len(l.gpus) <= 1 || slots == 0 {
		return
	}
	text := fmt.Sprintf("using GPUs %s, for %s at a time", host.Ordinals(devicesOf(l.inService())), wording.Count(slots, "server"))
	if unshared != "" {
		text += "; two could not share " + unshared
	}
	if len(l.box.busy) > 0 {
		text += "; leaving alone what is busy: " + describeUses(l.box.busy)
	}
	l.Logger.Info(text)
}

func isAmong(d host.Device, busy []host.Use) bool {
	return slices.ContainsFunc(busy, func(u host.Use) bool { return u.ID == d.ID })
}

func describeUses(busy []host.Use) string {
	var devices []host.Device
	for _, u := range busy {
		devices = append(devices, u.Device)
	}
	if len(busy) == 1 {
		return busy[0].String()
	}
	return fmt.Sprintf("GPUs %s are in use by other programs (GPU %d has %d MiB in use)", host.Ordinals(devices), busy[0].Ordinal, busy[0].Bytes>>20)
}

// otherAddress matches a flag or a variable that fixes a port besides the server's own, such as --nccl-port or MASTER_PORT.
var otherAddress = regexp.MustCompile(`^--\w[\w-]*[-_](port|addr)\b|^\w+_PORT$`)

// fixedAddress returns the setting that keeps two of the launches from running on one machine, or "".
func fixedAddress(launches []events.Launch) string {
	for _, launch := range launches {
		words := slices.Concat(launch.Argv, launch.EnvArgs)
		for _, name := range slices.Sorted(maps.Keys(launch.Env)) {
			if launch.Env[name] != "{port}" {
				words = append(words, name)
			}
		}
		for _, word := range words {
			if found := otherAddress.FindString(word); found != "" {
				return found
			}
		}
	}
	return ""
}

// slotsAtOnce is how many attempts the box can run at once. The queue's lock must be held once the launcher is serving.
func (l *launcher) slotsAtOnce() int {
	return min(len(l.places(fleet.NeedOf(l.box.plan, nil))), l.box.mostSlots)
}

// offer tells the gate of those slots, if there are any.
func (l *launcher) offer() {
	if slots := l.slotsAtOnce(); l.Offer != nil && slots > 0 {
		l.Offer(events.CapacityObserved{Slots: slots, Box: &events.Box{GPUs: len(l.inService()), MostSlots: l.box.mostSlots}})
	}
}

// errMoved means that an attempt's GPUs are busy, and it waits for others.
var errMoved = errors.New("the attempt needs other GPUs")

// avoidBusyGPUs keeps a standalone launcher off GPUs that another program is using. It runs in the job's turn and before
// the claim, so nothing is recorded. Such GPUs are given up for the rest of the run, which ends if too few are left.
func (j *job) avoidBusyGPUs(ctx context.Context) error {
	l := j.launcher
	if l.Member != nil || l.Share.BusyGPUs || j.plan.Server.URL != nil {
		return nil
	}
	busy := l.meter.AwaitIdle(ctx, j.wantedGPUs(), min(claimPatience, l.Lease))
	if len(busy) == 0 || ctx.Err() != nil {
		return ctx.Err()
	}
	if l.box != nil && j.giveUp(busy) {
		l.Logger.Warn("no longer using what has become busy: " + describeUses(busy))
		return errMoved
	}
	return errBusy(busy)
}

// wantedGPUs returns the GPUs of the job's slots in a box, and otherwise those that its widest launch is known to take.
func (j *job) wantedGPUs() (wanted []host.Device) {
	if j.launcher.box != nil {
		return devicesOf(j.slots)
	}
	for _, launch := range j.request.launches() {
		devices, known := j.launcher.chosenGPUs(launch, j.slots[0].devices)
		if pinned := j.pinnedGPUs(launch); len(pinned) > 0 {
			devices, known = pinned, true
		}
		if known && launch.GPUs != nil && *launch.GPUs > len(wanted) {
			wanted = devices[:min(*launch.GPUs, len(devices))]
		}
	}
	return wanted
}

func errBusy(busy []host.Use) error {
	return badinput.Errorf("Wait until that work has ended, or choose other GPUs with CUDA_VISIBLE_DEVICES. To share them all the same, add --allow-busy-gpus.",
		"too few GPUs are idle: %s", describeUses(busy))
}

// giveUp takes the busy GPUs' slots out of service, and reports whether every open request still has a place.
func (j *job) giveUp(busy []host.Use) (fits bool) {
	l := j.launcher
	l.queue.update(func() {
		for _, s := range j.slots {
			s.givenUp = s.givenUp || isAmong(s.devices[0], busy)
		}
		l.box.busy, fits = busy, l.slotsAtOnce() > 0
		l.offer()
		for _, r := range j.request.session.requests {
			if r.open.Err() == nil && (r == j.request || !r.session.claimed[r.Attempt]) {
				r.places = l.placesFor(r)
				fits = fits && len(r.places) > 0
			}
		}
	})
	return fits
}

func devicesOf(slots []*slot) (devices []host.Device) {
	for _, s := range slots {
		devices = append(devices, s.devices...)
	}
	return devices
}
