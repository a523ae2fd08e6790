package launcher

import (
	"context"
	"encoding/json"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/events/eventlog"
	"gainsay/internal/launch/container"
)

// pullTimeout allows for images of tens of gigabytes.
const pullTimeout = 2 * time.Hour

// build is one version of an image on this machine, as `image inspect` describes it.
type build struct {
	ID string `json:"Id"`
	// RepoDigests are each REPOSITORY@DIGEST.
	RepoDigests []string
}

// digest returns the build's digest in the image's own repository, whose name a runtime may give with or without the registry.
func (b build) digest(image string) *string {
	own := container.Repository(image)
	for _, named := range b.RepoDigests {
		repository, digest, _ := strings.Cut(named, "@")
		if strings.HasSuffix("/"+repository, "/"+own) || strings.HasSuffix(own, "/"+repository) {
			return &digest
		}
	}
	return nil
}

// is reports whether b is the build that first ran. It also compares digests, as two machines may give one build different ids.
func (b build) is(first *events.ContainerStarted) bool {
	hasDigest := func(named string) bool { return strings.HasSuffix(named, "@"+*first.Digest) }
	return b.ID == first.ImageID || first.Digest != nil && slices.ContainsFunc(b.RepoDigests, hasDigest)
}

func (r runtime) inspect(ctx context.Context, image string) (build, error) {
	var builds []build
	out, err := r.call(ctx, callTimeout, "image", "inspect", image)
	if err != nil {
		return build{}, err
	}
	if json.Unmarshal(out, &builds) != nil || len(builds) != 1 || builds[0].ID == "" {
		return build{}, errors.Newf("`%s image inspect` gave no id for %s", r.Name, image)
	}
	// Podman leaves out the sha256: prefix.
	builds[0].ID = "sha256:" + strings.TrimPrefix(builds[0].ID, "sha256:")
	return builds[0], nil
}

// noSuchImage holds the phrases of a failed pull that retrying will not fix.
var noSuchImage = []string{
	"manifest unknown", ": not found", "no matching manifest", "no image found", "does not exist", "name unknown",
	"invalid reference format", "must be lowercase", "access to the resource is denied", "short-name",
}

// fetch returns an image, and pulls it if this machine lacks it and runArgs allow that.
// With fresh, it also honours --pull always and --pull newer.
func (r runtime) fetch(ctx context.Context, image string, runArgs []string, fresh bool, logger *slog.Logger) (build, error) {
	policy, _ := container.Value(runArgs, "--pull")
	b, err := r.inspect(ctx, image)
	if err == nil && (!fresh || policy != "always" && policy != "newer") {
		return b, nil
	}
	if err := r.ping(ctx); err != nil {
		return b, err
	}
	if policy == "never" {
		return b, failf(events.BadArgument, "the image %s is not on this machine, and run_args has --pull never", image)
	}
	logger.Info("pulling an image", "image", image)
	args := []string{"pull", "--quiet"}
	for _, name := range []string{"--platform", "--authfile", "--tls-verify"} {
		if value, given := container.Value(runArgs, name); given && value != "" {
			args = append(args, name+"="+value)
		}
	}
	if _, err := r.call(ctx, pullTimeout, append(args, image)...); err != nil {
		if mentionsAny(err.Error(), noSuchImage) {
			return b, failf(events.BadArgument, "there is no image %s, or it needs `%s login`: %v", image, r.Name, err)
		}
		return b, errors.Wrapf(err, "getting the image %s", image)
	}
	return r.inspect(ctx, image)
}

func mentionsAny(text string, phrases []string) bool {
	text = strings.ToLower(text)
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, phrase) })
}

// pinnedImages keeps a session on the build of each image that it first ran, even if the tag moves.
type pinnedImages struct {
	mu sync.Mutex
	// trials reads what every launcher has recorded in the session, and first holds each image's earliest container there.
	trials *eventlog.Reader
	first  map[string]*events.ContainerStarted
}

// choose returns the build to run, and pulls it if necessary.
func (p *pinnedImages) choose(ctx context.Context, r runtime, c events.Container, logger *slog.Logger) (*events.ContainerStarted, error) {
	image := c.Image
	first, err := p.firstRun(ctx, image)
	if err != nil {
		return nil, err
	}
	if first == nil {
		b, err := r.fetch(ctx, image, c.RunArgs, true, logger)
		digest := b.digest(image)
		if _, named, found := strings.Cut(image, "@"); found {
			digest = &named
		}
		return &events.ContainerStarted{Runtime: r.Name, Image: image, ImageID: b.ID, Digest: digest}, err
	}
	b, err := r.inspect(ctx, image)
	if err != nil || !b.is(first) {
		if first.Digest == nil {
			b, err = r.inspect(ctx, first.ImageID)
		} else {
			b, err = r.fetch(ctx, container.Repository(image)+"@"+*first.Digest, c.RunArgs, false, logger)
		}
		if err != nil {
			return nil, failf(events.HostError, "this machine cannot get the build of %s that the session began with (%.19s): %v", image, first.ImageID, err)
		}
	}
	return &events.ContainerStarted{Runtime: r.Name, Image: image, ImageID: b.ID, Digest: first.Digest}, nil
}

// confirm settles a race between two launchers that each chose a first build. It is
// called after trial.started, and fails if an earlier one in the log has another build.
func (p *pinnedImages) confirm(ctx context.Context, own *events.ContainerStarted) error {
	first, err := p.firstRun(ctx, own.Image)
	if err != nil || first == nil {
		return err
	}
	sameDigest := first.Digest != nil && own.Digest != nil && *first.Digest == *own.Digest
	if first.ImageID != own.ImageID && !sameDigest {
		return failf(events.HostError, "another launcher has just begun the session with another build of %s", own.Image)
	}
	return nil
}

// firstRun returns the session's earliest container of an image, or nil.
func (p *pinnedImages) firstRun(ctx context.Context, image string) (*events.ContainerStarted, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.first[image] != nil {
		return p.first[image], nil
	}
	err := p.trials.Read(ctx, func(e *events.Event) error {
		if started, ok := e.Data.(*events.TrialStarted); ok && started.Container != nil && p.first[started.Container.Image] == nil {
			p.first[started.Container.Image] = started.Container
		}
		return nil
	})
	return p.first[image], errors.Wrap(err, "reading which builds the session has run")
}
