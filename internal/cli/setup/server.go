package setup

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"os"
	"runtime"
	"slices"
	"time"

	"github.com/deed/deed/api"
	"github.com/deed/deed/client"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/config"
	"github.com/deed/deed/internal/config/datadir"
)

const patience = 10 * time.Second

// Data checks the signing key and the ledger of a data folder.
func (d Doctor) Data(ctx context.Context, dir datadir.Dir) {
	info, err := os.Stat(dir.KeyPath())
	if errors.Is(err, os.ErrNotExist) {
		d.say(OK, "data", `%s has no signing key yet; "deed serve" makes one for a new ledger`, dir.Path)
		return
	}
	if _, err := dir.Key(); err != nil {
		d.say(Fail, "data", "%v", err)
		return
	}
	if runtime.GOOS != "windows" && info.Mode().Perm()&0o077 != 0 {
		d.say(Warn, "data", "others can read the signing key; run chmod 600 %s", dir.KeyPath())
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	s, err := dir.Inspect(ctx)
	if err != nil {
		d.say(Fail, "data", "%v", err)
		return
	}
	defer s.Close()
	if head, err := s.Read(ctx).Head(); err != nil {
		d.say(Fail, "data", "%v", err)
	} else {
		d.say(OK, "data", "the ledger of %s opens (events: %d)", dir.Path, head.Size)
	}
}

// Server checks that a server is ready and accepts a key. Without a URL, finding none at the usual
// address is only a warning. local is nil when the config did not load.
func (d Doctor) Server(ctx context.Context, url, key string, local *config.Config) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	c := client.New(url, key)
	switch err := c.Do(ctx, http.MethodGet, "/readyz", nil, nil); {
	case errors.Is(err, client.ErrUnreachable) && url == "":
		d.say(Warn, "server", `none is running at %s; start one with "deed serve", or set DEED_URL`, c.URL())
	case errors.Is(err, client.ErrUnreachable):
		d.say(Fail, "server", `none answers at %s; start it with "deed serve", or correct DEED_URL`, c.URL())
	case err != nil:
		d.say(Fail, "server", "%s is not ready, or is not Deed: %v", c.URL(), err)
	case key == "":
		d.say(OK, "server", "is ready at %s", c.URL())
		d.say(Warn, "key", `DEED_KEY is not set; "deed keys create --role agent --name NAME" makes one`)
	default:
		d.say(OK, "server", "is ready at %s", c.URL())
		d.key(ctx, c, local)
	}
}

func (d Doctor) key(ctx context.Context, c *client.Client, local *config.Config) {
	var who api.Identity
	err := c.Do(ctx, http.MethodGet, "/v1/me", nil, &who)
	if problem, ok := errors.AsType[*api.Problem](err); ok && problem.Status == http.StatusUnauthorized {
		d.say(Fail, "key", `the server does not accept DEED_KEY; "deed keys create" with the server's --data makes another`)
	} else if err != nil {
		d.say(Fail, "key", "%v", err)
	} else if who.Role == evidence.Agent && local != nil && len(local.Policy.Contract(who.Name, nil, time.Now()).Tools) == 0 {
		d.say(Fail, "key", "is agent %s's, and %s gives it no tools; list it under agents", who.Name, local.Path)
	} else {
		d.say(OK, "key", "is %s's, with the role %s", who.Name, who.Role)
		d.traces(ctx, c)
	}
}

// traces finds tool spans that came without their arguments, among the latest actions that the key sees.
func (d Doctor) traces(ctx context.Context, c *client.Client) {
	latest, err := c.Actions(ctx, url.Values{"limit": {"200"}})
	if err != nil {
		d.say(Warn, "traces", "the latest actions cannot be read: %v", err)
		return
	}
	if i := slices.IndexFunc(latest.Actions, func(a api.Action) bool { return a.NoArguments }); i >= 0 {
		d.say(Warn, "traces", "agent %s's spans of %s have no arguments, so neither rules nor read-back can judge them; "+
			"set OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=SPAN_ONLY and OTEL_SEMCONV_STABILITY_OPT_IN=gen_ai_latest_experimental, "+
			"or for OpenInference unset OPENINFERENCE_HIDE_INPUTS, or for Pydantic AI set include_content=True",
			latest.Actions[i].Agent, latest.Actions[i].Tool)
	}
}
