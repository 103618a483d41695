package file

import (
	"path"
	"strings"
)

// This file is about the paths of Windows.

// share starts a path on another machine, as in \\server\share. It keeps its backslashes, since
// cleaning would make one slash of two.
const share = `\\`

func hasDrive(name string) bool {
	return len(name) >= 2 && name[1] == ':' && 'a' <= name[0]|0x20 && name[0]|0x20 <= 'z'
}

// OnWindows reports whether the working folder is on a drive or a share.
func (f Folder) OnWindows() bool { return hasDrive(f.Work) || strings.HasPrefix(f.Work, share) }

// slashed writes a path with slashes, and without the prefix \\?\ that only lifts a limit on its length.
func slashed(name string) string {
	name, isShare := strings.CutPrefix(name, share)
	name = strings.ReplaceAll(name, `\`, "/")
	if !isShare {
		return name
	}
	server, rest, _ := strings.Cut(name, "/")
	switch {
	case server != "?" && server != ".":
		return share + name
	case strings.HasPrefix(strings.ToLower(rest), "unc/"):
		return share + rest[len("unc/"):]
	case server == "." && !hasDrive(rest): // as in \\.\PhysicalDrive0
		return "/dev/" + rest
	}
	return rest
}

// onDrive rewrites a path by which Git Bash, Cygwin or WSL reaches a drive: /c/a becomes c:/a.
func onDrive(name string) string {
	for _, mount := range []string{"/mnt/", "/cygdrive/", "/"} {
		rest, ok := strings.CutPrefix(name, mount)
		letter, below, _ := strings.Cut(rest, "/")
		if ok && len(letter) == 1 && hasDrive(letter+":") {
			return letter + ":/" + below
		}
	}
	return name
}

var mounts = folders("/c /mnt /cygdrive")

// unmounted is onDrive for an anchored path, where it is not known that the machine runs Windows. Of the
// folders at the root, only /c is then taken for a drive.
func unmounted(name string) string {
	if !mounts.hold(name) {
		return name
	}
	return path.Clean("/" + onDrive(name))
}

// withoutDrive takes an anchored path, and returns where it lies on its drive.
func withoutDrive(name string) string {
	if len(name) > 2 && hasDrive(name[1:]) {
		return "/" + strings.TrimPrefix(name[3:], "/")
	}
	return name
}
