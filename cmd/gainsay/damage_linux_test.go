package main

import (
	"bytes"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"gainsay/events"
	"gainsay/internal/dev/testenv"
)

func (u *user) storeFiles() map[string]string {
	files := map[string]string{}
	testenv.Check(u, fs.WalkDir(os.DirFS(u.dir), ".gainsay", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[name] = u.read(name)
		}
		return err
	}))
	return files
}

// flipIn changes a bit where a text first appears in one of the store's streams.
func (u *user) flipIn(stream, text string) {
	name := ".gainsay/jetstream/$G/streams/" + stream + "/msgs/1.blk"
	block := []byte(u.read(name))
	block[bytes.Index(block, []byte(text))] ^= 1
	u.write(name, string(block))
}

func TestSoundSessionsOutliveADamagedNeighbour(t *testing.T) {
	t.Parallel()
	names, original := []string{"a", "b", "c"}, evaluated(t, "a", "b", "c")
	ids := map[string]string{}
	for _, name := range names {
		ids[name] = original.session(0, "show", name).Session
	}
	key := strings.TrimSpace(original.run(0, "verify", "--print-key").stdout.String())
	for name, c := range map[string]struct{ damaged, stream, text string }{
		"the first session":        {"a", "GAINSAY", ids["a"] + ".gate"},
		"a report's blob":          {"b", "OBJ_GAINSAY", ids["b"]},
		"the last session":         {"c", "GAINSAY", ids["c"] + ".report"},
		"the last session's start": {"c", "GAINSAY", ids["c"]},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := newUser(t)
			testenv.Check(t, os.CopyFS(u.dir, os.DirFS(original.dir)))
			u.flipIn(c.stream, c.text)
			before, sound := u.storeFiles(), slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == c.damaged })

			listing := u.run(0, "sessions")
			u.wantText("the listing", listing.stdout.String(), ids[sound[0]], ids[sound[1]])
			u.wantText("its warning", listing.stderr.String(), "damaged", "1.blk")
			for _, command := range []string{"show S", "verify S", "export S --format bundle -o sound.tar", "report S -o r.html", "leaderboard", "matrix"} {
				u.run(0, strings.Fields(strings.Replace(command, "S", sound[1], 1))...)
			}
			u.verified(0, "sound.tar", "--key", key)
			u.verified(1, ids[c.damaged])
			u.run(1, "export", c.damaged, "--format", "bundle", "-o", "sound.tar")
			if c.damaged == "c" {
				u.wantText("the latest session", u.run(1, "show").stderr.String(), ids["c"]+" is not whole")
			}

			remedy := regexp.MustCompile(`gainsay recover .*`).FindString(u.run(1, "import", "imported.json").stderr.String())
			u.wantText("recover", u.wait(u.spawn("sh", "-c", remedy), 0).stdout.String(), "left out  "+ids[c.damaged])
			testenv.Equal(t, "the damaged store is unchanged", maps.Equal(before, u.storeFiles()), true)
			u.wait(u.spawn("sh", "-c", remedy), 2)

			u.env = append(u.env, "GAINSAY_STORE=.gainsay-recovered")
			for _, name := range sound {
				u.verified(0, name, "--key", key)
				testenv.Equal(t, name+"'s events", u.run(0, "events", name).stdout.String(), u.run(0, "events", name, "--store", ".gainsay").stdout.String())
			}
			u.run(2, "show", c.damaged)
			u.run(0, "import", "imported.json")
		})
	}
}

func TestRecoveredSessionsResumeAndImportedOnesStayImported(t *testing.T) {
	t.Parallel()
	other, u := evaluated(t, "theirs"), newUser(t)
	other.run(0, "export", "--format", "bundle", "-o", u.path("theirs.tar"))
	u.run(0, "import", "theirs.tar")
	u.write("plan.yaml", fmt.Sprintf(gatedPlan, ""))
	u.holdTurn().kill()
	u.write(".gainsay/acknowledged", "spoiled")
	u.wantText("resume", u.run(1, "resume").stderr.String(), "gainsay recover")
	u.run(0, "recover", "--to", "new")

	u.env = append(u.env, "GAINSAY_STORE=new")
	u.write("go", "")
	testenv.Equal(t, "the status", u.session(0, "resume").Status, events.StatusCompleted)
	u.verified(0)
	u.verified(0, "theirs")
	u.wantText("resume", u.run(2, "resume", "theirs").stderr.String(), "imported")
}

// readEverything runs the commands that only read, with their output on another disk than the store.
const readEverything = `for command in 'report imported -o r.html' 'export --format bundle -o b.tar' 'export --format csv -o a.csv' \
  show sessions events logs verify replay leaderboard matrix 'verify b.tar'; do gainsay $command >/dev/null || exit; done`

func TestAStoreOnAFullDiskCanBeReadToAnother(t *testing.T) {
	t.Parallel()
	disk, u := testenv.SmallDisk(t, 4<<20), evaluated(t, "a")
	dir := filepath.Join(disk.Dir, "store")
	testenv.Check(t, os.Remove(u.path(".gainsay/state/signing.key")))
	testenv.Check(t, os.CopyFS(dir, os.DirFS(u.path(".gainsay"))))
	u.env = append(u.env, "GAINSAY_STORE="+dir, "TMPDIR="+disk.Dir)
	disk.Fill(0)
	u.wait(u.spawn("sh", "-c", readEverything), 0)
	u.wantText("the report", u.read("r.html"), "</html>")
	u.wantText("withdraw", u.run(1, "withdraw", "a", "--reason", "none").stderr.String(), "disk is full")

	// There is room to open the store, and none for the report.
	disk.Fill(264 << 10)
	u.wantText("the report", u.run(0, "report", "imported", "-o", "-").stdout.String(), "</html>")
}

func TestAReadOnlyStoreCanBeRead(t *testing.T) {
	t.Parallel()
	testenv.SmallDisk(t, 1<<20) // It skips the test where mounts are not allowed.
	u := evaluated(t, "a")
	u.wait(u.spawn("unshare", "--map-root-user", "--mount", "sh", "-ec", "mount --bind -o ro .gainsay .gainsay; "+readEverything), 0)
}
