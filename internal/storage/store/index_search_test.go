package store_test

import (
	"math/big"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/deed/deed/api"
	"github.com/deed/deed/internal/core/action"
	"github.com/deed/deed/internal/core/search"
	"github.com/deed/deed/internal/storage/store"
	"github.com/deed/deed/internal/testing/storetest"
	"github.com/deed/deed/internal/testing/testdb"
)

var busyDays = storetest.Traffic{
	Actions: 300, Agents: 2, Tools: 4, Trouble: 0.2, Batch: 37,
	From: time.Date(2026, 3, 1, 20, 0, 0, 0, time.UTC), To: time.Date(2026, 3, 4, 5, 0, 0, 0, time.UTC),
}

// withBusyDays runs a test on both stores, and gives it every action in them, newest first.
func withBusyDays(t *testing.T, test func(*testing.T, store.Reader, []action.State)) {
	for name, database := range map[string]func(testing.TB) testdb.Database{"sqlite": testdb.SQLite, "postgres": testdb.Postgres} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, err := store.Open(t.Context(), database(t).URL)
			if err != nil {
				t.Fatal(err)
			}
			defer s.Close()
			storetest.Fill(t, s, busyDays)
			all, err := s.Read(t.Context()).Index().Actions(store.Filter{}, 2*busyDays.Actions)
			if err != nil || len(all) != busyDays.Actions {
				t.Fatalf("%d actions, %v", len(all), err)
			}
			test(t, s.Read(t.Context()), all)
		})
	}
}

// sometimes returns one of the values, or more often the zero value.
func sometimes[T any](random *rand.Rand, values ...T) (value T) {
	if random.IntN(7) == 0 {
		value = values[random.IntN(len(values))]
	}
	return value
}

func TestSearchesAndCountsAgreeWithAScan(t *testing.T) {
	withBusyDays(t, func(t *testing.T, r store.Reader, all []action.State) {
		random, found := rand.New(rand.NewPCG(3, 4)), 0
		for range 250 {
			a := all[random.IntN(len(all))]
			times := []time.Time{a.Time, a.Time.Truncate(time.Hour), a.Time.Truncate(store.Day)}
			f := store.Filter{
				Now: a.Time, Run: sometimes(random, a.Run, "", ""), Agent: sometimes(random, a.Agent), Tool: sometimes(random, a.Tool),
				Name: sometimes(random, "OL-1", "nt-0", "%", "t_1"), Decision: sometimes(random, a.Decision), Intent: sometimes(random, a.Intent),
				Approval:  sometimes(random, api.ApprovalPending, api.ApprovalExpired, api.ApprovalUsed),
				Execution: sometimes(random, a.Execution), Violation: sometimes(random, a.Violation), Outcome: sometimes(random, a.Outcome),
				Effect: sometimes(random, store.AnyEffect, store.UnverifiedEffect, store.NoEffect), Currency: sometimes(random, "EUR", store.NoCurrency),
				Review: sometimes(random, a.Review), Since: sometimes(random, times...), Until: sometimes(random, times...).Add(30 * time.Hour),
				Before: sometimes(random, a.ID),
			}
			if f.Until.Year() == 1 {
				f.Until = time.Time{}
			}
			f.Amounts = []*search.Amounts{nil, nil, {Min: 100_0000, Max: 200_0000}, {Min: 100_0000, Max: 900_0000}}[random.IntN(4)]
			want := slices.DeleteFunc(slices.Clone(all), func(a action.State) bool {
				return !selects(f, a) || f.Amounts != nil && !f.Amounts.Has(a.Money)
			})
			tallies, _, err := r.Index().Money(f)
			difference := new(big.Int)
			for _, t := range tallies {
				difference.Add(difference, t.Amount)
			}
			for _, a := range want {
				if amount, ok := new(big.Int).SetString(a.Money.Amount, 10); ok {
					difference.Sub(difference, amount)
				}
			}
			if err != nil || difference.Sign() != 0 {
				t.Fatalf("%+v\nits money is off by %v, %v", f, difference, err)
			}
			if n, more, err := r.Index().CountActions(f); err != nil || more || n != int64(len(want)) {
				t.Fatalf("%+v\ncounted %d, %v, %v; want %d", f, n, more, err, len(want))
			}
			want = slices.DeleteFunc(want, func(a action.State) bool { return f.Before != "" && a.ID >= f.Before })
			want = want[:min(len(want), 7)]
			if got, err := r.Index().Actions(f, 7); err != nil || len(got)+len(want) > 0 && !reflect.DeepEqual(got, want) {
				t.Fatalf("%+v\ngot  %v, %v\nwant %v", f, got, err, want)
			}
			found += min(len(want), 1)
		}
		if found < 100 {
			t.Errorf("only %d searches found anything", found)
		}
	})
}

func selects(f store.Filter, a action.State) bool {
	return f.Match(new(store.ClassOf(a))) && (f.Run == "" || f.Run == a.Run) && strings.Contains(a.Agent+" "+a.Tool, strings.ToLower(f.Name)) &&
		(f.Approval == "" || f.Approval == a.ApprovalAt(f.Now)) && !a.Time.Before(f.Since) && (f.Until.IsZero() || a.Time.Before(f.Until))
}

func TestTalliesAddUpExactly(t *testing.T) {
	withBusyDays(t, func(t *testing.T, r store.Reader, all []action.State) {
		type key struct {
			class store.Class
			start time.Time
		}
		for _, length := range []time.Duration{0, 25 * time.Minute, 1450 * time.Minute, 3010 * time.Minute, time.Hour, store.Day} {
			counts, amounts := map[key]int64{}, map[key]*big.Int{}
			for _, a := range all {
				k := key{class: store.ClassOf(a)}
				if length > 0 {
					k.start = a.Time.Truncate(length)
				}
				counts[k]++
				if counts[k] == 1 {
					amounts[k] = new(big.Int)
				}
				if amount, ok := new(big.Int).SetString(a.Money.Amount, 10); ok {
					amounts[k].Add(amounts[k], amount)
				}
			}
			tallies, err := r.Index().Totals()
			if length > 0 {
				var bounds []time.Time
				for at := busyDays.From.Truncate(length); at.Before(busyDays.To.Add(length)); at = at.Add(length) {
					bounds = append(bounds, at)
				}
				tallies, err = r.Index().Tallies(nil, bounds)
			}
			if err != nil || len(tallies) != len(counts) {
				t.Fatalf("by %v: %d tallies, %v; want %d", length, len(tallies), err, len(counts))
			}
			for _, got := range tallies {
				if got.Amount == nil {
					got.Amount = new(big.Int)
				}
				if k := (key{*got.Class, got.Start}); got.Count != counts[k] || got.Amount.Cmp(amounts[k]) != 0 {
					t.Errorf("%+v: %d for %v, want %d for %v", k, got.Count, got.Amount, counts[k], amounts[k])
				}
			}
		}
	})
}
