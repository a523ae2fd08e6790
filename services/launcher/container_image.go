package launcher

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/events/eventlog"
	"gainsay/internal/launch/container"
)

// pullLimit is for images of tens of gigabytes.
const pullLimit = 2 * time.Hour

// build is one image on this machine.
type build struct {
	ID string `json:"Id"`
	// RepoDigests are each REPOSITORY@DIGEST.
	RepoDigests []string
}

// digest prefers the one of the image's own repository, which a runtime may write with its registry or without.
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

// is goes by the digest where there is one, as two machines may give one build different ids.
func (b build) is(first *events.ContainerStarted) bool {
	hasDigest := func(named string) bool { return strings.HasSuffix(named, "@"+*first.Digest) }
	return b.ID == first.ImageID || first.Digest != nil && slices.ContainsFunc(b.RepoDigests, hasDigest)
}

func (r runtime) inspect(ctx context.Context, image string) (build, error) {
	var builds []build
	out, err := r.call(ctx, callLimit, "image", "inspect", image)
	if err != nil {
		return build{}, err
	}
	if json.Unmarshal(out, &builds) != nil || len(builds) != 1 || builds[0].ID == "" {
		return build{}, errors.Newf("`%s image inspect` gave no id for %s", r.Name, image)
	}
	// Podman leaves the algorithm out.
	builds[0].ID = "sha256:" + strings.TrimPrefix(builds[0].ID, "sha256:")
	return builds[0], nil
}

// noSuchImage is how a registry or a client says that asking again will not help.
var noSuchImage = []string{
	"manifest unknown", ": not found", "no matching manifest", "no image found", "does not exist", "name unknown",
	"invalid reference format", "must be lowercase", "access to the resource is denied", "short-name",
}

// fetch returns an image, which it pulls if this machine lacks it and the run_args allow that.
func (t *trial) fetch(ctx context.Context, r runtime, image string, fresh bool) (build, error) {
	c := t.Launch.Container
	policy, _ := container.Value(c.RunArgs, "--pull")
	b, err := r.inspect(ctx, image)
	if err == nil && (!fresh || policy != "always" && policy != "newer") {
		return b, nil
	}
	if err := r.reach(ctx); err != nil {
		return b, err
	}
	if policy == "never" {
		return b, failf(events.BadArgument, "the image %s is not on this machine, and run_args has --pull never", image)
	}
	t.Logger.Info("pulling an image", "image", image)
	args := []string{"pull", "--quiet"}
	for _, name := range []string{"--platform", "--authfile", "--tls-verify"} {
		if value, given := container.Value(c.RunArgs, name); given && value != "" {
			args = append(args, name+"="+value)
		}
	}
	if _, err := r.call(ctx, pullLimit, append(args, image)...); err != nil {
		if says(err.Error(), noSuchImage) {
			return b, failf(events.BadArgument, "there is no image %s, or it needs `%s login`: %v", image, r.Name, err)
		}
		return b, errors.Wrapf(err, "getting the image %s", image)
	}
	return r.inspect(ctx, image)
}

func says(text string, phrases []string) bool {
	text = strings.ToLower(text)
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, phrase) })
}

// chooseBuild gives the build that the session first ran under the image's name, wherever its tag has moved since.
func (t *trial) chooseBuild(ctx context.Context, r runtime) (*events.ContainerStarted, error) {
	image := t.Launch.Container.Image
	first, err := t.firstBuild(ctx, image)
	if err != nil {
		return nil, err
	}
	if first == nil {
		b, err := t.fetch(ctx, r, image, true)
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
			b, err = t.fetch(ctx, r, container.Repository(image)+"@"+*first.Digest, false)
		}
		if err != nil {
			return nil, failf(events.HostError, "this machine cannot get the build of %s that the session began with (%.19s): %v", image, first.ImageID, err)
		}
	}
	return &events.ContainerStarted{Runtime: r.Name, Image: image, ImageID: b.ID, Digest: first.Digest}, nil
}

// confirmBuild is for two launchers that each took themselves for the first. It follows the trial's own trial.started.
func (t *trial) confirmBuild(ctx context.Context, own *events.ContainerStarted) error {
	first, err := t.firstBuild(ctx, own.Image)
	if err != nil || first == nil {
		return err
	}
	sameDigest := first.Digest != nil && own.Digest != nil && *first.Digest == *own.Digest
	if first.ImageID != own.ImageID && !sameDigest {
		return failf(events.HostError, "another launcher has just begun the session with another build of %s", own.Image)
	}
	return nil
}

// firstBuild returns the session's earliest container of an image, by any launcher, or nil.
func (a *attempt) firstBuild(ctx context.Context, image string) (*events.ContainerStarted, error) {
	data := a.request.data
	data.Lock()
	defer data.Unlock()
	if data.builds[image] != nil {
		return data.builds[image], nil
	}
	if data.trials == nil {
		data.builds = map[string]*events.ContainerStarted{}
		data.trials = a.launcher.log.Reader(eventlog.Filter{Session: a.request.session.id, Writer: events.Launcher}).Skimming()
	}
	err := data.trials.Read(ctx, func(e *events.Event) error {
		if started, ok := e.Data.(*events.TrialStarted); ok && started.Container != nil && data.builds[started.Container.Image] == nil {
			data.builds[started.Container.Image] = started.Container
		}
		return nil
	})
	return data.builds[image], errors.Wrap(err, "reading which builds the session has run")
}
