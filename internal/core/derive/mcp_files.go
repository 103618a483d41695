package derive

import (
	"maps"
	"slices"
	"strings"

	"github.com/deed/deed/internal/base/jsondoc"
	"github.com/deed/deed/internal/core/footprint/vocab"
	"github.com/deed/deed/internal/core/outcome/query"
)

var (
	pathNames        = vocab.SetOf(`path filepath filename file relativepath`)
	sourceNames      = vocab.SetOf(`source src from oldpath sourcepath frompath`)
	destinationNames = vocab.SetOf(`destination dest dst to target newpath destinationpath targetpath topath`)
	contentNames     = vocab.SetOf(`content contents text data filetext`)
	oldTextNames     = vocab.SetOf(`oldtext oldstring oldstr old search find`)
	newTextNames     = vocab.SetOf(`newtext newstring newstr new replace replacement`)
	folderNouns      = vocab.SetOf(`directory dir folder`)
	infoWords        = vocab.SetOf(`info stat metadata`)
)

func isPathName(name string) bool { return pathNames[plain(name)] }

// pick returns the first member that has one of some names.
func (r record) pick(names vocab.Set) value {
	for _, name := range r.names() {
		if names[plain(name)] && r[name].Kind() == '"' {
			return r[name]
		}
	}
	return nil
}

// fileParts pairs a write to a file or a folder with the read of its path. It returns nil for any other write.
func (s *Server) fileParts(w write) []Part {
	isFolder := folderNouns.Any(w.noun) || slices.Contains(w.words, "mkdir")
	if !isFolder && !slices.Contains(w.noun, "file") && len(w.noun) > 0 {
		return nil
	}
	path, content := w.args.pick(pathNames), w.args.pick(contentNames)
	source, destination := w.args.pick(sourceNames), w.args.pick(destinationNames)
	encoding := plain(query.Text(w.args.get("encoding")))
	isAppend := w.verb == "append" || query.Text(w.args.get("mode")) == "append" || w.args.get("append").Kind() == 't'
	switch edits := editsIn(w.args); {
	case source != nil && destination != nil && (w.verb == "move" || w.verb == "rename"):
		if gone, made := s.filePart(w, Delete, source), s.filePart(w, Set, destination); gone != nil && made != nil {
			return append(gone, made...)
		}
	case path == nil, encoding != "" && encoding != "utf8":
	case w.effect() == Delete:
		return s.filePart(w, Delete, path)
	case isFolder && w.effect() != Set:
		if w.effect() == Create || w.verb == "" {
			return s.filePart(w, Set, path)
		}
	case edits != nil:
		return s.filePart(w, Set, path, Field{Name: exactContent, Value: abridge(jsondoc.Encode(edits)), Test: Edits})
	case content != nil && isAppend:
		return s.filePart(w, Set, path, Field{Name: exactContent, Value: abridge(content), Test: Appends})
	case content != nil && (upsertVerbs[w.verb] || slices.Contains([]string{"create", "update", "push"}, w.verb)) && !isPartial(w.args):
		return s.filePart(w, Set, path, Field{Name: exactContent, Value: abridge(content), Test: Content})
	}
	return nil
}

// isPartial reports whether a write's arguments point to a place within the file.
func isPartial(args record) bool {
	return slices.ContainsFunc(args.names(), func(name string) bool {
		return strings.Contains(plain(name), "line") || strings.Contains(plain(name), "offset") || plain(name) == "position"
	})
}

// editsIn returns the pairs of old and new text in a call's arguments.
func editsIn(args record) (edits [][2]value) {
	for _, edit := range append(query.Elements(args.get("edits")), jsondoc.Encode(args)) {
		if old, replacement := recordOf(edit).pick(oldTextNames), recordOf(edit).pick(newTextNames); old != nil && replacement != nil {
			edits = append(edits, [2]value{old, replacement})
		}
	}
	return edits
}

// filePart returns the part for one path, or nil if the server cannot read that. Without fields, a read
// of the file's metadata will do.
func (s *Server) filePart(w write, effect Effect, path value, fields ...Field) []Part {
	w.args = maps.Clone(w.args)
	maps.DeleteFunc(w.args, func(name string, _ value) bool { return isPathName(name) })
	w.args["path"] = path
	isOfText := fields != nil || effect == Delete && !folderNouns.Any(w.noun) && w.effect() == Delete
	for _, wantsInfo := range []bool{true, false} {
		for _, r := range s.reads {
			_, noun := nouns(w, r)
			isInfo := infoWords.Any(r.words)
			isListing := r.isList() && len(noun) == 1 && folderNouns.Any(noun) && folderNouns.Any(w.noun)
			isFileRead := !r.isList() && (joined(noun) == "file" || len(noun) == 0) && (isInfo && fields == nil || !isInfo && isOfText)
			if isInfo != wantsInfo || !isFileRead && !isListing {
				continue
			}
			b := bind(r, w, "file")
			if len(b.missing) == 0 && slices.Contains(b.used, "path") {
				b.Guess = w.hasOtherScope(b.used)
				return []Part{{Effect: effect, Noun: fileNoun, Place: append([]string{fileNoun}, b.place...), Fields: fields, Reads: []Read{b.Read}}}
			}
		}
	}
	return nil
}

// fileNoun is the noun of the parts that are read by a path.
const fileNoun = "(file)"
