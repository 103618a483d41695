package outcome

import (
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/internal/core/expr"
	"github.com/deed/deed/internal/core/outcome/query"
)

// A state is how far a record has got, best first.
type state int

const (
	done state = iota
	inProgress
	rejected
)

// IDs returns the ids of the records: those that creates gives, or else their members id.
func (c *Check) IDs(records []jsontext.Value) []string {
	var ids []string
	for _, record := range records {
		id, _ := c.id(expr.Vars{"record": record})
		if c.creates == nil {
			id = memberID(record)
		}
		if id != "" {
			ids = append(ids, id)
		}
	}
	return ids
}

// Created returns a record's time of creation, or the zero time if the check cannot tell.
func (c *Check) Created(record jsontext.Value) time.Time {
	created, _ := c.createdAt(expr.Vars{"record": record})
	return created
}

func (c *Check) stateOf(vars expr.Vars) (state, error) {
	switch failed, err := holds(c.failed, vars, false); {
	case err != nil:
		return inProgress, err
	case failed:
		return rejected, nil
	}
	if settled, err := holds(c.done, vars, true); err != nil || !settled {
		return inProgress, err
	}
	return done, nil
}

func (c *Check) id(vars expr.Vars) (string, error) {
	if c.creates == nil {
		return "", nil
	}
	value, err := c.creates.JSON(vars)
	if err != nil {
		return "", err
	}
	if query.Blank(value) || redacted(value) {
		return "", errors.New("the record has no id")
	}
	return query.Text(value), nil
}

func (c *Check) createdAt(vars expr.Vars) (time.Time, error) {
	if c.created == nil {
		return time.Time{}, nil
	}
	value, err := c.created.JSON(vars)
	if err != nil {
		return time.Time{}, err
	}
	return creationTime(value)
}

func creationTime(value jsontext.Value) (time.Time, error) {
	if _, err := time.Parse(time.DateOnly, query.Text(value)); err == nil {
		return time.Time{}, fmt.Errorf("%s has no time of day", value)
	}
	t, ok := Instant(value)
	if !ok || t.IsZero() {
		return time.Time{}, fmt.Errorf("%.40s is not a time", value)
	}
	return t, nil
}

// holds evaluates a condition that may have been left out.
func holds(condition *expr.Expr, vars expr.Vars, otherwise bool) (bool, error) {
	if condition == nil {
		return otherwise, nil
	}
	return condition.Bool(vars)
}

func with(vars expr.Vars, name string, value jsontext.Value) expr.Vars {
	extended := make(expr.Vars, len(vars)+1)
	maps.Copy(extended, vars)
	extended[name] = value
	return extended
}

// first orders true before false.
func first(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}
