// Package view writes values for people to read, the same in the console, notifications and commands.
package view

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/deed/deed/api"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/base/plaintext"
	"github.com/deed/deed/internal/core/outcome"
)

// Searched says what a search by value covers.
const Searched = "The search covers subjects, and whole short values in arguments and results. " +
	"It does not cover a part of a value or of a sentence, nor anything that was erased."

// Hidden reports whether a character cannot be seen, passes for a plain space, or changes how the
// text around it is laid out. Tabs and line feeds do not count.
func Hidden(r rune) bool {
	const blankBraille, objectReplacement = 0x2800, 0xFFFC
	return r != '\n' && r != '\t' && (!unicode.IsPrint(r) || r == blankBraille || r == objectReplacement ||
		unicode.In(r, unicode.Other_Default_Ignorable_Code_Point, unicode.Variation_Selector))
}

// Line returns text as one line of at most limit characters, with its [Hidden] ones spelt out.
func Line(text string, limit int) string {
	var line strings.Builder
	for _, r := range text {
		limit--
		switch {
		case limit < 0:
			return line.String() + "…"
		case Hidden(r):
			fmt.Fprintf(&line, "[%U]", r)
		case unicode.IsSpace(r):
			line.WriteByte(' ')
		default:
			line.WriteRune(r)
		}
	}
	return line.String()
}

// Money writes an amount exactly, in major units, as in 1,234.50 USD.
func Money(m evidence.Money) string {
	digits, negative := strings.CutPrefix(m.Amount, "-")
	places := outcome.MinorDigits(m.Currency)
	digits = strings.Repeat("0", max(0, places+1-len(digits))) + digits
	text := Thousands(digits[:len(digits)-places])
	if places > 0 {
		text += "." + digits[len(digits)-places:]
	}
	if negative {
		text = "−" + text
	}
	return text + " " + m.Currency
}

// Thousands puts commas into a run of digits.
func Thousands(digits string) string {
	var grouped strings.Builder
	for i := range len(digits) {
		if i > 0 && (len(digits)-i)%3 == 0 {
			grouped.WriteByte(',')
		}
		grouped.WriteByte(digits[i])
	}
	return grouped.String()
}

// Basis says where an outcome's check came from and how it read. It is empty if there is no check.
func Basis(o api.Outcome) string {
	if o.Basis == "" {
		return ""
	}
	text := "Configured"
	if o.Basis == evidence.Derived {
		text = "Derived from the call"
	}
	if o.Independent != nil && *o.Independent {
		text += ", and read independently of the tool."
	} else {
		text += ", and read through the tool's own connection."
	}
	if o.Rows != nil {
		text += fmt.Sprintf(" Rows changed, by the tool's word: %d.", *o.Rows)
	}
	return text
}

// Place names the field that a change is of.
func Place(c api.Change) string {
	return plaintext.OneLine(c.Source + " " + c.Record + " " + c.Field)
}
