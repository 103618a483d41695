package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"runtime"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/deed/deed/internal/config"
	"github.com/deed/deed/internal/server"
	"github.com/deed/deed/internal/service/auth"
)

const defaultListen = "127.0.0.1:7433"

func serveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the server",
		Long: `Run the server. The first start makes the signing key. On a terminal it also prints an admin key, if
there is none yet, and a link to the console. Neither is ever written to a file or a pipe.

SIGHUP or 'deed policy reload' reads the config and the TLS certificate again. SIGINT or SIGTERM lets
the calls in flight finish, and then stops. Metrics are at /metrics, for an auditor's key, and traces
go to $OTEL_EXPORTER_OTLP_ENDPOINT if that is set.`,
		Example: `  deed serve
  deed serve --config deed.yaml --data /var/lib/deed --database postgres://deed@db/deed`,
		Args: cobra.NoArgs,
	}
	configFile, data := addConfigFlag(cmd), addDataFlags(cmd)
	listen := cmd.Flags().String("listen", defaultListen, "the `ADDRESS` to listen on")
	certificate := cmd.Flags().String("tls-cert", "", "serve HTTPS with the certificate chain in this PEM `FILE`")
	privateKey := cmd.Flags().String("tls-key", "", "the PEM `FILE` of the certificate's key")
	cmd.MarkFlagsRequiredTogether("tls-cert", "tls-key")
	logJSON := cmd.Flags().Bool("log-json", false, "write the log as JSON lines")
	level := cmd.Flags().String("log-level", "info", "log from this `LEVEL` up: debug, info, warn or error")
	completeFlag(cmd, "log-level", "debug", "info", "warn", "error")

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		log, err := newLog(cmd.ErrOrStderr(), *logJSON, *level)
		if err != nil {
			return err
		}
		options := server.Options{
			Config: func() (*config.Config, error) { return configFile.load(config.Load) },
			Data:   data.dir(), Listen: *listen, Log: log, Version: version(),
		}
		if *certificate != "" {
			options.TLS = &server.KeyPair{Certificate: *certificate, Key: *privateKey}
		}
		// The live heap is so small that Go would collect many times a second. A higher GOGC would also
		// multiply what a large request holds. This ballast is never touched, and so takes no memory.
		defer runtime.KeepAlive(make([]byte, 8<<20))
		hangups := make(chan os.Signal, 1)
		signal.Notify(hangups, syscall.SIGHUP)
		defer signal.Stop(hangups)

		s, err := server.Start(cmd.Context(), options)
		if err != nil {
			return err
		}
		defer s.Close()
		if err := greet(cmd, s, configFile.path); err != nil {
			return err
		}
		go reloadOn(cmd.Context(), hangups, s)
		return s.Wait(cmd.Context())
	}
	return cmd
}

func newLog(w io.Writer, asJSON bool, levelName string) (*slog.Logger, error) {
	var level slog.Level
	if level.UnmarshalText([]byte(levelName)) != nil {
		return nil, usageErrorf("--log-level must be debug, info, warn or error")
	}
	options := &slog.HandlerOptions{Level: level}
	if asJSON {
		return slog.New(slog.NewJSONHandler(w, options)), nil
	}
	return slog.New(slog.NewTextHandler(w, options)), nil
}

func greet(cmd *cobra.Command, s *server.Server, configPath string) error {
	if !isTerminal(cmd.OutOrStdout()) || startsContainer() {
		fmt.Fprintln(cmd.ErrOrStderr(), "this output may be a log, so it has no key or link; make them with "+
			"'deed keys create --role admin --name admin' and 'deed console', on the same data folder")
	} else if err := printCredentials(cmd, s); err != nil {
		return err
	}
	configPath = cmp.Or(configPath, "the built-in rules alone ('deed init' writes a config)")
	fmt.Fprintf(cmd.ErrOrStderr(), "deciding by %s\nlistening on %s\n", configPath, s.URL())
	return nil
}

// startsContainer reports whether this is a container's own process, whose terminal is logged too.
func startsContainer() bool { return os.Getpid() == 1 || os.Getppid() == 1 }

func printCredentials(cmd *cobra.Command, s *server.Server) error {
	secret, err := s.FirstAdminKey(cmd.Context())
	if err != nil {
		return err
	}
	if secret != "" {
		fmt.Fprintf(cmd.OutOrStdout(), "Admin key, shown only this once:\n  %s\n", setVariable("DEED_KEY", secret))
	}
	return printSignIn(cmd, s)
}

func reloadOn(ctx context.Context, signals <-chan os.Signal, s *server.Server) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-signals:
			_ = s.Reload(ctx, auth.Operator) // it logs how that went
		}
	}
}
