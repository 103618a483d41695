package cli

import (
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/base/files"
	"github.com/deed/deed/internal/config"
	"github.com/deed/deed/internal/service/export"
	"github.com/deed/deed/verify"
)

// A configFlag is the value of --config.
type configFlag struct{ path string }

func addConfigFlag(cmd *cobra.Command) *configFlag {
	f := new(configFlag)
	cmd.Flags().StringVarP(&f.path, "config", "c", "", "the config `FILE` (default "+config.FileName+" if there is one, else the built-in rules alone)")
	return f
}

// load reads the config with config.Load or config.LoadOffline. Once the default file has been
// found, its later absence is an error, so that a reload cannot fall back to no rules.
func (f *configFlag) load(read func(path string) (*config.Config, error)) (*config.Config, error) {
	if f.path == "" {
		if _, err := os.Lstat(config.FileName); errors.Is(err, os.ErrNotExist) {
			return withoutConfig()
		}
		f.path = config.FileName
	}
	return read(f.path)
}

// withoutConfig does not let a misnamed file pass for the wish to have no rules.
func withoutConfig() (*config.Config, error) {
	for _, name := range []string{"deed.yml", config.FileName + ".txt"} {
		if _, err := os.Lstat(name); err == nil {
			return nil, fmt.Errorf("there is a %s here, but no %s; rename it, or name it with --config", name, config.FileName)
		}
	}
	return config.Default(), nil
}

// An outputFlag is the value of --output.
type outputFlag struct{ path string }

func addOutputFlag(cmd *cobra.Command) *outputFlag {
	f := new(outputFlag)
	cmd.Flags().StringVarP(&f.path, "output", "o", "-", "the `FILE` to write, which appears only once it is whole")
	return f
}

func (f *outputFlag) write(cmd *cobra.Command, fill func(io.Writer) error) error {
	if f.path == "-" {
		return fill(cmd.OutOrStdout())
	}
	if info, err := os.Lstat(f.path); err != nil || info.Mode().IsRegular() {
		return files.Stream(f.path, fill)
	}
	// A pipe, a device or a link, such as /dev/stdout, is written through and never replaced.
	file, err := os.OpenFile(f.path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(fill(file), file.Close())
}

// periodFlags are the values of --since and --until.
type periodFlags struct{ since, until string }

func addPeriodFlags(cmd *cobra.Command, defaultStart string) *periodFlags {
	f := new(periodFlags)
	cmd.Flags().StringVar(&f.since, "since", "", "a `TIME`, a date, or how long ago, such as 7d (default "+defaultStart+")")
	cmd.Flags().StringVar(&f.until, "until", "", "a `TIME` like --since, which is excluded (default now)")
	return f
}

func (f *periodFlags) period() (export.Export, error) {
	x, err := export.ParsePeriod(f.since, f.until, time.Now())
	if err != nil {
		return x, usageErrorf("--%w", err)
	}
	return x, nil
}

// addTo gives a server the period as it was typed.
func (f *periodFlags) addTo(query url.Values) url.Values {
	for name, value := range map[string]string{"since": f.since, "until": f.until} {
		if value != "" {
			query.Set(name, value)
		}
	}
	return query
}

func addWithholdFlag(cmd *cobra.Command) *bool {
	return cmd.Flags().Bool("withhold", false, "leave out the payloads: all that agents, tools and people wrote")
}

func addNoteFlag(cmd *cobra.Command) *string {
	return cmd.Flags().String("note", "", "`TEXT` that says why, kept in the ledger")
}

const maxKeyList = 1 << 20

// A keyFlag is the values of --key.
type keyFlag struct{ values []string }

func addKeyFlag(cmd *cobra.Command, fallback string) *keyFlag {
	f := new(keyFlag)
	cmd.Flags().StringArrayVar(&f.values, "key", nil, "the log's public `KEY`, or a file that holds it; may be repeated (default "+fallback+")")
	return f
}

// keys returns none if none was given.
func (f *keyFlag) keys() ([]evidence.PublicKey, error) {
	values := f.values
	if fromEnv := os.Getenv("DEED_PUBLIC_KEY"); len(values) == 0 && fromEnv != "" {
		values = []string{fromEnv}
	}
	return parseEach("--key", values, evidence.ParseKey)
}

// parseEach reads a flag's values, each of which is a key or a file of keys, one to a line. What was
// typed may be a secret, so no error repeats it.
func parseEach[K any](flag string, values []string, parse func(string) (K, error)) (keys []K, err error) {
	for _, value := range values {
		if key, err := parse(strings.TrimSpace(value)); err == nil {
			keys = append(keys, key)
			continue
		}
		text, unread := files.ReadText(value, maxKeyList)
		for _, line := range strings.Split(strings.TrimSpace(string(text)), "\n") {
			key, err := parse(strings.TrimSpace(line))
			if unread != nil {
				return nil, usageErrorf("%s is %w, nor a file that can be read", flag, err)
			} else if err != nil {
				return nil, usageErrorf("%s names a file whose text is %w", flag, err)
			}
			keys = append(keys, key)
		}
	}
	return keys, nil
}

func (f *keyFlag) verifier() (*verify.Verifier, error) {
	keys, err := f.keys()
	if err == nil && len(keys) == 0 {
		err = usageErrorf("--key is required, since a key inside a packet proves nothing; the log's operator gets it from 'deed keys public'")
	}
	return &verify.Verifier{Keys: keys}, err
}
