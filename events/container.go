package events

// Container says how a launch runs in Docker or Podman.
type Container struct {
	Image string `json:"image"`
	// RunArgs go between `run` and the image.
	RunArgs []string `json:"run_args"`
}
