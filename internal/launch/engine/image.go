package engine

import (
	"path"
	"slices"
)

// Image describes the container images that an engine's makers publish.
type Image struct {
	// Default, NVIDIA and AMD are the usual ones without a GPU and with each vendor's. Empty means that none is known.
	Default, NVIDIA, AMD string
	// Advice helps a user to name one where none is known.
	Advice string
	// Pattern, as for [path.Match], fits those whose ENTRYPOINT is the server. It is
	// for the last part of the name with its tag, so that a mirror's copy fits too.
	Pattern string
	// Entrypoint is that server as it is called on a host, and Args are the image's CMD.
	Entrypoint, Args []string
	// SharesMemory says that its workers talk through more shared memory than a container gets by default.
	SharesMemory bool
}

// ServerImage returns the description that fits an image's NAME:TAG, or else the zero value.
func ServerImage(name string) Image {
	i := slices.IndexFunc(engines, func(e Engine) bool {
		matched, _ := path.Match(e.Image.Pattern, name)
		return matched
	})
	if i < 0 {
		return Image{}
	}
	return engines[i].Image
}
