package cli

import (
	"fmt"
	"io"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/deed/deed/internal/core/view"
)

// The filters that take free text, with their help, and those that take one of some states.
var (
	filterUsage = map[string]string{
		"ref": "a subject, or a whole short `VALUE` in the arguments or the result, in any letter case", "currency": "an ISO 4217 `CODE`",
		"min-amount": "the least `AMOUNT` of money, in major units, such as 12.50", "max-amount": "the greatest `AMOUNT`",
		"run": "a run's `ID`", "agent": "an agent's `NAME`", "tool": "a tool's `NAME`",
		"since": "a `TIME`, a date, or how long ago, such as 7d", "until": "a `TIME` like --since, which is excluded",
	}
	filterStates = map[string][]string{
		"decision":  {"allow", "hold", "deny"},
		"approval":  {"pending", "approved", "rejected", "used", "expired", "lifted", "asked"},
		"intent":    {"consistent", "inconsistent", "undetermined", "not_stated"},
		"execution": {"none", "running", "ok", "error", "unknown"},
		"outcome":   {"none", "pending", "verified", "mismatch", "failed"},
		"review":    {"none", "open", "resolved"},
	}
)

// filterFlags are the values of the flags that narrow a list, by name.
type filterFlags map[string]*string

func addFilterFlags(cmd *cobra.Command, names ...string) filterFlags {
	f := filterFlags{}
	for _, name := range names {
		if states, ok := filterStates[name]; ok {
			f[name] = cmd.Flags().String(name, "", "a `STATE`: "+strings.Join(states, ", "))
			completeFlag(cmd, name, states...)
		} else {
			f[name] = cmd.Flags().String(name, "", filterUsage[name])
		}
	}
	return f
}

// query returns the filters as a route's parameters. An empty --ref is sent, for the server to refuse.
func (f filterFlags) query(cmd *cobra.Command) url.Values {
	query := url.Values{}
	for name, value := range f {
		if *value != "" || name == "ref" && cmd.Flags().Changed(name) {
			query.Set(strings.ReplaceAll(name, "-", "_"), *value)
		}
	}
	return query
}

// String returns the filters that were given, as they were typed.
func (f filterFlags) String() string {
	var given []string
	for _, name := range slices.Sorted(maps.Keys(f)) {
		if *f[name] != "" {
			given = append(given, fmt.Sprintf("--%s %q", name, *f[name]))
		}
	}
	return strings.Join(given, " ")
}

// A listing is a route that answers in pages of type List.
type listing[List, Item any] struct {
	path, noun string
	parts      func(*List) (items *[]Item, next *string)
	table      func(io.Writer, []Item)
}

// get joins pages until it has limit items, or all of them if that is 0.
func (l listing[List, Item]) get(cmd *cobra.Command, query url.Values, limit int) (list List, err error) {
	items, next := l.parts(&list)
	for {
		size := 500
		if limit > 0 {
			size = min(size, limit-len(*items))
		}
		query.Set("limit", strconv.Itoa(size))
		page, err := get[List](cmd, l.path+"?"+query.Encode())
		more, cursor := l.parts(&page)
		*items, *next = append(*items, *more...), *cursor
		if err != nil || *next == "" || len(*items) == limit {
			return list, err
		}
		query.Set("cursor", *next)
	}
}

// attach makes a command print the list, with a flag for each of some filters.
func (l listing[List, Item]) attach(cmd *cobra.Command, filterNames ...string) *cobra.Command {
	filters := addFilterFlags(cmd, filterNames...)
	limit, out := cmd.Flags().Uint("limit", 50, "the most to list; 0 for all"), addJSONFlag(cmd)
	addRevealFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		query := filters.query(cmd)
		list, err := l.get(cmd, query, int(*limit))
		if err != nil {
			return err
		}
		items, next := l.parts(&list)
		// A search by value says what it has covered, so that its silence is not taken for more.
		if len(*items) == 0 && query.Has("ref") && !out.json {
			fmt.Fprintf(cmd.ErrOrStderr(), "No %s matches %s. %s\n", l.noun, filters, view.Searched)
		}
		if *next != "" && !out.json {
			defer fmt.Fprintln(cmd.ErrOrStderr(), "There are more; raise --limit.")
		}
		return out.print(list, func(w io.Writer) { l.table(w, *items) })
	}
	return cmd
}
