package storage

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/user"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/colinmarc/hdfs/v2"
	hdfsconf "github.com/colinmarc/hdfs/v2/hadoopconf"
	kerberos "github.com/jcmturner/gokrb5/v8/client"
	"github.com/jcmturner/gokrb5/v8/config"
	"github.com/jcmturner/gokrb5/v8/credentials"

	"wasmr/internal/hadoopconf"
)

// newHDFS reads the settings that Hadoop's own client does. The host is a name node, a name
// service, or empty for fs.defaultFS.
func newHDFS(host string) (Store, error) {
	conf, err := hadoopconf.Load()
	if err != nil {
		return nil, err
	}
	expanded := hdfsconf.HadoopConf{}
	for name := range conf {
		expanded[name] = conf.Get(name)
	}
	options := hdfs.ClientOptionsFromConf(expanded)
	options.NamenodeDialFunc, options.DatanodeDialFunc = dial, dial
	if nodes := expanded.NamenodesForNameservice(host); nodes != nil {
		options.Addresses = nodes
	} else if host != "" {
		options.Addresses = []string{host}
	}
	if len(options.Addresses) == 0 {
		return nil, errors.New("name a name node, as in hdfs://HOST:8020/PATH, or set HADOOP_CONF_DIR")
	}
	for i, address := range options.Addresses {
		if _, _, err := net.SplitHostPort(address); err != nil {
			options.Addresses[i] = address + ":8020"
		}
	}
	s := &hdfsStore{options: options, retries: usualRetries}
	s.umask, err = parseUmask(cmp.Or(conf.Get("fs.permissions.umask-mode"), "022"))
	if err != nil {
		return nil, err
	}
	s.retries.outages = s.retries.faults
	if len(options.Addresses) > 1 {
		s.retries.outages, err = failoverBackoff(conf)
	}
	return s, err
}

// parseUmask takes the bits to clear in octal, or the permissions to allow as in "u=rwx,g=rx,o=".
func parseUmask(text string) (fs.FileMode, error) {
	if octal, err := strconv.ParseUint(text, 8, 10); err == nil {
		return fs.FileMode(octal) & fs.ModePerm, nil
	}
	classBits := map[rune]fs.FileMode{'u': 0o700, 'g': 0o070, 'o': 0o007, 'a': 0o777}
	rightBits := map[rune]fs.FileMode{'r': 0o444, 'w': 0o222, 'x': 0o111}
	var allowed fs.FileMode
	for clause := range strings.SplitSeq(text, ",") {
		clause = strings.TrimSpace(clause)
		at := strings.IndexAny(clause, "=+-")
		if at < 0 || strings.Trim(clause[:at], "ugoa") != "" || strings.Trim(clause[at+1:], "rwx") != "" {
			return 0, fmt.Errorf("fs.permissions.umask-mode must be like 027 or u=rwx,g=rx,o=, not %q", text)
		}
		var classes, rights fs.FileMode
		for _, class := range cmp.Or(clause[:at], "a") {
			classes |= classBits[class]
		}
		for _, right := range clause[at+1:] {
			rights |= rightBits[right]
		}
		switch clause[at] {
		case '=':
			allowed = allowed&^classes | classes&rights
		case '+':
			allowed |= classes & rights
		case '-':
			allowed &^= classes & rights
		}
	}
	return fs.ModePerm &^ allowed, nil
}

// failoverBackoff gives the pauses of Hadoop's client while no name node is active.
func failoverBackoff(conf hadoopconf.Conf) (backoff, error) {
	var errs []error
	number := func(name string, usual int) int {
		name = "dfs.client.failover." + name
		n, err := strconv.Atoi(cmp.Or(conf.Get(name), strconv.Itoa(usual)))
		if err != nil || n < 0 {
			errs = append(errs, fmt.Errorf("%s must be a whole number, not %q", name, conf.Get(name)))
		}
		return n
	}
	pauses := backoff{
		next:    time.Duration(number("sleep.base.millis", 500)) * time.Millisecond,
		longest: time.Duration(number("sleep.max.millis", 15_000)) * time.Millisecond,
		left:    number("max.attempts", 15),
	}
	return pauses, errors.Join(errs...)
}

// credentialFile returns the file of the delegation token or the Kerberos ticket, if one is used.
func credentialFile(options hdfs.ClientOptions) string {
	if file := os.Getenv("HADOOP_TOKEN_FILE_LOCATION"); file != "" || options.KerberosClient == nil {
		return file
	}
	return cmp.Or(strings.TrimPrefix(os.Getenv("KRB5CCNAME"), "FILE:"), fmt.Sprint("/tmp/krb5cc_", os.Getuid()))
}

// withIdentity adds the token, the ticket or the user's name to options.
func withIdentity(options hdfs.ClientOptions) (_ hdfs.ClientOptions, err error) {
	switch {
	case os.Getenv("HADOOP_TOKEN_FILE_LOCATION") != "":
		options.Token, err = hdfs.LoadDelegationTokenFile(credentialFile(options))
	case options.KerberosClient != nil:
		options.KerberosClient, err = kerberosClient(credentialFile(options))
		if err != nil {
			err = fmt.Errorf("it needs a Kerberos ticket in a file, which kinit makes: %w", err)
		}
	case os.Getenv("HADOOP_USER_NAME") != "":
		options.User = os.Getenv("HADOOP_USER_NAME")
	default:
		me, err := user.Current()
		if err != nil {
			return options, fmt.Errorf("set HADOOP_USER_NAME: %w", err)
		}
		options.User = me.Username
	}
	return options, err
}

func kerberosClient(ticketFile string) (*kerberos.Client, error) {
	conf, err := config.Load(cmp.Or(os.Getenv("KRB5_CONFIG"), "/etc/krb5.conf"))
	if err != nil {
		return nil, err
	}
	cache, err := credentials.LoadCCache(ticketFile)
	if err != nil {
		return nil, err
	}
	isValid := func(ticket *credentials.Credential) bool { return time.Now().Before(ticket.EndTime) }
	if !slices.ContainsFunc(cache.GetEntries(), isValid) {
		return nil, fmt.Errorf("the ticket in %s has expired", ticketFile)
	}
	return kerberos.NewFromCCache(cache, conf)
}
