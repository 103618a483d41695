// Deed proves what AI agents really did. See deed --help.
package main

import (
	"os"

	"github.com/deed/deed/internal/cli"
	"github.com/deed/deed/internal/cli/startup"
)

func main() {
	if !cli.AnswersHook(os.Args[1:]) {
		startup.Done()
	}
	os.Exit(cli.Main())
}
