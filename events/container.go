package events

// Container says how a launch runs in Docker or Podman. In a variant, an empty
// Image and whatever is null stay as the stack has them.
type Container struct {
	// Runtime is docker or podman; null takes the one that the launcher has.
	Runtime *string `json:"runtime"`
	Image   string  `json:"image"`
	// RunArgs go between `run` and the image.
	RunArgs []string `json:"run_args"`
	// Managed are the user's flags that attach, name, publish and remove the container, such as -d and -p. A trial gets
	// the launcher's in their place, so only the recipe has them. It is null when there are none.
	Managed []string `json:"managed"`
}

// ContainerStarted records the launcher's choices for one trial's container.
type ContainerStarted struct {
	Runtime string `json:"runtime"`
	// Image is as the launch names it, and ImageID is the build that ran.
	Image   string `json:"image"`
	ImageID string `json:"image_id"`
	// Digest names that build in its registry, and is null for an image that came from none.
	Digest *string `json:"digest"`
	// Vendor is nvidia or amd when the launcher chose the devices, and otherwise null.
	Vendor *string `json:"vendor"`
	// Argv is the line as it ran: TrialStarted.Argv with the container's label, its devices and ImageID.
	Argv []string `json:"argv"`
}
