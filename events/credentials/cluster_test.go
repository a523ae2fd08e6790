//go:build e2e

package credentials_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"gainsay/events"
	"gainsay/events/credentials"
	"gainsay/events/eventlog"
	"gainsay/events/store"
	"gainsay/internal/base/badinput"
	"gainsay/internal/dev/clustertest"
	"gainsay/internal/dev/testenv"
)

const patience = time.Minute

// client talks to the servers with none of the log's own checks in the way.
type client struct {
	*nats.Conn
	api      string
	refusals chan error
}

func connect(c *clustertest.Cluster, role credentials.Role) *client {
	k := &client{api: role.API(), refusals: make(chan error, 16)}
	if k.api == "" {
		k.api = jetstream.DefaultAPIPrefix
	}
	k.Conn = c.Connect(role, nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { k.refusals <- err }))
	return k
}

// ask returns nil if the request is carried out, and otherwise the server's refusal.
// It asks again while nobody listens, since a node hears of a new stream a moment after its leader does.
func (k *client) ask(subject, body string, header nats.Header) error {
	for deadline := time.Now().Add(patience); ; time.Sleep(10 * time.Millisecond) {
		if err := k.askOnce(subject, body, header); !errors.Is(err, nats.ErrNoResponders) {
			return err
		}
		if time.Now().After(deadline) {
			panic("nobody listens to " + subject)
		}
	}
}

func (k *client) askOnce(subject, body string, header nats.Header) error {
	replies := make(chan *nats.Msg, 1)
	sub := testenv.Must(k.ChanSubscribe(k.NewInbox(), replies))
	defer sub.Unsubscribe() //nolint:errcheck // the connection is open
	testenv.Must(0, k.PublishMsg(&nats.Msg{Subject: subject, Reply: sub.Subject, Data: []byte(body), Header: header}))
	select {
	case err := <-k.refusals:
		return err
	case msg := <-replies:
		if msg.Header.Get("Status") == "503" {
			return nats.ErrNoResponders
		}
		var reply struct{ Error *jetstream.APIError }
		if testenv.Must(0, json.Unmarshal(msg.Data, &reply)); reply.Error != nil {
			return reply.Error
		}
		return nil
	case <-time.After(patience):
		panic("neither an answer nor a refusal for " + subject)
	}
}

func TestClusterKeepsRolesApart(t *testing.T) {
	c := clustertest.Start(t, clustertest.Options{})
	js := testenv.Must(jetstream.New(c.Connect(credentials.Operator)))
	stored := func(stream, filter string) []string {
		info := testenv.Must(testenv.Must(js.Stream(t.Context(), stream)).Info(t.Context(), jetstream.WithSubjectFilter(filter)))
		return slices.Sorted(maps.Keys(info.State.Subjects))
	}
	for name, test := range map[string]func(*testing.T, *clustertest.Cluster){
		"each role stores only under its own name":    testPublishing,
		"only an operator administers streams":        testAdministration,
		"nobody removes or replaces what is stored":   testRemoval,
		"nobody hears another role's replies":         testSubscribing,
		"the log refuses at once what a role may not": testTheLogsRefusals,
		"strangers are turned away":                   testStrangers,
	} {
		t.Run(name, func(t *testing.T) { test(t, c) })
	}

	t.Run("a reply subject reaches no other role's chain", func(t *testing.T) {
		verdict := &events.Event{ID: "forged-verdict", Chain: events.Decisions("victim"), Data: &events.VerdictReached{Variant: "mine"}}
		testenv.Check(t, verdict.Seal())
		testenv.Check(t, testenv.Must(credentials.Load(c.Creds(credentials.Launcher))).Sign(verdict))
		const bait = "gainsay.bait.launcher.a"
		testenv.Check(t, connect(c, credentials.Launcher).ask(bait, string(verdict.Raw), nil))
		redirect := func(role credentials.Role, to ...string) {
			k, request := connect(c, role), `{"last_by_subj":"`+bait+`"}`
			for _, api := range []string{"DIRECT.GET.GAINSAY", "STREAM.MSG.GET.GAINSAY"} {
				for _, subject := range to {
					testenv.Check(t, k.PublishRequest(k.api+api, subject, []byte(request)))
				}
				testenv.Check(t, k.ask(k.api+api, request, nil))
			}
		}
		for _, role := range credentials.Roles() {
			if role != credentials.Operator && role != credentials.Gate {
				redirect(role, "gainsay.target.gate.decisions", "gainsay-fleet.operator.target")
			}
		}
		// The operator shares the streams' account, so the same requests do get through, and the signature has to stop them.
		redirect(credentials.Operator, verdict.Chain.Subject())
		for deadline := time.Now().Add(patience); len(stored("GAINSAY", verdict.Chain.Subject())) == 0; time.Sleep(10 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatal("the operator's redirected reply was not stored")
			}
		}
		if got := append(stored("GAINSAY", "gainsay.target.>"), stored("GAINSAY_FLEET", "gainsay-fleet.operator.target")...); len(got) > 0 {
			t.Errorf("replies were stored on %q", got)
		}
		err := c.Open(credentials.Analyst).Log().Reader(eventlog.Filter{Session: "victim"}).Read(t.Context(), func(e *events.Event) error {
			return errors.Newf("handed over %s", e.ID)
		})
		if !errors.Is(err, eventlog.ErrForged) {
			t.Errorf("reading the session: got %v", err)
		}
	})
}

func testPublishing(t *testing.T, c *clustertest.Cluster) {
	allowed := map[string]string{
		"gainsay.raw.operator.control":   "operator submitter",
		"gainsay.raw.gate.decisions":     "gate",
		"gainsay.raw.launcher.a":         "launcher",
		"gainsay.raw.scorer.a":           "scorer",
		"gainsay.raw.report.documents":   "report",
		"gainsay.raw.launcher.a.b":       "",
		"gainsay.raw.analyst.a":          "",
		"$O.GAINSAY.C.x":                 "operator submitter launcher report",
		"gainsay-stored.raw.gate.x":      "", // a wake
		"gainsay-fleet.operator.drain.h": "operator",
		"gainsay-fleet.launcher.here.h":  "launcher",
		"gainsay-fleet.gate.parked.s":    "gate",
		"gainsay-fleet.scorer.parked.s":  "scorer",
		"gainsay-fleet.report.parked.s":  "report",
		"_INBOX_gate.x":                  "",
		"$SYS.REQ.SERVER.PING":           "",
	}
	for _, role := range credentials.Roles() {
		k, creds := connect(c, role), testenv.Must(credentials.Load(c.Creds(role)))
		for subject, roles := range allowed {
			want := slices.Contains(strings.Fields(roles), string(role))
			if err := k.ask(subject, "x", nil); want && err != nil || !want && !errors.Is(err, nats.ErrPermissionViolation) {
				t.Errorf("the %s on %s: got %v", role, subject, err)
			}
			if err := creds.MayStore(subject); (err == nil) != want {
				t.Errorf("the %s on %s: the client expects %v", role, subject, err)
			}
		}
	}
}

func testAdministration(t *testing.T, c *clustertest.Cluster) {
	for _, role := range credentials.Roles() {
		k := connect(c, role)
		if role == credentials.Operator {
			testenv.Check(t, k.ask(k.api+"STREAM.CREATE.SCRATCH", `{"name":"SCRATCH"}`, nil))
			testenv.Check(t, k.ask(k.api+"STREAM.DELETE.SCRATCH", "", nil))
			continue
		}
		for _, stream := range []string{"GAINSAY", "OBJ_GAINSAY", "GAINSAY_FLEET"} {
			testenv.Check(t, k.ask(k.api+"STREAM.INFO."+stream, "", nil))
			for _, action := range []string{
				"STREAM.CREATE", "STREAM.UPDATE", "STREAM.DELETE", "STREAM.PURGE", "STREAM.MSG.DELETE", "STREAM.SNAPSHOT", "STREAM.RESTORE",
				"STREAM.LEADER.STEPDOWN", "STREAM.PEER.REMOVE", "CONSUMER.CREATE",
			} {
				for _, prefix := range []string{k.api, jetstream.DefaultAPIPrefix} {
					if err := k.ask(prefix+action+"."+stream, "{}", nil); !errors.Is(err, nats.ErrPermissionViolation) {
						t.Errorf("the %s, %s%s.%s: got %v", role, prefix, action, stream, err)
					}
				}
			}
		}
	}
}

func testRemoval(t *testing.T, c *clustertest.Cluster) {
	operator, launcher := connect(c, credentials.Operator), connect(c, credentials.Launcher)
	log := c.Open(credentials.Launcher).Log()
	blob := testenv.Must(log.PutBlob(t.Context(), strings.NewReader("evidence")))
	for _, stream := range []string{"GAINSAY", "OBJ_GAINSAY"} {
		for action, body := range map[string]string{"STREAM.PURGE.": "", "STREAM.MSG.DELETE.": `{"seq":1}`} {
			if err := operator.ask(operator.api+action+stream, body, nil); err == nil || !strings.Contains(err.Error(), "not permitted") {
				t.Errorf("the operator, %s%s: got %v", action, stream, err)
			}
		}
	}
	for _, subject := range []string{"gainsay.raw.launcher.a", "$O.GAINSAY.C.x", "gainsay-fleet.launcher.here.h"} {
		if err := launcher.ask(subject, "x", nats.Header{jetstream.MsgRollup: {jetstream.MsgRollupAll}}); err == nil || !strings.Contains(err.Error(), "rollup not permitted") {
			t.Errorf("a rollup on %s: got %v", subject, err)
		}
	}

	objects := testenv.Must(testenv.Must(jetstream.New(operator.Conn)).ObjectStore(t.Context(), "GAINSAY"))
	object := testenv.Must(objects.GetInfo(t.Context(), blob.SHA256))
	testenv.Check(t, launcher.ask("$O.GAINSAY.C."+object.NUID, " and more", nil))
	if data, err := log.GetBlob(t.Context(), blob); string(data) != "evidence" {
		t.Errorf("after another chunk, the blob is %q: %v", data, err)
	}
}

func testSubscribing(t *testing.T, c *clustertest.Cluster) {
	for _, role := range credentials.Roles()[1:] {
		k := connect(c, role)
		for _, subject := range []string{">", "_INBOX_operator.>", "gainsay.>", k.api + ">"} {
			testenv.Must(k.SubscribeSync(subject))
			select {
			case <-k.refusals:
			case <-time.After(patience):
				t.Fatalf("the %s may listen to %s", role, subject)
			}
		}
	}
}

func testTheLogsRefusals(t *testing.T, c *clustertest.Cluster) {
	for _, role := range credentials.Roles() {
		log, session := c.Open(role).Log(), "by-"+string(role)
		for chain, data := range map[events.Chain]events.Payload{
			events.Control(session): &events.StopRequested{}, events.Decisions(session): &events.VerdictReached{},
			events.Attempt(session, "a"): &events.AttemptEnded{}, events.Scoring(session, "a"): &events.EvalScored{},
			events.Documents(session): &events.ReportWritten{},
		} {
			want := string(chain.Writer) == string(role) || role == credentials.Submitter && chain.Writer == events.Operator
			_, err := log.Append(t.Context(), chain, nil, events.Draft{Data: data}, events.Draft{Data: data})
			if want && err != nil || !want && !badinput.Is(err) {
				t.Errorf("the %s on %s: got %v", role, chain.Subject(), err)
			}
			if head := testenv.Must(log.Head(t.Context(), chain)); (head != nil) != want {
				t.Errorf("the %s on %s: the chain ends with %v", role, chain.Subject(), head)
			}
		}
		if err := log.Post(t.Context(), []byte("{}"), 0, "operator", "drain", "h"); badinput.Is(err) == (role == credentials.Operator) {
			t.Errorf("the %s drains a host: got %v", role, err)
		}
	}
}

func testStrangers(t *testing.T, c *clustertest.Cluster) {
	other := t.TempDir()
	testenv.Must(credentials.Generate(other, []string{"127.0.0.1"}, nil))
	for _, creds := range []string{"", filepath.Join(other, credentials.Operator.File())} {
		// Waiting would not help, so even a service gives up.
		_, err := store.Open(t.Context(), store.Options{URL: c.URL(), Credentials: creds, Wait: true})
		if !badinput.Is(err) || !strings.Contains(errors.FlattenHints(err), "--creds") {
			t.Errorf("with the credentials %q: got %v", creds, err)
		}
	}
	authority := x509.NewCertPool()
	authority.AppendCertsFromPEM(testenv.Must(os.ReadFile(filepath.Join(c.Dir, credentials.ServerDir, "ca.pem"))))
	trustServer := nats.Secure(&tls.Config{RootCAs: authority})
	stranger := testenv.Must(credentials.Load(filepath.Join(other, credentials.Operator.File()))).ConnectOptions()
	for name, options := range map[string][]nats.Option{"no user": {trustServer}, "another fleet's user": append(stranger, trustServer)} {
		if _, err := nats.Connect(c.URL(), options...); !errors.Is(err, nats.ErrAuthorization) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
