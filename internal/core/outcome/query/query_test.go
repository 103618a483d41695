package query_test

import (
	"fmt"
	"testing"

	"github.com/deed/deed/internal/core/outcome/query"
)

func TestFillSQL(t *testing.T) {
	for statement, want := range map[string]string{
		`a = :a AND b IN (:b,:a)`:              `a = <a> AND b IN (<b>,<a>)`,
		`:a::int, x::text, '12:30 :no', ":no"`: `<a>::int, x::text, '12:30 :no', ":no"`,
		"'it''s :no' -- :no\n/* :no */ :yes":   "'it''s :no' -- :no\n/* :no */ <yes>",
		"$$ :no $$, `:no`, @x := 1, a[1:2]":    "$$ :no $$, `:no`, @x := 1, a[1:2]",
	} {
		if got := query.FillSQL(statement, func(name string) string { return "<" + name + ">" }); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestKindIsTheSameHoweverRefundsAreRead(t *testing.T) {
	for _, target := range []query.Target{
		{SQL: `select * from Refunds r join payments p on p.id = r.payment`},
		{SQL: `SELECT extract(epoch FROM created), 'from x' FROM billing."refunds"`},
		{SQL: `SELECT a IS DISTINCT FROM b AS changed FROM refunds`},
		{SQL: `SELECT * FROM (SELECT * FROM refunds) r`},
		{Get: "/payments/{payment}/refunds?limit=10"},
		{Get: "/refunds/{id}.json"},
		{Get: "/v1/refunds.json"},
		{Object: "refunds"},
	} {
		if got := target.Kind(); got != "refunds" {
			t.Errorf("%+v: %q", target, got)
		}
	}
}

func TestCollectionIsTheTableWhoseRowsAreSelected(t *testing.T) {
	for statement, want := range map[string]string{
		`SELECT * FROM refunds r JOIN payments p ON p.id = r.payment`:                               ".refunds",
		`SELECT r.* FROM payments p JOIN eu.refunds AS r ON r.payment = p.id`:                       "eu.refunds",
		`SELECT p.*, r.id, r.amount FROM payments p, refunds r`:                                     ".refunds",
		`SELECT p.id AS payment, refunds.id FROM payments p JOIN refunds ON refunds.payment = p.id`: ".refunds",
		`SELECT r.id AS id FROM payments p JOIN [Refunds] r ON r.payment = p.id`:                    ".refunds",
		`SELECT p.total, r.amount FROM refunds r JOIN payments p USING (payment)`:                   ".refunds",
		`SELECT r.*, (SELECT max(p.id) FROM payments p) FROM refunds r`:                             ".refunds",
		`WITH mine AS (SELECT * FROM eu.refunds WHERE f(a)) SELECT * FROM mine`:                     "eu.refunds",
		`WITH refunds AS (SELECT * FROM refunds) SELECT * FROM refunds`:                             ".refunds",
		`WITH r AS (SELECT * FROM (`:                                                                ".",
	} {
		if schema, kind := (query.Target{SQL: statement}).Collection(); schema+"."+kind != want {
			t.Errorf("%s: %s.%s", statement, schema, kind)
		}
	}
}

func TestOriginIsGivenOnlyBeyondDoubt(t *testing.T) {
	for statement, want := range map[string]string{
		`SELECT * FROM eu."Refunds" WHERE a IN (1, 2) ORDER BY a, b`:                                 `[eu "Refunds"] id`,
		`SELECT DISTINCT number AS id, extract(epoch FROM at) FROM [refunds] r -- join x`:            `[refunds] number`,
		`SELECT a + 1 AS id FROM refunds`:                                                            `[refunds] `,
		`SELECT status FROM refunds`:                                                                 `[refunds] `,
		`SELECT p.*, r.id AS id FROM payments p, refunds AS r`:                                       `[refunds] id`,
		"select `d`.`r`.`id` AS `id` from (`d`.`p` join `d`.`r` on(`d`.`r`.`p` = `d`.`p`.`id`))":     "[`d` `r`] id",
		`CREATE VIEW v AS SELECT refunds.* FROM payments LEFT JOIN refunds ON payment = payments.id`: `[refunds] id`,
		`CREATE VIEW v (id, number) AS SELECT payment, id FROM refunds`:                              ``,
		`SELECT * FROM payments JOIN refunds USING (payment)`:                                        ``,
		`SELECT * FROM refunds UNION SELECT * FROM credits`:                                          ``,
		`SELECT * FROM refunds UNION TABLE credits`:                                                  ``,
		`WITH refunds AS (TABLE credits) SELECT * FROM refunds`:                                      ``,
		`SELECT * FROM refunds(:payment)`:                                                            ``,
		`SELECT FROM`:                                                                                ``,
		``:                                                                                           ``,
	} {
		got := ""
		if column, known := query.Origin(statement, "id"); known {
			got = fmt.Sprint(column.Table, " ", column.Name)
		}
		if got != want {
			t.Errorf("%s: %q, want %q", statement, got, want)
		}
	}
}
