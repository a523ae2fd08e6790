package limit

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

func TestTheManualStatesEveryLimit(t *testing.T) {
	page, err := os.ReadFile("../../../docs/files.md")
	if err != nil {
		t.Fatal(err)
	}
	english := message.NewPrinter(language.English)
	for _, want := range []string{
		fmt.Sprintf("`init` | %d MiB", PlanBytes>>20),
		fmt.Sprintf("out | %d MiB, and %d levels", PlanExpandedBytes>>20, PlanDepth),
		fmt.Sprintf("string | %d KiB", LaunchLineBytes>>10),
		english.Sprintf("traces, unpacked | %d GiB, and %d rows", DataBytes>>30, Rows),
		fmt.Sprintf("%d MiB of memory", KeptBytes>>20),
		english.Sprintf("%d MiB, and %d separators", RowBytes>>20, RecordParts),
		english.Sprintf("%d MiB, and %d opening braces", RecordBytes>>20, RecordParts),
		english.Sprintf("keys | %d", Columns),
		fmt.Sprintf("%d levels of subagents", SubagentDepth),
		fmt.Sprintf("pipe, unpacked | %d MiB", FileBytes>>20),
		english.Sprintf("%d entries. %d GiB of events, and %d MiB for one; %d GiB for a blob; %d KiB for",
			BundleEntries, BundleEventsBytes>>30, BundleEventBytes>>20, BundleBlobBytes>>30, BundleCheckpointBytes>>10),
		fmt.Sprintf("bundle, unpacked | %d GiB", BundleUnzippedBytes>>30),
	} {
		if !strings.Contains(string(page), want) {
			t.Errorf("docs/files.md lacks %q", want)
		}
	}
}
