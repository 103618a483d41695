package expr_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/internal/core/expr"
)

func TestInAHurryOnlyWhatIsKeptOrQuickIsGiven(t *testing.T) {
	ids := jsontext.Value(`{"ids": [` + strings.Repeat("7, ", 299) + `8]}`)
	for source, want := range map[string]string{
		`size(args.ids.distinct()) == 2`:                         "true", // kept
		`calls > 1`:                                              "true",
		`calls > 1 && 8 in args.ids`:                             "true",
		`args.ids.exists(id, id == calls + 6)`:                   "true",
		`calls > 1 && size(args.ids.distinct()) == 2`:            "gave up",
		`calls > 1 && args.ids.all(a, args.ids.all(b, a+b > 0))`: "gave up",
	} {
		e, err := expr.Compile(source, "args", "calls")
		if err != nil {
			t.Fatal(err)
		}
		memo := expr.NewMemo(expr.Vars{"args": ids, "calls": 1})
		if _, err := e.Bool(memo.Vars()); err != nil {
			t.Fatal(err)
		}
		memo.Set("calls", 2)
		memo.Hurry(true)
		met, err := e.Bool(memo.Vars())
		got := fmt.Sprint(met)
		if memo.GaveUp() && err != nil {
			got = "gave up"
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", source, got, want)
		}
		memo.Hurry(false)
		if met, err := e.Bool(memo.Vars()); !met || err != nil {
			t.Errorf("%s, with time: got %v, %v", source, met, err)
		}
	}
}
