package outcome

import (
	"slices"

	"github.com/deed/deed/internal/base/lazy"
)

// One record can have two kinds: a table and its view, or two paths of an API. Two records can also have
// equal ids and fields, in eu.orders and us.orders. Where the source cannot say which it is, a read is
// judged both ways, and a ruling stands only if it is true of both.

// Shares reports whether two checks read records of one kind.
func (c *Check) Shares(other *Check) bool {
	return c.sameSystem(other) && c.kind == other.kind && (c.schema == other.schema || c.schema == "" || other.schema == "")
}

// MayDiffer reports whether two checks that [Check.Shares] takes for one kind may read two tables, because
// the database decides which one a name without its schema means.
func (c *Check) MayDiffer(other *Check) bool {
	return c.Shares(other) && !c.statedKind && !other.statedKind && (c.schema != other.schema || c.Source() != other.Source())
}

func (c *Check) sameSystem(other *Check) bool {
	return c.System() == other.System() || c.Source() == other.Source()
}

// MayShare reports whether two checks name different kinds, and nothing in the config says that those
// have different records.
func (c *Check) MayShare(other *Check) bool {
	objects := c.Target().Object != "" && other.Target().Object != ""
	return c.sameSystem(other) && !c.Shares(other) && !objects && (!c.statedKind || !other.statedKind)
}

// Alike reports whether two checks could be about equal calls: they expect one field or one value, or
// one of them expects nothing.
func (c *Check) Alike(other *Check) bool {
	return len(c.expect) == 0 || len(other.expect) == 0 || slices.ContainsFunc(c.expect, func(own expectation) bool {
		return slices.ContainsFunc(other.expect, func(e expectation) bool { return e.field == own.field || c.asks[own.field] == other.asks[e.field] })
	})
}

var plainMember = lazy.MustCompile(`^record\.(\w+)$`)

// IDColumn returns the member that holds a record's id, or "" if the id is computed.
func (c *Check) IDColumn() string {
	if c.idSource == "" {
		return "id"
	}
	if match := plainMember().FindStringSubmatch(c.idSource); match != nil {
		return match[1]
	}
	return ""
}

// SameIDs reports whether two checks take a record's id by one expression.
func (c *Check) SameIDs(other *Check) bool { return c.idSource == other.idSource }

// asOneKind returns the input as it is if all kinds in doubt have the same records, and whether any are.
func (in Input) asOneKind() (_ Input, inDoubt bool) {
	in.Readings = slices.Clone(in.Readings)
	for i, reading := range in.Readings {
		if reading.AsOneKind != nil {
			in.Readings[i].Others, inDoubt = *reading.AsOneKind, true
		}
	}
	return in, inDoubt
}

// eitherWay returns what is true of a read whether the kinds in doubt are apart or one. It takes its
// records as if they were one, so that the other calls are left theirs.
func (r *Read) eitherWay(apart, one finding) finding {
	f := one
	if apart.reason.outcome() != one.reason.outcome() {
		f = r.finding(Uncheckable, "shows a record that another call's check may be reading under another name; "+
			"give both checks a kind, the same one if they read the same records")
		f.appeared = one.appeared
		f.records = slices.DeleteFunc(slices.Clone(one.records), func(record Record) bool { return record.Surplus })
		f.mayBeDuplicate = slices.Concat(apart.mayBeDuplicate, one.mayBeDuplicate)
		for _, record := range slices.Concat(apart.records, one.records) {
			if record.Surplus {
				f.mayBeDuplicate = append(f.mayBeDuplicate, record.ID)
			}
		}
	}
	f.until = later(apart.until, one.until)
	f.final = f.final && apart.final
	f.noEffect = f.noEffect && apart.noEffect
	return f
}
