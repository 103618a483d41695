package cli

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/deed/deed/client"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/base/files"
)

// get reads from the server in DEED_URL.
func get[T any](cmd *cobra.Command, path string) (answer T, err error) {
	err = client.FromEnv().Do(cmd.Context(), http.MethodGet, path, nil, &answer)
	return answer, err
}

// post sends a request to the server in DEED_URL.
func post[T any](cmd *cobra.Command, path string, body any) (answer T, err error) {
	err = client.FromEnv().Do(cmd.Context(), http.MethodPost, path, body, &answer)
	return answer, err
}

// postAndSay prints the answer to a request as one line.
func postAndSay[T any](cmd *cobra.Command, out *printer, path string, body any, say func(T) string) error {
	answer, err := post[T](cmd, path, body)
	if err != nil {
		return err
	}
	return out.print(answer, func(w io.Writer) { row(w, say(answer)) })
}

// download writes a file that the server in DEED_URL makes.
func download(cmd *cobra.Command, output *outputFlag, path string, query url.Values, withhold bool) error {
	if withhold {
		query.Set("payloads", "withhold")
	}
	if len(query) > 0 {
		path += "?" + query.Encode()
	}
	body, err := client.FromEnv().Stream(cmd.Context(), path)
	if err != nil {
		return err
	}
	defer body.Close()
	return output.write(cmd, func(w io.Writer) error {
		_, err := io.Copy(w, body)
		return err
	})
}

// subjectPath returns the API's path of an action or a run.
func subjectPath(id string) string {
	if strings.HasPrefix(id, evidence.RunPrefix) {
		return "/v1/runs/" + url.PathEscape(id)
	}
	return "/v1/actions/" + url.PathEscape(id)
}

const (
	caVariable = "DEED_CA_FILE"
	maxCAFile  = 16 << 20
)

// trustPrivateCA adds the authorities in $DEED_CA_FILE to those that the default transport trusts,
// which every client of the server builds on. A bad file fails each connection and not the command,
// so that a hook treats it like any server that it cannot reach.
func trustPrivateCA() {
	path := os.Getenv(caVariable)
	if path == "" {
		return
	}
	transport := http.DefaultTransport.(*http.Transport)
	if roots, err := rootsWith(path); err == nil {
		transport.TLSClientConfig = &tls.Config{RootCAs: roots}
	} else {
		transport.DialTLSContext = func(context.Context, string, string) (net.Conn, error) {
			return nil, fmt.Errorf("%s: %w", caVariable, err)
		}
	}
}

// adviseOnTrust says what to do about a server's certificate that no known authority signed.
func adviseOnTrust(err error) error {
	if _, unknown := errors.AsType[x509.UnknownAuthorityError](err); unknown && errors.Is(err, client.ErrUnreachable) {
		return fmt.Errorf("%w\nIf a private authority signed it, name that authority's PEM file in %s", err, caVariable)
	}
	return err
}

func rootsWith(path string) (*x509.CertPool, error) {
	pem, err := files.ReadText(path, maxCAFile)
	if err != nil {
		return nil, err
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	if !roots.AppendCertsFromPEM(pem) {
		return nil, errors.New(path + " holds no PEM certificate")
	}
	return roots, nil
}
