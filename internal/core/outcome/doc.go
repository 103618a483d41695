// Package outcome rules on what the systems of record show of an action. A [Spec] compiles to a
// [Plan], which says what to read and classifies what was read. It does no I/O and reads no clock,
// so a ruling can be recomputed from its recorded inputs.
//
// A ruling is made in five steps, and the files are best read in their order:
//
//  1. What to read. A [Plan] has checks (spec.go, plan.go), and each gives a call its reads (read.go).
//     One is made before the call (baseline.go).
//  2. Each record by itself (candidate.go): which record it is (identity.go), whether its fields are as
//     asked (agree*.go), and whether it is new (age.go, entering.go, reuse.go).
//  3. What other calls may have done to it since (writers.go, history.go).
//  4. Whose each new record is, where equal calls compete (competitor.go, portion.go, share.go).
//  5. A finding for each read: of a creation (creates.go, missing.go), an update (state.go) or a deletion
//     (gone.go). [Plan.Classify] joins them (classify.go), and adds the money and the review (weigh.go).
//
// The files v1_*.go hold version 1 of the rules, by which its rulings still replay.
package outcome
