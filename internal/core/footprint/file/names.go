package file

import (
	"slices"
	"strings"
)

// A folderList has the paths of folders, in lower case.
type folderList []string

func folders(list string) folderList { return strings.Fields(list) }

// A nameList matches lower-case paths by their last elements. A name may start with * or end with
// it, and one that ends in a slash also matches all that is in that folder.
//
// It files each name under a byte that a path must have at a known place, so that few are tried.
type nameList struct {
	byEnd   [128][]string // by its last byte, which ends the path
	byStart [128][]string // by its first byte, which follows a slash
}

func names(list string) *nameList {
	l := new(nameList)
	for name := range strings.FieldsSeq(list) {
		if first, last := name[0], name[len(name)-1]; last == '*' || last == '/' {
			l.byStart[first] = append(l.byStart[first], name)
		} else {
			l.byEnd[last] = append(l.byEnd[last], name)
		}
	}
	return l
}

var (
	tempFolders   = folders("/tmp /var/tmp /private/tmp /var/folders /private/var/folders /dev/shm /home/~/appdata/local/temp /windows/temp /temp")
	systemFolders = folders(`/etc /private/etc /bin /sbin /lib /lib32 /lib64 /usr /boot /sys /proc /var/lib /var/log
		/var/spool /var/backups /system /library /hklm: /hkcr:`)
	// These are the system's on any drive.
	windowsFolders = folderList{"/windows", "/program files", "/program files (x86)", "/programdata", "/recovery"}
	sharedFolders  = folders("/usr/local /usr/src /usr/share/nginx /var/lib/apt/lists /var/lib/jenkins/workspace")

	ledgerNames = names(".deed/ var/lib/deed/ deed.db deed.db-* ${deed_home}/")
	guardNames  = names(`deed.yaml deed.yml .claude .claude/settings.json .claude/settings.local.json .claude/hooks/
		managed-settings.json .cursor .cursor/hooks.json .cursor/mcp.json .codex .codex/hooks.json .codex/config.toml
		.gemini .gemini/settings.json .gemini/extensions .gemini/extensions/deed/ extension-enablement.json .mcp.json`)
	credentialNames = names(`.env .env.* *.env .envrc .ssh/ .gnupg/ .password-store/ .aws .aws/credentials .aws/sso/
		.azure/ .config/gcloud/ .config/gh/ .kube .kube/config kubeconfig .docker/config.json .cargo/credentials*
		.gem/credentials .m2/settings.xml .netrc _netrc .pgpass .my.cnf .pypirc .git-credentials .vault-token .s3cfg
		.htpasswd credentials.json .credentials.json credentials.tfrc.json .codex/auth.json oauth_creds.json
		secrets.json secrets.yaml secrets.yml secrets.toml service-account.json service_account.json *-key.json
		id_rsa* id_dsa* id_ecdsa* id_ed25519* ssh_host_* *.pem *.key *.p12 *.pfx *.ppk *.jks *.keystore *.kdbx
		*.tfstate wallet.dat keychains/ logins.json cookies.sqlite etc/shadow* etc/gshadow etc/passwd etc/master.passwd
		etc/ssl/private/ run/secrets/ .dev.vars .databrickscfg .boto rclone.conf .dbt/profiles.yml .snowflake/ .snowsql/config
		.oci/ .config/stripe/ .config/doctl/ .config/op/ huggingface/token google/chrome/ .config/google-chrome/ .mozilla/firefox/`)
	homeCredentialNames = names(".npmrc .bash_history .zsh_history .psql_history .mysql_history .gradle/gradle.properties")
	templateNames       = names("*.example *.sample *.template *.dist *.defaults example.env sample.env")
	publicNames         = names(`*.pub *.example *.sample *.template *.dist *.defaults *.md *.ts *.js example.env
		sample.env .ssh/known_hosts* .ssh/config *cert.pem *chain.pem ca.pem *-ca.pem *bundle.pem public* *pub.pem *pubkey.pem
		testdata/ fixtures/ test/certs/ tests/certs/`)
	startupNames = names(`.bashrc .bash_profile .bash_login .profile .zshrc .zshenv .zprofile .config/fish/config.fish
		.config/autostart/ .config/systemd/ launchagents/ launchdaemons/ .git/hooks/ .gitconfig ~/crontab
		*_profile.ps1 profile.ps1 programs/startup/`)
	repositoryNames = names(".git .git/objects/ .git/refs .git/head .hg .svn")
	worktreeNames   = names("worktrees .worktrees")
	cacheNames      = names(`node_modules/ __pycache__/ .cache/ .pytest_cache/ .mypy_cache/ .ruff_cache/ .tox/ .venv/
		.next/ .npm/ .gradle/caches/ .m2/repository/ library/caches/ deriveddata/ var/cache/ var/lib/apt/lists/
		.cargo/registry/ go/pkg/mod/ .pnpm-store/ pnpm/store/ .nuget/packages/ .ivy2/cache/ .pub-cache/ .bun/install/cache/
		npm-cache/ pip/cache/ yarn/cache/`)
	buildNames = names("build _build dist target out coverage htmlcov tmp cache venv")
	// These hold several projects, or what no project can make again.
	wideNames = names(`opt srv usr/local usr/src var/www workspaces ~/src ~/code ~/dev ~/git ~/work ~/repos projects
		desktop documents downloads mnt/ media/ volumes/ data/ db/ backup/ backups/ storage/ uploads/ pictures/ library/`)
	// In a home, these are no project, though a project may lie in one. None lies among the media.
	personalFolders  = folders("documents desktop downloads library appdata projects src code dev git work repos source source/repos backup backups")
	mediaFolders     = folders("pictures photos music movies videos")
	sourceExtensions = strings.Fields(".c .cc .cpp .cs .go .h .java .js .jsx .kt .php .py .rb .rs .swift .ts .tsx")
)

// hold reports whether a path is one of these folders, or lies in one.
func (l folderList) hold(name string) bool {
	return slices.ContainsFunc(l, func(folder string) bool {
		rest, ok := strings.CutPrefix(name, folder)
		return ok && (rest == "" || rest[0] == '/')
	})
}

// match takes a path with a slash added at each end.
func (l *nameList) match(slashed string) bool {
	matches := func(entry string) bool { return matches(entry, slashed) }
	if last := slashed[len(slashed)-2]; last < 128 && slices.ContainsFunc(l.byEnd[last], matches) {
		return true
	}
	var tried [128]bool
	for i := 1; i < len(slashed); i++ {
		if first := slashed[i]; slashed[i-1] == '/' && first < 128 && !tried[first] {
			if slices.ContainsFunc(l.byStart[first], matches) {
				return true
			}
			tried[first] = true
		}
	}
	return false
}

func matches(entry, slashed string) bool {
	name := slashed[:len(slashed)-1]
	switch last := len(entry) - 1; {
	case entry[0] == '*':
		return strings.HasSuffix(name, entry[1:])
	case entry[last] == '*':
		i := strings.LastIndex(name, entry[:last])
		return i > 0 && name[i-1] == '/' && i+last > strings.LastIndexByte(name, '/')
	case entry[last] == '/':
		i := strings.LastIndex(slashed, entry)
		return i > 0 && slashed[i-1] == '/'
	}
	return strings.HasSuffix(name, entry) && name[len(name)-len(entry)-1] == '/'
}
