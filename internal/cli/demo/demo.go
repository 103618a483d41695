// Package demo runs the real server on a small video shop, with a scripted agent that acts through
// a real MCP client. Everything it prints is read back from the server, and a scene that does not
// end as it should is an error.
package demo

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/deed/deed/api"
	"github.com/deed/deed/client"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/examples"
	"github.com/deed/deed/internal/config"
	"github.com/deed/deed/internal/config/datadir"
	"github.com/deed/deed/internal/server"
	"github.com/deed/deed/internal/service/auth"
)

// A Demo is the shop and the server in front of it.
type Demo struct {
	*server.Server
	Data     datadir.Dir
	AdminKey string

	dir      string
	shop     *shop
	agentKey string
	reviewer *client.Client
}

// Start makes the shop in an empty folder and starts the server on it.
func Start(ctx context.Context, dir, listen string, log *slog.Logger) (*Demo, error) {
	configPath := filepath.Join(dir, "deed.yaml")
	if err := os.WriteFile(configPath, examples.Shop, 0o600); err != nil {
		return nil, err
	}
	shop, err := openShop(ctx, dir)
	if err != nil {
		return nil, fmt.Errorf("making the shop: %w", err)
	}
	d := &Demo{Data: datadir.Dir{Path: filepath.Join(dir, "data")}, dir: dir, shop: shop}
	d.Server, err = server.Start(ctx, server.Options{
		Data: d.Data, Listen: listen, Log: log,
		Config: func() (*config.Config, error) {
			text, err := os.ReadFile(configPath)
			if err != nil {
				return nil, err
			}
			return config.Parse(configPath, text, dir, shop.variable)
		},
	})
	if err != nil {
		shop.close()
		return nil, err
	}
	if err := d.makeKeys(ctx); err != nil {
		d.Close()
		return nil, err
	}
	return d, nil
}

func (d *Demo) makeKeys(ctx context.Context) (err error) {
	if d.AdminKey, err = d.FirstAdminKey(ctx); err != nil {
		return err
	}
	agent, err := d.Auth().CreateKey(ctx, auth.Operator, api.KeyRequest{Name: "support", Role: evidence.Agent})
	if err != nil {
		return err
	}
	reviewer, err := d.Auth().CreateKey(ctx, auth.Operator, api.KeyRequest{Name: "shift lead", Role: evidence.Reviewer})
	d.agentKey, d.reviewer = agent.Secret, client.New(d.URL(), reviewer.Secret)
	return err
}

// Play runs the scenes and tells them to w, in colour if asked.
func (d *Demo) Play(ctx context.Context, w io.Writer, colour bool) error {
	agent, err := connect(ctx, d.URL(), d.agentKey)
	if err != nil {
		return err
	}
	defer agent.Close()
	p := &play{Demo: d, ctx: ctx, agent: agent, narrator: narrator{w, colour}}
	for i, scene := range scenes {
		p.heading(i+1, scene.title)
		if err := p.perform(scene.act); err != nil {
			return fmt.Errorf("the demo went wrong at %q: %w", scene.title, err)
		}
	}
	return nil
}

// Close stops the server and the shop.
func (d *Demo) Close() {
	d.Server.Close()
	d.shop.close()
}

// Environ returns the variables that the demo's config uses, as NAME=value.
func (d *Demo) Environ() (variables []string) {
	for _, name := range []string{"BILLING_URL", "CRM_URL", "REPORTS_URL"} {
		value, _ := d.shop.variable(name)
		variables = append(variables, name+"="+value)
	}
	return variables
}
