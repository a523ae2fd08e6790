package cli

import (
	"testing"

	"gainsay/internal/dev/testenv"
)

func TestAHostedServicesKeyIsNotMeantForAnotherServer(t *testing.T) {
	hosted := "sk-" + "proj-aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6kL9nP2rS5uV8xY1aD4fG7"
	for server, want := range map[string]bool{
		"http://gpu.example:8000": true, "http://192.0.2.1": true,
		"http://127.0.0.1:8000": false, "http://localhost": false, "https://api.openai.com/v1": false,
	} {
		testenv.Equal(t, server, IsAnothersKey(hosted, server), want)
		testenv.Equal(t, server+" with the user's own key", IsAnothersKey("token-abc123", server), false)
	}
}
