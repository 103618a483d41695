package sensitive

import (
	"slices"
	"strings"

	"github.com/deed/deed/internal/base/lazy"
)

// This file finds secrets by their own shape.

// A shape is a vendor's format for its keys: a prefix, then a body.
type shape struct {
	kind     string
	prefixes string
	body     body
}

// A body returns the length of the key that starts a text, or zero.
type body func(text string) int

// atLeast is a body of n or more random bytes of a set.
func atLeast(n int, set *byteSet) body {
	return func(text string) int {
		length := span(window(text, 0, sample), set)
		if length < n || !random(text[:length]) {
			return 0
		}
		length = len(strings.TrimRight(text[:span(text, set)], "."))
		if length < n {
			return 0
		}
		return length
	}
}

// exactly is a body that matches a pattern and ends there. It goes with a prefix that also starts
// words, or turns up in base64.
func exactly(pattern string) body {
	compiled := lazy.MustCompile(`^(?:` + pattern + `)`)
	return func(text string) int {
		key := compiled().FindString(window(text, 0, 512))
		next := byteAt(text, len(key))
		if key == "" || wordBytes[next] || next == '+' || !random(key) {
			return 0
		}
		return len(key)
	}
}

func jwtBody(text string) int {
	n := dottedBody(text)
	if strings.Count(text[:n], ".") < 2 {
		return 0
	}
	return n
}

var dottedBody = atLeast(36, dottedBytes)

var (
	plainBytes  = setOf(alphanumeric)
	dottedBytes = setOf(alphanumeric + "_-.")
	base64Bytes = setOf(alphanumeric + "_-+/=")
	bearerBytes = setOf(alphanumeric + "_-+/=.~")
	hexBytes    = setOf(digits + "abcdef")
	azureBytes  = setOf(alphanumeric + "_-.~")
	pathBytes   = setOf(alphanumeric + "_-/@")
	pemBytes    = setOf(alphanumeric + "+/=:, \t\r\n\\")
	// Unquoted values end before anything that a shell or a URL would act on.
	bareBytes = setOf(alphanumeric + "_-+/=.~!@#%^*:?")
)

// Where prefixes overlap, the longer comes first.
var shapes = []shape{
	// Clouds and hosting.
	{"aws_key", "AKIA ASIA ABIA ACCA", atLeast(16, setOf(capitals+digits))},
	{"aws_key", "A3T", exactly(`[A-Z0-9]{17}`)},
	{"aws_key", "ABSK bedrock-api-key-", atLeast(100, base64Bytes)},
	{"alibaba_key", "LTAI", exactly(`[[:alnum:]]{20}`)},
	{"cloudflare_key", "v1.0-", exactly(`[0-9a-f]{24}-[0-9a-f]{146}`)},
	{"digitalocean_token", "dop_v1_ doo_v1_ dor_v1_", atLeast(60, plainBytes)},
	{"fly_token", "fo1_ fm1a_ fm1r_ fm2_", atLeast(43, base64Bytes)},
	{"google_key", "AIza GOCSPX-", atLeast(28, wordBytes)},
	{"google_key", "ya29.", atLeast(30, dottedBytes)},
	{"heroku_key", "HRKU-", atLeast(36, wordBytes)},
	{"netlify_token", "nfp_", atLeast(36, plainBytes)},
	{"openshift_token", "sha256~", atLeast(43, wordBytes)},
	{"scalingo_token", "tk-us-", atLeast(48, wordBytes)},
	{"yandex_key", "AQVN", exactly(`[\w-]{35,38}`)},
	{"yandex_key", "t1.", exactly(`[\w-]+=*\.[\w-]{86}=*`)},

	// Code, packages and deployment.
	{"artifactory_key", "AKCp", exactly(`[[:alnum:]]{69}`)},
	{"artifactory_key", "cmVmd", exactly(`[[:alnum:]]{59}`)},
	{"clojars_token", "CLOJARS_", atLeast(60, plainBytes)},
	{"docker_token", "dckr_pat_", atLeast(24, wordBytes)},
	{"github_token", "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_", atLeast(30, wordBytes)},
	{"gitlab_token", "glpat- glrt- gldt- glcbt- glffct- glft- glimt- glagent- gloas- glptt- glsoat- GR1348941 _gitlab_session=", atLeast(20, dottedBytes)},
	{"harness_key", "pat. sat.", exactly(`[\w-]{22}\.[[:alnum:]]{24}\.[[:alnum:]]{20}`)},
	{"infracost_key", "ico-", exactly(`[[:alnum:]]{32}`)},
	{"npm_token", "npm_", atLeast(36, plainBytes)},
	{"octopus_key", "API-", exactly(`[A-Z0-9]{26}`)},
	{"postman_key", "PMAK-", atLeast(59, wordBytes)},
	{"prefect_key", "pnu_ pnb_", atLeast(36, plainBytes)},
	{"pulumi_token", "pul-", atLeast(40, hexBytes)},
	{"pypi_token", "pypi-AgE", atLeast(40, wordBytes)},
	{"readme_key", "rdme_", atLeast(70, plainBytes)},
	{"rubygems_key", "rubygems_", atLeast(48, hexBytes)},
	{"sonar_token", "squ_ sqp_ sqa_", atLeast(40, plainBytes)},
	{"sourcegraph_token", "sgp_", atLeast(40, wordBytes)},
	{"terraform_token", "atlasv1.", atLeast(60, base64Bytes)},

	// Models and data.
	{"anthropic_key", "sk-ant-", atLeast(24, wordBytes)},
	{"openai_key", "sk-proj- sk-svcacct- sk-admin- sk-or-", atLeast(20, wordBytes)},
	{"openai_key", "sk-", atLeast(20, plainBytes)},
	{"clickhouse_key", "4b1d", exactly(`[[:alnum:]]{38}`)},
	{"databricks_token", "dapi", exactly(`[0-9a-f]{32}(-\d)?`)},
	{"groq_key", "gsk_", atLeast(48, plainBytes)},
	{"huggingface_token", "hf_ api_org_", atLeast(30, plainBytes)},
	{"perplexity_key", "pplx-", atLeast(48, plainBytes)},
	{"planetscale_token", "pscale_tkn_ pscale_oauth_ pscale_pw_", atLeast(32, dottedBytes)},
	{"supabase_key", "sbp_ sb_secret_", atLeast(30, wordBytes)},
	{"xai_key", "xai-", atLeast(64, plainBytes)},

	// Monitoring.
	{"dynatrace_token", "dt0c01.", atLeast(89, dottedBytes)},
	{"grafana_token", "glc_ glsa_", atLeast(32, base64Bytes)},
	{"newrelic_key", "NRAK- NRII-", atLeast(27, wordBytes)},
	{"sentry_token", "sntrys_ sntryu_", atLeast(64, base64Bytes)},

	// Payments and shops.
	{"duffel_token", "duffel_live_ duffel_test_", atLeast(43, base64Bytes)},
	{"easypost_key", "EZAK EZTK", exactly(`[[:alnum:]]{54}`)},
	{"flutterwave_key", "FLWSECK_TEST- FLWSECK-", atLeast(12, wordBytes)},
	{"plaid_token", "access-sandbox- access-development- access-production-", exactly(`[0-9a-f-]{36}`)},
	{"shippo_token", "shippo_live_ shippo_test_", atLeast(40, plainBytes)},
	{"shopify_token", "shpat_ shpss_ shpca_ shppa_", atLeast(32, plainBytes)},
	{"square_token", "sq0atp- sq0csp-", atLeast(22, wordBytes)},
	{"square_token", "EAAA", exactly(`[\w-]{60}`)},
	{"stripe_key", "sk_live_ rk_live_ sk_test_ rk_test_ sk_prod_ rk_prod_", atLeast(16, plainBytes)},

	// Messages and office work.
	{"adobe_secret", "p8e-", atLeast(32, wordBytes)},
	{"airtable_token", "pat", exactly(`[[:alnum:]]{14}\.[0-9a-f]{64}`)},
	{"atlassian_token", "ATATT3 ATCTT3", atLeast(100, base64Bytes)},
	{"brevo_key", "xkeysib- xsmtpsib-", atLeast(64, wordBytes)},
	{"dropbox_token", "sl.", atLeast(128, dottedBytes)},
	{"facebook_token", "EAAC EAAM", exactly(`[[:alnum:]]{100,}`)},
	{"frameio_token", "fio-u-", atLeast(64, base64Bytes)},
	{"hubspot_token", "pat-na1- pat-na2- pat-eu1-", atLeast(36, wordBytes)},
	{"linear_key", "lin_api_", atLeast(40, plainBytes)},
	{"notion_token", "ntn_", atLeast(40, plainBytes)},
	{"sendgrid_key", "SG.", atLeast(60, dottedBytes)},
	{"slack_token", "xoxb- xoxp- xoxa- xoxr- xoxs- xoxo- xoxe- xapp-", atLeast(20, wordBytes)},
	{"twilio_key", "SK", exactly(`[0-9a-f]{32}`)},
	{"typeform_token", "tfp_", atLeast(50, dottedBytes)},
	{webhookURL, "hooks.slack.com/services/ hooks.slack.com/workflows/ hooks.slack.com/triggers/", atLeast(40, pathBytes)},
	{webhookURL, "webhook.office.com/webhookb2/ discord.com/api/webhooks/ discordapp.com/api/webhooks/", atLeast(60, pathBytes)},

	// Stores of secrets, and keys of no one vendor.
	{"authress_key", "sc_ ext_ scauth_ authress_", exactly(`[[:alnum:]]{5,30}\.[[:alnum:]]{4,6}\.acc[_-][\w-]{10,32}\.[\w+/=-]{30,}`)},
	{"deed_key", "deed_", atLeast(32, plainBytes)},
	{"doppler_token", "dp.pt. dp.st. dp.sa. dp.ct.", atLeast(40, dottedBytes)},
	{"onepassword_key", "ops_eyJ", atLeast(100, base64Bytes)},
	{"onepassword_key", "A3-", exactly(`[A-Z0-9]{6}-[A-Z0-9]{6}-?[A-Z0-9]{5}(-[A-Z0-9]{5}){3}`)},
	{"vault_token", "hvs. hvb.", atLeast(24, wordBytes)},
	{apiKey, "dnkey- s-s4t2ud- s-s4t2af-", atLeast(64, base64Bytes)},
	{apiKey, "sm_aat_ sm_pat_ sm_sat_", atLeast(16, plainBytes)},
	{"private_key", "AGE-SECRET-KEY-1", atLeast(50, plainBytes)},
	{"webhook_secret", "whsec_", atLeast(24, base64Bytes)},
	{"jwt", "eyJ", jwtBody},
	{"jwt", "ZXlKaGJHY2lPaU ZXlKMGVYQWlPaU ZXlKcmFXUWlPaU", atLeast(60, base64Bytes)}, // in base64 once more
}

// shapesByStart holds one shape for each prefix, under a hash of the prefix's first two bytes.
var shapesByStart = func() (index [1 << 12][]shape) {
	for _, s := range shapes {
		for prefix := range strings.FieldsSeq(s.prefixes) {
			index[startOf(prefix, 0)] = append(index[startOf(prefix, 0)], shape{s.kind, prefix, s.body})
		}
	}
	return index
}()

func startOf(text string, i int) int { return int(byteAt(text, i)&63)<<6 | int(byteAt(text, i+1)&63) }

// knownSecret matches what is a secret by its shape alone, and the marks left by [Redact].
func knownSecret(text string, i int) (match, bool) {
	rest := text[i:]
	switch byteAt(text, i) {
	case '[':
		if after, ok := strings.CutPrefix(rest, markPrefix); ok {
			kind, _, closed := strings.Cut(window(after, 0, 32), "]")
			end := i + len(markPrefix) + len(kind) + 1
			return match{class: secret, kind: kind, start: i, end: end, marked: true}, closed && slices.Contains(Kinds.Secrets, kind)
		}
	case '-':
		if n := privateKey(rest); n > 0 {
			return match{class: secret, kind: "private_key", start: i, end: i + n}, true
		}
	}
	for _, s := range shapesByStart[startOf(text, i)] {
		if !strings.HasPrefix(rest, s.prefixes) {
			continue
		}
		if s.kind == "aws_key" && strings.HasSuffix(text[:i], "X-Amz-Credential=") { // a signed link names its key, and does not hold it
			break
		}
		start := i + len(s.prefixes)
		end := start + s.body(text[start:])
		if end == start {
			continue
		}
		if s.kind != webhookURL { // whose host is no secret
			start = i
		}
		return match{class: secret, kind: s.kind, start: start, end: end}, true
	}
	return match{}, false
}

// unprefixedKey matches the keys that the middle or the end of the word text[i:end] gives away.
func unprefixedKey(text string, i, end int) (match, bool) {
	word, kind := text[i:end], ""
	switch n := len(word); {
	case n == 5 && word[4] == 'Q' && isDigit(word[3]) && byteAt(text, end) == '~':
		end += span(window(text, end, 35), azureBytes)
		if end-i >= 37 {
			kind = "azure_secret"
		}
	case n < 35 || n > 40:
	case n == 35 && word[0] == 'A' && byteAt(text, i-1) == ':' && fits(text[max(i-7, 0):i], "999999:"):
		kind = "telegram_token"
		if strings.Contains(text[max(i-24, 0):i], "/bot") {
			kind = webhookURL
		}
	case n <= 37 && span(word, hexBytes) == 32 && strings.HasPrefix(word[32:], "-us") && isDigit(word[n-1]):
		kind = "mailchimp_key"
	case n == 40 && word[6] == '_' && strings.HasSuffix(word, "_mmk"):
		kind = "maxmind_key"
	}
	return match{class: secret, kind: kind, start: i, end: end}, kind != "" && random(text[i:end])
}

// privateKey returns the length of the PEM private key that starts s, or zero.
func privateKey(s string) int {
	const begin, dashes = "-----BEGIN ", "-----"
	if !strings.HasPrefix(s, begin) {
		return 0
	}
	label, _, ok := strings.Cut(window(s, len(begin), 48), dashes)
	if !ok || !strings.Contains(label, "PRIVATE KEY") {
		return 0
	}
	start := len(begin) + len(label) + len(dashes)
	end := start + span(s[start:], pemBytes)
	for byteAt(s, end) == '-' && byteAt(s, end+1) != '-' { // as in the header Proc-Type
		end += 1 + span(s[end+1:], pemBytes)
	}
	if footer := "-----END " + label + dashes; strings.HasPrefix(s[end:], footer) && end-start >= 8 {
		return end + len(footer)
	}
	// Without its footer, the key ends with its last long run of base64.
	last := 0
	for i := start; i < end; i++ {
		n := span(s[i:end], base64Bytes)
		i += n
		if n >= 16 {
			last = i
		}
	}
	return last
}
