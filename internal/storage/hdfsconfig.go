package storage

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"os/user"
	"strings"

	"github.com/colinmarc/hdfs/v2"
	"github.com/colinmarc/hdfs/v2/hadoopconf"
	kerberos "github.com/jcmturner/gokrb5/v8/client"
	"github.com/jcmturner/gokrb5/v8/config"
	"github.com/jcmturner/gokrb5/v8/credentials"
)

// connectHDFS reads the settings that Hadoop's own client does. The host is a name node, a name
// service, or empty for fs.defaultFS.
func connectHDFS(host string) (Store, error) {
	conf, err := hadoopconf.LoadFromEnvironment()
	if err != nil {
		return nil, err
	}
	options := hdfs.ClientOptionsFromConf(conf)
	options.NamenodeDialFunc, options.DatanodeDialFunc = dial, dial
	if nodes := conf.NamenodesForNameservice(host); nodes != nil {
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
	if err := identify(&options); err != nil {
		return nil, err
	}
	client, err := hdfs.NewClient(options)
	if err != nil {
		return nil, err
	}
	return &hdfsStore{client: client}, nil
}

func identify(options *hdfs.ClientOptions) (err error) {
	if file := os.Getenv("HADOOP_TOKEN_FILE_LOCATION"); file != "" {
		options.Token, err = hdfs.LoadDelegationTokenFile(file)
		return err
	}
	if options.KerberosClient != nil {
		if options.KerberosClient, err = kerberosTicket(); err != nil {
			return fmt.Errorf("it needs a Kerberos ticket in a file, which kinit makes: %w", err)
		}
		return nil
	}
	if options.User = os.Getenv("HADOOP_USER_NAME"); options.User != "" {
		return nil
	}
	me, err := user.Current()
	if err != nil {
		return fmt.Errorf("set HADOOP_USER_NAME: %w", err)
	}
	options.User = me.Username
	return nil
}

func kerberosTicket() (*kerberos.Client, error) {
	conf, err := config.Load(cmp.Or(os.Getenv("KRB5_CONFIG"), "/etc/krb5.conf"))
	if err != nil {
		return nil, err
	}
	file := strings.TrimPrefix(os.Getenv("KRB5CCNAME"), "FILE:")
	cache, err := credentials.LoadCCache(cmp.Or(file, fmt.Sprint("/tmp/krb5cc_", os.Getuid())))
	if err != nil {
		return nil, err
	}
	return kerberos.NewFromCCache(cache, conf)
}
